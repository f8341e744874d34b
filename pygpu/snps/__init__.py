"""Place a genotyping chip's markers on a genome. Only the names here are public.

A probe is one entry of the input: a name, and a marker between its flanks, as LEFT[A/G]RIGHT. The marker is the
variant itself. Probes pass through `probes/`, `placement/` and `outputs/`, in that order.
"""

from pygpu.snps.api import place_snps
from pygpu.snps.outputs.metrics import SnpSummary

__all__ = ["SnpSummary", "place_snps"]
