"""Phase 1 of blocked Floyd-Warshall: the plain algorithm within one tile of the diagonal.

Each back end has its own schedule. `first` is the tile's first row and column, and so its first pivot. The parameters
`zero`, `like` and `like_cell` only tell the compiler a type.
"""

from typing import Any

from pygpu.graph.paths.matrix import TILE, DistanceMatrix
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int16, int32
from pygpu.runtime.device.blocks import block_sync, block_thread, shared
from pygpu.runtime.device.min_plus import GPU_WORDS, load_distances, relax, repeated, store_distances, vector_length
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import kernel, portable

_THREADS = 512
_THREAD_VECTORS = TILE * TILE // GPU_WORDS // _THREADS
_ROWS_ROOM, _COLUMNS_ROOM = 2 * 2 * TILE, 2 * TILE * 2 * GPU_WORDS


@portable
def _solve_in_registers(cells: Any, like_cell: int, side: int, first: int, zero: Scores) -> None:
    """One thread block holds the tile in its registers, as SIMD vectors of neighbouring distances.

    A step takes two pivots. The threads that hold their rows and columns first copy them to shared memory. Steps use
    the two halves of shared memory in turn, so one barrier a step is enough.
    """
    like, thread = load_distances(cells, 0, zero), block_thread()
    length, held = vector_length(like), stack(like, _THREAD_VECTORS)
    rows, columns = shared(like_cell, _ROWS_ROOM), shared(like_cell, _COLUMNS_ROOM)
    column, top, step = thread * length % TILE, thread * length // TILE, _THREADS * length // TILE
    corner = (first + top) * side + first + column
    for turn in range(TILE // step):
        held[turn] = load_distances(cells, corner + turn * step * side, zero)
    pivot = int32(0)
    while pivot < TILE:
        upper, left, within = (pivot & 2) * TILE, ((pivot >> 1) & 1) * TILE * length, pivot & (length - 1)
        for turn in range(TILE // step):
            if int32((top & -2) + turn * step) == pivot:
                store_distances(rows, upper + (top & 1) * TILE + column, held[turn])
            if int32(column + within) == pivot:
                store_distances(columns, left + (top + turn * step) * length, held[turn])
        block_sync()
        # Relax each pivot's row through the other pivot.
        one, two = load_distances(rows, upper + column, zero), load_distances(rows, upper + TILE + column, zero)
        forth, back = repeated(like, rows[upper + pivot + 1]), repeated(like, rows[upper + TILE + pivot])
        one, two = relax(one, forth, two, forth, two), relax(two, back, one, back, one)
        for turn in range(TILE // step):
            at = left + (top + turn * step) * length + within
            held[turn] = relax(held[turn], repeated(like, columns[at]), one, repeated(like, columns[at + 1]), two)
        pivot = int32(pivot + 2)
    for turn in range(TILE // step):
        store_distances(cells, corner + turn * step * side, held[turn])


@kernel(width=_THREADS, only="cuda", registers=128)
def solve_tile_gpu(thread: int, matrix: DistanceMatrix, first: int, zero: Scores) -> None:
    if matrix.bits == 16:
        _solve_in_registers(matrix.of16, int16(0), matrix.side, first, zero)
    elif matrix.bits == 32:
        _solve_in_registers(matrix.of32, int32(0), matrix.side, first, zero)
    else:
        _solve_in_registers(matrix.of64, matrix.side, matrix.side, first, zero)


@portable
def _solve_in_vectors(cells: Any, side: int, first: int, zero: Scores) -> None:
    like = load_distances(cells, 0, zero)
    for pivot in range(first, first + TILE):
        for row in range(first, first + TILE):
            to_pivot = repeated(like, cells[row * side + pivot])
            for column in range(first, first + TILE, vector_length(like)):
                best, from_pivot = (
                    load_distances(cells, row * side + column, zero),
                    load_distances(cells, pivot * side + column, zero),
                )
                store_distances(cells, row * side + column, relax(best, to_pivot, from_pivot, to_pivot, from_pivot))


@kernel(only="cpu")
def solve_tile_cpu(item: int, matrix: DistanceMatrix, first: int, zero: Scores) -> None:
    if matrix.bits == 16:
        _solve_in_vectors(matrix.of16, matrix.side, first, zero)
    elif matrix.bits == 32:
        _solve_in_vectors(matrix.of32, matrix.side, first, zero)
    else:
        _solve_in_vectors(matrix.of64, matrix.side, first, zero)


def solve_diagonal_tile(backend: Backend, matrix: DistanceMatrix, first: int) -> None:
    if backend.name == "cpu":
        solve_tile_cpu(backend, 1, matrix, first, Scores(0))
    else:
        solve_tile_gpu(backend, _THREADS, matrix, first, Scores(0))
