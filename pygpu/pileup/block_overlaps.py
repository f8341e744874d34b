"""Mate overlap, by interval: among the blocks of a finished stretch, find those that one fragment lays on each other.

A `BlockPile` carries a block until the sweep has passed it, so blocks that overlap are there together.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.fasta.reference import MOST_POSITIONS
from pygpu.pileup.blocks import AlignedBlocks, FinishedBlocks
from pygpu.pileup.mate_screen import ROW_MASK, shared_interval, sorted_labels
from pygpu.pileup.sweep import take_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_POSITION_BITS = MOST_POSITIONS.bit_length()


class BlockEdges(NamedTuple):
    """The starts and ends of blocks. Read them with `edge_fragment` and `edge_at`."""

    key: Int64s  # (the fragment's rank << _POSITION_BITS) | the position
    side: Int64s  # twice the block's row, plus 1 for its end


@portable
def edge_fragment(edges: BlockEdges, edge: int) -> int:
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
    item: int, rows: Int64s, ranks: Int64s, blocks: AlignedBlocks, begin: int, end: int, edges: BlockEdges
) -> None:
    """Write a block's two edges, cut to the stretch from `begin` up to `end`."""
    row, rank = rows[item], ranks[item] << _POSITION_BITS
    edges.key[2 * item], edges.side[2 * item] = rank | min(max(blocks.start[row], begin), end), 2 * row
    edges.key[2 * item + 1], edges.side[2 * item + 1] = rank | min(blocks.end[row], end), 2 * row + 1


def _candidates(backend: Backend, blocks: AlignedBlocks) -> Int64s:
    """Return the rows of the blocks that may overlap a mate's."""
    labels, kept = sorted_labels(backend, blocks.fragment), backend.empty(len(blocks.start), np.uint8)
    _screen(backend, len(labels), labels, len(labels), blocks, kept)
    return labels[backend.where(kept)] & ROW_MASK


def overlap_edges(backend: Backend, stretch: FinishedBlocks) -> BlockEdges:
    """Return the edges of the blocks that may overlap a mate's, cut to the stretch: by fragment, then by position."""
    blocks = stretch.blocks
    if not len(blocks.start) or not len(rows := _candidates(backend, blocks)):
        return backend.table(BlockEdges, 0)
    rows = rows[backend.order(blocks.fragment[rows])]
    fragments, edges = blocks.fragment[rows], backend.table(BlockEdges, 2 * len(rows))
    ranks = backend.offsets((fragments[1:] != fragments[:-1]).view(np.uint8))[0]
    _list_edges(backend, len(rows), rows, ranks, blocks, stretch.begin, stretch.end, edges)
    return take_rows(edges, backend.order(edges.key))
