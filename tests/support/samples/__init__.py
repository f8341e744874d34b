"""Simulated inputs and naive oracles, one file for each subject."""
