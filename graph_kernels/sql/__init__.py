"""Callers' SQL, run where it can read the given tables and nothing else."""
