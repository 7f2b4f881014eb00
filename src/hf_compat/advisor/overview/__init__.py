"""The whole matrix at a glance, for publishing."""
