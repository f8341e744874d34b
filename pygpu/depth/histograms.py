"""Count the bases of each contig that have each depth."""

from typing import NamedTuple

import numpy as np

from pygpu.depth.runs import Runs
from pygpu.depth.targets import Stretches, Targets, bases_in_run
from pygpu.depth.weights import WHOLE
from pygpu.formats.fasta.reference import MOST_POSITIONS
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel, portable

DEPTH_BITS = 32  # a key is a contig's number above a depth
DEPTH_MASK = (1 << DEPTH_BITS) - 1
_PLACE_BITS = (MOST_POSITIONS - 1).bit_length()
_DEEPEST = (1 << (63 - _PLACE_BITS)) - 1


class Histogram(NamedTuple):
    """On the host, sorted by key. Depths are rounded to whole reads, and those of 0 are left out."""

    keys: Int64s
    bases: Int64s


class _Contigs(NamedTuple):
    axis: Int64s
    first: int  # the runs lie in these, up to and including the last
    last: int


@portable
def _contig_at(contigs: _Contigs, place: int) -> int:
    return upper_bound(contigs.axis, contigs.first + 1, contigs.last + 1, place) - 1


@kernel(grain=1 << 14)
def _label(run: int, runs: Runs, contigs: _Contigs, targets: Stretches, labels: Int64s) -> None:
    """Put a run's depth above the place that lies as far into its contig as the run is long.

    So one word holds all three, and sorting words is much quicker than sorting rows.
    """
    start, depth = runs.edges[run], min((runs.depths[run] + WHOLE // 2) // WHOLE, _DEEPEST)
    bases = bases_in_run(targets, runs, run) if depth else 0
    labels[run] = (depth << _PLACE_BITS) | (contigs.axis[_contig_at(contigs, start)] + bases - 1) if bases else 0


@kernel(grain=1 << 14)
def _unpack(row: int, labels: Int64s, contigs: _Contigs, keys: Int64s, bases: Int64s) -> None:
    place = labels[row] & (MOST_POSITIONS - 1)
    contig = _contig_at(contigs, place)
    keys[row], bases[row] = (contig << DEPTH_BITS) | (labels[row] >> _PLACE_BITS), place - contigs.axis[contig] + 1


class HistogramCounter:
    """Sums the runs of one file, over some stretches of its axis."""

    def __init__(self, backend: Backend, axis: Int64s, targets: Targets) -> None:
        self._backend, self._axis, self._device_axis = backend, axis, backend.to_device(axis)
        self._targets = targets
        self._parts: list[Histogram] = []

    def add(self, runs: Runs, begin: int, end: int) -> None:
        backend = self._backend
        first, last = np.searchsorted(self._axis[:-1], [begin, end], side="right") - 1
        contigs, labels = _Contigs(self._device_axis, first, last), backend.empty(runs.size, np.int64)
        _label(backend, runs.size, runs, contigs, self._targets.between(begin, end), labels)
        labels.sort()
        keys, bases = backend.xp.full(runs.size + 1, -1, np.int64), backend.empty(runs.size, np.int64)
        _unpack(backend, runs.size, labels, contigs, keys, bases)
        lasts = backend.where(keys[1:] != keys[:-1])
        sums = backend.to_host(backend.offsets(bases)[0][1:][lasts])
        self._parts.append(Histogram(backend.to_host(keys[lasts]), np.diff(sums, prepend=0)))

    def total(self, contigs: Int64s) -> Histogram:
        """Return the sum, with the file's contigs numbered as given."""
        keys, bases = map(np.concatenate, zip(*self._parts, strict=True))
        depths = keys & DEPTH_MASK
        keys, rows = np.unique(((contigs[keys >> DEPTH_BITS] << DEPTH_BITS) | depths)[depths > 0], return_inverse=True)
        return Histogram(keys, np.bincount(rows, bases[depths > 0]).astype(np.int64))
