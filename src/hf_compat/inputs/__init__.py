"""A user's files, environments, logs and checkpoints, as plain values."""
