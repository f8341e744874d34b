"""Plain Floyd-Warshall within one tile of the diagonal, with a schedule for each back end."""

from typing import Any

from pygpu.graph.paths.matrix import TILE, Matrix
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int16, int32
from pygpu.runtime.device.blocks import block_sync, block_thread, shared
from pygpu.runtime.device.min_plus import GPU_WORDS, load_distances, relax, repeated, store_distances, vector_length
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import kernel, portable

_THREADS = 512
_OWN_RUNS = TILE * TILE // GPU_WORDS // _THREADS
_ROWS_ROOM, _COLUMNS_ROOM = 2 * 2 * TILE, 2 * TILE * 2 * GPU_WORDS


@portable
def _in_block(cells: Any, like_cell: int, side: int, first: int, zero: Scores) -> None:
    """The tile stays in registers. A step takes two pivots, whose rows and columns their owners share first.

    Steps use the two halves of shared memory in turn, so one meeting a step is enough.
    """
    like, thread = load_distances(cells, 0, zero), block_thread()
    length, own = vector_length(like), stack(like, _OWN_RUNS)
    rows, columns = shared(like_cell, _ROWS_ROOM), shared(like_cell, _COLUMNS_ROOM)
    column, top, step = thread * length % TILE, thread * length // TILE, _THREADS * length // TILE
    corner = (first + top) * side + first + column
    for turn in range(TILE // step):
        own[turn] = load_distances(cells, corner + turn * step * side, zero)
    pivot = int32(0)
    while pivot < TILE:
        upper, left, within = (pivot & 2) * TILE, ((pivot >> 1) & 1) * TILE * length, pivot & (length - 1)
        for turn in range(TILE // step):
            if int32((top & -2) + turn * step) == pivot:
                store_distances(rows, upper + (top & 1) * TILE + column, own[turn])
            if int32(column + within) == pivot:
                store_distances(columns, left + (top + turn * step) * length, own[turn])
        block_sync()
        # Either pivot may be reached by way of the other.
        one, two = load_distances(rows, upper + column, zero), load_distances(rows, upper + TILE + column, zero)
        forth, back = repeated(like, rows[upper + pivot + 1]), repeated(like, rows[upper + TILE + pivot])
        one, two = relax(one, forth, two, forth, two), relax(two, back, one, back, one)
        for turn in range(TILE // step):
            at = left + (top + turn * step) * length + within
            own[turn] = relax(own[turn], repeated(like, columns[at]), one, repeated(like, columns[at + 1]), two)
        pivot = int32(pivot + 2)
    for turn in range(TILE // step):
        store_distances(cells, corner + turn * step * side, own[turn])


@kernel(width=_THREADS, only="cuda", registers=128)
def close_in_block(thread: int, matrix: Matrix, first: int, zero: Scores) -> None:
    if matrix.bits == 16:
        _in_block(matrix.of16, int16(0), matrix.side, first, zero)
    elif matrix.bits == 32:
        _in_block(matrix.of32, int32(0), matrix.side, first, zero)
    else:
        _in_block(matrix.of64, matrix.side, matrix.side, first, zero)


@portable
def _in_vectors(cells: Any, side: int, first: int, zero: Scores) -> None:
    like = load_distances(cells, 0, zero)
    for pivot in range(first, first + TILE):
        for row in range(first, first + TILE):
            there = repeated(like, cells[row * side + pivot])
            for column in range(first, first + TILE, vector_length(like)):
                best, onward = (
                    load_distances(cells, row * side + column, zero),
                    load_distances(cells, pivot * side + column, zero),
                )
                store_distances(cells, row * side + column, relax(best, there, onward, there, onward))


@kernel(only="cpu")
def close_in_vectors(item: int, matrix: Matrix, first: int, zero: Scores) -> None:
    if matrix.bits == 16:
        _in_vectors(matrix.of16, matrix.side, first, zero)
    elif matrix.bits == 32:
        _in_vectors(matrix.of32, matrix.side, first, zero)
    else:
        _in_vectors(matrix.of64, matrix.side, first, zero)


def close_tile(backend: Backend, matrix: Matrix, first: int) -> None:
    if backend.name == "cpu":
        close_in_vectors(backend, 1, matrix, first, Scores(0))
    else:
        close_in_block(backend, _THREADS, matrix, first, Scores(0))
