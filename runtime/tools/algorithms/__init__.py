"""The analysis tools, a subject to a file."""
