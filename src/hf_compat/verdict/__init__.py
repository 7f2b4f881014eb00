"""Whether given versions are verified, broken or untested."""
