"""Rewrites a project for newer libraries."""
