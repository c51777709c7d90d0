"""Computation, free of Ray, tenants and the store."""
