"""Graph algorithms, one to a file."""
