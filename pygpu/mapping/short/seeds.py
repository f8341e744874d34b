"""Look a read's anchors up in the index, and choose which of their hits to follow.

A seed grows while it has many hits. Every rare seed is followed. A strand with too few of those also
follows some commoner ones, spread along it, so the work for any read is bounded.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import PER_WORD
from pygpu.mapping.index.seed_index import SeedIndex, bucket_of, entry_of, key_in_copy, position_bits
from pygpu.mapping.index.syncmers import LONGEST_SEED, SHORTEST_SEED, mark_anchors, plain_length
from pygpu.mapping.short.hits import hit_key
from pygpu.mapping.short.strands import Strands, start_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import shift_right, trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, UInt32s, kernel, portable

RARE = 16  # hits
MOST_HITS = 1024  # of one seed
SAMPLED_HITS = 128
WANTED_SEEDS = 4  # that have hits and do not overlap
THREE_LETTER_SEED = 24  # which is about as rare as SHORTEST_SEED in four; short reads have no room for it
TANDEM = 2
_GROWTH = 5
_AHEAD = 12


class Seeds(NamedTuple):
    key: Int64s
    strand: Int32s
    offset: Int16s  # in the strand
    length: Bytes
    first: UInt32s  # of its entries in the index
    hits: UInt32s
    followed: Int32s  # how many of them


class Coverage(NamedTuple):
    """By strand: how well the search covered it."""

    differences: Bytes  # a placement that no hit found differs from the strand in this many places or more
    skipped: Bytes  # whether any hits were not followed, with the bit TANDEM if all its seeds are of a tandem repeat


@kernel(subwarp=8)
def _list_seeds(strand: int, strands: Strands, bottom: Bytes, marks: Int16s, first_seed: Int64s, seeds: Seeds) -> None:
    word, start = strands.first_word[strand], start_of(strands, strand)
    for seed in strided_range(first_seed[word], first_seed[strands.first_word[strand + 1]]):
        while first_seed[word + 1] <= seed:
            word += 1
        mark = marks[word] & 0xFFFF
        for _ in range(seed + 1, first_seed[word + 1]):
            mark &= mark - 1
        position = word * PER_WORD + 15 - trailing_zeros(mark)
        key, length = key_in_copy(strands.words, position, bottom[strand]), plain_length(strands.words, position)
        seeds.key[seed], seeds.length[seed] = key, min(length, LONGEST_SEED)
        seeds.strand[seed], seeds.offset[seed] = strand, position - start


@portable
def narrow(index: SeedIndex, low: int, high: int, key: int, length: int) -> tuple[int, int]:
    """Return the entries, of those from low to high, that match the key's first `length` bases."""
    free = (1 << (position_bits(index.prefix) + 2 * (LONGEST_SEED - length))) - 1
    entry = entry_of(key, index.prefix)
    low = upper_bound(index.entries, low, high, (entry & ~free) - 1)
    if low + 1 < high and index.entries[low + 1] > (entry | free):  # most seeds have one hit or none
        high = low + 1
    return low, upper_bound(index.entries, low, high, entry | free)


@kernel()
def _look_up(seed: int, index: SeedIndex, strands: Strands, seeds: Seeds, total: int, rare: int) -> None:
    if seed + 2 * _AHEAD < total:
        prefetch(index.buckets, bucket_of(seeds.key[seed + 2 * _AHEAD], index.prefix))
        soon = bucket_of(seeds.key[seed + _AHEAD], index.prefix)
        for entry in range(index.buckets[soon], min(index.buckets[soon + 1], index.buckets[soon] + 64) + 7, 8):
            prefetch(index.entries, entry)
    key, length = seeds.key[seed], SHORTEST_SEED
    if index.bottom and strands.length[seeds.strand[seed] >> 1] >= 3 * THREE_LETTER_SEED:
        length = min(THREE_LETTER_SEED, seeds.length[seed])
    bucket = bucket_of(key, index.prefix)
    low, high = narrow(index, index.buckets[bucket], index.buckets[bucket + 1], key, length)
    while high - low > rare and length < seeds.length[seed]:
        longer = min(length + _GROWTH, seeds.length[seed])
        inner_low, inner_high = narrow(index, low, high, key, longer)
        if inner_low == inner_high:
            break
        low, high, length = inner_low, inner_high, longer
    seeds.first[seed], seeds.hits[seed], seeds.length[seed] = low, high - low, length


