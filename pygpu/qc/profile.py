"""Describe reads: by cycle, by read, and by how often each sequence comes."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import N, code_of
from pygpu.formats.fastq import Batch
from pygpu.formats.fastq_records import LONGEST_READ, PHRED, Reads
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import scramble
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

QUALITY, Q20, Q30, CYCLE_COLUMNS = range(N + 1, N + 5)  # after the counts of A, C, G, T and any other letter
LENGTH, GC_PERCENT, MEAN_QUALITY, MEASURES = range(4)
VALUES = LONGEST_READ + 2  # the last is for an empty read's GC and quality
SEQUENCES_KEPT = 1 << 18
_GROUP, _COUNT_BITS = 256, 12  # templates that one item counts a cycle of; five such counts share a word


@kernel(grain=512)
def _count_cycle(item: int, text: Bytes, reads: Reads, size: int, mates: int, cycles: int, counts: Int32s) -> None:
    """Items go by group, mate and cycle, so that neighbours read neighbouring bytes."""
    cycle, mate, first = item % cycles, item // cycles % mates, item // cycles // mates * mates * _GROUP
    letters = total = q20 = q30 = 0
    for row in range(first + mate, min(size, first + mates * _GROUP), mates):
        if cycle < reads.length[row]:
            letters += 1 << _COUNT_BITS * min(N, code_of(text[reads.bases[row] + cycle]))
            quality = text[reads.qualities[row] + cycle] - PHRED
            total, q20, q30 = total + quality, q20 + (quality >= 20), q30 + (quality >= 30)
    at = item * CYCLE_COLUMNS
    for code in range(N + 1):
        counts[at + code] = letters >> _COUNT_BITS * code & (1 << _COUNT_BITS) - 1
    counts[at + QUALITY], counts[at + Q20], counts[at + Q30] = total, q20, q30


@kernel(grain=2048)
def _measure(template: int, text: Bytes, reads: Reads, mates: int, bins: Int32s, hashes: Int64s) -> None:
    hashed = 0
    for mate in range(mates):
        row = template * mates + mate
        bases, qualities, length = reads.bases[row], reads.qualities[row], reads.length[row]
        gc = total = 0
        for place in range(length):
            letter = text[bases + place] | 32
            hashed = (hashed ^ letter) * 0x100000001B3
            gc, total = gc + (letter | 4 == 103), total + text[qualities + place]  # c and g differ in one bit
        hashed = scramble(hashed + length)
        at, first = row * MEASURES, mate * MEASURES * VALUES
        bins[at + LENGTH] = first + LENGTH * VALUES + length
        bins[at + GC_PERCENT] = (
            first + GC_PERCENT * VALUES + ((100 * gc + length // 2) // length if length else VALUES - 1)
        )
        bins[at + MEAN_QUALITY] = first + MEAN_QUALITY * VALUES + (total // length - PHRED if length else VALUES - 1)
    hashes[template] = hashed


class Counts(NamedTuple):
    """Of one batch, on the host."""

    by_cycle: Int64s  # [mate, cycle, column]
    by_read: Int64s  # [mate, measure, value]
    hashes: Int64s  # of each template's bases


def count(backend: Backend, batch: Batch) -> Counts:
    mates = 1 + batch.paired
    bins, hashes = backend.empty(batch.size * MEASURES, np.int32), backend.empty(batch.templates, np.int64)
    _measure(backend, batch.templates, batch.text, batch.reads, mates, bins, hashes)
    by_read = backend.tally(bins, mates * MEASURES * VALUES).reshape(mates, MEASURES, VALUES)
    cycles = int(np.flatnonzero(by_read[:, LENGTH].any(axis=0)).max(initial=1))
    items = -(-batch.templates // _GROUP) * mates * cycles
    counts = backend.empty(items * CYCLE_COLUMNS, np.int32)
    _count_cycle(backend, items, batch.text, batch.reads, batch.size, mates, cycles, counts)
    by_cycle = backend.to_host(counts).reshape(-1, mates, cycles, CYCLE_COLUMNS).sum(axis=0)
    return Counts(by_cycle, by_read, backend.to_host(hashes))


class Profile:
    """The sum of batches' counts.

    Copies are counted for the SEQUENCES_KEPT lowest hashes: a fair sample, whatever the order and the batches.
    """

    def __init__(self) -> None:
        self.by_cycle = np.zeros((2, LONGEST_READ, CYCLE_COLUMNS), np.int64)
        self.by_read = np.zeros((2, MEASURES, VALUES), np.int64)
        self._hashes, self._copies = np.zeros((2, 0), np.int64)
        self._waiting: list[Int64s] = []
        self._bound, self._waiting_size = np.iinfo(np.int64).max, 0

    def add(self, counts: Counts) -> None:
        mates, cycles, _ = counts.by_cycle.shape
        self.by_cycle[:mates, :cycles] += counts.by_cycle
        self.by_read[:mates] += counts.by_read
        self._waiting.append(counts.hashes[counts.hashes <= self._bound])
        self._waiting_size += len(self._waiting[-1]) + 1
        if self._waiting_size > SEQUENCES_KEPT:
            self.copies()

    def copies(self) -> Int64s:
        """Return how often each sampled sequence came."""
        hashes = np.concatenate([self._hashes, *self._waiting])
        hashes, places = np.unique(hashes, return_inverse=True)
        copies = np.bincount(places[len(self._hashes) :], minlength=len(hashes))
        copies[places[: len(self._hashes)]] += self._copies
        self._hashes, self._copies = hashes[:SEQUENCES_KEPT], copies[:SEQUENCES_KEPT]
        self._waiting, self._waiting_size = [], 0
        if len(self._hashes) == SEQUENCES_KEPT:
            self._bound = self._hashes[-1]
        return self._copies
