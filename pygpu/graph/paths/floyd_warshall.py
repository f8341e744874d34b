"""Blocked Floyd-Warshall (Venkataraman, Sahni and Mukhopadhyaya, 2003), for weights that are not negative.

A round takes a block of pivots through three phases. It solves their own square on the diagonal, relaxes their rows
through that square, and then relaxes every other row through theirs. Cells only decrease, so each ends as the lesser of
its true distance and `matrix.infinity`.
"""

from collections.abc import Callable, Iterable

from pygpu.graph.paths.diagonal_tile import solve_diagonal_tile
from pygpu.graph.paths.matrix import TILE, DistanceMatrix, get_cell, set_cell
from pygpu.graph.paths.min_plus_product import min_plus_product
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import kernel

DEEP_ROUND = 4 * TILE  # pivots in a round on a large matrix, which then needs fewer passes over memory
LARGE = 4096  # vertices
_PATCH = 16


@kernel(grain=256, subwarp=32)
def _symmetrise(patch: int, matrix: DistanceMatrix, top: int) -> None:
    """Set d[i][j] and d[j][i] to the lesser of the two, for the rows i from `top` on.

    An item is a square patch of cells, so that both it and its transpose span few cache lines.
    """
    down, across = divmod(patch, matrix.side // _PATCH)
    for cell in strided_range(0, _PATCH * _PATCH):
        row, column = top + down * _PATCH + cell // _PATCH, across * _PATCH + cell % _PATCH
        least = min(get_cell(matrix, row, column), get_cell(matrix, column, row))
        set_cell(matrix, row, column, least)
        set_cell(matrix, column, row, least)


def _round(backend: Backend, matrix: DistanceMatrix, square: range, pivots: range, upper_only: bool) -> None:
    """Relax the cells whose row and column are in `square` through the pivots. Several tiles of pivots recurse."""
    if len(pivots) == TILE:
        solve_diagonal_tile(backend, matrix, pivots.start)
    else:
        for first in pivots[::TILE]:
            _round(backend, matrix, pivots, range(first, first + TILE), False)
    if square != pivots:
        min_plus_product(backend, matrix, pivots, square, pivots, False)
        min_plus_product(backend, matrix, square, square, pivots, upper_only)


def blocked_floyd_warshall(
    backend: Backend, matrix: DistanceMatrix, symmetric: bool, advance: Callable[[int], None] | None = None
) -> None:
    """Turn a matrix of weights into distances, in place. `advance` is given each round's number of pivots.

    Of a large symmetric matrix, only the upper triangle is computed, and then mirrored.
    """
    whole, large = range(matrix.side), matrix.side >= LARGE
    depth, upper_only = DEEP_ROUND if large else TILE, symmetric and large
    for first in whole[::depth]:
        pivots = whole[first : first + depth]
        if upper_only:
            _symmetrise(backend, len(pivots) * matrix.side // _PATCH**2, matrix, first)
        _round(backend, matrix, whole, pivots, upper_only)
        if advance:
            backend.wait()
            advance(len(pivots))
    if upper_only:
        _symmetrise(backend, (matrix.side // _PATCH) ** 2, matrix, 0)


def repeat_rounds(backend: Backend, matrix: DistanceMatrix, tiles: Iterable[int]) -> None:
    """Update a solved matrix after some cells were lowered, by repeating only the rounds of these diagonal tiles.

    The tiles must hold both ends of every arc that was lowered.
    """
    for tile in tiles:
        _round(backend, matrix, range(matrix.side), range(tile * TILE, (tile + 1) * TILE), False)
