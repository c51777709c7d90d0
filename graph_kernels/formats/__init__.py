"""Readers that turn users' files into graphs."""
