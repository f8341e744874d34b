"""Seeding: look up the k-mer at each syncmer of a strand, and choose the seed hits to follow up.

Seeds are adaptive: one that has many hits is lengthened, up to LONGEST_SEED. All hits of the rare seeds are followed. A
strand with too few rare seeds also follows some commoner ones, spread along it, and at last a sample of one seed's
hits. So the work for any read is bounded. `SeedCoverage` records what may have been missed, for mate rescue and MAPQ.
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
    mark_syncmers,
    unambiguous_length,
)
from pygpu.mapping.short.hit_keys import hit_key
from pygpu.mapping.short.read_packing import PackedStrands, strand_start
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right, trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, UInt32s, kernel, portable

RARE_HITS = 16  # a seed with at most so many hits is rare
MOST_HITS = 1024  # a seed with more is never followed in full
SAMPLED_HITS = 128  # that are followed of such a seed, if it is the rarest that a strand has left
WANTED_SEEDS = 4  # for each strand: seeds that have hits and do not overlap
BISULFITE_SEED = 24  # bases: in three letters, about as rare as SHORTEST_SEED in four. Short reads have no room for it
SKIPPED_TANDEM = 2  # a bit of SeedCoverage.skipped
_GROWTH = 5  # bases by which a seed is lengthened at a time
_PREFETCH_AHEAD = 12  # seeds


class SoughtStrands(NamedTuple):
    """Strands as they are looked up. For a bisulfite index they are converted."""

    strands: PackedStrands
    g_to_a: Bytes  # by strand: whether it is sought in the G-to-A copy


class _StrandSeeds(NamedTuple):
    """By seed, in the order of the strands and along each."""

    key: Int64s  # see seed_key
    strand: Int32s
    offset: Int16s  # of its first base in the strand
    length: Bytes  # before the look-up, the most that it may have
    first: UInt32s  # of its entries in the index
    hits: UInt32s  # the number of those entries
    followed: Int32s  # how many of them are followed up


class SeedCoverage(NamedTuple):
    """By strand: what seeding may have missed."""

    # The number of disjoint seeds whose hits were all followed. An alignment that no hit found has a difference in
    # each of them, so by the pigeonhole principle it has at least this many.
    differences: Bytes
    # Not 0 if some hits were not followed. It has the bit SKIPPED_TANDEM if no seed was followed in full and the
    # rarest occurs twice in the strand, as in a tandem repeat.
    skipped: Bytes


@kernel(subwarp=8)
def _list_seeds(
    strand: int, strands: PackedStrands, g_to_a: Bytes, masks: Int16s, first_seed: Int64s, seeds: _StrandSeeds
) -> None:
    """Make a seed of each syncmer in a strand. `first_seed` is by word: the prefix sums of their counts."""
    word, start = strands.first_word[strand], strand_start(strands, strand)
    for seed in strided_range(first_seed[word], first_seed[strands.first_word[strand + 1]]):
        while first_seed[word + 1] <= seed:
            word += 1
        mask = masks[word] & MASK_BITS
        for _ in range(seed + 1, first_seed[word + 1]):
            mask &= mask - 1
        position = word * PER_WORD + LAST_BASE - trailing_zeros(mask)
        key, length = seed_key(strands.words, position, g_to_a[strand]), unambiguous_length(strands.words, position)
        seeds.key[seed], seeds.length[seed] = key, min(length, LONGEST_SEED)
        seeds.strand[seed], seeds.offset[seed] = strand, position - start


@portable
def matching_entries(index: SeedIndex, low: int, high: int, key: int, length: int) -> tuple[int, int]:
    """Narrow a bucket's entries, from `low` up to `high`, to those that match the key's first `length` bases."""
    ignored_bits = (1 << (position_bits(index.prefix) + 2 * (LONGEST_SEED - length))) - 1
    entry = entry_of(key, index.prefix)
    low = upper_bound(index.entries, low, high, (entry & ~ignored_bits) - 1)
    if low + 1 < high and index.entries[low + 1] > (entry | ignored_bits):  # most seeds have one hit or none
        high = low + 1
    return low, upper_bound(index.entries, low, high, entry | ignored_bits)


@kernel()
def _look_up(seed: int, index: SeedIndex, strands: PackedStrands, seeds: _StrandSeeds, total: int, rare: int) -> None:
    """Find a seed's entries. Lengthen it while it has more than `rare` hits, unless that would leave it none."""
    if seed + 2 * _PREFETCH_AHEAD < total:
        prefetch(index.buckets, bucket_of(seeds.key[seed + 2 * _PREFETCH_AHEAD], index.prefix))
        soon = bucket_of(seeds.key[seed + _PREFETCH_AHEAD], index.prefix)
        # Up to 64 of the bucket's entries, of which a cache line holds 8.
        for entry in range(index.buckets[soon], min(index.buckets[soon + 1], index.buckets[soon] + 64) + 7, 8):
            prefetch(index.entries, entry)
    key, length = seeds.key[seed], SHORTEST_SEED
    if index.ga_start and strands.length[seeds.strand[seed] >> 1] >= 3 * BISULFITE_SEED:
        length = min(BISULFITE_SEED, seeds.length[seed])
    bucket = bucket_of(key, index.prefix)
    low, high = matching_entries(index, index.buckets[bucket], index.buckets[bucket + 1], key, length)
    while high - low > rare and length < seeds.length[seed]:
        longer = min(length + _GROWTH, seeds.length[seed])
        inner_low, inner_high = matching_entries(index, low, high, key, longer)
        if inner_low == inner_high:
            break
        low, high, length = inner_low, inner_high, longer
    seeds.first[seed], seeds.hits[seed], seeds.length[seed] = low, high - low, length


