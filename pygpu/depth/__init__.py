"""Read depth in windows or regions, normalised for GC."""

from pygpu.depth.api import measure_depth
from pygpu.depth.results.metrics import DepthSummary

__all__ = ["DepthSummary", "measure_depth"]
