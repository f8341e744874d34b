"""The seed index: the reference's forward-strand anchors, sorted by the bases that follow them."""

from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.bases import PER_WORD, two_bit, word_at
from pygpu.formats.fasta import Reference
from pygpu.mapping.anchors import LONGEST_SEED, key_at, mark_anchors
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import leading_zeros
from pygpu.runtime.kernels import Int16s, Int64s, UInt32s, kernel, portable

MOST_ANCHORS = (1 << 32) - 1
_GROUP_BASES = 4  # anchors are dealt into groups by their first bases, so that each sort is small
_GROUPS = 4**_GROUP_BASES
_TILE_WORDS = 4096


class SeedIndex(NamedTuple):
    """Anchors whose first `prefix` bases spell p are entries[buckets[p]:buckets[p + 1]], in rising order.

    An entry holds the rest of its anchor's LONGEST_SEED bases, above its position in the genome.
    """

    buckets: UInt32s
    entries: Int64s
    prefix: int


@portable
def position_bits(prefix: int) -> int:
    return 63 - 2 * (LONGEST_SEED - prefix)


@portable
def bucket_of(key: int, prefix: int) -> int:
    return key >> 2 * (LONGEST_SEED - prefix)


@portable
def entry_of(key: int, prefix: int) -> int:
    """Return the entry that this key would have at position 0."""
    return (key & (1 << 2 * (LONGEST_SEED - prefix)) - 1) << position_bits(prefix)


def prefix_for(positions: int) -> int:
    """Return the shortest prefix that leaves an entry enough bits for a position: 14 for a human."""
    return next(prefix for prefix in range(_GROUP_BASES, 16) if positions <= 1 << position_bits(prefix))


@kernel(grain=4)
def _deal(
    tile: int, words: Int64s, marks: Int16s, size: int, tiles: int, cursors: Int64s, fill: bool, positions: Int64s
) -> None:
    """Move cursors[group, tile] on by one for each anchor, leaving its position there if `fill`."""
    for word in range(tile * _TILE_WORDS, min((tile + 1) * _TILE_WORDS, size)):
        mark = marks[word] & 0xFFFF
        while mark:
            base = leading_zeros(mark) - 48
            mark ^= 1 << 15 - base
            cursor = (two_bit(word_at(words, word * PER_WORD + base)) >> 32 - 2 * _GROUP_BASES) * tiles + tile
            if fill:
                positions[cursors[cursor]] = word * PER_WORD + base
            cursors[cursor] += 1


@kernel()
def _read_keys(row: int, words: Int64s, positions: Int64s, keys: Int64s) -> None:
    keys[row] = key_at(words, positions[row])


@kernel()
def _enter(row: int, keys: Int64s, positions: Int64s, rows: int, group: int, first: int, index: SeedIndex) -> None:
    """Write one of a group's sorted anchors, and the buckets that start at it. Row `rows` closes the group."""
    per_group = 1 << 2 * (index.prefix - _GROUP_BASES)
    low = bucket_of(keys[row - 1], index.prefix) + 1 if row else group * per_group
    high = bucket_of(keys[row], index.prefix) + 1 if row < rows else (group + 1) * per_group
    for bucket in range(low, high):
        index.buckets[bucket] = first + row
    if row < rows:
        index.entries[first + row] = entry_of(keys[row], index.prefix) | positions[row]


def index_reference(backend: Backend, reference: Reference) -> SeedIndex:
    words = reference.genome.words
    marks, _ = mark_anchors(backend, words)
    tiles = -(-len(words) // _TILE_WORDS)
    counts = backend.zeros(_GROUPS * tiles, np.int64)
    _deal(backend, tiles, words, marks, len(words), tiles, counts, False, counts)
    cursors, anchors = backend.offsets(counts)
    if anchors > MOST_ANCHORS:
        raise InputError(f"{reference.path}: the reference has {anchors:,} seeds, and the limit is {MOST_ANCHORS:,}")
    edges = backend.to_host(cursors)[::tiles].tolist()
    prefix = prefix_for(len(words) * PER_WORD)
    index = SeedIndex(backend.xp.full(4**prefix + 1, anchors, np.uint32), backend.empty(anchors, np.int64), prefix)
    _deal(backend, tiles, words, marks, len(words), tiles, cursors, True, index.entries)

    def sort_group(group: int) -> None:
        positions = index.entries[edges[group] : edges[group + 1]]
        keys = backend.empty(len(positions), np.int64)
        _read_keys(backend, len(keys), words, positions, keys)
        order = backend.order(keys)
        _enter(backend, len(keys) + 1, keys[order], positions[order], len(keys), group, edges[group], index)

    list(backend.map(sort_group, range(_GROUPS)))
    return index
