"""Choose the seeds whose hits are followed up, list those hits, and record what may have been missed.

A seed is *exhausted* once all its hits have been followed, or if it has none. An alignment that no hit has found
differs from the read in every exhausted seed. So by the pigeonhole principle it has at least as many differences as
there are exhausted seeds that do not overlap. The work for any read is bounded, by MOST_HITS for a seed.
"""

from typing import NamedTuple

import numpy as np

from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.index.syncmers import SHORTEST_SEED
from pygpu.mapping.short.hit_keys import hit_key
from pygpu.mapping.short.read_packing import PackedStrands
from pygpu.mapping.short.seeding.look_up import PREFETCH_AHEAD, SeedColumns, Seeds, position_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable
from pygpu.runtime.uneven import uneven_kernel

MOST_HITS = 1024  # a seed with more is never followed in full
SAMPLED_HITS = 128  # that are followed of such a seed, if it is the rarest that a strand has left
SKIPPED_TANDEM = 2  # a bit of SeedCoverage.skipped
EVERY_SEED = 255  # as what a read wants: more than any has


class SeedCoverage(NamedTuple):
    """By strand: what seeding may have missed."""

    differences: Bytes  # the fewest that an alignment has which no hit found
    # Not 0 unless every dense seed is exhausted. It has the bit SKIPPED_TANDEM if none is, and the rarest occurs twice
    # in the strand, as in a tandem repeat.
    skipped: Bytes


class Effort(NamedTuple):
    """How far one round goes.

    A strand follows only the disjoint seeds that its read wants. If it has too few, it is given a *search* instead,
    which follows the seeds that are likeliest to find an alignment.
    """

    most_hits: int  # of a seed that is followed because the read wants it
    rare: int  # a search follows every seed with at most so many hits
    searched: int  # and then seeks so many disjoint seeds that have hits; 0 with sparse seeds


class _Choice(NamedTuple):
    followed: Int16s  # by seed: how many of its hits this round follows
    hits: Int32s  # by item: the sum


@portable
def _exhausted_length(seeds: SeedColumns, seed: int, limit: int, with_hits: bool) -> int:
    """Return the least length at which a seed would be exhausted if those with up to `limit` hits were; or 0.

    With `with_hits`, a seed that has none does not count.
    """
    if seeds.hits[seed] and (seeds.hits[seed] <= limit or seeds.exhausted[seed]):
        return seeds.length[seed]
    return 0 if with_hits else seeds.absent[seed]


@portable
def _disjoint_seeds(
    seeds: SeedColumns, first: int, last: int, limit: int, wanted: int, with_hits: bool, followed: Int16s, follow: bool
) -> tuple[int, int]:
    """Count, up to `wanted`, the seeds of `_exhausted_length` that do not overlap, taking each that ends soonest.

    Also return the fewest hits that a seed has above `limit`. With `follow`, mark the seeds' hits to be followed.
    """
    found = free_from = 0
    held, next_limit = -1, MOST_HITS + 1  # the last seed counted, which one that ends sooner may replace
    for seed in range(first, last):
        length, offset = _exhausted_length(seeds, seed, limit, with_hits), seeds.offset[seed]
        if seeds.hits[seed] > limit:
            next_limit = min(next_limit, seeds.hits[seed])
        if length and offset >= free_from and found < wanted:
            if follow and held >= 0 and seeds.hits[held] <= limit:
                followed[held] = seeds.hits[held]
            found, held, free_from = found + 1, seed, offset + length
        elif length and offset + length < free_from:
            held, free_from = seed, offset + length
    if follow and held >= 0 and seeds.hits[held] <= limit:
        followed[held] = seeds.hits[held]
    return found, next_limit


@portable
def _lowest_limit(
    seeds: SeedColumns, first: int, last: int, limit: int, most: int, wanted: int, with_hits: bool, followed: Int16s
) -> tuple[int, bool]:
    """Double a limit on hits until `_disjoint_seeds` finds enough, or it is `most`. Return it, and whether it does."""
    while True:
        found, next_limit = _disjoint_seeds(seeds, first, last, limit, wanted, with_hits, followed, False)
        if found >= wanted or next_limit > most:
            return limit, found >= wanted
        limit = min(max(2 * limit, next_limit), most)


@portable
def _search(seeds: SeedColumns, first: int, last: int, effort: Effort, followed: Int16s) -> None:
    """Follow the rare seeds, and some disjoint ones. If those are too few, sample the first of the rarest others."""
    common = False
    for seed in range(first, last):
        common |= seeds.hits[seed] > effort.rare
        followed[seed] = seeds.hits[seed] if seeds.hits[seed] <= effort.rare else 0
    if common and effort.searched:
        limit, is_enough = _lowest_limit(seeds, first, last, effort.rare, MOST_HITS, effort.searched, True, followed)
        _disjoint_seeds(seeds, first, last, limit, effort.searched, True, followed, True)
        rarest = -1 if is_enough else _rarest_left(seeds, first, last, followed)
        if rarest >= 0:
            followed[rarest] = min(seeds.hits[rarest], SAMPLED_HITS)


