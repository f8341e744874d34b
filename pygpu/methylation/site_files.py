"""Write the files that have a row for each site."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import base_at, complement, letter_of
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.contexts import CHG, CPG, G, context_at
from pygpu.formats.fasta.sequence_batch import Texts
from pygpu.formats.gzip.bgzf import write_bgzf_files
from pygpu.formats.tables import encode_rows, put_number
from pygpu.methylation.calls import Pile
from pygpu.methylation.cytosines import Axis
from pygpu.methylation.sites import (
    CYTOSINE,
    MERGED,
    REPORTED,
    Selection,
    Sites,
    contig_of,
    is_variant,
    mark_sites,
    no_sites,
    site_count,
    unpacked,
)
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

COVERAGE, BEDGRAPH, METHYLKIT, CYTOSINE_REPORT = range(4)
_HEADERS = {BEDGRAPH: b"track type=bedGraph\n", METHYLKIT: b"chrBase\tchr\tbase\tstrand\tcoverage\tfreqC\tfreqT\n"}
_TAB, _NEWLINE, _POINT, _PLUS, _MINUS, _FORWARD, _REVERSE = b"\t\n.+-FR"
_CG, _CHG, _CHH = (int.from_bytes(text, "little") for text in (b"\tCG\t", b"\tCHG\t", b"\tCHH\t"))
_PERCENT = 10_000  # methylKit takes the counts back from the percentage, exactly so below a depth of a million


class _Rows(NamedTuple):
    items: Int64s  # the pile's places that have any mark
    marks: Bytes
    names: Bytes
    name_edges: Int64s


@portable
def _put_count(data: Bytes, cursor: int, value: int) -> int:
    return put_decimal(data, put_byte(data, cursor, _TAB), value)


@portable
def _put_percent(data: Bytes, cursor: int, level: int) -> int:
    return put_number(data, put_byte(data, cursor, _TAB), level, _PERCENT)


@portable
def _put_context(data: Bytes, cursor: int, words: Int64s, position: int, bottom: int) -> int:
    context = context_at(words, position, bottom)
    cursor = put_bytes(data, cursor, _CG if context == CPG else _CHG if context == CHG else _CHH, 4 + (context != CPG))
    for step in range(3):
        base = complement(base_at(words, position - step)) if bottom else base_at(words, position + step)
        cursor = put_byte(data, cursor, letter_of(base))
    return cursor


@kernel(grain=4096)
def _put_row(
    row: int,
    rows: _Rows,
    pile: Pile,
    axis: Axis,
    selection: Selection,
    form: int,
    measuring: bool,
    places: Int64s,
    data: Bytes,
) -> None:
    """Write a row at its place or, when measuring, set that to its size."""
    item, cursor = rows.items[row], MEASURING if measuring else places[row]
    if rows.marks[item] & (CYTOSINE if form == CYTOSINE_REPORT else REPORTED):
        contig, merged = (
            contig_of(axis, pile.origin + item),
            form != CYTOSINE_REPORT and (rows.marks[item] & MERGED) != 0,
        )
        start, position = pile.origin + item - axis.starts[contig], pile.origin + item + axis.shifts[contig]
        name, name_length = rows.name_edges[contig], rows.name_edges[contig + 1] - rows.name_edges[contig]
        bottom = base_at(axis.words, position) == G
        methylated, converted = unpacked(0 if is_variant(pile, item, selection) else site_count(pile, item, merged))
        depth = methylated + converted
        level = (100 * _PERCENT * methylated + (depth >> 1)) // max(depth, 1)

        cursor = put_text(data, cursor, rows.names, name, name_length)
        if form == METHYLKIT:
            cursor = put_byte(data, put_decimal(data, put_byte(data, cursor, _POINT), start + 1), _TAB)
            cursor = put_text(data, cursor, rows.names, name, name_length)
        cursor = _put_count(data, cursor, start + (form != BEDGRAPH))
        if form == METHYLKIT:
            cursor = put_bytes(data, cursor, _TAB | ((_REVERSE if bottom else _FORWARD) << 8), 2)
            cursor = _put_percent(data, _put_count(data, cursor, depth), level)
            cursor = _put_percent(data, cursor, 100 * _PERCENT - level)
        elif form == CYTOSINE_REPORT:
            cursor = put_bytes(data, cursor, _TAB | ((_MINUS if bottom else _PLUS) << 8), 2)
            cursor = _put_count(data, _put_count(data, cursor, methylated), converted)
            cursor = _put_context(data, cursor, axis.words, position, bottom)
        else:
            cursor = _put_percent(data, _put_count(data, cursor, start + 1 + merged), level)
            if form == COVERAGE:
                cursor = _put_count(data, _put_count(data, cursor, methylated), converted)
        cursor = put_byte(data, cursor, _NEWLINE)
    if measuring:
        places[row] = cursor - MEASURING


def write_sites(
    backend: Backend,
    paths: Mapping[int, Path],
    piles: Iterable[tuple[Pile, int]],
    axis: Axis,
    names: Sequence[str],
    selection: Selection,
) -> Sites:
    """Write a BGZF file in each form, and return the tally of the sites on the host."""
    sites = no_sites(backend, axis)
    labels = Texts.of(names)
    text, edges = backend.to_device(labels.text), backend.to_device(labels.offsets)

    def pieces() -> Iterator[list[Bytes]]:
        yield [backend.to_device(np.frombuffer(_HEADERS.get(form, b""), np.uint8)) for form in paths]
        for pile, size in piles:
            marks = mark_sites(backend, pile, size, axis, selection, sites)
            rows = _Rows(backend.where(marks), marks, text, edges)
            yield [
                encode_rows(backend, _put_row, len(rows.items), rows, pile, axis, selection, form)[0] for form in paths
            ]

    with ExitStack() as stack:
        write_bgzf_files(backend, [stack.enter_context(path.open("wb")) for path in paths.values()], pieces())
    return Sites._make(map(backend.to_host, sites))
