"""What users type or have installed, turned into plain values."""
