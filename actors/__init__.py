"""Everything that calls Ray Core."""
