"""Histograms of depth: how many bases of each contig have each depth, by sorting the runs and summing equal ones."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.intervals import DepthTargets, TargetSlice, bases_on_target
from pygpu.depth.runs import DepthRuns
from pygpu.depth.weights import ONE_READ
from pygpu.formats.fasta.reference import MOST_POSITIONS
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

DEPTH_BITS = 32  # a key is (contig << DEPTH_BITS) | depth
DEPTH_MASK = (1 << DEPTH_BITS) - 1
_POSITION_BITS = (MOST_POSITIONS - 1).bit_length()
_DEEPEST = (1 << (63 - _POSITION_BITS)) - 1


class DepthHistogram(NamedTuple):
    """Sorted by key. Depths are rounded to whole reads, and those of 0 are left out."""

    keys: Int64s
    bases: Int64s


class _Contigs(NamedTuple):
    axis: Int64s
    first: int  # the runs lie in the contigs from the first to the last, inclusive
    last: int


@portable
def _contig_at(contigs: _Contigs, position: int) -> int:
    return upper_bound(contigs.axis, contigs.first + 1, contigs.last + 1, position) - 1


@kernel(grain=1 << 14)
def _label(run: int, runs: DepthRuns, contigs: _Contigs, targets: TargetSlice, labels: Int64s) -> None:
    """Pack a run's depth, contig and bases on target into one word, since words sort much faster than rows.

    The word is (depth << _POSITION_BITS) | (the contig's start on the axis + bases - 1), or 0 for no depth or no bases.
    """
    start, depth = runs.edges[run], min((runs.depths[run] + ONE_READ // 2) // ONE_READ, _DEEPEST)
    bases = bases_on_target(targets, runs, run) if depth else 0
    labels[run] = (depth << _POSITION_BITS) | (contigs.axis[_contig_at(contigs, start)] + bases - 1) if bases else 0


@portable
def _unpacked(label: int, contigs: _Contigs) -> tuple[int, int]:
    """Return a label's key and its bases."""
    position = label & (MOST_POSITIONS - 1)
    contig = _contig_at(contigs, position)
    return (contig << DEPTH_BITS) | (label >> _POSITION_BITS), position - contigs.axis[contig] + 1


@kernel(grain=1 << 14)
def _unpack(row: int, labels: Int64s, size: int, contigs: _Contigs, rows: DepthHistogram, is_last: Bytes) -> None:
    """Unpack a sorted label, and say whether it is the last of its key."""
    key, bases = _unpacked(labels[row], contigs)
    rows.keys[row], rows.bases[row] = key, bases
    is_last[row] = row + 1 == size or _unpacked(labels[row + 1], contigs)[0] != key


class HistogramCounter:
    """Counts one file's runs, as far as they lie on the targets. Threads may add at the same time."""

    def __init__(self, backend: Backend, axis: Int64s, targets: DepthTargets) -> None:
        self._backend, self._axis, self._device_axis = backend, axis, backend.to_device(axis)
        self._targets = targets
        self._parts: list[DepthHistogram] = []

    def add(self, runs: DepthRuns, begin: int, end: int) -> None:
        backend = self._backend
        first, last = np.searchsorted(self._axis[:-1], [begin, end], side="right") - 1
        contigs, labels = _Contigs(self._device_axis, first, last), backend.empty(runs.size, np.int64)
        _label(backend, runs.size, runs, contigs, self._targets.between(begin, end), labels)
        labels.sort()
        rows, is_last = backend.table(DepthHistogram, runs.size), backend.empty(runs.size, np.uint8)
        _unpack(backend, runs.size, labels, runs.size, contigs, rows, is_last)
        lasts, sums = backend.where(is_last), backend.prefix_sums(rows.bases)[1:]
        keys, sums = (backend.to_host(backend.take(column, lasts)) for column in (rows.keys, sums))
        self._parts.append(DepthHistogram(keys, np.diff(sums, prepend=0)))

    def total(self, contigs: Int64s) -> DepthHistogram:
        """Return the sum on the host, with the file's contigs numbered as given."""
        keys, bases = map(np.concatenate, zip(*self._parts, strict=True))
        depths = keys & DEPTH_MASK
        keys, rows = np.unique(((contigs[keys >> DEPTH_BITS] << DEPTH_BITS) | depths)[depths > 0], return_inverse=True)
        return DepthHistogram(keys, np.bincount(rows, bases[depths > 0]).astype(np.int64))
