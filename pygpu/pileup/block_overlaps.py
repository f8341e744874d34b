"""Mate overlap, by interval: among the blocks of a finished stretch, find those that one fragment lays on each other.

A `BlockPile` carries a block until the sweep has passed it, so blocks that overlap are there together.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.fasta.reference import MOST_POSITIONS
from pygpu.pileup.blocks import AlignedBlocks, FinishedBlocks
from pygpu.pileup.mate_screen import ROW_MASK, first_alike, shared_interval, sorted_labels
from pygpu.pileup.sweep import take_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_POSITION_BITS = MOST_POSITIONS.bit_length()


class BlockEdges(NamedTuple):
    """The starts and ends of blocks. Read them with `edge_group` and `edge_at`.

    A group has all the edges of a fragment. By chance it may have those of other fragments too.
    """

    key: Int64s  # (the group's number << _POSITION_BITS) | the position
    side: Int64s  # twice the block's row, plus 1 for its end


@portable
def edge_group(edges: BlockEdges, edge: int) -> int:
    return edges.key[edge] >> _POSITION_BITS


@portable
def edge_at(edges: BlockEdges, edge: int) -> tuple[int, int, int]:
    """Return an edge's position, its block's row, and 1 if the block ends there or 0 if it starts."""
    return edges.key[edge] & ((1 << _POSITION_BITS) - 1), edges.side[edge] >> 1, edges.side[edge] & 1


@kernel(grain=1 << 14)
def _screen(item: int, labels: Int64s, size: int, blocks: AlignedBlocks, kept: Bytes) -> None:
    low, high = shared_interval(labels, size, item, blocks.start, blocks.end)
    kept[item] = low < high


@kernel(grain=1 << 15)
def _list_edges(
    item: int, labels: Int64s, kept: Int64s, blocks: AlignedBlocks, begin: int, end: int, edges: BlockEdges
) -> None:
    """Write the two edges of the block with the label kept[item], cut to the stretch from `begin` up to `end`."""
    row, group = labels[kept[item]] & ROW_MASK, first_alike(labels, kept[item]) << _POSITION_BITS
    edges.key[2 * item], edges.side[2 * item] = group | min(max(blocks.start[row], begin), end), 2 * row
    edges.key[2 * item + 1], edges.side[2 * item + 1] = group | min(blocks.end[row], end), 2 * row + 1


def overlap_edges(backend: Backend, stretch: FinishedBlocks) -> BlockEdges:
    """Return the edges of the blocks that may overlap a mate's, cut to the stretch: by group, then by position."""
    blocks, size = stretch.blocks, len(stretch.blocks.start)
    if not size:
        return backend.table(BlockEdges, 0)
    labels, flags = sorted_labels(backend, blocks.fragment), backend.empty(size, np.uint8)
    _screen(backend, size, labels, size, blocks, flags)
    kept = backend.where(flags)
    edges = backend.table(BlockEdges, 2 * len(kept))
    _list_edges(backend, len(kept), labels, kept, blocks, stretch.begin, stretch.end, edges)
    return take_rows(backend, edges, backend.order(edges.key)) if len(kept) else edges
