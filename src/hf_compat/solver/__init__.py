"""Chooses versions: for a question that no stack answers, and for a fix."""
