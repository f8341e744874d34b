"""Back ends, kernels and the batch pipeline. Private."""
