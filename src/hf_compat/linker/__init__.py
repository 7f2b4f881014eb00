"""Follows what executes, in every combination of releases at once, to the uses that fail."""
