"""Find messages by a pattern, and say where it matches."""