@portable
def _follow_spread(seeds: Seeds, first: int, last: int, limit: int, follow: bool) -> int:
    """Count, up to WANTED_SEEDS, the seeds with 1 to `limit` hits that fit side by side; follow them if asked."""
    found = free_from = 0
    for seed in range(first, last):
        if 0 < seeds.hits[seed] <= limit and seeds.offset[seed] >= free_from and found < WANTED_SEEDS:
            found, free_from = found + 1, seeds.offset[seed] + seeds.length[seed]
            if follow:
                seeds.followed[seed] = seeds.hits[seed]
    return found


@kernel()
def _choose(strand: int, strands: Strands, first_seed: Int64s, seeds: Seeds, coverage: Coverage, rare: int) -> None:
    first, last = first_seed[strands.first_word[strand]], first_seed[strands.first_word[strand + 1]]
    common = False
    for seed in range(first, last):
        common |= seeds.hits[seed] > rare
        seeds.followed[seed] = seeds.hits[seed] if seeds.hits[seed] <= rare else 0
    found = WANTED_SEEDS
    if common:
        limit = rare
        while limit < MOST_HITS and _follow_spread(seeds, first, last, limit, False) < WANTED_SEEDS:
            limit *= 2
        found = _follow_spread(seeds, first, last, limit, True)

    rarest, complete, free_from = -1, 0, 0
    for seed in range(first, last):
        if seeds.followed[seed] < seeds.hits[seed]:
            if rarest < 0 or seeds.hits[seed] < seeds.hits[rarest]:
                rarest = seed
        elif seeds.offset[seed] >= free_from:
            complete, free_from = complete + 1, seeds.offset[seed] + seeds.length[seed]
    if rarest >= 0 and found < WANTED_SEEDS:
        seeds.followed[rarest] = min(seeds.hits[rarest], SAMPLED_HITS)
    recurs = False
    for seed in range(first, last if rarest >= 0 and not complete else first):
        recurs |= seed != rarest and seeds.first[seed] == seeds.first[rarest]
    coverage.differences[strand], coverage.skipped[strand] = complete, (rarest >= 0) | (TANDEM * recurs)


@kernel()
def _list_hits(
    seed: int, index: SeedIndex, strands: Strands, seeds: Seeds, first_hit: Int64s, total: int, hits: Int64s
) -> None:
    if seed + _AHEAD < total and seeds.followed[seed + _AHEAD]:
        prefetch(index.entries, seeds.first[seed + _AHEAD])
    count, followed, strand = seeds.hits[seed], seeds.followed[seed], seeds.strand[seed]
    entry, stride = seeds.first[seed], 1
    if 0 < followed < count:  # an even sample, shifted by the read's name so that all copies get reads
        stride = count // followed
        entry += shift_right(strands.name_hash[strand >> 1], 1) % (count - stride * (followed - 1))
    first, offset = first_hit[seed], seeds.offset[seed]
    for hit in range(followed):
        position = index.entries[entry + hit * stride] & ((1 << position_bits(index.prefix)) - 1)
        hits[first + hit] = hit_key(strand, position - offset, count)


def find_hits(
    backend: Backend, index: SeedIndex, strands: Strands, most: int, bottom: Bytes | None = None, rare: int = RARE
) -> tuple[Int64s, Coverage] | None:
    """Return the hits, unsorted, or None if there are more than `most`. `bottom` says which strands go to that copy."""
    count = len(strands.first_word) - 1
    marks, anchors = mark_anchors(backend, strands.words)
    first_seed, total = backend.offsets(anchors)
    seeds, coverage = backend.table(Seeds, total), backend.table(Coverage, count)
    _list_seeds(
        backend, count, strands, backend.zeros(count, np.uint8) if bottom is None else bottom, marks, first_seed, seeds
    )
    _look_up(backend, total, index, strands, seeds, total, rare)
    _choose(backend, count, strands, first_seed, seeds, coverage, rare)
    first_hit, size = backend.offsets(seeds.followed)
    if size > most:
        return None
    hits = backend.empty(size, np.int64)
    _list_hits(backend, total, index, strands, seeds, first_hit, total, hits)
    return hits, coverage
