"""What agents are made of: providers, profiles, skills, outside tool servers and agents."""
