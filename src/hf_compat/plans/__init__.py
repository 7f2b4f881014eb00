"""Which stacks to run next."""
