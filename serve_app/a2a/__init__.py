"""Agents over A2A. Its SDK is the wire; tasks, events and approvals are the runtime's."""
