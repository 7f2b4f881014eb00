"""What matrix/ declares, as types."""
