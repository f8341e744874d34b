"""Mark duplicates by the rule of Picard's MarkDuplicates, and by their UMIs.

Pairs of one library are duplicates if both their unclipped 5' ends and strands agree. Reads with no mapped
mate are duplicates if that one end agrees, and lose to any pair that has the end. The copy with the highest
sum of qualities of 15 or more is kept, and among equals the first in the input. Bisulfite reads must also
come from the same original strand (OT or OB), and reads with barcodes from the same molecule (molecules.py).
A copy with a read that failed the filters loses to those that have none.

There are three steps. duplicate_keys.py gives each mapped primary record a small key, and the keys are sorted apart
from the records. `find_duplicates` classifies the sorted keys. `mark_duplicates` flags the sorted records.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pygpu.alignments.duplicate_keys import HIGHER_END, PLAIN_WORDS, SCORE_BITS, SINGLE
from pygpu.alignments.encoding import NOT_MARKABLE
from pygpu.alignments.flow_cells import (
    PATTERNED_DISTANCE,
    UNPATTERNED_DISTANCE,
    Spacing,
    measure_spacing,
    no_spacing,
    patterned_groups,
)
from pygpu.alignments.molecules import first_of_molecule, order_by
from pygpu.alignments.optical import copies_on_tiles, count_optical
from pygpu.alignments.umis import Barcodes, read_barcodes
from pygpu.formats import bam
from pygpu.reads.read_groups import MOST_READ_GROUPS, ReadGroup, libraries_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

KEPT, SINGLE_DUPLICATE, PAIR_DUPLICATE, OPTICAL_DUPLICATE, _CLASSES = range(5)


class Duplicates(NamedTuple):
    is_duplicate: Bytes  # by template
    counts: Int64s  # [library, class], on the host; an optical duplicate also counts as a PAIR_DUPLICATE
    optical_distances: dict[str, int]  # by read group's ID
    reads_with_umis: int  # of those that are mapped


class _SortedKeys(NamedTuple):
    """In order of end and library, then of the mate's end, and then from the best copy to the worst."""

    key: Int64s
    rank: Int64s
    template: Int64s
    location: Int64s
    rows: int


class _PieceCounts(NamedTuple):
    by_class: Int64s  # [library, class], with no optical duplicates
    optical: Int64s  # [distance, read group]
    spacing: Spacing
    reads_with_umis: int

    def joined(self, other: "_PieceCounts") -> "_PieceCounts":
        by_class, optical = self.by_class + other.by_class, self.optical + other.optical
        return _PieceCounts(
            by_class, optical, self.spacing.joined(other.spacing), self.reads_with_umis + other.reads_with_umis
        )


@kernel()
def _read_key(row: int, words: Int64s, starts: Int64s, ranks: Int64s, locations: Int64s) -> None:
    ranks[row], locations[row] = words[starts[row] >> 3], words[(starts[row] >> 3) + 1]


@kernel()
def _bound_barcodes(row: int, order: Int64s, starts: Int64s, firsts: Int64s, ends: Int64s) -> None:
    firsts[row], ends[row] = starts[order[row]] + 8 * PLAIN_WORDS, starts[order[row] + 1]


def _sort_keys(backend: Backend, piece: Records) -> tuple[_SortedKeys, Barcodes | None]:
    """Return the keys in their full order; and their barcodes, if any has one."""
    words, rows, starts = piece.data.view(np.int64), len(piece.key), backend.prefix_sums(piece.size)
    ranks, locations = backend.empty(rows, np.int64), backend.empty(rows, np.int64)
    _read_key(backend, rows, words, starts, ranks, locations)
    order = order_by(backend, piece.key, ranks, piece.label)  # the keys of several shards are not in the input's order
    rank, template, location = (backend.take(column, order) for column in (ranks, piece.label, locations))
    keys = _SortedKeys(piece.key, rank, template, location, rows)
    if len(words) == PLAIN_WORDS * rows:
        return keys, None
    firsts, ends = backend.empty(rows, np.int64), backend.empty(rows, np.int64)
    _bound_barcodes(backend, rows, order, starts, firsts, ends)
    return keys, read_barcodes(backend, piece.data, firsts, ends)


@portable
def _same_ends(keys: _SortedKeys, row: int, other: int) -> bool:
    if not 0 <= other < keys.rows:
        return False
    return keys.key[row] == keys.key[other] and (keys.rank[row] >> SCORE_BITS) == (keys.rank[other] >> SCORE_BITS)


@portable
def _first_at_end(keys: _SortedKeys, row: int) -> int:
    if row == 0 or keys.key[row - 1] != keys.key[row]:
        return row
    return upper_bound(keys.key, 0, row, keys.key[row] - 1)


@kernel()
def _compare_ends(row: int, keys: _SortedKeys, best: Int64s, has_copies: Bytes) -> None:
    """Find the row that this one loses to by position alone, or else itself. Flag the pairs that share both ends."""
    other_end = keys.rank[row] >> SCORE_BITS
    is_pair = other_end != SINGLE and other_end != HIGHER_END
    follows = is_pair and _same_ends(keys, row, row - 1)
    has_copies[row] = follows or (is_pair and _same_ends(keys, row, row + 1))
    if follows:
        best[row] = upper_bound(keys.rank, _first_at_end(keys, row), row, (other_end << SCORE_BITS) - 1)
    else:
        best[row] = _first_at_end(keys, row) if other_end == SINGLE else row


