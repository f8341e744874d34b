"""GPU genomics, with the same results on the CPU."""

__version__ = "0.1.0"
