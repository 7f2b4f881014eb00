"""From a traceback to its cause."""
