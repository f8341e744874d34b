"""The back ends, which own the arrays and launch the kernels."""
