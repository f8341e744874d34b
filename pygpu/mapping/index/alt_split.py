"""Split a seed index into that of the primary assembly and that of the ALT contigs.

It is a stable partition of the entries, so each part is the index that its contigs would have on their own. A bit for
each entry, with prefix sums over the words of those bits, gives the new place of any entry and any bucket's start.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.index.seed_index import SeedIndex, position_bits
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import strided_range, subwarp_or
from pygpu.runtime.kernels import Bytes, Int64s, UInt32s, kernel, portable

_WORD = 64  # entries
CHUNK_WORDS = 1 << 18  # the entries of so many are moved at a time, through 128 MB


class _AltEntries(NamedTuple):
    """By word of entries, with one more word after the last whole one."""

    marks: Int64s  # bit b is set if the word's entry b lies on an ALT contig
    before: Int64s  # the number of marks in earlier words


@kernel(subwarp=8)
def _mark(word: int, index: SeedIndex, size: int, edges: Int64s, runs: int, marks: Int64s, counts: Bytes) -> None:
    """Mark one word's entries. `edges` are the `runs` positions where runs of ALT and other contigs start in turn."""
    bits, position_mask = 0, (1 << position_bits(index.prefix)) - 1
    for bit in strided_range(0, min(_WORD, size - word * _WORD)):
        position = index.entries[word * _WORD + bit] & position_mask
        position -= index.ga_start * (position >= index.ga_start)
        bits |= (upper_bound(edges, 0, runs, position) & 1) << bit
    bits = subwarp_or(bits)
    marks[word], counts[word] = bits, count_ones(bits)


@portable
def _alts_before(alts: _AltEntries, entry: int) -> int:
    return alts.before[entry >> 6] + count_ones(alts.marks[entry >> 6] & ~(-1 << (entry & 63)))


@kernel(grain=1 << 16)
def _split_bucket(bucket: int, alts: _AltEntries, buckets: UInt32s, alt_buckets: UInt32s) -> None:
    earlier = _alts_before(alts, buckets[bucket])
    buckets[bucket], alt_buckets[bucket] = buckets[bucket] - earlier, earlier


@kernel(grain=1 << 16)
def _move(item: int, first: int, alts: _AltEntries, entries: Int64s, kept: Int64s, alt_entries: Int64s) -> None:
    """Copy an entry of the chunk that starts at `first`, a multiple of _WORD, to `alt_entries` or else to `kept`."""
    entry = first + item
    earlier = _alts_before(alts, entry)
    if (alts.marks[entry >> 6] >> (entry & 63)) & 1:
        alt_entries[earlier] = entries[entry]
    else:
        kept[item - (earlier - alts.before[first >> 6])] = entries[entry]


def split_index(
    backend: Backend, genome: Genome, index: SeedIndex, is_alt: NDArray[np.bool_]
) -> tuple[SeedIndex, SeedIndex | None]:
    """Return both indexes; the second is None if no ALT contig has a seed. The given one must not be used again."""
    if not is_alt.any():
        return index, None
    entries, size = index.entries, len(index.entries)
    edges = backend.to_device(backend.to_host(genome.starts)[np.diff(is_alt, prepend=False)])
    words = size // _WORD + 1
    marks, counts = backend.empty(words, np.int64), backend.empty(words, np.uint8)
    _mark(backend, words, index, size, edges, len(edges), marks, counts)
    before, total = backend.offsets(counts)
    if not total:
        return index, None
    alts = _AltEntries(marks, before)
    alt = index._replace(buckets=backend.empty(len(index.buckets), np.uint32), entries=backend.empty(total, np.int64))
    _split_bucket(backend, len(index.buckets), alts, index.buckets, alt.buckets)

    chunk = CHUNK_WORDS * _WORD
    kept, moved = (
        backend.empty(min(chunk, size), np.int64),
        [*(backend.value(before, word) for word in range(0, len(before), CHUNK_WORDS)), total],
    )
    for number, first in enumerate(range(0, size, chunk)):
        last = min(first + chunk, size)
        _move(backend, last - first, first, alts, entries, kept, alt.entries)
        start, end = first - moved[number], last - moved[number + 1]
        entries[start:end] = kept[: end - start]
    return index._replace(entries=entries[: size - total]), alt
