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
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

OWN_STRAND, OPPOSITE_STRAND = range(2)  # a cytosine's channels in the pileup. The second is there only to find variants
KEPT_SHIFT = 32  # a counter is one word: the reads that kept the cytosine, above those that show thymine
# A position's marks: a site starts here; it has two bases; it is in the cytosine report.
REPORTED, MERGED, CYTOSINE = 1, 2, 4
MILLION = 1_000_000
MOST_DEPTH, LEVELS, LEVEL_DEPTH = 1000, 10, 5
_CONVERTED = (1 << KEPT_SHIFT) - 1
_VARIANT, _SHALLOW = range(2)


class SiteSelection(NamedTuple):
    contexts: int  # a bit for each
    min_depth: int
    merge_cpg: bool
    min_opposite_depth: int  # 0 keeps variants
    max_variant_millionths: int
    every_cytosine: bool  # is marked for the cytosine report, covered or not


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
def is_variant(counts: PositionCounts, position: int, selection: SiteSelection) -> bool:
    """Say whether a cytosine is a SNP. Conversion leaves the opposite guanine alone, so a change there is genetic."""
    if not selection.min_opposite_depth:
        return False
    kept, changed = unpacked(counts.counters[counter_at(counts, position, OPPOSITE_STRAND)])
    depth = kept + changed
    return depth >= selection.min_opposite_depth and changed * MILLION > selection.max_variant_millionths * depth


@portable
def site_count(counts: PositionCounts, position: int, merged: int) -> int:
    """Return a cytosine's counter, with that of the next position if a CpG's two strands are `merged`."""
    own = counts.counters[counter_at(counts, position, OWN_STRAND)]
    return own + (counts.counters[counter_at(counts, position + 1, OWN_STRAND)] if merged else 0)


@kernel(grain=1 << 15)
def _mark(
    item: int,
    counts: PositionCounts,
    axis: ReferenceAxis,
    controls: Int64s,
    selection: SiteSelection,
    marks: Bytes,
    totals: SiteTotals,
) -> None:
    """Mark the position `counts.origin + item`, and tally any site there. A merged CpG is the site of its C."""
    marks[item], position = 0, counts.origin + item
    if not selection.every_cytosine and not site_count(counts, position, selection.merge_cpg):
        return
    contig = contig_of(axis, position)
    packed = position + axis.shifts[contig]
    base = base_at(axis.words, packed)
    if base != C and base != G:
        return
    if selection.every_cytosine and (selection.contexts >> context_at(axis.words, packed, base == G)) & 1:
        marks[item] = CYTOSINE
    merged = selection.merge_cpg and base_at(axis.words, packed + (1 if base == C else -1)) == C + G - base
    methylated, converted = unpacked(site_count(counts, position, merged))
    depth = methylated + converted
    if not depth or (merged and base == G):
        return
    if is_variant(counts, position, selection) or (merged and is_variant(counts, position + 1, selection)):
        atomic_add(totals.dropped, _VARIANT, 1)
    elif depth < selection.min_depth:
        atomic_add(totals.dropped, _SHALLOW, 1)
    else:
        marks[item] |= REPORTED | (MERGED * merged)
        atomic_add(totals.depths, min(depth, MOST_DEPTH), 1)
        if depth >= LEVEL_DEPTH and controls[contig] == NO_CONTROL:
            atomic_add(totals.levels, min(LEVELS * methylated // depth, LEVELS - 1), 1)
        atomic_add(totals.by_contig, 3 * contig, 1)
        atomic_add(totals.by_contig, 3 * contig + 1, converted)
        atomic_add(totals.by_contig, 3 * contig + 2, methylated)


class SiteMarker:
    """`controls` is on the device, as `control_numbers` gives it."""

    def __init__(self, backend: Backend, axis: ReferenceAxis, controls: Int64s, selection: SiteSelection) -> None:
        self._backend, self.axis, self._controls, self.selection = backend, axis, controls, selection
        sizes = MOST_DEPTH + 1, LEVELS, 3 * axis.contigs, 2
        self._totals = SiteTotals._make(backend.zeros(size, np.int64) for size in sizes)

    def mark(self, finished: FinishedCounts) -> Bytes:
        """Return the marks of the finished positions, and tally their sites."""
        backend, marks = self._backend, self._backend.empty(finished.size, np.uint8)
        _mark(backend, finished.size, finished.counts, self.axis, self._controls, self.selection, marks, self._totals)
        return marks

    def total(self) -> SiteTotals:
        return SiteTotals._make(map(self._backend.to_host, self._totals))
