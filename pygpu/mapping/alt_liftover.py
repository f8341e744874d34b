"""Find which part of the primary assembly each part of an ALT contig stands for, to tell an allele from a paralogue.

Tiles along each ALT contig are placed on the primary assembly by a unique seed. These are its anchors, and its chain is
the longest series of them that lies in the same order there. A gene that only the ALT contig has is left out of the
chain, though it has anchors on its paralogue.

A *target* is a position of the primary assembly plus 1, and negative if the tile lies reversed there. So a chain's
targets rise on either strand. 0 is none.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import base_at, letter_of
from pygpu.formats.fasta.reference import Genome, contig_at
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.seeding.look_up import position_of
from pygpu.mapping.unique_seeds import BASES_USED, locate
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_TILES, _LONGEST_STEP = 64, 1024  # a contig has at least so many tiles if they fit, and at most so many bases apart
_ENTRIES_SAMPLED = 1 << 20  # of the ALT contigs' index, to tell which contigs those are
_NEIGHBOURS, _DRIFT = 4, 100  # an anchor needs another within so many tiles, and within so many bases of its diagonal
_LONGEST_DELETION = 1 << 20  # between a contig's ends
_SLACK = 500  # bases


class Liftover(NamedTuple):
    # By contig: its span of the anchors, and the half-open region of the primary assembly that it may stand for.
    first: Int64s
    last: Int64s
    region_start: Int64s
    region_end: Int64s
    # By anchor.
    position: Int64s  # on the ALT contig
    target: Int64s


@portable
def is_paralogue(liftover: Liftover, contig: int, on_alt: int, on_primary: int) -> bool:
    """Say whether a position of an ALT contig is of another locus than one of the primary assembly. In doubt it is not.

    So a locus that the contig has deleted may have moved within it.
    """
    first, last = liftover.first[contig], liftover.last[contig]
    if first == last:
        return False
    if not liftover.region_start[contig] <= on_primary < liftover.region_end[contig]:
        return True
    after = upper_bound(liftover.target, first, last, on_primary if liftover.target[first] > 0 else -on_primary)
    if not first < after < last:
        return False
    start, end = liftover.position[after - 1], liftover.position[after]
    is_deleted = liftover.target[after] - liftover.target[after - 1] > 2 * (end - start) + _SLACK
    return not is_deleted and not start - _SLACK <= on_alt <= end + _SLACK


@kernel(grain=1 << 14)
def _mark_contig(item: int, step: int, alt_index: SeedIndex, genome: Genome, is_alt: Int32s) -> None:
    position = position_of(alt_index, item * step)
    raise_to(is_alt, contig_at(genome, position - alt_index.ga_start * (position >= alt_index.ga_start)), 1)


@kernel(grain=1024)
def _spell_tile(tile: int, genome: Genome, positions: Int64s, text: Bytes) -> None:
    for base in range(BASES_USED):
        text[tile * BASES_USED + base] = letter_of(base_at(genome.words, positions[tile] + base))


@kernel(subwarp=8)
def _place_tile(tile: int, index: SeedIndex, text: Bytes, targets: Int64s) -> None:
    position, reverse, bound = locate(index, text, tile * BASES_USED, BASES_USED)
    targets[tile] = 0 if position < 0 else -bound if reverse else max(0, bound) + 1


@kernel(grain=1024)
def _confirm(tile: int, tiles: int, positions: Int64s, placed: Int64s, targets: Int64s) -> None:
    """Drop a lone anchor, as of a repeat that one mutation makes unique."""
    targets[tile] = 0
    for other in range(max(0, tile - _NEIGHBOURS), min(tiles, tile + _NEIGHBOURS + 1)):
        drift = placed[other] - placed[tile] - (positions[other] - positions[tile])
        if other != tile and placed[other] and abs(drift) <= _DRIFT:
            targets[tile] = placed[tile]


@portable
def _window(genome: Genome, contig: int, first: int, last: int, positions: Int64s, targets: Int64s) -> tuple[int, int]:
    """Return the lowest and the highest target that a contig's chain may have; or 0 and 0.

    An ALT contig starts and ends in the chromosome's own sequence. If its outer anchors disagree with each other or
    with too many others, the window is a wide one around the commonest place, found by Boyer and Moore's vote.
    """
    start, end = genome.starts[contig], genome.ends[contig]
    head = tail = leader = -1
    anchors = votes = between = 0
    for tile in range(first, last):
        if targets[tile]:
            head, tail, leader, anchors = tile if head < 0 else head, tile, leader if votes else tile, anchors + 1
            is_near = abs(targets[tile] - targets[leader]) <= end - start
            votes += 1 if is_near and (targets[tile] > 0) == (targets[leader] > 0) else -1
    if not anchors:
        return 0, 0
    low, high = targets[head], targets[tail]
    for tile in range(first, last):
        between += targets[tile] != 0 and low <= targets[tile] <= high
    is_one_strand = (low > 0) == (high > 0) and contig_at(genome, abs(low) - 1) == contig_at(genome, abs(high) - 1)
    if is_one_strand and high - low <= end - start + _LONGEST_DELETION and 3 * between >= anchors:
        low, high = low - (positions[head] - start), high + (end - positions[tail])
    else:
        head, low, high = leader, targets[leader] - 2 * (end - start), targets[leader] + 2 * (end - start)
    return (max(low, 1), high) if targets[head] > 0 else (low, min(high, -1))


class _Scratch(NamedTuple):
    """By tile, for the longest increasing subsequence. A contig's series are numbered from its first tile."""

    lowest_end: Int64s  # of the series of each length: its target
    end_tile: Int64s  # and its tile
    previous: Int64s  # the tile before this one in its series


