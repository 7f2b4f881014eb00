"""Evidence and rules, compiled so that a question reads only what concerns it."""
