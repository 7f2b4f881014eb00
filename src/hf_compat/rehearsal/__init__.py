"""Runs the user's own training command on a tiny model, and compares two such runs."""