@kernel(grain=1)
def _chain(contig: int, genome: Genome, positions: Int64s, targets: Int64s, scratch: _Scratch, out: Liftover) -> None:
    """Replace a contig's span of the tiles, in `out`, by that of its chain."""
    first, last, longest = out.first[contig], out.last[contig], out.first[contig]
    low, high = _window(genome, contig, first, last, positions, targets)
    for tile in range(first, last):
        if targets[tile] and low <= targets[tile] <= high:
            series = upper_bound(scratch.lowest_end, first, longest, targets[tile] - 1)
            scratch.previous[tile] = scratch.end_tile[series - 1] if series > first else -1
            scratch.lowest_end[series], scratch.end_tile[series] = targets[tile], tile
            longest = max(longest, series + 1)
    tile = scratch.end_tile[longest - 1] if longest > first else -1
    for anchor in range(longest - 1, first - 1, -1):
        out.position[anchor], out.target[anchor], tile = positions[tile], targets[tile], scratch.previous[tile]
    out.last[contig] = longest
    out.region_start[contig] = min(abs(low), abs(high)) - _SLACK
    out.region_end[contig] = max(abs(low), abs(high)) + _SLACK


def _tiles(backend: Backend, genome: Genome, alt_index: SeedIndex) -> tuple[Int64s, Int64s]:
    """Return, on the host, each contig's first tile and then their number; and each tile's position."""
    is_alt, entries = backend.zeros(genome.contigs, np.int32), len(alt_index.entries)
    step = max(1, entries // _ENTRIES_SAMPLED)
    _mark_contig(backend, entries // step, step, alt_index, genome, is_alt)
    starts, ends = (backend.to_host(column)[: genome.contigs] for column in (genome.starts, genome.ends))
    steps = np.clip((ends - starts) // _TILES, BASES_USED, _LONGEST_STEP)
    counts = backend.to_host(is_alt) * ((ends - starts - BASES_USED) // steps + 1)
    firsts = np.concatenate([[0], counts.cumsum()])
    return firsts, (starts - steps * firsts[:-1]).repeat(counts) + steps.repeat(counts) * np.arange(firsts[-1])


def find_liftover(backend: Backend, genome: Genome, index: SeedIndex, alt_index: SeedIndex) -> Liftover:
    """`index` is of the primary assembly."""
    firsts, positions = _tiles(backend, genome, alt_index)
    tiles, positions = len(positions), backend.to_device(positions)
    text = backend.empty(tiles * BASES_USED, np.uint8)
    placed, targets = backend.empty(tiles, np.int64), backend.empty(tiles, np.int64)
    _spell_tile(backend, tiles, genome, positions, text)
    _place_tile(backend, tiles, index, text, placed)
    _confirm(backend, tiles, tiles, positions, placed, targets)
    spans = (backend.to_device(column.copy()) for column in (firsts[:-1], firsts[1:]))
    liftover = Liftover(*spans, *(backend.empty(size, np.int64) for size in [genome.contigs] * 2 + [tiles] * 2))
    _chain(backend, genome.contigs, genome, positions, targets, backend.table(_Scratch, tiles), liftover)
    return liftover
