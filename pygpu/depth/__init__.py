"""Read depth in windows or regions, normalised for GC."""

from pygpu.depth.api import measure_depth
from pygpu.depth.metrics import DepthSummary

__all__ = ["DepthSummary", "measure_depth"]
