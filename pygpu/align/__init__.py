"""Exact pairwise alignment of batches of sequences, and database search.

`pairwise` and `search` are the two commands. Both take `inputs` and `scoring` to the kernels of `engine`, and share
`results`. `banded` is a separate aligner, for the mappers.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pygpu.align.pairwise.alignments import Alignments
    from pygpu.align.pairwise.api import align_sequences, score_sequences
    from pygpu.align.scoring.options import Scoring
    from pygpu.align.search.api import search_database
    from pygpu.align.search.hits import Hits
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
    "Alignments": "align.pairwise.alignments",
    "Hits": "align.search.hits",
    "Scoring": "align.scoring.options",
    "SequenceBatch": "formats.fasta.sequences",
    "align_sequences": "align.pairwise.api",
    "read_sequences": "formats.fasta.sequences",
    "score_sequences": "align.pairwise.api",
    "search_database": "align.search.api",
}


def __getattr__(name: str) -> Any:
    """Import each public name when it is first used: the mappers import `banded`, and need none of them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"pygpu.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
