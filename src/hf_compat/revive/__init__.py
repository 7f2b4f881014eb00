"""From a whole repository to one complete environment in which it trains."""
