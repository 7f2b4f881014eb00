"""Answers as text, JSON, Markdown and the formats of CI."""
