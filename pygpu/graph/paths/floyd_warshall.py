"""Blocked Floyd-Warshall, on distances that are not negative.

A round closes its pivots' own square, extends their rows through that square, and then every other row through theirs.
Cells only fall, so each ends as the lesser of its true distance and `far`.
"""

from collections.abc import Callable, Iterable

from pygpu.graph.paths.diagonal import close_tile
from pygpu.graph.paths.matrix import TILE, Matrix, get_cell, set_cell
from pygpu.graph.paths.products import multiply
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import kernel

DEEP_ROUND = 4 * TILE  # pivots for each pass over a large matrix
LARGE = 4096  # vertices
_PATCH = 16


@kernel(grain=256, subwarp=32)
def _mirror(patch: int, matrix: Matrix, top: int) -> None:
    """Give each cell of some rows, and its mirror image, the lesser of the two. A patch spans few cache lines."""
    down, across = divmod(patch, matrix.side // _PATCH)
    for cell in strided_range(0, _PATCH * _PATCH):
        row, column = top + down * _PATCH + cell // _PATCH, across * _PATCH + cell % _PATCH
        least = min(get_cell(matrix, row, column), get_cell(matrix, column, row))
        set_cell(matrix, row, column, least)
        set_cell(matrix, column, row, least)


def _round(backend: Backend, matrix: Matrix, square: range, pivots: range, upper_only: bool) -> None:
    if len(pivots) == TILE:
        close_tile(backend, matrix, pivots.start)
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
            _mirror(backend, len(pivots) * matrix.side // _PATCH**2, matrix, first)
        _round(backend, matrix, whole, pivots, halved)
        if advance:
            backend.wait()
            advance(len(pivots))
    if halved:
        _mirror(backend, (matrix.side // _PATCH) ** 2, matrix, 0)


def close_again(backend: Backend, matrix: Matrix, tiles: Iterable[int]) -> None:
    """Mend a closed matrix in which cells have fallen, given the tiles of the diagonal that hold both ends of each."""
    for tile in tiles:
        _round(backend, matrix, range(matrix.side), range(tile * TILE, (tile + 1) * TILE), False)
