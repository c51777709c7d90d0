"""The tools, each declared once."""
