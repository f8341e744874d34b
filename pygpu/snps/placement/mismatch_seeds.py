"""Inexact seeding for the sensitive pass: look up the k-mers around the marker with each single base substituted.

Flanks of 16 + 16 bases hold no exact seed once they differ from the genome in one place near the middle.
"""

import numpy as np

from pygpu.mapping.index.seed_index import SeedIndex, bucket_of, position_bits
from pygpu.mapping.index.syncmers import LONGEST_SEED, SHORTEST_SEED, kmer_at, unambiguous_length
from pygpu.mapping.short.hit_keys import hit_key
from pygpu.mapping.short.read_packing import PackedStrands, strand_start
from pygpu.mapping.short.seeding.look_up import RARE_HITS, matching_entries
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel
from pygpu.snps.outcomes import NO_HIT
from pygpu.snps.placement.markers import AlleleReads, Markers

_SEEDS_PER_STRAND = 32  # at consecutive offsets, centred on the marker
_ENOUGH_BASES = 80  # for three exact seeds side by side


@kernel(grain=256)
def _look_up(
    seed: int,
    index: SeedIndex,
    strands: PackedStrands,
    markers: Markers,
    alleles: AlleleReads,
    outcomes: Bytes,
    fill: bool,
    places: Int64s,
    hits: Int64s,
) -> None:
    """Find the hits of all the k-mers one substitution away from a seed, leaving out those with over RARE_HITS hits.

    With `fill`, write them from hits[places[seed]] on. Otherwise set places[seed] to their number.
    """
    strand, cursor = seed // _SEEDS_PER_STRAND, places[seed] if fill else 0
    if fill and cursor == places[seed + 1]:
        return
    probe, last = alleles.probe[strand >> 1], strands.length[strand >> 1] - SHORTEST_SEED
    centred = (markers.right[probe] if strand & 1 else markers.left[probe]) - (_SEEDS_PER_STRAND + SHORTEST_SEED) // 2
    offset = max(0, min(centred, last + 1 - _SEEDS_PER_STRAND)) + seed % _SEEDS_PER_STRAND
    wanted = outcomes[probe] >= NO_HIT or markers.known[probe] < _ENOUGH_BASES
    if (
        wanted
        and offset <= last
        and unambiguous_length(strands.words, strand_start(strands, strand) + offset) >= SHORTEST_SEED
    ):
        exact = kmer_at(strands.words, strand_start(strands, strand) + offset)
        for change in range(3 * SHORTEST_SEED):
            key = exact ^ ((change % 3 + 1) << (2 * (LONGEST_SEED - 1 - change // 3)))
            bucket = bucket_of(key, index.prefix)
            low, high = matching_entries(index, index.buckets[bucket], index.buckets[bucket + 1], key, SHORTEST_SEED)
            for entry in range(low, high if high - low <= RARE_HITS else low):
                if fill:
                    position = index.entries[entry] & ((1 << position_bits(index.prefix)) - 1)
                    hits[cursor] = hit_key(strand, position - offset, high - low)
                cursor += 1
    if not fill:
        places[seed] = cursor


def mismatch_hits(
    backend: Backend, index: SeedIndex, strands: PackedStrands, markers: Markers, alleles: AlleleReads, outcomes: Bytes
) -> Int64s:
    """Return the hits of the probes that have short flanks, or that `outcomes` shows to be unmapped so far."""
    counts = backend.empty(2 * len(alleles.probe) * _SEEDS_PER_STRAND, np.int64)
    _look_up(backend, len(counts), index, strands, markers, alleles, outcomes, False, counts, counts)
    places, size = backend.offsets(counts)
    hits = backend.empty(size, np.int64)
    _look_up(backend, len(counts), index, strands, markers, alleles, outcomes, True, places, hits)
    return hits
