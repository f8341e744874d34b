"""Read statistics, as in FastQC and fastp: bases and qualities by cycle; length, GC and quality by read; duplication.

Letters are counted eight at a time within a 64-bit word (SWAR). Duplication is estimated from a bottom-k sketch of the
templates' hashes.
"""

from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import N
from pygpu.formats.fastq.records import NO_QUALITY, PHRED, ReadColumns, has_qualities
from pygpu.formats.letters import EVEN_BYTES, LOWER_CASE, at_least, bases_in, eight_letters, sum_of
from pygpu.reads.batch import LONGEST_SHORT_READ, ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import scramble, wrapped_sum
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

# The columns by cycle, after those of A, C, G, T and the rest. SCORED counts the bases that have a quality.
QUALITY, Q20, Q30, SCORED, CYCLE_COLUMNS = range(N + 1, N + 6)
LENGTH, GC_PERCENT, MEAN_QUALITY, MEASURES = range(4)  # the histograms by read
VALUES = LONGEST_SHORT_READ + 2  # in each; the last is for an empty read's GC, and for no quality
SKETCH_SIZE = 1 << 18  # distinct sequences
_MOST_PENDING = 1 << 22  # hashes that wait for the sketch
_GROUP_TEMPLATES = 255  # that are counted together, so that a count fits a byte


@kernel(grain=64)
def _count_cycles(
    item: int, text: Bytes, reads: ReadColumns, size: int, mates: int, octets: int, counts: Int64s
) -> None:
    """Count one octet of cycles, of one mate, over a group of templates. Items go by group, then mate, then octet.

    Each accumulator has a byte for each cycle. Sums of qualities need 16 bits, so `even` and `odd` hold four cycles
    each. `counts` is [mate, cycle, column].
    """
    cycle, mate, first = item % octets * 8, item // octets % mates, item // octets // mates * mates * _GROUP_TEMPLATES
    a = c = g = t = present = scored = q20 = q30 = even = odd = 0
    for row in range(first + mate, min(size, first + mates * _GROUP_TEMPLATES), mates):
        left = reads.length[row] - cycle
        is_a, is_c, is_g, is_t = bases_in(eight_letters(text, reads.bases[row] + cycle, left))
        a, c, g, t = a + is_a, c + is_c, g + is_g, t + is_t
        word = eight_letters(text, reads.qualities[row] + cycle, left)
        present, scored = present + at_least(word, 1), scored + at_least(word, PHRED)
        q20, q30 = q20 + at_least(word, PHRED + 20), q30 + at_least(word, PHRED + 30)
        even, odd = even + (word & EVEN_BYTES), odd + ((word >> 8) & EVEN_BYTES)
    for byte in range(8):
        at, shift = (8 * octets * mate + cycle + byte) * CYCLE_COLUMNS, 8 * byte
        for code, flags in enumerate((a, c, g, t, present - a - c - g - t)):
            atomic_add(counts, at + code, (flags >> shift) & 255)
        for column, flags in (SCORED, scored), (Q20, q20), (Q30, q30):
            atomic_add(counts, at + column, (flags >> shift) & 255)
        total = ((odd if byte & 1 else even) >> (16 * (byte >> 1))) & 0xFFFF
        atomic_add(counts, at + QUALITY, total - NO_QUALITY * ((present >> shift) & 255) - ((scored >> shift) & 255))


class _LowHashes(NamedTuple):
    """The templates' hashes that are at most `bound`, in any order."""

    bound: int
    hashes: Int64s
    size: Int64s  # one element


