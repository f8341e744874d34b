"""Map short reads to a reference. Only the names here are public."""

from pygpu.mapping.api import build_index, gather_shards, map_reads
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.lanes import Lane
from pygpu.mapping.metrics import MappingSummary

__all__ = ["Lane", "MappingSummary", "Rrbs", "build_index", "gather_shards", "map_reads"]
