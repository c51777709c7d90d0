"""Training, using and keeping models. Nothing here loads torch until a tool needs it."""
