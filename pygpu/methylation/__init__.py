"""Cytosine methylation from bisulfite or enzymatic alignments."""

from pygpu.methylation.api import call_methylation
from pygpu.methylation.metrics import MethylationSummary

__all__ = ["MethylationSummary", "call_methylation"]
