"""Sequencing reads on the device, from any source. Private."""
