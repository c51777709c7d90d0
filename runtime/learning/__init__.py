"""Training as a job: its trials, its progress, and where it is logged."""
