"""Copies of graph versions in NebulaGraph. The store stays the truth, so a copy can always be made again."""
