"""Which releases have a name."""
