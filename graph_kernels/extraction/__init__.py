"""Facts that a model found in a text: checked against that text, merged, and made a graph."""
