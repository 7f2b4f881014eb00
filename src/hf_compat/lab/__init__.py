"""Locks and installs stacks, runs probes in them, and records what happened."""
