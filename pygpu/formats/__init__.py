"""File formats: bytes to arrays and back. Private."""
