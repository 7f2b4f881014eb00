"""Faults in a checkpoint and its data."""
