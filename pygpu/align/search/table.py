"""Hits in BLAST's tabular format (-outfmt 6)."""

from collections.abc import Callable, Iterable
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pygpu.align.results.cigars import cigar_texts
from pygpu.align.results.tables import one_per_row, write_columns
from pygpu.align.search.hits import Hits
from pygpu.align.search.statistics import bit_score_text, evalue_text
from pygpu.formats.tables import Labels, Numbers, escape_cells
from pygpu.runtime.backends.choice import default_threads
from pygpu.runtime.backends.cpu import CpuBackend


def _rounded(values: NDArray[np.float64], text: Callable[[float], str]) -> Labels:
    distinct, places = np.unique(values, return_inverse=True)
    return Labels(places, list(map(text, distinct.tolist())))


def write_hits(file: IO[bytes], hits: Hits, names: Iterable[str], threads: int | None) -> None:
    """Write the columns of these names.

    BLAST's coordinates are 1-based and include the end. On the reverse strand, sstart is greater than send.
    """
    host = CpuBackend(threads or default_threads())
    first, last = hits.target_start + 1, hits.target_end
    columns: dict[str, Callable[[], Labels | Numbers]] = {
        "qseqid": lambda: one_per_row(escape_cells(hits.query_name)),
        "sseqid": lambda: one_per_row(escape_cells(hits.target_name)),
        "pident": lambda: _rounded(100.0 * hits.identities / hits.length, "{:.3f}".format),
        "length": lambda: Numbers(hits.length),
        "mismatch": lambda: Numbers(hits.mismatches),
        "gapopen": lambda: Numbers(hits.gap_openings),
        "qstart": lambda: Numbers(hits.query_start + 1),
        "qend": lambda: Numbers(hits.query_end),
        "sstart": lambda: Numbers(np.where(hits.reverse, last, first)),
        "send": lambda: Numbers(np.where(hits.reverse, first, last)),
        "evalue": lambda: _rounded(hits.evalue, evalue_text),
        "bitscore": lambda: _rounded(hits.bit_score, bit_score_text),
        "score": lambda: Numbers(hits.score),
        "qlen": lambda: Numbers(hits.query_length),
        "slen": lambda: Numbers(hits.target_length),
        "cigar": lambda: one_per_row(cigar_texts(host, hits.cigar_offsets, hits.cigar_operations, True)),
    }
    write_columns(host, file, [columns[name]() for name in names])
