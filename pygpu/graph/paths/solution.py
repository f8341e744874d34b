"""Compute the distance matrix in the narrowest integers that hold it: 16 bits are tried first, then 32 and 64."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygpu.errors import TooLargeError
from pygpu.graph.paths.arcs import Arcs
from pygpu.graph.paths.bellman_ford import diameter_lower_bound
from pygpu.graph.paths.floyd_warshall import LARGE, blocked_floyd_warshall, repeat_rounds
from pygpu.graph.paths.matrix import INFINITY, TILE, DistanceMatrix, get_cell, matrix_bytes, new_matrix, set_cell
from pygpu.graph.paths.weights import INFINITE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum, thread_rank
from pygpu.runtime.host_memory import host_memory
from pygpu.runtime.kernels import Int64s, kernel, portable
from pygpu.runtime.progress import Progress, counter

ARC_BYTES = 96  # for each arc at the peak, while new weights are converted beside the old


class RowTotals(NamedTuple):
    """For each source: the number, maximum and sum of its finite distances, which include the 0 to itself."""

    reached: Int64s
    longest: Int64s
    low_sum: Int64s  # the sum may pass 64 bits, so the distances' low and high 32 bits are summed apart
    high_sum: Int64s


@dataclass(frozen=True)
class Solution:
    arcs: Arcs
    matrix: DistanceMatrix
    totals: RowTotals
    longest: int  # of all finite distances


@kernel()
def _put_arc(arc: int, arcs: Arcs, matrix: DistanceMatrix) -> None:
    source, target = divmod(arcs.keys[arc], arcs.vertices)
    if arcs.weights[arc] < get_cell(matrix, source, target):
        set_cell(matrix, source, target, arcs.weights[arc])


def put_arcs(backend: Backend, arcs: Arcs, matrix: DistanceMatrix, afresh: bool) -> None:
    """Lower each arc's cell to its weight. With `afresh`, first reset the matrix to a graph without arcs."""
    if afresh:
        matrix.cells.fill(matrix.infinity)
        matrix.cells[:: matrix.side + 1] = 0
    _put_arc(backend, len(arcs.keys), arcs, matrix)


@kernel(grain=64, subwarp=32)
def _total_row(row: int, matrix: DistanceMatrix, vertices: int, totals: RowTotals) -> None:
    reached = longest = low_sum = high_sum = 0
    for column in strided_range(0, vertices):
        distance = get_cell(matrix, row, column)
        if distance < matrix.infinity:
            reached, longest = reached + 1, max(longest, distance)
            low_sum, high_sum = low_sum + (distance & 0xFFFFFFFF), high_sum + (distance >> 32)
    reached, longest, low_sum, high_sum = (
        subwarp_sum(reached),
        subwarp_max(longest),
        subwarp_sum(low_sum),
        subwarp_sum(high_sum),
    )
    if thread_rank() == 0:
        totals.reached[row], totals.longest[row] = reached, longest
        totals.low_sum[row], totals.high_sum[row] = low_sum, high_sum


@portable
def distance_between(matrix: DistanceMatrix, potentials: Int64s, source: int, target: int) -> int:
    """Return the distance in units, with Johnson's reweighting undone, or INFINITE if there is no route."""
    reweighted = get_cell(matrix, source, target)
    return INFINITE if reweighted == matrix.infinity else reweighted + potentials[source] - potentials[target]


def _widths(backend: Backend) -> list[int]:
    """Return the integer widths to try. Without DPX instructions a GPU is slower in 16 bits than in 32."""
    return list(INFINITY)[not getattr(backend, "dpx", True) :]


def check_matrix_fits(backend: Backend, vertices: int, arcs: int, bits: int | None = None) -> None:
    bits = bits or _widths(backend)[0]
    needed = matrix_bytes(vertices, bits) + arcs * ARC_BYTES
    if backend.name == "cpu":
        room, whose = host_memory(), "this process may use"
    else:
        room, whose = 2 * backend.buffer_bytes(needed), "the GPU can give"
    if needed > room:
        raise TooLargeError(
            f"a matrix of {vertices:,} x {vertices:,} distances in {bits} bits{', with the edges,' * bool(arcs)} needs "
            f"{needed / 2**30:,.1f} GiB of memory, and {whose} {room / 2**30:,.1f} GiB. Take a part of the network"
            f"{', or fewer --decimals' * (bits > _widths(backend)[0])}, or a device with more memory"
        )


def _tiles_to_repeat(backend: Backend, old: Arcs, new: Arcs) -> list[int] | None:
    """If no weight rose and few fell, return the diagonal tiles that hold the ends of the arcs that fell.

    None means that the whole matrix must be solved again.
    """
    if old.keys is not new.keys or (new.weights > old.weights).any():
        return None
    lowered = new.keys[backend.where(new.weights < old.weights)]
    if len(lowered) > new.vertices:
        return None
    tiles = np.unique(np.concatenate(divmod(backend.to_host(lowered), new.vertices)) // TILE).tolist()
    return tiles if 2 * len(tiles) * TILE <= new.vertices else None


def solve(
    backend: Backend, arcs: Arcs, symmetric: bool, previous: list[Solution], progress: Progress | None
) -> Solution:
    """Solve for arcs with no negative weight. An earlier solution is taken out of `previous`, to reuse its matrix.

    A width is too narrow if some distance saturates. The route of that distance then has a first vertex that saturates,
    and the vertex before it lies within one arc's weight of `matrix.infinity`. So if no finite distance comes that
    near, all are exact. Otherwise the work is repeated in a greater width.
    """
    heaviest = int((arcs.weights * (arcs.weights < INFINITE)).max()) if len(arcs.weights) else 0
    matrix, tiles, longest = None, None, 0
    if previous:
        matrix, longest = previous[0].matrix, previous[0].longest
        tiles = _tiles_to_repeat(backend, previous[0].arcs, arcs)
        previous.clear()
    elif arcs.vertices >= LARGE and heaviest * arcs.vertices >= INFINITY[16]:
        longest = diameter_lower_bound(backend, arcs)
    while True:
        bits = next((bits for bits in _widths(backend) if longest + heaviest < INFINITY[bits]), 64)
        if matrix is None or matrix.bits != bits:
            matrix = tiles = None  # which frees the old one
            check_matrix_fits(backend, arcs.vertices, 0, bits)
            matrix = new_matrix(backend, arcs.vertices, bits)
        put_arcs(backend, arcs, matrix, afresh=tiles is None)
        if tiles is None:
            advance = progress and counter(progress, f"paths in {bits} bits", matrix.side)
            blocked_floyd_warshall(backend, matrix, symmetric, advance)
        else:
            repeat_rounds(backend, matrix, tiles)
        totals = backend.table(RowTotals, arcs.vertices)
        _total_row(backend, arcs.vertices, matrix, arcs.vertices, totals)
        longest = int(totals.longest.max())
        if longest + heaviest < matrix.infinity:
            return Solution(arcs, matrix, totals, longest)
