"""Deflate, gzip and BGZF."""
