"""The site and the service."""
