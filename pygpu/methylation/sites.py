"""Choose the sites to report from their final counts, and tally them."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import base_at
from pygpu.formats.contexts import C, G, context_at
from pygpu.methylation.calls import KEPT_SHIFT, Pile
from pygpu.methylation.cytosines import NO_CONTROL, Axis
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# A place's marks: a site starts here; it has two bases; it is in the cytosine report.
REPORTED, MERGED, CYTOSINE = 1, 2, 4
MILLION = 1_000_000
MOST_DEPTH, LEVELS, LEVEL_DEPTH = 1000, 10, 5
_CONVERTED = (1 << KEPT_SHIFT) - 1
_VARIANT, _SHALLOW = range(2)


class Selection(NamedTuple):
    contexts: int  # a bit for each
    min_depth: int
    merge_cpg: bool
    min_opposite_depth: int  # 0 keeps variants
    max_variant_millionths: int
    every_cytosine: bool


class Sites(NamedTuple):
    depths: Int64s  # how many have each depth, up to MOST_DEPTH or more
    levels: Int64s  # how many of LEVEL_DEPTH or more lie in each tenth, controls apart
    by_contig: Int64s  # three each: sites, converted calls and methylated calls
    dropped: Int64s  # as variants, and for their depth


@portable
def unpacked(count: int) -> tuple[int, int]:
    """Return the reads that kept the cytosine, and those that show thymine."""
    return count >> KEPT_SHIFT, count & _CONVERTED


@portable
def contig_of(axis: Axis, place: int) -> int:
    return upper_bound(axis.starts, 1, axis.contigs, place) - 1


@portable
def is_variant(pile: Pile, item: int, selection: Selection) -> bool:
    """Conversion leaves the opposite strand's guanine alone, so a change there is in the genome."""
    if not selection.min_opposite_depth:
        return False
    kept, changed = unpacked(pile.counts[2 * item + 1])
    depth = kept + changed
    return depth >= selection.min_opposite_depth and changed * MILLION > selection.max_variant_millionths * depth


@portable
def site_count(pile: Pile, item: int, merged: int) -> int:
    return pile.counts[item * pile.strands] + (pile.counts[(item + 1) * pile.strands] if merged else 0)


@kernel(grain=1 << 15)
def _mark(item: int, pile: Pile, axis: Axis, selection: Selection, marks: Bytes, sites: Sites) -> None:
    marks[item] = 0
    if not selection.every_cytosine and not site_count(pile, item, selection.merge_cpg):
        return
    contig = contig_of(axis, pile.origin + item)
    position = pile.origin + item + axis.shifts[contig]
    base = base_at(axis.words, position)
    if base != C and base != G:
        return
    if selection.every_cytosine and (selection.contexts >> context_at(axis.words, position, base == G)) & 1:
        marks[item] = CYTOSINE
    merged = selection.merge_cpg and base_at(axis.words, position + (1 if base == C else -1)) == C + G - base
    methylated, converted = unpacked(site_count(pile, item, merged))
    depth = methylated + converted
    if not depth or (merged and base == G):
        return
    if is_variant(pile, item, selection) or (merged and is_variant(pile, item + 1, selection)):
        atomic_add(sites.dropped, _VARIANT, 1)
    elif depth < selection.min_depth:
        atomic_add(sites.dropped, _SHALLOW, 1)
    else:
        marks[item] |= REPORTED | (MERGED * merged)
        atomic_add(sites.depths, min(depth, MOST_DEPTH), 1)
        if depth >= LEVEL_DEPTH and axis.controls[contig] == NO_CONTROL:
            atomic_add(sites.levels, min(LEVELS * methylated // depth, LEVELS - 1), 1)
        atomic_add(sites.by_contig, 3 * contig, 1)
        atomic_add(sites.by_contig, 3 * contig + 1, converted)
        atomic_add(sites.by_contig, 3 * contig + 2, methylated)


def no_sites(backend: Backend, axis: Axis) -> Sites:
    return Sites._make(backend.zeros(size, np.int64) for size in (MOST_DEPTH + 1, LEVELS, 3 * axis.contigs, 2))


def mark_sites(backend: Backend, pile: Pile, size: int, axis: Axis, selection: Selection, sites: Sites) -> Bytes:
    """Return the marks of the pile's first places, and add them to `sites`."""
    marks = backend.empty(size, np.uint8)
    _mark(backend, size, pile, axis, selection, marks, sites)
    return marks