@portable
def _rarest_left(seeds: SeedColumns, first: int, last: int, followed: Int16s) -> int:
    """Return the first of the seeds with the fewest hits, of those that will not be exhausted; or -1."""
    rarest = -1
    for seed in range(first, last):
        is_left = followed[seed] < seeds.hits[seed] and not seeds.exhausted[seed]
        if is_left and (rarest < 0 or seeds.hits[seed] < seeds.hits[rarest]):
            rarest = seed
    return rarest


@kernel()
def _choose(
    item: int,
    strands: PackedStrands,
    table: Seeds,
    wants: Bytes,
    effort: Effort,
    choice: _Choice,
    coverage: SeedCoverage,
) -> None:
    """Set how many hits of each of a strand's seeds are followed, and bring its coverage up to date."""
    seeds, first, last, followed = table.columns, table.first[item], table.first[item + 1], choice.followed
    choice.hits[item] = 0
    if first == last or not wants[seeds.strand[first] >> 1]:
        return
    strand = seeds.strand[first]
    wanted, is_enough = wants[strand >> 1], coverage.differences[strand] >= wants[strand >> 1]
    if is_enough:
        return
    for seed in range(first, last):
        followed[seed] = 0
    if wanted * SHORTEST_SEED <= strands.length[strand >> 1]:
        limit, is_enough = _lowest_limit(seeds, first, last, 0, effort.most_hits, wanted, False, followed)
        if is_enough:
            _disjoint_seeds(seeds, first, last, limit, wanted, False, followed, True)
    if not is_enough:
        _search(seeds, first, last, effort, followed)

    hits, has_exhausted = 0, False
    for seed in range(first, last):
        is_exhausted = seeds.exhausted[seed] != 0 or followed[seed] == seeds.hits[seed]
        followed[seed] *= 1 - seeds.exhausted[seed]
        seeds.exhausted[seed] = is_exhausted
        hits, has_exhausted = hits + followed[seed], has_exhausted or is_exhausted
    rarest, recurs = _rarest_left(seeds, first, last, followed), False
    for seed in range(first, first if has_exhausted else last):
        recurs |= seed != rarest and seeds.first[seed] == seeds.first[rarest]
    differences = _disjoint_seeds(seeds, first, last, 0, EVERY_SEED, False, followed, False)[0]
    choice.hits[item], coverage.differences[strand] = hits, max(coverage.differences[strand], differences)
    coverage.skipped[strand] = (rarest >= 0 or not effort.searched) | (SKIPPED_TANDEM * recurs)


@portable
def _hit_count(item: int, first_hit: Int64s) -> int:
    return first_hit[item + 1] - first_hit[item]


@uneven_kernel(_hit_count)
def _list_hits(
    item: int, first_hit: Int64s, index: SeedIndex, strands: PackedStrands, table: Seeds, followed: Int16s, hits: Int64s
) -> None:
    """Write the keys of the hits that one strand follows, from hits[first_hit[item]] on."""
    seeds, seed, place = table.columns, table.first[item], first_hit[item]
    while place < first_hit[item + 1]:
        if seed + PREFETCH_AHEAD < table.total and seeds.hits[seed + PREFETCH_AHEAD]:
            prefetch(index.entries, seeds.first[seed + PREFETCH_AHEAD])
        taken = followed[seed]
        if taken:
            count, strand, offset = seeds.hits[seed], seeds.strand[seed], seeds.offset[seed]
            entry, stride = seeds.first[seed], 1
            if taken < count:
                # An even sample. It is shifted by the seed's distance from the read's 5' end, so that all of a
                # repeat's copies get reads, and the copies of one read get the same.
                stride, distance = count // taken, strands.length[strand >> 1] - offset if strand & 1 else offset
                entry += shift_right(scramble(entry + distance), 1) % (count - stride * (taken - 1))
            for hit in strided_range(0, taken):
                hits[place + hit] = hit_key(strand, position_of(index, entry + hit * stride) - offset, count)
        seed, place = seed + 1, place + taken


def no_coverage(backend: Backend, strands: PackedStrands) -> SeedCoverage:
    return SeedCoverage(*(backend.zeros(2 * len(strands.length), np.uint8) for _ in SeedCoverage._fields))


def follow_seeds(
    backend: Backend,
    index: SeedIndex,
    strands: PackedStrands,
    seeds: Seeds,
    wants: Bytes,
    effort: Effort,
    coverage: SeedCoverage,
    most_hits: int,
) -> Int64s | None:
    """Return the keys of further hits, unsorted, and update `coverage`; or return None if there are over `most_hits`.

    `wants` is by read: how many disjoint seeds of each strand should be exhausted.
    """
    items = len(seeds.first) - 1
    choice = _Choice(backend.empty(seeds.total, np.int16), backend.empty(items, np.int32))
    _choose(backend, items, strands, seeds, wants, effort, choice, coverage)
    first_hit, size = backend.offsets(choice.hits)
    if size > most_hits:
        return None
    hits = backend.empty(size, np.int64)
    _list_hits(backend, items, first_hit, index, strands, seeds, choice.followed, hits)
    return hits
