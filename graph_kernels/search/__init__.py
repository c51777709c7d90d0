"""Finding nodes, edges and passages of documents by name, spelling, words and meaning."""
