"""The names and signatures of every release, read from source and never executed."""
