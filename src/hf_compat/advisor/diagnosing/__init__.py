"""From an error to its cause."""
