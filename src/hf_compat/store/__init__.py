"""Reads matrix/, and reads and writes results/."""
