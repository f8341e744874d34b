"""Place a genotyping chip's markers on a genome. Only the names here are public."""

from pygpu.snps.api import place_snps
from pygpu.snps.metrics import SnpSummary

__all__ = ["SnpSummary", "place_snps"]
