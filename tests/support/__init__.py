"""Helpers and simulated samples that several tests share."""
