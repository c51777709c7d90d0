"""When work may run: the conflict rule, quotas and fair turns."""
