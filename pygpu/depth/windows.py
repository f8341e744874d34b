"""Tile the reference with windows (bins), and count their GC content."""

import numpy as np

from pygpu.errors import TooLargeError
from pygpu.formats.bases import EACH_BASE, PER_WORD, word_at
from pygpu.formats.bed import Intervals
from pygpu.formats.fasta.reference import Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, shift_right
from pygpu.runtime.host_memory import host_memory
from pygpu.runtime.kernels import Int64s, kernel

BYTES_A_WINDOW = 220  # on the host, at a run's peak


def expand_ranges(sizes: Int64s) -> tuple[Int64s, Int64s]:
    """Give item i the rows 0 to sizes[i] - 1, one item after another. Return each row's item and its number there."""
    items = np.repeat(np.arange(len(sizes)), sizes)
    numbers = np.arange(len(items))
    numbers -= np.repeat(sizes.cumsum() - sizes, sizes)
    return items, numbers


def fixed_windows(reference: Reference, contigs: Int64s, size: int) -> Intervals:
    """Tile these contigs, in the reference's order. The last window of each may be short."""
    lengths = np.zeros(len(reference.names), np.int64)
    lengths[contigs] = np.array(reference.lengths)[contigs]
    counts = -(-lengths // size)
    if (needed := int(counts.sum()) * BYTES_A_WINDOW) > (room := host_memory()):
        raise TooLargeError(
            f"{counts.sum():,} windows need {needed / 2**30:,.1f} GiB, and this process may use {room / 2**30:,.1f}: "
            "raise --window, or give --regions"
        )
    contig, start = expand_ranges(counts)
    start *= size
    end = start + size
    end[counts.cumsum()[counts > 0] - 1] = lengths[counts > 0]
    return Intervals(contig, start, end)


@kernel(grain=256)
def _count(window: int, words: Int64s, starts: Int64s, ends: Int64s, known: Int64s, gc_bases: Int64s) -> None:
    """Sixteen bases at a time. A code below 4 is A, C, G or T, and of those C and G have two low bits that differ."""
    position, end, known_count, gc_count = starts[window], ends[window], 0, 0
    while position < end:
        beyond = 4 * max(position + PER_WORD - end, 0)
        word = shift_right(word_at(words, position), beyond)
        plain = ~((word >> 2) | (word >> 3)) & (EACH_BASE >> beyond)
        known_count += count_ones(plain)
        gc_count += count_ones((word ^ (word >> 1)) & plain)
        position += PER_WORD
    known[window], gc_bases[window] = known_count, gc_count


def count_bases(backend: Backend, reference: Reference, windows: Intervals) -> tuple[Int64s, Int64s]:
    """Return how many of each window's bases are A, C, G or T, and how many are C or G."""
    origins, size = backend.to_host(reference.genome.starts)[windows.contig], len(windows.contig)
    starts, ends = backend.to_device(origins + windows.start), backend.to_device(origins + windows.end)
    known, gc_bases = backend.empty(size, np.int64), backend.empty(size, np.int64)
    _count(backend, size, reference.genome.words, starts, ends, known, gc_bases)
    return backend.to_host(known), backend.to_host(gc_bases)
