"""Write alignments and hits as text."""

from collections.abc import Callable, Iterable, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pygpu.align.cigars import cigar_texts
from pygpu.align.pairwise import Block
from pygpu.align.problem import Paths
from pygpu.align.results import Alignments, Hits
from pygpu.align.statistics import bit_score_text, evalue_text
from pygpu.formats.fasta.sequence_batch import Texts
from pygpu.formats.tables import Labels, Numbers, all_as_text, format_table
from pygpu.runtime.backends.choice import default_threads
from pygpu.runtime.backends.cpu import CpuBackend

TITLES = "query", "target", "score", "query_start", "query_end", "target_start", "target_end", "cigar"


def _write(host: CpuBackend, file: IO[bytes], columns: Sequence[Labels | Numbers]) -> None:
    with host.timed("writing"):
        file.writelines(piece.data for piece in format_table(host, columns))


def _each(texts: Texts) -> Labels:
    return Labels(np.arange(len(texts)), texts)


def write_block(host: CpuBackend, file: IO[bytes], block: Block, result: Paths | NDArray[np.int32]) -> None:
    """`result` may be the scores alone."""
    sides = zip(block.pairs(host), (block.queries, block.targets), strict=True)
    columns: list[Labels | Numbers] = [Labels(numbers, all_as_text(source.batch.names)) for numbers, source in sides]
    if isinstance(result, Paths):
        columns += [*map(Numbers, result[:5]), _each(cigar_texts(host, result.cigar_offsets, result.cigar, True))]
    else:
        columns.append(Numbers(result))
    _write(host, file, columns)


def _rounded(values: NDArray[np.float64], text: Callable[[float], str]) -> Labels:
    distinct, places = np.unique(values, return_inverse=True)
    return Labels(places, list(map(text, distinct.tolist())))


def write_hits(file: IO[bytes], hits: Hits, names: Iterable[str], threads: int | None) -> None:
    """BLAST counts from 1, includes the end, and shows the reverse strand by the target's positions falling."""
    host = CpuBackend(threads or default_threads())
    first, last = hits.target_start + 1, hits.target_end
    columns: dict[str, Callable[[], Labels | Numbers]] = {
        "qseqid": lambda: _each(all_as_text(hits.query_name)),
        "sseqid": lambda: _each(all_as_text(hits.target_name)),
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
        "cigar": lambda: _each(cigar_texts(host, hits.cigar_offsets, hits.cigar_operations, True)),
    }
    _write(host, file, [columns[name]() for name in names])


def write_views(file: IO[bytes], rows: Alignments | Hits) -> None:
    file.writelines(f"{rows.view(row)}\n".encode() for row in range(len(rows)))
