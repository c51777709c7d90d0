"""Tools for graphs that are too large to read, or to analyse, in memory."""
