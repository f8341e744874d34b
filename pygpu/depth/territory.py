"""Mean depth and breadth of coverage, over what Picard calls the territory: the bases other than N."""

import threading
from typing import NamedTuple

import numpy as np

from pygpu.depth.intervals import DepthTargets, TargetSlice, bases_on_target
from pygpu.depth.runs import DepthRuns
from pygpu.depth.weights import ONE_READ
from pygpu.depth.windows import expand_ranges
from pygpu.formats.bases import EACH_BASE, PER_WORD, N, where_base
from pygpu.formats.bed import Intervals
from pygpu.formats.fasta.reference import Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.kernels import Int64s, kernel

MOST_DEPTHS = 1000  # deeper bases are tallied as this deep
_AREA, _TALLY = MOST_DEPTHS + 1, MOST_DEPTHS + 2  # a tally is the bases of each depth, then their area
_TILE_WORDS, _TILE_RUNS = 256, 16
_STRIPES, _STRIPE_TILES = 16, 1024  # threads add to different copies of the tallies, and so seldom wait


class TerritoryDepth(NamedTuple):
    """The mean depth and the coverage of the bases other than N. All are 0 if there are none."""

    mean: float
    at_least: Int64s  # how many bases have a depth of at least 0, 1, 2 and so on, as far as any has

    def covered(self, depth: int) -> float:
        """Return the share of bases with this depth or more."""
        return float(self.at_least[depth] / self.at_least[0]) if depth < len(self.at_least) else 0.0


@kernel(grain=256)
def _find_edges(tile: int, words: Int64s, size: int, counting: bool, rows: Int64s, edges: Int64s) -> None:
    """List where runs of N stop or start in a tile of the packed reference, from `rows[tile]` on.

    When counting, set `rows[tile]` to the number of such edges instead.
    """
    row, first = 0 if counting else rows[tile], tile * _TILE_WORDS
    before = where_base(words[first - 1], N) if first else EACH_BASE
    for word in range(first, min(first + _TILE_WORDS, size)):
        unknown = where_base(words[word], N)
        changes, before = unknown ^ ((unknown >> 4) | ((before & 1) << 60)), unknown
        while changes:
            base = leading_zeros(changes) >> 2
            if not counting:
                edges[row] = word * PER_WORD + base
            row, changes = row + 1, changes ^ (1 << (60 - 4 * base))
    if counting:
        rows[tile] = row


def without_n(backend: Backend, reference: Reference, intervals: Intervals) -> Intervals:
    """Cut the reference's runs of N out of some intervals. Every contig has N on both sides, so edges come in pairs."""
    words = reference.genome.words
    tiles = -(-len(words) // _TILE_WORDS)
    counts = backend.empty(tiles, np.int64)
    _find_edges(backend, tiles, words, len(words), True, counts, counts)
    rows, size = backend.offsets(counts)
    edges = backend.empty(size, np.int64)
    _find_edges(backend, tiles, words, len(words), False, rows, edges)
    starts, ends = backend.to_host(edges).reshape(-1, 2).T
    origins = backend.to_host(reference.genome.starts)[intervals.contig]
    firsts = ends.searchsorted(origins + intervals.start, "right")
    owners, numbers = expand_ranges(starts.searchsorted(origins + intervals.end) - firsts)
    (contig, start, end), known, origins = intervals.take(owners), firsts[owners] + numbers, origins[owners]
    return Intervals(contig, np.maximum(start, starts[known] - origins), np.minimum(end, ends[known] - origins))


@kernel(grain=_STRIPE_TILES)
def _tally(tile: int, runs: DepthRuns, territory: TargetSlice, tallies: Int64s) -> None:
    """Add a tile of runs to a stripe's two tallies, without and with duplicates. Depths round to whole reads."""
    plain = (tile // _STRIPE_TILES % _STRIPES) * 2 * _TALLY
    area = full_area = 0
    for run in range(tile * _TILE_RUNS, min((tile + 1) * _TILE_RUNS, runs.size)):
        depth, full_depth = runs.depths[run], runs.depths[run] + runs.duplicates[run]
        bases = bases_on_target(territory, runs, run) if full_depth else 0
        if bases:
            area, full_area = area + bases * depth, full_area + bases * full_depth
            atomic_add(tallies, plain + min((depth + ONE_READ // 2) // ONE_READ, MOST_DEPTHS), bases)
            atomic_add(tallies, plain + _TALLY + min((full_depth + ONE_READ // 2) // ONE_READ, MOST_DEPTHS), bases)
    atomic_add(tallies, plain + _AREA, area)
    atomic_add(tallies, plain + _TALLY + _AREA, full_area)


class TerritoryCounter:
    """Counts one file's runs, as far as they lie in the territory. Threads may add at the same time."""

    def __init__(self, backend: Backend, territory: DepthTargets) -> None:
        self._backend, self._territory = backend, territory
        self._tallies, self._lock = np.zeros((2, _TALLY), np.int64), threading.Lock()

    def add(self, runs: DepthRuns, begin: int, end: int) -> None:
        backend, stripes = self._backend, self._backend.zeros(_STRIPES * 2 * _TALLY, np.int64)
        _tally(backend, -(-runs.size // _TILE_RUNS), runs, self._territory.between(begin, end), stripes)
        tallies = backend.to_host(stripes).reshape(_STRIPES, 2, _TALLY).sum(axis=0)
        with self._lock:
            self._tallies += tallies

    def _depths(self, tally: Int64s) -> TerritoryDepth:
        bases, at_least = self._territory.bases, tally[MOST_DEPTHS:0:-1].cumsum()[::-1]
        return TerritoryDepth(float(tally[_AREA] / ONE_READ / max(bases, 1)), np.append(bases, at_least[at_least > 0]))

    def total(self) -> tuple[TerritoryDepth, TerritoryDepth]:
        """Return the depths without and with duplicates."""
        plain, full = self._tallies
        return self._depths(plain), self._depths(full)
