"""Tools that consult a model in the course of a job. What the model says is checked before it is used."""
