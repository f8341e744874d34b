"""Work out all distances, in the narrowest integers that hold them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygpu.errors import TooLargeError
from pygpu.graph.paths.arcs import Arcs
from pygpu.graph.paths.bellman_ford import some_long_distance
from pygpu.graph.paths.floyd_warshall import LARGE, close, close_again
from pygpu.graph.paths.matrix import FAR, TILE, Matrix, get_cell, matrix_bytes, new_matrix, set_cell
from pygpu.graph.paths.weights import CLOSED
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range, subwarp_max, subwarp_sum, thread_rank
from pygpu.runtime.host_memory import host_memory
from pygpu.runtime.kernels import Int64s, kernel, portable
from pygpu.runtime.progress import Progress, counter

ARC_BYTES = 96  # at the peak, while new weights are scaled beside the old


class Survey(NamedTuple):
    """Of each row's finite distances, with its own 0."""

    reached: Int64s
    longest: Int64s
    low_sum: Int64s  # of their low 32 bits
    high_sum: Int64s


@dataclass(frozen=True)
class Solution:
    arcs: Arcs
    matrix: Matrix
    survey: Survey
    longest: int


@kernel()
def _put_arc(arc: int, arcs: Arcs, matrix: Matrix) -> None:
    source, target = divmod(arcs.keys[arc], arcs.vertices)
    if arcs.weights[arc] < get_cell(matrix, source, target):
        set_cell(matrix, source, target, arcs.weights[arc])


def put_arcs(backend: Backend, arcs: Arcs, matrix: Matrix, afresh: bool) -> None:
    if afresh:
        matrix.cells.fill(matrix.far)
        matrix.cells[:: matrix.side + 1] = 0
    _put_arc(backend, len(arcs.keys), arcs, matrix)


@kernel(grain=64, subwarp=32)
def _survey_row(row: int, matrix: Matrix, vertices: int, survey: Survey) -> None:
    reached = longest = low_sum = high_sum = 0
    for column in strided_range(0, vertices):
        distance = get_cell(matrix, row, column)
        if distance < matrix.far:
            reached, longest = reached + 1, max(longest, distance)
            low_sum, high_sum = low_sum + (distance & 0xFFFFFFFF), high_sum + (distance >> 32)
    reached, longest, low_sum, high_sum = (
        subwarp_sum(reached),
        subwarp_max(longest),
        subwarp_sum(low_sum),
        subwarp_sum(high_sum),
    )
    if thread_rank() == 0:
        survey.reached[row], survey.longest[row] = reached, longest
        survey.low_sum[row], survey.high_sum[row] = low_sum, high_sum


@portable
def distance_between(matrix: Matrix, heights: Int64s, source: int, target: int) -> int:
    """In units, by the weights as they were given."""
    levelled = get_cell(matrix, source, target)
    return CLOSED if levelled == matrix.far else levelled + heights[source] - heights[target]


def _widths(backend: Backend) -> list[int]:
    """Without DPX a GPU is slower in 16 bits than in 32."""
    return list(FAR)[not getattr(backend, "dpx", True) :]


def check_room(backend: Backend, vertices: int, arcs: int, bits: int | None = None) -> None:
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


def _fallen_tiles(backend: Backend, old: Arcs, new: Arcs) -> list[int] | None:
    """If no weight rose and few fell, return the tiles of the diagonal that hold their arcs' ends."""
    if old.keys is not new.keys or (new.weights > old.weights).any():
        return None
    fallen = new.keys[backend.where(new.weights < old.weights)]
    if len(fallen) > new.vertices:
        return None
    tiles = np.unique(np.concatenate(divmod(backend.to_host(fallen), new.vertices)) // TILE).tolist()
    return tiles if 2 * len(tiles) * TILE <= new.vertices else None


def solve(
    backend: Backend, arcs: Arcs, symmetric: bool, previous: list[Solution], progress: Progress | None
) -> Solution:
    """Take arcs with no negative weight. An earlier solution is taken out of `previous`, for its matrix to be reused.

    A width is too narrow if a distance reaches `far`. The route to it then has a first vertex that is too far, and the
    one before that lies within an arc's weight of `far`. If no finite distance does, all are exact.
    """
    heaviest = int((arcs.weights * (arcs.weights < CLOSED)).max()) if len(arcs.weights) else 0
    matrix, tiles, longest = None, None, 0
    if previous:
        matrix, tiles, longest = previous[0].matrix, _fallen_tiles(backend, previous[0].arcs, arcs), previous[0].longest
        previous.clear()
    elif arcs.vertices >= LARGE and heaviest * arcs.vertices >= FAR[16]:
        longest = some_long_distance(backend, arcs)
    while True:
        bits = next((bits for bits in _widths(backend) if longest + heaviest < FAR[bits]), 64)
        if matrix is None or matrix.bits != bits:
            matrix = tiles = None  # which frees the old one
            check_room(backend, arcs.vertices, 0, bits)
            matrix = new_matrix(backend, arcs.vertices, bits)
        put_arcs(backend, arcs, matrix, afresh=tiles is None)
        if tiles is None:
            close(backend, matrix, symmetric, progress and counter(progress, f"paths in {bits} bits", matrix.side))
        else:
            close_again(backend, matrix, tiles)
        survey = backend.table(Survey, arcs.vertices)
        _survey_row(backend, arcs.vertices, matrix, arcs.vertices, survey)
        longest = int(survey.longest.max())
        if longest + heaviest < matrix.far:
            return Solution(arcs, matrix, survey, longest)
