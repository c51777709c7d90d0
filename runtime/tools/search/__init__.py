"""Entity search, documents, and the vectors behind both."""
