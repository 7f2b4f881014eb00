"""Which lines of a user's code a stack cannot satisfy."""
