"""Exact alignment of batches of sequences, and database search."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pygpu.align.api import align_sequences, score_sequences
    from pygpu.align.results import Alignments, Hits
    from pygpu.align.scoring import Scoring
    from pygpu.align.search import search_database
    from pygpu.formats.fasta.sequences import SequenceBatch, read_sequences

__all__ = [
    "Alignments",
    "Hits",
    "Scoring",
    "SequenceBatch",
    "align_sequences",
    "read_sequences",
    "score_sequences",
    "search_database",
]
_HOMES = {
    "Hits": "align.results",
    "search_database": "align.search",
    "read_sequences": "formats.fasta.sequences",
    "SequenceBatch": "formats.fasta.sequences",
}


def __getattr__(name: str) -> Any:
    """Load these when they are first used: the mapper imports this package, and needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"pygpu.{_HOMES.get(name, 'align.api')}"), name)


def __dir__() -> list[str]:
    return __all__
