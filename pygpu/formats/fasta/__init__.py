"""FASTA: a reference genome on the device, and sequences of any alphabet on the host."""
