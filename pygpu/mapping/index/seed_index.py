"""The seed index: the reference's forward-strand anchors, sorted by the bases that follow them."""

from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.bases import PER_WORD, two_bit, word_at
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.mapping.index.converted_reference import bottom_of, converted_twice
from pygpu.mapping.index.syncmers import LONGEST_SEED, key_at, mark_anchors
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int16s, Int64s, UInt32s, kernel, portable

MOST_ANCHORS = (1 << 32) - 1
_GROUP_BASES = 4  # anchors are dealt into groups by their first bases, so that each sort is small
_GROUPS = 4**_GROUP_BASES
_TILE_WORDS, _TILE_BUCKETS = 4096, 16


class SeedIndex(NamedTuple):
    """Anchors whose first `prefix` bases spell p are entries[buckets[p]:buckets[p + 1]], in rising order.

    An entry holds the rest of its anchor's LONGEST_SEED bases, above its position in the genome.
    A bisulfite index is of both copies of the genome, and the buckets of the second follow those of the first.
    """

    buckets: UInt32s
    entries: Int64s
    prefix: int
    bottom: int  # see copies.py


@portable
def key_in_copy(words: Int64s, position: int, is_bottom: int) -> int:
    return (is_bottom << (2 * LONGEST_SEED)) | key_at(words, position)


@portable
def position_bits(prefix: int) -> int:
    return 63 - 2 * (LONGEST_SEED - prefix)


@portable
def bucket_of(key: int, prefix: int) -> int:
    return key >> (2 * (LONGEST_SEED - prefix))


@portable
def entry_of(key: int, prefix: int) -> int:
    """Return the entry that this key would have at position 0."""
    return (key & ((1 << (2 * (LONGEST_SEED - prefix))) - 1)) << position_bits(prefix)


def blank_index(backend: Backend, genome: Genome, bisulfite: bool, anchors: int) -> SeedIndex:
    """It has the shortest prefix that leaves an entry enough bits for a position: 14 for a human."""
    copies, size = 1 + bisulfite, bottom_of(genome)
    prefix = next(prefix for prefix in range(_GROUP_BASES, 16) if copies * size <= (1 << position_bits(prefix)))
    buckets = backend.xp.full(copies * 4**prefix + 1, anchors, np.uint32)
    return SeedIndex(buckets, backend.empty(anchors, np.int64), prefix, size * bisulfite)


class _Anchors(NamedTuple):
    words: Int64s
    marks: Int16s
    size: int  # in words
    copy_size: int


@kernel(grain=4)
def _deal(tile: int, anchors: _Anchors, tiles: int, cursors: Int64s, fill: bool, positions: Int64s) -> None:
    """Move cursors[group, tile] on by one for each anchor, leaving its position there if `fill`."""
    for word in range(tile * _TILE_WORDS, min((tile + 1) * _TILE_WORDS, anchors.size)):
        mark = anchors.marks[word] & 0xFFFF
        while mark:
            base = leading_zeros(mark) - 48
            mark ^= 1 << (15 - base)
            group = two_bit(word_at(anchors.words, word * PER_WORD + base)) >> (32 - 2 * _GROUP_BASES)
            cursor = (group + _GROUPS * (word >= anchors.copy_size)) * tiles + tile
            if fill:
                positions[cursors[cursor]] = word * PER_WORD + base
            cursors[cursor] += 1


@kernel()
def _read_keys(row: int, words: Int64s, positions: Int64s, copy: int, keys: Int64s) -> None:
    keys[row] = key_in_copy(words, positions[row], copy)


@kernel()
def _enter(item: int, keys: Int64s, positions: Int64s, rows: int, group: int, first: int, index: SeedIndex) -> None:
    """Take a group's sorted anchors. An item writes the entry of that number, and finds that tile of buckets."""
    if item < rows:
        index.entries[first + item] = entry_of(keys[item], index.prefix) | positions[item]
    per_group, shift = 1 << (2 * (index.prefix - _GROUP_BASES)), 2 * (LONGEST_SEED - index.prefix)
    start, end = group * per_group + item * _TILE_BUCKETS, (group + 1) * per_group
    if start < end:
        low = upper_bound(keys, 0, rows, (start << shift) - 1)
        high = upper_bound(keys, low, rows, ((start + _TILE_BUCKETS) << shift) - 1)
        for bucket in range(start, min(start + _TILE_BUCKETS, end)):
            low = upper_bound(keys, low, high, (bucket << shift) - 1)
            index.buckets[bucket] = first + low


def index_reference(backend: Backend, reference: Reference, bisulfite: bool = False) -> SeedIndex:
    genome = reference.genome
    words = converted_twice(backend, genome) if bisulfite else genome.words
    marked = _Anchors(words, mark_anchors(backend, words)[0], len(words), len(genome.words))
    groups, tiles = _GROUPS << bisulfite, -(-len(words) // _TILE_WORDS)
    counts = backend.zeros(groups * tiles, np.int64)
    _deal(backend, tiles, marked, tiles, counts, False, counts)
    cursors, anchors = backend.offsets(counts)
    if anchors > MOST_ANCHORS:
        raise InputError(f"{reference.path}: the reference has {anchors:,} seeds, and the limit is {MOST_ANCHORS:,}")
    edges = backend.to_host(cursors)[::tiles].tolist()
    index = blank_index(backend, genome, bisulfite, anchors)
    _deal(backend, tiles, marked, tiles, cursors, True, index.entries)

    def sort_group(group: int) -> None:
        positions = index.entries[edges[group] : edges[group + 1]]
        keys = backend.empty(len(positions), np.int64)
        _read_keys(backend, len(keys), words, positions, group // _GROUPS, keys)
        order = backend.order(keys)
        items = max(len(keys), len(index.buckets) // groups // _TILE_BUCKETS + 1)
        _enter(backend, items, keys[order], positions[order], len(keys), group, edges[group], index)

    list(backend.map(sort_group, range(groups)))
    return index
