"""Agents: turns, the runs that answer them, and approvals."""
