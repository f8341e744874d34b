"""List the seeds of some strands, and look each up in the index.

*Sparse* seeds do not overlap: a strand is cut into tiles, and each has one, at its first syncmer. *Dense* seeds start
at every syncmer. Both are adaptive: a seed that has many hits is lengthened, up to LONGEST_SEED.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import PER_WORD
from pygpu.mapping.index.seed_index import SeedIndex, bucket_of, entry_of, position_bits, seed_key
from pygpu.mapping.index.syncmers import (
    LAST_BASE,
    LONGEST_SEED,
    MASK_BITS,
    SHORTEST_SEED,
    SYNCMER_GAP,
    next_syncmer,
    syncmers_in_word,
    unambiguous_length,
)
from pygpu.mapping.short.read_packing import PackedStrands, strand_start
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, trailing_zeros
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.device.subwarps import strided_range, subwarp_sum
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, UInt32s, kernel, portable

RARE_HITS = 16  # a seed with at most so many hits is rare
BISULFITE_SEED = 24  # bases: in three letters, about as rare as SHORTEST_SEED in four. Short reads have no room for it
NOT_SOUGHT = 2  # see SoughtStrands
PREFETCH_AHEAD = 12  # seeds
_GROWTH = 5  # bases by which a seed is lengthened at a time


class SoughtStrands(NamedTuple):
    """Strands as they are looked up. For a bisulfite index they are converted."""

    strands: PackedStrands
    g_to_a: Bytes  # by strand: 1 if it is sought in the G-to-A copy; NOT_SOUGHT if it is blank


class SeedColumns(NamedTuple):
    """By seed, in the order of the strands and along each."""

    key: Int64s  # see seed_key
    strand: Int32s
    offset: Int16s  # of its first base in the strand
    length: Bytes  # before the look-up, the most that it may have; 0 if a tile has no seed
    absent: Bytes  # a length at which it is known to have no hit, or 0
    first: UInt32s  # of its entries in the index
    hits: UInt32s  # the number of those entries
    exhausted: Bytes  # whether all its hits have been followed


class Seeds(NamedTuple):
    """The seeds of some strands. Item i, which is one strand, has those from first[i] up to first[i + 1]."""

    columns: SeedColumns
    first: Int64s
    total: int


@portable
def _shortest_seed(index: SeedIndex, strands: PackedStrands, strand: int) -> int:
    is_long = index.ga_start != 0 and strands.length[strand >> 1] >= 3 * BISULFITE_SEED
    return BISULFITE_SEED if is_long else SHORTEST_SEED


@portable
def _put_seed(seeds: SeedColumns, seed: int, sought: SoughtStrands, strand: int, offset: int, longest: int) -> None:
    words, position = sought.strands.words, strand_start(sought.strands, strand) + offset
    length = min(unambiguous_length(words, position), longest, LONGEST_SEED)
    seeds.key[seed] = seed_key(words, position, sought.g_to_a[strand])
    seeds.strand[seed], seeds.offset[seed], seeds.length[seed] = strand, offset, length * (length >= SHORTEST_SEED)


@kernel()
def _count_tiles(strand: int, index: SeedIndex, sought: SoughtStrands, counts: Int16s) -> None:
    """A tile is sure to hold a whole seed."""
    tile = _shortest_seed(index, sought.strands, strand) + SYNCMER_GAP - 1
    counts[strand] = (sought.strands.length[strand >> 1] // tile) * (sought.g_to_a[strand] != NOT_SOUGHT)


@kernel()
def _list_sparse(strand: int, sought: SoughtStrands, seeds: Seeds) -> None:
    """A seed may grow up to the start of the next."""
    first, start = seeds.first[strand], strand_start(sought.strands, strand)
    tiles, end = seeds.first[strand + 1] - first, sought.strands.length[strand >> 1]
    tile_length = end // max(tiles, 1)
    for tile in range(tiles - 1, -1, -1):
        offset = next_syncmer(sought.strands.words, start + tile * tile_length) - start
        _put_seed(seeds.columns, first + tile, sought, strand, offset, end - offset)
        end = offset


@kernel(subwarp=4)
def _mark_dense(item: int, reads: Int64s, sought: SoughtStrands, masks: Int16s, counts: Int16s) -> None:
    """Mark and count the syncmers of one strand of reads[item >> 1]. `masks` is by word."""
    strands, strand, count = sought.strands, 2 * reads[item >> 1] + (item & 1), 0
    if sought.g_to_a[strand] != NOT_SOUGHT:
        for word in strided_range(strands.first_word[strand], strands.first_word[strand + 1]):
            masks[word] = mask = syncmers_in_word(strands.words, word)
            count += count_ones(mask)
    counts[item] = subwarp_sum(count)


@kernel(subwarp=8)
def _list_dense(item: int, reads: Int64s, sought: SoughtStrands, masks: Int16s, seeds: Seeds) -> None:
    strand = 2 * reads[item >> 1] + (item & 1)
    first_word = sought.strands.first_word[strand]
    word, after = first_word - 1, seeds.first[item]  # the first seed after this word's
    for seed in strided_range(seeds.first[item], seeds.first[item + 1]):
        while after <= seed:
            word += 1
            after += count_ones(masks[word] & MASK_BITS)
        mask = masks[word] & MASK_BITS
        for _ in range(seed + 1, after):
            mask &= mask - 1
        offset = (word - first_word) * PER_WORD + LAST_BASE - trailing_zeros(mask)
        _put_seed(seeds.columns, seed, sought, strand, offset, LONGEST_SEED)


@portable
def _upper_bounds(values: Int64s, low: int, high: int, one: int, other: int) -> tuple[int, int]:
    """Make two binary searches in step, so that their waits for memory overlap. Each is as `upper_bound`."""
    first = second = low
    size = high - low
    while size > 1:
        half = size >> 1
        first += half if values[first + half - 1] <= one else 0
        second += half if values[second + half - 1] <= other else 0
        size -= half
    if size:
        first, second = first + (values[first] <= one), second + (values[second] <= other)
    return first, second


@portable
def matching_entries(index: SeedIndex, low: int, high: int, key: int, length: int) -> tuple[int, int]:
    """Narrow a bucket's entries, from `low` up to `high`, to those that match the key's first `length` bases."""
    ignored_bits = (1 << (position_bits(index.prefix) + 2 * (LONGEST_SEED - length))) - 1
    highest = entry_of(key, index.prefix) | ignored_bits
    return _upper_bounds(index.entries, low, high, (highest ^ ignored_bits) - 1, highest)


@portable
def position_of(index: SeedIndex, entry: int) -> int:
    """Return the genome position at which an entry's k-mer starts."""
    return index.entries[entry] & ((1 << position_bits(index.prefix)) - 1)


