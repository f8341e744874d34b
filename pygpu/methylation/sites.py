"""Choose the sites to report from their final counts, and tally them."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import C, G, base_at
from pygpu.formats.contexts import context_at
from pygpu.methylation.controls import NO_CONTROL
from pygpu.pileup.axis import ReferenceAxis, contig_of
from pygpu.pileup.counts import FinishedCounts, PositionCounts, counter_at
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

OWN_STRAND, OPPOSITE_STRAND = range(2)  # a cytosine's channels in the pileup. The second is there only to find variants
KEPT_SHIFT = 32  # a counter is one word: the reads that kept the cytosine, above those that show thymine
# A position's marks: a site starts here; it has two bases; it is in the cytosine report; its site is left out
# as a variant, or for its depth.
REPORTED, MERGED, CYTOSINE, _VARIANT, _SHALLOW = 1, 2, 4, 8, 16
MILLION = 1_000_000
MOST_DEPTH, LEVELS, LEVEL_DEPTH = 1000, 10, 5
_CONVERTED = (1 << KEPT_SHIFT) - 1
_LEVELS_AT, _DROPPED_AT = MOST_DEPTH + 1, MOST_DEPTH + 1 + LEVELS  # in a tally, which starts with the depths
_TALLY = _DROPPED_AT + 2
_TILE_POSITIONS, _TILE_SITES = 256, 16
_COPIES, _TILES_A_COPY = 64, 256  # of the tally, so that few threads add to one counter at a time


class SiteSelection(NamedTuple):
    contexts: int  # a bit for each
    min_depth: int
    merge_cpg: bool
    min_opposite_depth: int  # 0 keeps variants
    max_variant_millionths: int
    every_cytosine: bool  # is marked for the cytosine report, covered or not


class MarkedSites(NamedTuple):
    """The positions that have any mark, in order. The counts are packed as counters are."""

    position: Int64s
    marks: Bytes
    site_count: Int64s  # with both strands of a merged CpG
    own_count: Int64s  # of the cytosine alone; 0 if it is a variant


class _Tallies(NamedTuple):
    copies: Int64s
    by_contig: Int64s  # as in `SiteTotals`
    controls: Int64s  # by contig: its number among the controls, or NO_CONTROL


class SiteTotals(NamedTuple):
    depths: Int64s  # how many sites have each depth, up to MOST_DEPTH or more
    levels: Int64s  # how many of LEVEL_DEPTH or more lie in each tenth of methylation level, controls apart
    by_contig: Int64s  # three each: sites, converted calls and methylated calls
    dropped: Int64s  # as variants, and for their depth


@portable
def unpacked(count: int) -> tuple[int, int]:
    """Return the reads that kept the cytosine, and those that show thymine."""
    return count >> KEPT_SHIFT, count & _CONVERTED


@portable
def _is_variant(counts: PositionCounts, position: int, selection: SiteSelection) -> bool:
    """Say whether a cytosine is a SNP. Conversion leaves the opposite guanine alone, so a change there is genetic."""
    if not selection.min_opposite_depth:
        return False
    kept, changed = unpacked(counts.counters[counter_at(counts, position, OPPOSITE_STRAND)])
    depth = kept + changed
    return depth >= selection.min_opposite_depth and changed * MILLION > selection.max_variant_millionths * depth


@portable
def _site_count(counts: PositionCounts, position: int, merged: int) -> int:
    """Return a cytosine's counter, with that of the next position if a CpG's two strands are `merged`."""
    own = counts.counters[counter_at(counts, position, OWN_STRAND)]
    return own + (counts.counters[counter_at(counts, position + 1, OWN_STRAND)] if merged else 0)


@portable
def _marks_at(position: int, counts: PositionCounts, axis: ReferenceAxis, selection: SiteSelection) -> int:
    """A merged CpG is the site of its C."""
    packed = position + axis.shifts[contig_of(axis, position)]
    base = base_at(axis.words, packed)
    if base != C and base != G:
        return 0
    is_listed = selection.every_cytosine and (selection.contexts >> context_at(axis.words, packed, base == G)) & 1
    marks = CYTOSINE if is_listed else 0
    merged = selection.merge_cpg and base_at(axis.words, packed + (1 if base == C else -1)) == C + G - base
    methylated, converted = unpacked(_site_count(counts, position, merged))
    depth = methylated + converted
    if not depth or (merged and base == G):
        return marks
    if _is_variant(counts, position, selection) or (merged and _is_variant(counts, position + 1, selection)):
        return marks | _VARIANT
    return marks | (_SHALLOW if depth < selection.min_depth else REPORTED | (MERGED * merged))


@kernel(grain=1 << 12, subwarp=32)
def _mark(
    tile: int, size: int, counts: PositionCounts, axis: ReferenceAxis, selection: SiteSelection, marks: Bytes
) -> None:
    """Mark a tile of the `size` positions from the counts' origin on. Most have no count, and are passed over."""
    for item in strided_range(tile * _TILE_POSITIONS, min((tile + 1) * _TILE_POSITIONS, size)):
        position = counts.origin + item
        may_be_marked = selection.every_cytosine or _site_count(counts, position, selection.merge_cpg) != 0
        marks[item] = _marks_at(position, counts, axis, selection) if may_be_marked else 0


