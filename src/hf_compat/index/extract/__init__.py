"""Takes the names and signatures out of a release's files."""
