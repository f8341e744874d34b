"""Inexact seeding, for reads that are too short, or too broken by N, to be sure of an exact seed.

The index is looked up at every offset of such a read, not only at its syncmers, with as few bases as choose a bucket.
An entry holds the rest of its k-mer, so each of the bucket's is compared with the read there and then, and is a hit if
few bases differ. One position in any seven is a syncmer: so a read is found wherever that many bases and six more
match exactly, which is 20 in a human genome.
"""

import numpy as np

from pygpu.formats.bases import PER_WORD, plain_bases, word_at
from pygpu.mapping.index.seed_index import SeedIndex, bucket_of, entry_of, position_bits, seed_key
from pygpu.mapping.index.syncmers import LONGEST_SEED, SURE_SEED, unambiguous_length
from pygpu.mapping.short.candidates import CandidateSearch, candidates_of
from pygpu.mapping.short.hit_keys import hit_key
from pygpu.mapping.short.read_packing import PackedStrands, strand_start
from pygpu.mapping.short.scoring import SHORTEST_MAPPED, highest_score
from pygpu.mapping.short.seeding.look_up import SoughtStrands, matching_entries, position_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

ENOUGH_ROOM = 40  # offsets at which SURE_SEED plain bases start; a read of 64 bases has so many
MOST_ENTRIES = 64  # that are compared with one seed. A seed with more must match further bases exactly
_FEWEST_BASES = 9  # of a seed, however small the genome
_BASES_PER_DIFFERENCE = 6  # one of so many may differ, in the rest of the k-mer
_SEEDS_PER_HIT = 4  # that take about as much memory
_EACH_TWO_BITS = 0x1555555555555555


@portable
def _has_room(strands: PackedStrands, read: int) -> bool:
    """Say whether a read's runs of A, C, G and T leave exact seeding room for a few differences."""
    start, room, run = strand_start(strands, 2 * read), 0, 0
    position, end = start, start + strands.length[read]
    while position < end and room + run - SURE_SEED + 1 < ENOUGH_ROOM:
        plain = plain_bases(word_at(strands.words, position))
        position, run = position + plain, run + plain
        if plain < PER_WORD:
            position, room, run = position + 1, room + max(0, run - SURE_SEED + 1), 0
    return room + max(0, run - SURE_SEED + 1) >= ENOUGH_ROOM


@kernel()
def _count_seeds(read: int, search: CandidateSearch, counts: Int32s) -> None:
    """Count a seed for each offset of both strands.

    A read needs none if it has room. Nor does it if it has a perfect alignment, and is so long that exact seeds find
    every other that has one difference.
    """
    length, (first, last) = search.strands.length[read], candidates_of(search, read)
    wanted = length >= SHORTEST_MAPPED and not _has_room(search.strands, read)
    for row in range(first, last if wanted and length >= 2 * SURE_SEED else first):
        wanted &= search.candidates.score[row] < highest_score(search.scoring, length)
    counts[read] = 2 * length * wanted


@portable
def _is_near(index: SeedIndex, entry: int, key: int, length: int, exact: int) -> bool:
    """Compare an entry with a key's first `length` bases, of which the first `exact` are known to match."""
    unused_bits = position_bits(index.prefix) + 2 * (LONGEST_SEED - length)
    changed = (index.entries[entry] ^ entry_of(key, index.prefix)) >> unused_bits
    return count_ones((changed | (changed >> 1)) & _EACH_TWO_BITS) <= (length - exact + 2) // _BASES_PER_DIFFERENCE


@kernel(grain=1024)
def _look_up(
    seed: int,
    index: SeedIndex,
    sought: SoughtStrands,
    first_seed: Int64s,
    reads: int,
    fill: bool,
    places: Int64s,
    hits: Int64s,
) -> None:
    """With `fill`, write a seed's hits from hits[places[seed]] on. Otherwise set places[seed] to their number."""
    if fill and places[seed] == places[seed + 1]:
        return
    strands, read, found = sought.strands, upper_bound(first_seed, 0, reads, seed) - 1, 0
    strand, offset = 2 * read + ((seed - first_seed[read]) & 1), (seed - first_seed[read]) >> 1
    position, exact = strand_start(strands, strand) + offset, max(index.prefix, _FEWEST_BASES)
    length = min(unambiguous_length(strands.words, position), LONGEST_SEED)
    if length >= exact:
        key = seed_key(strands.words, position, sought.g_to_a[strand])
        bucket = bucket_of(key, index.prefix)
        low, high = matching_entries(index, index.buckets[bucket], index.buckets[bucket + 1], key, exact)
        while high - low > MOST_ENTRIES and exact < length:
            exact += 1
            low, high = matching_entries(index, low, high, key, exact)
        for entry in range(low, high if high - low <= MOST_ENTRIES else low):
            if _is_near(index, entry, key, length, exact):
                if fill:
                    diagonal = position_of(index, entry) - offset
                    hits[places[seed] + found] = hit_key(strand, diagonal, places[seed + 1] - places[seed])
                found += 1
    if not fill:
        places[seed] = found


def find_inexact_hits(
    backend: Backend, index: SeedIndex, search: CandidateSearch, ways: list[SoughtStrands], most_hits: int
) -> Int64s | None:
    """Return the keys of further hits, for the reads that `search` leaves in doubt; or None if they are too many."""
    reads = len(search.strands.length)
    counts = backend.empty(reads, np.int32)
    _count_seeds(backend, reads, search, counts)
    first_seed, seeds = backend.offsets(counts)
    if seeds > _SEEDS_PER_HIT * most_hits:
        return None
    found = [backend.empty(0, np.int64)]
    for sought in ways if seeds else []:
        hit_counts = backend.empty(seeds, np.int64)
        _look_up(backend, seeds, index, sought, first_seed, reads, False, hit_counts, hit_counts)
        places, size = backend.offsets(hit_counts)
        if size > most_hits:
            return None
        found.append(backend.empty(size, np.int64))
        _look_up(backend, seeds, index, sought, first_seed, reads, True, places, found[-1])
    return backend.join(found)
