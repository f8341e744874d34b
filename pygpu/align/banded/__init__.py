"""Banded Smith-Waterman-Gotoh alignment with affine gaps, for the mappers."""
