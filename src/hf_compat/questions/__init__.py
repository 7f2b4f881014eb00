"""One folder or module for each question that compat answers."""
