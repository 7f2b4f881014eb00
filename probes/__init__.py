"""Scripts that run inside a stack. Python 3.9 syntax; nothing here imports hf_compat."""
