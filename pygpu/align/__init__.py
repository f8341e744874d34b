"""Exact alignment of batches of sequences, and database search."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pygpu.align.api import (
        Alignments,
        Hits,
        Scoring,
        SequenceBatch,
        align_sequences,
        read_sequences,
        score_sequences,
        search_database,
    )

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
    return getattr(importlib.import_module("pygpu.align.api"), name)


def __dir__() -> list[str]:
    return __all__
