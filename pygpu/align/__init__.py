"""Exact alignment of batches of sequences, and database search."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pygpu.align.api import align_sequences, score_sequences, search_database
    from pygpu.align.results import Alignments, Hits
    from pygpu.align.scoring import Scoring
    from pygpu.formats.sequences import SequenceBatch, read_sequences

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


def __getattr__(name: str) -> Any:
    """Load these when they are first used: the mapper imports this package, and needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "formats.sequences" if name in ("SequenceBatch", "read_sequences") else "align.api"
    return getattr(importlib.import_module(f"pygpu.{home}"), name)


def __dir__() -> list[str]:
    return __all__
