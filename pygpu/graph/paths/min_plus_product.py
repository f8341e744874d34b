"""Phases 2 and 3 of blocked Floyd-Warshall: the min-plus (tropical) matrix product, in place and in tiles.

It computes d[i][j] = min(d[i][j], d[i][k] + d[k][j]) over a range of pivots k. The left operand is d[i][k], and the
upper one d[k][j]. Each back end has its own schedule, on SIMD vectors of neighbouring distances; on Hopper the inner
loop is DPX instructions. The parameters `zero` and `like` only tell the compiler a type.

A product may read cells that it also writes. The pivots' own square is solved by then, so the old and the new value of
such a cell lead to the same minimum.
"""

from typing import Any, NamedTuple

from pygpu.graph.paths.matrix import TILE, DistanceMatrix
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32, uint32
from pygpu.runtime.device.blocks import block_sync, block_thread, shared
from pygpu.runtime.device.min_plus import (
    GPU_WORDS,
    Distances,
    load_distances,
    relax,
    relax_on_two_pipes,
    repeated,
    repeated_word,
    spread,
    store_distances,
    vector_length,
)
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import inlined, kernel, portable

_THREADS, _ACROSS = 256, 16  # a block is a square of threads
_THREAD_ROWS = TILE // _ACROSS
_THREAD_VECTORS = 2 * _THREAD_ROWS
_PER_ROW = 2 * _ACROSS  # vectors in a tile's row
_STAGED, _STAGED_64 = 32, 16  # pivots in shared memory at once
# A spare vector in each row of the left operand puts neighbouring rows in different banks of shared memory.
_LEFT_ROOM, _LEFT_ROOM_64 = (TILE * (staged // GPU_WORDS + 1) for staged in (_STAGED, _STAGED_64))
_UPPER_ROOM, _UPPER_ROOM_64 = _STAGED * _PER_ROW, _STAGED_64 * _PER_ROW
_PANEL_ROOM = 2 * TILE


class ProductTiles(NamedTuple):
    """The tiles and pivots of one product. Rows, columns and pivots are vertex numbers."""

    top: int  # the first row
    left: int  # the first column
    across: int  # tiles in a row
    width: int  # of a tile
    pivot: int  # the first
    depth: int  # how many pivots
    skipped: int  # how many rows to skip, from the first pivot's on
    upper_only: bool  # skip the tiles that lie wholly below the diagonal


@portable
def _tile_corner(tile: int, product: ProductTiles) -> tuple[int, int, bool]:
    """Return a tile's first row and column, and whether it is wanted."""
    down = int32(uint32(tile) // uint32(product.across))
    top, left = product.top + down * TILE, product.left + (tile - down * product.across) * product.width
    top += product.skipped if top >= product.pivot else 0
    return top, left, not product.upper_only or left + product.width > top


@portable
def _relax_four_pivots(
    best: Distances, left: Distances, a: Distances, b: Distances, c: Distances, d: Distances
) -> Distances:
    """Relax `best` through four pivots, whose distances are the words of `left` and whose rows are `a` to `d`.

    The two pairs use different instructions, which keeps both of a GPU's integer pipes at work.
    """
    best = relax(best, repeated_word(left, 0), a, repeated_word(left, 1), b)
    return relax_on_two_pipes(best, repeated_word(left, 2), c, repeated_word(left, 3), d)


@inlined
def _product_in_registers(
    tile: int, cells: Any, side: int, product: ProductTiles, zero: Scores, staged: int, lefts: Any, uppers: Any
) -> None:
    """One thread block computes a tile. Each thread keeps eight rows of two vectors in registers.

    The block copies the operands to shared memory, `lefts` and `uppers`, for `staged` pivots at a time.
    """
    top, left, wanted = _tile_corner(tile, product)
    if not wanted:
        return
    thread, like = block_thread(), load_distances(cells, 0, zero)
    length, x, y = vector_length(like), thread % _ACROSS, thread // _ACROSS
    best, stride = stack(like, _THREAD_VECTORS), staged // GPU_WORDS + 1
    corner = (top + y) * side + left + x * length
    for row in range(_THREAD_ROWS):
        best[2 * row] = load_distances(cells, corner + row * _ACROSS * side, zero)
        best[2 * row + 1] = load_distances(cells, corner + row * _ACROSS * side + _ACROSS * length, zero)

    parts, row_loads = length // GPU_WORDS, staged // length
    pivot = int32(product.pivot)
    while pivot < int32(product.pivot + product.depth):
        block_sync()
        for turn in range(TILE * row_loads // _THREADS):
            row, place = thread // row_loads + turn * (_THREADS // row_loads), thread % row_loads
            vector = load_distances(cells, (top + row) * side + pivot + place * length, zero)
            for part in range(parts):
                lefts[row * stride + place * parts + part] = spread(vector, part)
        for turn in range(staged * _PER_ROW // _THREADS):
            row, place = thread // _PER_ROW + turn * (_THREADS // _PER_ROW), thread % _PER_ROW
            uppers[thread + turn * _THREADS] = load_distances(cells, (pivot + row) * side + left + place * length, zero)
        block_sync()
        four, pivot = int32(0), int32(pivot + staged)
        while four < staged // GPU_WORDS:
            at = four * GPU_WORDS * _PER_ROW + x
            first = uppers[at], uppers[at + _PER_ROW], uppers[at + 2 * _PER_ROW], uppers[at + 3 * _PER_ROW]
            at += _ACROSS
            second = uppers[at], uppers[at + _PER_ROW], uppers[at + 2 * _PER_ROW], uppers[at + 3 * _PER_ROW]
            for row in range(_THREAD_ROWS):
                vector = lefts[(y + row * _ACROSS) * stride + four]
                best[2 * row] = _relax_four_pivots(best[2 * row], vector, *first)
                best[2 * row + 1] = _relax_four_pivots(best[2 * row + 1], vector, *second)
            four = int32(four + 1)

    for row in range(_THREAD_ROWS):
        store_distances(cells, corner + row * _ACROSS * side, best[2 * row])
        store_distances(cells, corner + row * _ACROSS * side + _ACROSS * length, best[2 * row + 1])


@kernel(width=_THREADS, only="cuda", registers=128)
def product16(thread: int, matrix: DistanceMatrix, product: ProductTiles, zero: Scores) -> None:
    like = load_distances(matrix.of16, 0, zero)
    lefts, uppers = shared(like, _LEFT_ROOM), shared(like, _UPPER_ROOM)
    _product_in_registers(thread // _THREADS, matrix.of16, matrix.side, product, zero, _STAGED, lefts, uppers)


@kernel(width=_THREADS, only="cuda", registers=128)
def product32(thread: int, matrix: DistanceMatrix, product: ProductTiles, zero: Scores) -> None:
    like = load_distances(matrix.of32, 0, zero)
    lefts, uppers = shared(like, _LEFT_ROOM), shared(like, _UPPER_ROOM)
    _product_in_registers(thread // _THREADS, matrix.of32, matrix.side, product, zero, _STAGED, lefts, uppers)


@kernel(width=_THREADS, only="cuda")
def product64(thread: int, matrix: DistanceMatrix, product: ProductTiles, zero: Scores) -> None:
    like = load_distances(matrix.of64, 0, zero)
    lefts, uppers = shared(like, _LEFT_ROOM_64), shared(like, _UPPER_ROOM_64)
    _product_in_registers(thread // _THREADS, matrix.of64, matrix.side, product, zero, _STAGED_64, lefts, uppers)


@portable
def _product_in_vectors(tile: int, cells: Any, side: int, product: ProductTiles, zero: Scores) -> None:
    """One CPU thread computes a tile, with four rows of two vectors in registers at a time.

    The pivots' rows for those columns are first packed into a contiguous panel, as in a BLAS matrix product.
    """
    top, left, wanted = _tile_corner(tile, product)
    like = load_distances(cells, 0, zero)
    length, panel, best = vector_length(like), stack(like, _PANEL_ROOM), stack(like, 8)
    for pivot in range(product.pivot, product.pivot + product.depth * wanted, TILE):
        for column in range(left, left + product.width, 2 * length):
            for place in range(_PANEL_ROOM):
                panel[place] = load_distances(cells, (pivot + place // 2) * side + column + place % 2 * length, zero)
            for row in range(top, top + TILE, 4):
                for place in range(8):
                    best[place] = load_distances(cells, (row + place // 2) * side + column + place % 2 * length, zero)
                for pair in range(TILE // 2):
                    for place in range(8):
                        at, upper = (row + place // 2) * side + pivot + 2 * pair, 4 * pair + place % 2
                        first, second = repeated(like, cells[at]), repeated(like, cells[at + 1])
                        best[place] = relax(best[place], first, panel[upper], second, panel[upper + 2])
                for place in range(8):
                    store_distances(cells, (row + place // 2) * side + column + place % 2 * length, best[place])


@kernel(grain=2, only="cpu")
def product_cpu(tile: int, matrix: DistanceMatrix, product: ProductTiles, zero: Scores) -> None:
    if matrix.bits == 16:
        _product_in_vectors(tile, matrix.of16, matrix.side, product, zero)
    elif matrix.bits == 32:
        _product_in_vectors(tile, matrix.of32, matrix.side, product, zero)
    else:
        _product_in_vectors(tile, matrix.of64, matrix.side, product, zero)


def min_plus_product(
    backend: Backend, matrix: DistanceMatrix, rows: range, columns: range, pivots: range, upper_only: bool
) -> None:
    """Relax a rectangle of the matrix through the pivots. Their own rows are skipped, unless `rows` is just those."""
    width, skipped = TILE * (2 if matrix.bits == 16 else 1), len(pivots) * (rows != pivots)
    across = len(columns) // width
    product = ProductTiles(rows.start, columns.start, across, width, pivots.start, len(pivots), skipped, upper_only)
    tiles = (len(rows) - skipped) // TILE * across
    if backend.name == "cpu":
        product_cpu(backend, tiles, matrix, product, Scores(0))
    else:
        on_gpu = {16: product16, 32: product32, 64: product64}[matrix.bits]
        on_gpu(backend, tiles * _THREADS, matrix, product, Scores(0))