@kernel()
def _look_up(seed: int, index: SeedIndex, strands: PackedStrands, seeds: SeedColumns, total: int, rare: int) -> None:
    """Find a seed's entries. Lengthen it while it has more than `rare` hits, unless that would leave it none."""
    if seed + 2 * PREFETCH_AHEAD < total:
        prefetch(index.buckets, bucket_of(seeds.key[seed + 2 * PREFETCH_AHEAD], index.prefix))
        soon = bucket_of(seeds.key[seed + PREFETCH_AHEAD], index.prefix)
        # Up to 64 of the bucket's entries, of which a cache line holds 8.
        for entry in range(index.buckets[soon], min(index.buckets[soon + 1], index.buckets[soon] + 64) + 7, 8):
            prefetch(index.entries, entry)
    key, longest = seeds.key[seed], seeds.length[seed]
    length, bucket = min(_shortest_seed(index, strands, seeds.strand[seed]), longest), bucket_of(key, index.prefix)
    low = high = 0
    if longest:
        low, high = matching_entries(index, index.buckets[bucket], index.buckets[bucket + 1], key, length)
    absent = length if low == high else 0
    while high - low > rare and length < longest and not absent:
        longer = min(length + _GROWTH, longest)
        inner_low, inner_high = matching_entries(index, low, high, key, longer)
        if inner_low == inner_high:
            absent = longer
        else:
            low, high, length = inner_low, inner_high, longer
    seeds.first[seed], seeds.hits[seed], seeds.length[seed] = low, high - low, length
    seeds.absent[seed], seeds.exhausted[seed] = absent, 0


def _room_for(backend: Backend, counts: Int16s) -> Seeds:
    first, total = backend.offsets(counts)
    return Seeds(backend.table(SeedColumns, total), first, total)


def sparse_seeds(backend: Backend, index: SeedIndex, sought: SoughtStrands) -> Seeds:
    """Return the sparse seeds of all the strands."""
    counts = backend.empty(len(sought.g_to_a), np.int16)
    _count_tiles(backend, len(counts), index, sought, counts)
    seeds = _room_for(backend, counts)
    _list_sparse(backend, len(counts), sought, seeds)
    _look_up(backend, seeds.total, index, sought.strands, seeds.columns, seeds.total, RARE_HITS)
    return seeds


def dense_seeds(backend: Backend, index: SeedIndex, sought: SoughtStrands, reads: Int64s, rare: int) -> Seeds:
    """Return the dense seeds of both strands of these reads. A seed is lengthened while it has over `rare` hits."""
    masks, counts = backend.empty(len(sought.strands.words), np.int16), backend.empty(2 * len(reads), np.int16)
    _mark_dense(backend, len(counts), reads, sought, masks, counts)
    seeds = _room_for(backend, counts)
    _list_dense(backend, len(counts), reads, sought, masks, seeds)
    _look_up(backend, seeds.total, index, sought.strands, seeds.columns, seeds.total, rare)
    return seeds
