"""Trim, filter and describe reads. Only the names here are public."""

from pygpu.qc.api import clean_reads
from pygpu.qc.metrics import QcSummary
from pygpu.qc.rules import QcRules

__all__ = ["QcRules", "QcSummary", "clean_reads"]
