"""The sequences that a caller gives, and whether they are DNA or protein."""