@kernel(grain=2048)
def _measure_template(
    template: int, text: Bytes, reads: ReadColumns, mates: int, bins: Int32s, low: _LowHashes
) -> None:
    """Hash a template's bases, and give each read its bins, numbered through [mate, measure, value]."""
    hashed = 0
    for mate in range(mates):
        row = template * mates + mate
        bases, qualities, length = reads.bases[row], reads.qualities[row], reads.length[row]
        gc = total = 0
        for place in range(0, length, 8):
            word = eight_letters(text, bases + place, length - place)
            _, is_c, is_g, _ = bases_in(word)
            hashed, gc = scramble(hashed ^ (word | LOWER_CASE)), gc + (is_c | is_g)
            total += sum_of(eight_letters(text, qualities + place, length - place))
        hashed = scramble(wrapped_sum(hashed, length))
        # Rounding would put two counts into some percentages and one into others, so the hash spreads a count
        # over half a base either way.
        hundredths = 100 * sum_of(gc) - 50 + ((hashed >> 8) & 0xFFFFFF) % 100
        percent = max(0, min(100, (hundredths + length // 2) // length)) if length else VALUES - 1
        at, first = row * MEASURES, mate * MEASURES * VALUES
        bins[at + LENGTH] = first + LENGTH * VALUES + length
        bins[at + GC_PERCENT] = first + GC_PERCENT * VALUES + percent
        mean = total // length - PHRED if length and has_qualities(text, qualities, length) else VALUES - 1
        bins[at + MEAN_QUALITY] = first + MEAN_QUALITY * VALUES + mean
    if hashed <= low.bound:
        low.hashes[atomic_add(low.size, 0, 1)] = hashed


class BatchStats(NamedTuple):
    """The counts that one batch adds to a lane's statistics, on the host."""

    by_cycle: Int64s  # [mate, cycle, column]
    by_read: Int64s  # [mate, measure, value]
    hashes: Int64s  # of the bases of each template that may belong in the sketch


class _Sketch(NamedTuple):
    hashes: Int64s  # the lowest, in order
    copies: Int64s


def _merged(sketch: _Sketch, pending: list[Int64s]) -> _Sketch:
    return _joined(sketch, _Sketch(*np.unique(np.concatenate([sketch.hashes[:0], *pending]), return_counts=True)))


def _joined(sketch: _Sketch, other: _Sketch) -> _Sketch:
    hashes, copies = np.concatenate([sketch.hashes, other.hashes]), np.concatenate([sketch.copies, other.copies])
    order = hashes.argsort(kind="stable")  # which merges two sorted runs in one pass
    hashes = hashes[order]
    firsts = np.flatnonzero(np.diff(hashes, prepend=~hashes[:1]))
    return _Sketch(hashes[firsts[:SKETCH_SIZE]], np.add.reduceat(copies[order], firsts)[:SKETCH_SIZE])


class ReadStats:
    """The sum of the batches' statistics.

    Copies are counted only for the SKETCH_SIZE lowest hashes: a fair sample, whatever the order and the batches.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.by_cycle = np.zeros((2, LONGEST_SHORT_READ, CYCLE_COLUMNS), np.int64)
        self.by_read = np.zeros((2, MEASURES, VALUES), np.int64)
        self._sketch = _Sketch(*np.zeros((2, 0), np.int64))
        self._merging: Future[_Sketch] | None = None  # the next sketch, which another thread is making
        self._pending: list[Int64s] = []
        self._bound, self._pending_size = np.iinfo(np.int64).max, 0

    def measure(self, batch: ReadBatch) -> BatchStats:
        """Count a batch, for `add`. Any thread may call it, since the sketch's bound only falls."""
        backend, mates = self._backend, 1 + batch.paired
        bins = backend.empty(batch.size * MEASURES, np.int32)
        low = _LowHashes(self._bound, backend.empty(batch.templates, np.int64), backend.zeros(1, np.int64))
        _measure_template(backend, batch.templates, batch.text, batch.reads, mates, bins, low)
        by_read = backend.tally(bins, mates * MEASURES * VALUES).reshape(mates, MEASURES, VALUES)
        hashes = backend.to_host(low.hashes[: backend.value(low.size, 0)])
        octets = -(-int(np.flatnonzero(by_read[:, LENGTH].any(axis=0)).max(initial=1)) // 8)
        items = -(-batch.templates // _GROUP_TEMPLATES) * mates * octets
        counts = backend.zeros(mates * 8 * octets * CYCLE_COLUMNS, np.int64)
        _count_cycles(backend, items, batch.text, batch.reads, batch.size, mates, octets, counts)
        return BatchStats(backend.to_host(counts).reshape(mates, -1, CYCLE_COLUMNS), by_read, hashes)

    def add(self, stats: BatchStats) -> None:
        mates, cycles, _ = stats.by_cycle.shape
        self.by_cycle[:mates, :cycles] += stats.by_cycle
        self.by_read[:mates] += stats.by_read
        self._pending.append(stats.hashes[stats.hashes <= self._bound])
        self._pending_size += len(self._pending[-1]) + 1
        if self._merging and (self._merging.done() or self._pending_size > _MOST_PENDING):
            self._finish_merging()
        if self._pending_size > SKETCH_SIZE and not self._merging:
            self._start_merging()

    def copy_counts(self) -> Int64s:
        """Return how often each of the sketch's sequences occurred."""
        self._finish_merging()
        self._start_merging()
        self._finish_merging()
        return self._sketch.copies

    def totals(self) -> list[Int64s]:
        """Return all that was counted, for `add_totals`."""
        copies = self.copy_counts()
        return [self.by_cycle, self.by_read, self._sketch.hashes, copies]

    def add_totals(self, by_cycle: Int64s, by_read: Int64s, hashes: Int64s, copies: Int64s) -> None:
        """Add the statistics of other reads. A hash that is among the lowest of all is among the lowest of theirs."""
        self.by_cycle += by_cycle
        self.by_read += by_read
        self._finish_merging()
        self._sketch = _joined(self._sketch, _Sketch(hashes, copies))

    def _start_merging(self) -> None:
        self._merging = self._backend.host_pool.submit(_merged, self._sketch, self._pending)
        self._pending, self._pending_size = [], 0

    def _finish_merging(self) -> None:
        if self._merging:
            self._sketch, self._merging = self._merging.result(), None
        if len(self._sketch.hashes) == SKETCH_SIZE:
            self._bound = self._sketch.hashes[-1]
