"""A user's scripts, notebooks and configs as what they need of libraries. Nothing is executed."""
