"""What --model names: a family, or a user's own checkpoint."""
