"""Write the files that have a line for each site: Bismark's coverage and cytosine report, bedGraph and methylKit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import DOT, MINUS, NEWLINE, PLUS, TAB
from pygpu.formats.bases import G, base_at, complement, letter_of
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.contexts import CHG, CPG, context_at
from pygpu.formats.fasta.sequence_batch import PackedStrings
from pygpu.formats.gzip.bgzf import write_bgzf_files
from pygpu.formats.tables import encode_rows, put_number
from pygpu.methylation.sites import CYTOSINE, MERGED, REPORTED, MarkedSites, SiteMarker, unpacked
from pygpu.pileup.axis import ReferenceAxis, contig_of
from pygpu.pileup.counts import FinishedCounts
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

COVERAGE, BEDGRAPH, METHYLKIT, CYTOSINE_REPORT = range(4)
_HEADERS = {BEDGRAPH: b"track type=bedGraph\n", METHYLKIT: b"chrBase\tchr\tbase\tstrand\tcoverage\tfreqC\tfreqT\n"}
_BYTES_A_ROW = 32  # about
_FORWARD, _REVERSE = b"FR"
_CG, _CHG, _CHH = (int.from_bytes(text, "little") for text in (b"\tCG\t", b"\tCHG\t", b"\tCHH\t"))
_PERCENT = 10_000  # methylKit takes the counts back from the percentage, exactly so below a depth of a million


class _SiteRows(NamedTuple):
    marked: MarkedSites
    names: Bytes
    name_edges: Int64s


@portable
def _put_count(data: Bytes, cursor: int, value: int) -> int:
    return put_decimal(data, put_byte(data, cursor, TAB), value)


@portable
def _put_percent(data: Bytes, cursor: int, level: int) -> int:
    return put_number(data, put_byte(data, cursor, TAB), level, _PERCENT)


@portable
def _put_context(data: Bytes, cursor: int, words: Int64s, position: int, bottom: int) -> int:
    """Write the cytosine report's last two columns: the context and the trinucleotide."""
    context = context_at(words, position, bottom)
    cursor = put_bytes(data, cursor, _CG if context == CPG else _CHG if context == CHG else _CHH, 4 + (context != CPG))
    for step in range(3):
        base = complement(base_at(words, position - step)) if bottom else base_at(words, position + step)
        cursor = put_byte(data, cursor, letter_of(base))
    return cursor


@kernel(grain=4096)
def _put_row(
    row: int,
    rows: _SiteRows,
    axis: ReferenceAxis,
    form: int,
    measuring: bool,
    offsets: Int64s,
    data: Bytes,
) -> None:
    """Write a site's line at `offsets[row]` or, when measuring, set that to its size. Only bedGraph counts from 0."""
    mark, cursor = rows.marked.marks[row], MEASURING if measuring else offsets[row]
    if mark & (CYTOSINE if form == CYTOSINE_REPORT else REPORTED):
        position, merged = rows.marked.position[row], form != CYTOSINE_REPORT and (mark & MERGED) != 0
        contig = contig_of(axis, position)
        start, packed = position - axis.starts[contig], position + axis.shifts[contig]
        name, name_length = rows.name_edges[contig], rows.name_edges[contig + 1] - rows.name_edges[contig]
        bottom = base_at(axis.words, packed) == G
        count = rows.marked.own_count[row] if form == CYTOSINE_REPORT else rows.marked.site_count[row]
        methylated, converted = unpacked(count)
        depth = methylated + converted
        level = (100 * _PERCENT * methylated + (depth >> 1)) // max(depth, 1)

        cursor = put_text(data, cursor, rows.names, name, name_length)
        if form == METHYLKIT:
            cursor = put_byte(data, put_decimal(data, put_byte(data, cursor, DOT), start + 1), TAB)
            cursor = put_text(data, cursor, rows.names, name, name_length)
        cursor = _put_count(data, cursor, start + (form != BEDGRAPH))
        if form == METHYLKIT:
            cursor = put_bytes(data, cursor, TAB | ((_REVERSE if bottom else _FORWARD) << 8), 2)
            cursor = _put_percent(data, _put_count(data, cursor, depth), level)
            cursor = _put_percent(data, cursor, 100 * _PERCENT - level)
        elif form == CYTOSINE_REPORT:
            cursor = put_bytes(data, cursor, TAB | ((MINUS if bottom else PLUS) << 8), 2)
            cursor = _put_count(data, _put_count(data, cursor, methylated), converted)
            cursor = _put_context(data, cursor, axis.words, packed, bottom)
        else:
            cursor = _put_percent(data, _put_count(data, cursor, start + 1 + merged), level)
            if form == COVERAGE:
                cursor = _put_count(data, _put_count(data, cursor, methylated), converted)
        cursor = put_byte(data, cursor, NEWLINE)
    if measuring:
        offsets[row] = cursor - MEASURING


def write_sites(
    backend: Backend,
    paths: Mapping[int, Path],
    pileup: Iterable[FinishedCounts],
    marker: SiteMarker,
    names: Sequence[str],
) -> None:
    """Write a BGZF file in each form. `names` are those of the header's contigs."""
    labels = PackedStrings.of(names)
    text, edges = backend.to_device(labels.text), backend.to_device(labels.offsets)

    def encode(marked: MarkedSites) -> list[Bytes]:
        rows = _SiteRows(marked, text, edges)
        return [encode_rows(backend, _put_row, len(marked.marks), rows, marker.axis, form)[0] for form in paths]

    def in_pieces() -> Iterator[MarkedSites]:
        """The CPU's threads each take one at a time, and hold its text."""
        step = backend.batch_bytes // _BYTES_A_ROW
        for marked in map(marker.mark, pileup):
            for first in range(0, len(marked.marks), step):
                yield MarkedSites._make(column[first : first + step] for column in marked)

    def pieces() -> Iterator[list[Bytes]]:
        yield [backend.to_device(np.frombuffer(_HEADERS.get(form, b""), np.uint8)) for form in paths]
        yield from backend.map(encode, in_pieces())

    with ExitStack() as stack:
        write_bgzf_files(backend, [stack.enter_context(path.open("wb")) for path in paths.values()], pieces())
