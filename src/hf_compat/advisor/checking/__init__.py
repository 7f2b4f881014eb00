"""The verdict on a user's own versions, and the change that mends them."""
