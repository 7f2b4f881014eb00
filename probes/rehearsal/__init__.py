"""Runs inside the user's own command, to make it fit a laptop and record what it trains on."""
