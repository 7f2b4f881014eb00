"""The best stack for a question."""
