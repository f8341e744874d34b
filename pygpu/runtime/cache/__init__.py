"""Kernels' machine code, kept between runs."""