@kernel()
def _flag_contested(row: int, keys: _SortedKeys, contested: Bytes) -> None:
    """Flag all the rows of an end that has a single read and any other."""
    last = row
    if row + 1 < keys.rows and keys.key[row + 1] == keys.key[row]:
        last = upper_bound(keys.key, row, keys.rows, keys.key[row]) - 1
    contested[row] = (keys.rank[last] >> SCORE_BITS) == SINGLE and last > 0 and keys.key[last - 1] == keys.key[row]


@kernel()
def _set_singles(item: int, keys: _SortedKeys, rows: Int64s, firsts: Int64s, best: Int64s) -> None:
    if (keys.rank[rows[item]] >> SCORE_BITS) == SINGLE:
        best[rows[item]] = firsts[item]


def _divide_by_molecule(
    backend: Backend, data: Bytes, keys: _SortedKeys, barcodes: Barcodes, pairs: Int64s, best: Int64s
) -> None:
    """Change `best` to the best row of the same molecule. `pairs` are the rows that share both ends with another.

    A single read may be of any pair that has its end, so for its sake the UMIs of all these are grouped together.
    """
    if len(pairs):
        backend.put(best, pairs, first_of_molecule(backend, data, barcodes, pairs, backend.take(best, pairs)))
    contested = backend.empty(keys.rows, np.uint8)
    _flag_contested(backend, keys.rows, keys, contested)
    if len(rows := backend.where(contested)):
        firsts = first_of_molecule(backend, data, barcodes, rows, backend.take(keys.key, rows))
        _set_singles(backend, len(rows), keys, rows, firsts, best)


@kernel()
def _classify(row: int, keys: _SortedKeys, best: Int64s, bins: Int32s, is_duplicate: Bytes) -> None:
    """Flag a key's template if it is a duplicate. Its bin is library x _CLASSES + its class."""
    kind = KEPT
    if best[row] != row:
        kind = SINGLE_DUPLICATE if (keys.rank[row] >> SCORE_BITS) == SINGLE else PAIR_DUPLICATE
        is_duplicate[keys.template[row]] = 1
    bins[row] = (keys.key[row] & (MOST_READ_GROUPS - 1)) * _CLASSES + kind


def no_duplicates(libraries: int) -> Int64s:
    return np.zeros((libraries, _CLASSES), np.int64)


def find_duplicates(
    backend: Backend,
    sorted_keys: Iterable[Records],
    templates: int,
    groups: Sequence[ReadGroup],
    optical_distance: int | None,
) -> Duplicates:
    """Equal keys must share a piece. With no `optical_distance`, each flow cell gets the one that suits it.

    That is known only at the end, so optical duplicates are then counted at both distances.
    """
    is_duplicate, libraries = backend.zeros(templates, np.uint8), libraries_of(groups)
    distances = [UNPATTERNED_DISTANCE, PATTERNED_DISTANCE] if optical_distance is None else [int(optical_distance)]

    def classify(piece: Records) -> _PieceCounts:
        keys, barcodes = _sort_keys(backend, piece)
        best, has_copies = backend.empty(keys.rows, np.int64), backend.empty(keys.rows, np.uint8)
        _compare_ends(backend, keys.rows, keys, best, has_copies)
        pairs, with_umis = backend.where(has_copies), 0
        if barcodes is not None:
            _divide_by_molecule(backend, piece.data, keys, barcodes, pairs, best)
            with_umis = backend.count(barcodes.length)
        bins = backend.empty(keys.rows, np.int32)
        _classify(backend, keys.rows, keys, best, bins, is_duplicate)
        by_class = backend.tally(bins, len(libraries) * _CLASSES).reshape(-1, _CLASSES)
        copies = copies_on_tiles(backend, backend.take(best, pairs), backend.take(keys.location, pairs))
        optical = np.array([count_optical(backend, copies, distance, len(groups)) for distance in distances])
        return _PieceCounts(by_class, optical, measure_spacing(backend, keys.location, copies, len(groups)), with_umis)

    no_optical = np.zeros((len(distances), len(groups)), np.int64)
    total = _PieceCounts(no_duplicates(len(libraries)), no_optical, no_spacing(len(groups)), 0)
    for counts in backend.map(classify, sorted_keys):
        total = total.joined(counts)
    chosen = {}
    for number, (group, is_patterned) in enumerate(zip(groups, patterned_groups(total.spacing, groups), strict=True)):
        choice = -1 if is_patterned else 0
        total.by_class[libraries.index(group["LB"]), OPTICAL_DUPLICATE] += total.optical[choice, number]
        chosen[group["ID"]] = distances[choice]
    return Duplicates(is_duplicate, total.by_class, chosen, total.reads_with_umis)


@kernel()
def _mark(record: int, records: Records, starts: Int64s, is_duplicate: Bytes, high_bytes: Bytes) -> None:
    high_byte = starts[record] + bam.FLAG_AT + 1
    if records.label[record] != NOT_MARKABLE and is_duplicate[records.label[record]]:
        records.data[high_byte] |= bam.DUPLICATE >> 8
    high_bytes[record] = records.data[high_byte]


def mark_duplicates(backend: Backend, records: Records, is_duplicate: Bytes) -> Int64s:
    """Flag the duplicates' primary and secondary records. Return the count of records by their flag's high byte."""
    high_bytes = backend.empty(len(records.key), np.uint8)
    _mark(backend, len(high_bytes), records, backend.prefix_sums(records.size), is_duplicate, high_bytes)
    return backend.tally(high_bytes, bam.FLAGS >> 8)
