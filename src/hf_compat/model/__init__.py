"""Frozen types and errors. No I/O."""
