"""Find the patterns that are frequent in one network."""
