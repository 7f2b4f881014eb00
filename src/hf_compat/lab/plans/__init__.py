"""Which stacks to run."""
