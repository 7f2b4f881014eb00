"""A user's own checkpoint as a model that the probes can run."""
