"""Analyses of a graph whose adjacency is too large for one machine's memory."""
