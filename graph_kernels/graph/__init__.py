"""The graph container, its file, and the views derived from it."""
