"""`pygpu align`: query i with target i, or all against all."""
