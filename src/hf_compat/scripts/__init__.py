"""Reads the user's code, and finds the lines that a set of versions breaks."""
