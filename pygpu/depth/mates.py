"""Count overlapping mates once: at each base, a fragment is as deep as the deeper of its two mates.

Both mates' blocks count in full, and events made here take back the lesser depth. Blocks are matched by their
fragment's key, not by what a record says of its mate, which trimming primers or filtering records leaves out of date.
"""

from typing import NamedTuple

import numpy as np

from pygpu.depth.blocks import DUPLICATE, SECOND_MATE, Blocks
from pygpu.depth.runs import event
from pygpu.formats.fasta.reference import MOST_POSITIONS
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1
_PLACE_BITS = MOST_POSITIONS.bit_length()


class _Edges(NamedTuple):
    """The starts and ends of blocks."""

    key: Int64s  # the fragment's rank above the place
    side: Int64s  # twice the block's row, plus 1 for its end


@kernel(grain=1 << 16)
def _label(row: int, fragments: Int64s, labels: Int64s) -> None:
    """Put the high half of a block's key above its row: sorting words is much quicker than sorting rows."""
    labels[row] = (fragments[row] & ~_ROW_MASK) | row if fragments[row] else -1


@portable
def _alike(labels: Int64s, size: int, one: int, other: int) -> bool:
    return 0 <= other < size and (labels[one] >> _ROW_BITS) == (labels[other] >> _ROW_BITS)


@kernel(grain=1 << 14)
def _screen(item: int, labels: Int64s, size: int, blocks: Blocks, kept: Bytes) -> None:
    """Of sorted labels, drop those that stand alone, or in a pair whose blocks lie apart. That is most of them."""
    step = -1 if _alike(labels, size, item, item - 1) else 1
    keep = labels[item] >= 0 and _alike(labels, size, item, item + step)
    if keep and not _alike(labels, size, item, item - step) and not _alike(labels, size, item, item + 2 * step):
        own, other = labels[item] & _ROW_MASK, labels[item + step] & _ROW_MASK
        keep = blocks.start[own] < blocks.end[other] and blocks.start[other] < blocks.end[own]
    kept[item] = keep


@kernel(grain=1 << 15)
def _list_edges(item: int, rows: Int64s, ranks: Int64s, blocks: Blocks, begin: int, end: int, edges: _Edges) -> None:
    """Write a block's two edges, cut to the stretch from `begin` up to `end`."""
    row, rank = rows[item], ranks[item] << _PLACE_BITS
    edges.key[2 * item], edges.side[2 * item] = rank | min(max(blocks.start[row], begin), end), 2 * row
    edges.key[2 * item + 1], edges.side[2 * item + 1] = rank | min(blocks.end[row], end), 2 * row + 1


@kernel(grain=1 << 14)
def _take_back(edge: int, edges: _Edges, size: int, blocks: Blocks, events: Int64s) -> None:
    """From a fragment's first edge, walk its sorted edges. Each has room for two events, of which -1 is none."""
    rank = edges.key[edge] >> _PLACE_BITS
    if edge and (edges.key[edge - 1] >> _PLACE_BITS) == rank:
        return
    first = second = all_first = all_second = 0  # each mate's depth, without and with duplicates
    while edge < size and (edges.key[edge] >> _PLACE_BITS) == rank:
        row, place = edges.side[edge] >> 1, edges.key[edge] - (rank << _PLACE_BITS)
        change = -blocks.weight[row] if edges.side[edge] & 1 else blocks.weight[row]
        counted = 0 if blocks.traits[row] & DUPLICATE else change
        shared, all_shared = min(first, second), min(all_first, all_second)
        if blocks.traits[row] & SECOND_MATE:
            second, all_second = second + counted, all_second + change
        else:
            first, all_first = first + counted, all_first + change
        correction = shared - min(first, second)
        of_duplicates = all_shared - min(all_first, all_second) - correction
        events[2 * edge] = event(place, correction, False) if correction else -1
        events[2 * edge + 1] = event(place, of_duplicates, True) if of_duplicates else -1
        edge += 1


def _candidates(backend: Backend, blocks: Blocks) -> Int64s:
    """Return the rows of the blocks that may overlap a mate's."""
    size = len(blocks.start)
    labels, kept = backend.empty(size, np.int64), backend.empty(size, np.uint8)
    _label(backend, size, blocks.fragment, labels)
    labels.sort()
    _screen(backend, size, labels, size, blocks, kept)
    return labels[backend.where(kept)] & _ROW_MASK


def overlap_events(backend: Backend, blocks: Blocks, begin: int, end: int) -> Int64s:
    """Return the events, from `begin` to `end`, that take back what both mates cover."""
    if not len(blocks.start) or not len(rows := _candidates(backend, blocks)):
        return backend.empty(0, np.int64)
    rows = rows[backend.order(blocks.fragment[rows])]
    fragments, size = blocks.fragment[rows], 2 * len(rows)
    ranks, edges = backend.offsets((fragments[1:] != fragments[:-1]).view(np.uint8))[0], backend.table(_Edges, size)
    _list_edges(backend, len(rows), rows, ranks, blocks, begin, end, edges)
    order, events = backend.order(edges.key), backend.empty(2 * size, np.int64)
    _take_back(backend, size, _Edges(edges.key[order], edges.side[order]), size, blocks, events)
    return events[backend.where(events >= 0)]
