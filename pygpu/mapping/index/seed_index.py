"""The seed index: the k-mers at the syncmers of the reference's forward strand, sorted, with their positions.

Since the k-mers are sorted, not hashed, the hits of a seed of any length from SHORTEST_SEED to LONGEST_SEED are
neighbours. A k-mer's first `prefix` bases choose a bucket, and a binary search in that finds the rest. From the highest
bit down:

  key    | 1 if in the G-to-A copy | first `prefix` bases | the other LONGEST_SEED - `prefix` bases |
  bucket | 1 if in the G-to-A copy | first `prefix` bases |
  entry  | 0 | the other LONGEST_SEED - `prefix` bases | 0-based position, in `position_bits` bits |

It is built by a counting sort on the first _GROUP_BASES bases, and then a stable sort of each group.
"""

from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.bases import PER_WORD, two_bit, word_at
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.mapping.index.converted_reference import convert_reference, copy_length
from pygpu.mapping.index.syncmers import LAST_BASE, LONGEST_SEED, MASK_BITS, kmer_at, mark_syncmers
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int16s, Int64s, UInt32s, kernel, portable

MOST_SEEDS = (1 << 32) - 1  # a bucket holds an entry's number in 32 bits
_GROUP_BASES = 4  # seeds are first grouped by so many bases, so that each sort is small
_GROUPS = 4**_GROUP_BASES
_TILE_WORDS, _TILE_BUCKETS = 4096, 16  # what one item of a kernel takes


class SeedIndex(NamedTuple):
    """The seeds whose first `prefix` bases spell p are entries[buckets[p]:buckets[p + 1]], in rising order.

    A bisulfite index is of both converted copies, and the buckets of the G-to-A copy follow those of the C-to-T copy.
    """

    buckets: UInt32s
    entries: Int64s
    prefix: int
    ga_start: int  # where the G-to-A copy starts; 0 unless this is a bisulfite index


@portable
def seed_key(words: Int64s, position: int, g_to_a: int) -> int:
    return (g_to_a << (2 * LONGEST_SEED)) | kmer_at(words, position)


@portable
def position_bits(prefix: int) -> int:
    """Count the low bits of an entry that hold its position."""
    return 63 - 2 * (LONGEST_SEED - prefix)


@portable
def bucket_of(key: int, prefix: int) -> int:
    return key >> (2 * (LONGEST_SEED - prefix))


@portable
def entry_of(key: int, prefix: int) -> int:
    """Return the entry that this key would have at position 0."""
    return (key & ((1 << (2 * (LONGEST_SEED - prefix))) - 1)) << position_bits(prefix)


def allocate_index(backend: Backend, genome: Genome, bisulfite: bool, seeds: int) -> SeedIndex:
    """Return an unfilled index, with the shortest prefix that leaves an entry room for a position: 14 for a human."""
    copies, size = 1 + bisulfite, copy_length(genome)
    prefix = next(prefix for prefix in range(_GROUP_BASES, 16) if copies * size <= (1 << position_bits(prefix)))
    buckets = backend.full(copies * 4**prefix + 1, seeds, np.uint32)
    return SeedIndex(buckets, backend.empty(seeds, np.int64), prefix, size * bisulfite)


class _Syncmers(NamedTuple):
    words: Int64s
    masks: Int16s
    size: int  # in words
    copy_size: int  # any words from here on are the G-to-A copy


@kernel(grain=4)
def _scatter_positions(
    tile: int, syncmers: _Syncmers, tiles: int, cursors: Int64s, fill: bool, positions: Int64s
) -> None:
    """One tile's part of the counting sort: add one to cursors[group, tile] for each of its syncmers.

    From zeros, that counts them. From the counts' prefix sums, with `fill`, it also writes each position in its group's
    place.
    """
    for word in range(tile * _TILE_WORDS, min((tile + 1) * _TILE_WORDS, syncmers.size)):
        mask = syncmers.masks[word] & MASK_BITS
        while mask:
            base = leading_zeros(mask) - (64 - PER_WORD)
            mask ^= 1 << (LAST_BASE - base)
            group = two_bit(word_at(syncmers.words, word * PER_WORD + base)) >> (32 - 2 * _GROUP_BASES)
            cursor = (group + _GROUPS * (word >= syncmers.copy_size)) * tiles + tile
            if fill:
                positions[cursors[cursor]] = word * PER_WORD + base
            cursors[cursor] += 1


@kernel()
def _read_keys(row: int, words: Int64s, positions: Int64s, g_to_a: int, keys: Int64s) -> None:
    keys[row] = seed_key(words, positions[row], g_to_a)


@kernel()
def _write_group(
    item: int, keys: Int64s, positions: Int64s, rows: int, group: int, first: int, index: SeedIndex
) -> None:
    """Write the entries and buckets of one group, given its `rows` sorted keys and the number of its `first` entry.

    Item i writes entry i, and finds by binary search where each bucket of tile i starts.
    """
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
    """Build the index on the back end. Until a group is sorted, its part of `entries` holds bare positions."""
    genome = reference.genome
    words = convert_reference(backend, genome) if bisulfite else genome.words
    syncmers = _Syncmers(words, mark_syncmers(backend, words), len(words), len(genome.words))
    groups, tiles = _GROUPS << bisulfite, -(-len(words) // _TILE_WORDS)
    counts = backend.zeros(groups * tiles, np.int64)
    _scatter_positions(backend, tiles, syncmers, tiles, counts, False, counts)
    cursors, seeds = backend.offsets(counts)
    if seeds > MOST_SEEDS:
        raise InputError(f"{reference.path}: the reference has {seeds:,} seeds, and the limit is {MOST_SEEDS:,}")
    group_starts = backend.to_host(cursors)[::tiles].tolist()
    index = allocate_index(backend, genome, bisulfite, seeds)
    _scatter_positions(backend, tiles, syncmers, tiles, cursors, True, index.entries)
    del syncmers, counts, cursors  # to make room for the sorts

    def sort_group(group: int) -> None:
        positions = index.entries[group_starts[group] : group_starts[group + 1]]
        keys = backend.empty(len(positions), np.int64)
        _read_keys(backend, len(keys), words, positions, group // _GROUPS, keys)
        order = backend.order(keys)
        items = max(len(keys), len(index.buckets) // groups // _TILE_BUCKETS + 1)
        keys, positions = backend.take(keys, order), backend.take(positions, order)
        _write_group(backend, items, keys, positions, len(keys), group, group_starts[group], index)

    list(backend.map(sort_group, range(groups)))
    return index
