"""Banded alignment with affine gaps: many scores at once, and tracebacks. Private."""
