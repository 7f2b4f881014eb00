"""One reader for each way in which people list their packages."""
