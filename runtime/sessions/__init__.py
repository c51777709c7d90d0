"""A session's versions and files, and the owner that changes them."""
