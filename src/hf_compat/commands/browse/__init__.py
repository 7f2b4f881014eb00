"""Listings, tables and the evidence behind an id."""
