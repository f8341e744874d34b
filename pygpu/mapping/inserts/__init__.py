"""Insert sizes as a library has them: measure pairs, find the modes, fit a model, and notice another library."""