@portable
def _disjoint_seeds(seeds: _StrandSeeds, first: int, last: int, limit: int, follow: bool) -> int:
    """Count, up to WANTED_SEEDS, the seeds with 1 to `limit` hits that do not overlap, greedily from the left.

    With `follow`, also mark all their hits to be followed.
    """
    found = free_from = 0
    for seed in range(first, last):
        if 0 < seeds.hits[seed] <= limit and seeds.offset[seed] >= free_from and found < WANTED_SEEDS:
            found, free_from = found + 1, seeds.offset[seed] + seeds.length[seed]
            if follow:
                seeds.followed[seed] = seeds.hits[seed]
    return found


@kernel()
def _choose_seeds(
    strand: int, strands: PackedStrands, first_seed: Int64s, seeds: _StrandSeeds, coverage: SeedCoverage, rare: int
) -> None:
    """Set how many hits of each of a strand's seeds are followed, and the strand's coverage.

    1. All hits of every seed that has at most `rare`.
    2. All hits of up to WANTED_SEEDS disjoint seeds, under a limit on hits that doubles until there are so many or it
       reaches MOST_HITS.
    3. If there are still fewer, up to SAMPLED_HITS of the rarest seed that is left: the first of equals.
    """
    first, last = first_seed[strands.first_word[strand]], first_seed[strands.first_word[strand + 1]]
    common = False
    for seed in range(first, last):
        common |= seeds.hits[seed] > rare
        seeds.followed[seed] = seeds.hits[seed] if seeds.hits[seed] <= rare else 0
    found = WANTED_SEEDS
    if common:
        limit = rare
        while limit < MOST_HITS and _disjoint_seeds(seeds, first, last, limit, False) < WANTED_SEEDS:
            limit *= 2
        found = _disjoint_seeds(seeds, first, last, limit, True)

    rarest, fully_followed, free_from = -1, 0, 0
    for seed in range(first, last):
        if seeds.followed[seed] < seeds.hits[seed]:
            if rarest < 0 or seeds.hits[seed] < seeds.hits[rarest]:
                rarest = seed
        elif seeds.offset[seed] >= free_from:
            fully_followed, free_from = fully_followed + 1, seeds.offset[seed] + seeds.length[seed]
    if rarest >= 0 and found < WANTED_SEEDS:
        seeds.followed[rarest] = min(seeds.hits[rarest], SAMPLED_HITS)
    recurs = False
    for seed in range(first, last if rarest >= 0 and not fully_followed else first):
        recurs |= seed != rarest and seeds.first[seed] == seeds.first[rarest]
    coverage.differences[strand], coverage.skipped[strand] = fully_followed, (rarest >= 0) | (SKIPPED_TANDEM * recurs)


@kernel()
def _list_hits(
    seed: int,
    index: SeedIndex,
    strands: PackedStrands,
    seeds: _StrandSeeds,
    first_hit: Int64s,
    total: int,
    hits: Int64s,
) -> None:
    if seed + _PREFETCH_AHEAD < total and seeds.followed[seed + _PREFETCH_AHEAD]:
        prefetch(index.entries, seeds.first[seed + _PREFETCH_AHEAD])
    count, followed, strand = seeds.hits[seed], seeds.followed[seed], seeds.strand[seed]
    entry, stride = seeds.first[seed], 1
    first, offset = first_hit[seed], seeds.offset[seed]
    if 0 < followed < count:
        # An even sample. It is shifted by the seed's distance from the read's 5' end, so that all of a repeat's copies
        # get reads, and the copies of one read get the same.
        stride, distance = count // followed, strands.length[strand >> 1] - offset if strand & 1 else offset
        entry += shift_right(scramble(entry + distance), 1) % (count - stride * (followed - 1))
    for hit in range(followed):
        position = index.entries[entry + hit * stride] & ((1 << position_bits(index.prefix)) - 1)
        hits[first + hit] = hit_key(strand, position - offset, count)


def find_seed_hits(
    backend: Backend,
    index: SeedIndex,
    strands: PackedStrands,
    most_hits: int,
    g_to_a: Bytes | None = None,
    rare: int = RARE_HITS,
) -> tuple[Int64s, SeedCoverage] | None:
    """Return the keys of the seed hits, unsorted, and each strand's coverage; or None if there are over `most_hits`.

    With a bisulfite index the strands must be converted, and `g_to_a` says for each whether it is sought in the G-to-A
    copy.
    """
    count = len(strands.first_word) - 1
    masks, syncmers = mark_syncmers(backend, strands.words)
    first_seed, total = backend.offsets(syncmers)
    seeds, coverage = backend.table(_StrandSeeds, total), backend.table(SeedCoverage, count)
    g_to_a = backend.zeros(count, np.uint8) if g_to_a is None else g_to_a
    _list_seeds(backend, count, strands, g_to_a, masks, first_seed, seeds)
    _look_up(backend, total, index, strands, seeds, total, rare)
    _choose_seeds(backend, count, strands, first_seed, seeds, coverage, rare)
    first_hit, size = backend.offsets(seeds.followed)
    if size > most_hits:
        return None
    hits = backend.empty(size, np.int64)
    _list_hits(backend, total, index, strands, seeds, first_hit, total, hits)
    return hits, coverage
