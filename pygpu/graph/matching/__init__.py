"""Find a pattern's matches in a network."""
