"""Estimate the inserts of a few of a batch's pairs in one launch, from one unique seed of each mate.

That is far cheaper than mapping them, and good enough to notice that the sizes have changed.
"""

import numpy as np

from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.formats.bases import A, C, G, N, T, code_of
from pygpu.formats.fasta.reference import Genome, contig_at
from pygpu.formats.fastq.records import ReadColumns
from pygpu.mapping.index.seed_index import SeedIndex, bucket_of, position_bits
from pygpu.mapping.index.syncmers import LONGEST_SEED, SHORTEST_SEED, SYNCMER_GAP
from pygpu.mapping.short.seeding import matching_entries
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_OFFSETS = 24  # the most seeds that are tried, from a read's 5' end
_PLACE_BITS = 48


@portable
def _unique_hit(index: SeedIndex, text: Bytes, first: int, length: int, reverse: int, g_to_a: int) -> int:
    """Return the only reference position that has these letters, or their reverse complement; or else -1.

    With a bisulfite index they are sought in one converted copy, and the position is the unconverted reference's.
    """
    key = ambiguous = 0
    for base in range(length):
        code = code_of(text[first + length - 1 - base] if reverse else text[first + base])
        ambiguous |= code >= N
        code = (code & 3) ^ (3 * reverse)
        if index.ga_start and code == (G if g_to_a else C):
            code = A if g_to_a else T
        key = (key << 2) | code
    key = (g_to_a << (2 * LONGEST_SEED)) | (key << (2 * (LONGEST_SEED - length)))
    bucket = bucket_of(key, index.prefix)
    low, high = matching_entries(index, index.buckets[bucket], index.buckets[bucket + 1], key, length)
    if ambiguous or high - low != 1:
        return -1
    return (index.entries[low] & ((1 << position_bits(index.prefix)) - 1)) - index.ga_start * g_to_a


@portable
def _locate(index: SeedIndex, text: Bytes, reads: ReadColumns, read: int) -> tuple[int, int, int]:
    """Place a read by its first unique seed. All threads of the sub-warp must call this.

    Return the seed's position or -1, whether the read is reversed, and the bound of the fragment at the read's 5' end.
    """
    length = max(SHORTEST_SEED, min(reads.length[read] - SYNCMER_GAP + 1, LONGEST_SEED))
    found = 0  # | _OFFSETS less the offset | position, and then 1 if reversed: _PLACE_BITS |
    for offset in strided_range(0, min(_OFFSETS, reads.length[read] - length + 1)):
        for way in range(4 if index.ga_start else 2):
            if not found:
                position = _unique_hit(index, text, reads.bases[read] + offset, length, way & 1, way >> 1)
                if position >= 0:
                    found = ((_OFFSETS - offset) << _PLACE_BITS) | (position << 1) | (way & 1)
    found = subwarp_max(found)
    offset, position = _OFFSETS - (found >> _PLACE_BITS), (found & ((1 << _PLACE_BITS) - 1)) >> 1
    return position if found else -1, found & 1, position + length + offset if found & 1 else position - offset


@kernel(subwarp=8)
def _probe(
    probe: int, text: Bytes, reads: ReadColumns, first: int, step: int, index: SeedIndex, genome: Genome, sizes: Int64s
) -> None:
    read, size = 2 * (first + probe * step), 0
    position, reverse, bound = _locate(index, text, reads, read)
    mate_position, mate_reverse, mate_bound = _locate(index, text, reads, read + 1)
    are_opposite = min(position, mate_position) >= 0 and reverse != mate_reverse
    if are_opposite and contig_at(genome, position) == contig_at(genome, mate_position):
        size = bound - mate_bound if reverse else mate_bound - bound
    sizes[probe] = size if abs(size) <= LONGEST_INSERT else 0


def probe_inserts(mapper: ShortReadMapper, batch: ReadBatch, first: int, step: int) -> Int64s:
    """Return, on the host, the sizes of the pairs first, first + step and so on, as `InsertSample` has them."""
    backend = mapper.backend
    sizes = backend.empty(len(range(first, batch.templates, step)), np.int64)
    _probe(backend, len(sizes), batch.text, batch.reads, first, step, mapper.seed_index, mapper.genome, sizes)
    return backend.to_host(sizes)
