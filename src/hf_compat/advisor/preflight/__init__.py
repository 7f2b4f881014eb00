"""Faults in a checkpoint or a training set, found without running anything."""
