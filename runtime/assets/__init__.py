"""What a user owns across sessions: data sets and models."""
