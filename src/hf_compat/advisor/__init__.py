"""Answers, as pure functions of the catalog and the evidence."""
