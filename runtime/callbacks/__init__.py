"""Requests to tenants' own URLs: stored with the change that they announce, then sent until accepted."""
