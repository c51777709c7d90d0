"""Durable calls: their states, attempts, and waiting for them."""