@portable
def _add_to_contig(tallies: _Tallies, contig: int, sites: int, converted: int, methylated: int) -> None:
    if sites:
        atomic_add(tallies.by_contig, 3 * contig, sites)
        atomic_add(tallies.by_contig, 3 * contig + 1, converted)
        atomic_add(tallies.by_contig, 3 * contig + 2, methylated)


@kernel(grain=8 * _TILES_A_COPY)
def _collect(
    tile: int,
    size: int,
    items: Int64s,
    marks: Bytes,
    counts: PositionCounts,
    axis: ReferenceAxis,
    selection: SiteSelection,
    marked: MarkedSites,
    tallies: _Tallies,
) -> None:
    """Fill a tile of rows, from the `items` that have marks, and tally their sites.

    A contig's sums are added once for the tile, since all threads share them.
    """
    tally = tile // _TILES_A_COPY % _COPIES * _TALLY
    contig = sites = all_converted = all_methylated = 0
    for row in range(tile * _TILE_SITES, min((tile + 1) * _TILE_SITES, size)):
        mark, position = marks[items[row]], counts.origin + items[row]
        count, own = _site_count(counts, position, mark & MERGED), _site_count(counts, position, False)
        marked.position[row], marked.marks[row], marked.site_count[row] = position, mark, count
        marked.own_count[row] = 0 if _is_variant(counts, position, selection) else own
        if mark & (_VARIANT | _SHALLOW):
            atomic_add(tallies.copies, tally + _DROPPED_AT + ((mark & _SHALLOW) != 0), 1)
        elif mark & REPORTED:
            if position >= axis.starts[contig + 1]:
                _add_to_contig(tallies, contig, sites, all_converted, all_methylated)
                contig, sites, all_converted, all_methylated = contig_of(axis, position), 0, 0, 0
            methylated, converted = unpacked(count)
            depth = methylated + converted
            atomic_add(tallies.copies, tally + min(depth, MOST_DEPTH), 1)
            if depth >= LEVEL_DEPTH and tallies.controls[contig] == NO_CONTROL:
                atomic_add(tallies.copies, tally + _LEVELS_AT + min(LEVELS * methylated // depth, LEVELS - 1), 1)
            sites, all_converted, all_methylated = sites + 1, all_converted + converted, all_methylated + methylated
    _add_to_contig(tallies, contig, sites, all_converted, all_methylated)


class SiteMarker:
    """`controls` is on the device, as `control_numbers` gives it."""

    def __init__(self, backend: Backend, axis: ReferenceAxis, controls: Int64s, selection: SiteSelection) -> None:
        self._backend, self.axis, self.selection = backend, axis, selection
        copies, by_contig = backend.zeros(_COPIES * _TALLY, np.int64), backend.zeros(3 * axis.contigs, np.int64)
        self._tallies = _Tallies(copies, by_contig, controls)

    def mark(self, finished: FinishedCounts) -> MarkedSites:
        """Mark the finished positions, and tally their sites."""
        backend, marks = self._backend, self._backend.empty(finished.size, np.uint8)
        tiles = -(-finished.size // _TILE_POSITIONS)
        _mark(backend, tiles, finished.size, finished.counts, self.axis, self.selection, marks)
        items = backend.where(marks)
        marked, tiles = backend.table(MarkedSites, len(items)), -(-len(items) // _TILE_SITES)
        _collect(
            backend, tiles, len(items), items, marks, finished.counts, self.axis, self.selection, marked, self._tallies
        )
        return marked

    def total(self) -> SiteTotals:
        copies, by_contig = map(self._backend.to_host, self._tallies[:2])
        depths, levels, dropped = np.split(copies.reshape(_COPIES, -1).sum(axis=0), [_LEVELS_AT, _DROPPED_AT])
        return SiteTotals(depths, levels, by_contig, dropped)
