"""Installing stacks and running probes on them."""
