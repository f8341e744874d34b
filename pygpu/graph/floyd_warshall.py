"""Blocked Floyd-Warshall, on distances that are not negative.

A round closes its pivots' own square, extends their rows through that square, and then every other row through theirs.
Cells only fall, so each ends as the lesser of its true distance and `far`.
"""

from collections.abc import Callable, Iterable
from typing import Any

from pygpu.graph.matrix import TILE, Matrix, get_cell, set_cell
from pygpu.graph.products import multiply
from pygpu.runtime.backend import Backend
from pygpu.runtime.blocks import block_meet, block_thread, block_threads
from pygpu.runtime.kernels import kernel, portable
from pygpu.runtime.lanes import Scores
from pygpu.runtime.min_plus import load_run, relax, repeated, run_length, store_run

DEEP_ROUND = 4 * TILE  # pivots for each pass over a large matrix
LARGE = 4096  # vertices
_THREADS = 1024
_PATCH = 16


@portable
def _close_cells(cells: Any, side: int, first: int, zero: Scores) -> None:
    """Take two pivots a step. A row may reach the second by way of the first, and the reverse."""
    like, corner = load_run(cells, 0, zero), first * side + first
    length = run_length(like)
    for pivot in range(0, TILE, 2):
        upper = corner + pivot * side
        forth, back = cells[upper + pivot + 1], cells[upper + side + pivot]
        place = block_thread() * length
        while place < TILE * TILE:
            row, column = corner + place // TILE * side, place % TILE
            one, two = cells[row + pivot], cells[row + pivot + 1]
            to_one, to_two = repeated(like, min(one, two + back)), repeated(like, min(two, one + forth))
            from_one, from_two = load_run(cells, upper + column, zero), load_run(cells, upper + side + column, zero)
            store_run(
                cells, row + column, relax(load_run(cells, row + column, zero), to_one, from_one, to_two, from_two)
            )
            place += block_threads() * length
        block_meet()


@kernel(width=_THREADS, registers=64)
def close_tile(thread: int, matrix: Matrix, first: int, zero: Scores) -> None:
    """Plain Floyd-Warshall within one tile of the diagonal, by one block."""
    if matrix.bits == 16:
        _close_cells(matrix.of16, matrix.side, first, zero)
    elif matrix.bits == 32:
        _close_cells(matrix.of32, matrix.side, first, zero)
    else:
        _close_cells(matrix.of64, matrix.side, first, zero)


@kernel(grain=1 << 16, width=_PATCH * _PATCH)
def _mirror(item: int, matrix: Matrix, top: int) -> None:
    """Give each cell of some rows, and its mirror image, the lesser of the two. A patch spans few cache lines."""
    patch, across = item // (_PATCH * _PATCH), matrix.side // _PATCH
    row, column = top + patch // across * _PATCH + item // _PATCH % _PATCH, patch % across * _PATCH + item % _PATCH
    here, there = get_cell(matrix, row, column), get_cell(matrix, column, row)
    if here < there:
        set_cell(matrix, column, row, here)
    elif there < here:
        set_cell(matrix, row, column, there)


def _round(backend: Backend, matrix: Matrix, square: range, pivots: range, upper_only: bool) -> None:
    if len(pivots) == TILE:
        close_tile(backend, 1 if backend.name == "cpu" else _THREADS, matrix, pivots.start, Scores(0))
    else:
        for first in pivots[::TILE]:
            _round(backend, matrix, pivots, range(first, first + TILE), False)
    if square != pivots:
        multiply(backend, matrix, pivots, square, pivots, False)
        multiply(backend, matrix, square, square, pivots, upper_only)


def close(backend: Backend, matrix: Matrix, symmetric: bool, advance: Callable[[int], None] | None = None) -> None:
    """Turn edges into distances. Of a large symmetric matrix only half is worked out. `advance` hears of pivots."""
    whole, large = range(matrix.side), matrix.side >= LARGE
    depth, halved = DEEP_ROUND if large else TILE, symmetric and large
    for first in whole[::depth]:
        pivots = whole[first : first + depth]
        if halved:
            _mirror(backend, len(pivots) * matrix.side, matrix, first)
        _round(backend, matrix, whole, pivots, halved)
        if advance:
            backend.wait()
            advance(len(pivots))
    if halved:
        _mirror(backend, matrix.side**2, matrix, 0)


def close_again(backend: Backend, matrix: Matrix, tiles: Iterable[int]) -> None:
    """Mend a closed matrix in which cells have fallen, given the tiles of the diagonal that hold both ends of each."""
    for tile in tiles:
        _round(backend, matrix, range(matrix.side), range(tile * TILE, (tile + 1) * TILE), False)
