"""From observations to breakages."""
