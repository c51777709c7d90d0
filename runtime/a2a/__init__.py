"""What A2A adds to the agent runtime: its ids, its messages as sent, and its push notifications."""
