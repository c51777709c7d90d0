"""Pictures of graphs, and charts."""
