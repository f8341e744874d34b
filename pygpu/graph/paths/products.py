"""Min-plus products within the matrix: d[i][j] = min(d[i][j], d[i][k] + d[k][j]), with a schedule for each back end.

A product may read cells that it also writes. Its pivots' own square is closed by then, so the old and the new value
of such a cell lead to the same minimum.
"""

from typing import Any, NamedTuple

from pygpu.graph.paths.matrix import TILE, Matrix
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
_OWN_ROWS = TILE // _ACROSS
_OWN_RUNS = 2 * _OWN_ROWS
_ROW_RUNS = 2 * _ACROSS
_STAGED, _STAGED_64 = 32, 16  # pivots in shared memory at once
# A spare run in each row of the left operand puts neighbouring rows in different banks.
_LEFT_ROOM, _LEFT_ROOM_64 = (TILE * (staged // GPU_WORDS + 1) for staged in (_STAGED, _STAGED_64))
_UPPER_ROOM, _UPPER_ROOM_64 = _STAGED * _ROW_RUNS, _STAGED_64 * _ROW_RUNS
_STRIP_ROOM = 2 * TILE


class Product(NamedTuple):
    """Where the tiles lie, in vertices."""

    top: int
    left: int
    across: int  # tiles in a row
    width: int  # of a tile
    pivot: int  # the first
    depth: int  # how many pivots
    skipped: int  # rows that are passed over, from the first pivot's
    upper_only: bool  # leave tiles that lie wholly below the diagonal


@portable
def _corner(tile: int, product: Product) -> tuple[int, int, bool]:
    """Return a tile's first row and column, and whether it is wanted."""
    down = int32(uint32(tile) // uint32(product.across))
    top, left = product.top + down * TILE, product.left + (tile - down * product.across) * product.width
    top += product.skipped if top >= product.pivot else 0
    return top, left, not product.upper_only or left + product.width > top


@portable
def _four_pivots(best: Distances, left: Distances, a: Distances, b: Distances, c: Distances, d: Distances) -> Distances:
    """One pair goes each way, which keeps both of a GPU's integer pipes at work."""
    best = relax(best, repeated_word(left, 0), a, repeated_word(left, 1), b)
    return relax_on_two_pipes(best, repeated_word(left, 2), c, repeated_word(left, 3), d)


@inlined
def _in_block(
    tile: int, cells: Any, side: int, product: Product, zero: Scores, staged: int, lefts: Any, uppers: Any
) -> None:
    """Each thread keeps two runs of eight rows in registers, and the block stages its operands in shared memory."""
    top, left, wanted = _corner(tile, product)
    if not wanted:
        return
    thread, like = block_thread(), load_distances(cells, 0, zero)
    length, x, y = vector_length(like), thread % _ACROSS, thread // _ACROSS
    best, stride = stack(like, _OWN_RUNS), staged // GPU_WORDS + 1
    own = (top + y) * side + left + x * length
    for row in range(_OWN_ROWS):
        best[2 * row] = load_distances(cells, own + row * _ACROSS * side, zero)
        best[2 * row + 1] = load_distances(cells, own + row * _ACROSS * side + _ACROSS * length, zero)

    parts, row_loads = length // GPU_WORDS, staged // length
    pivot = int32(product.pivot)
    while pivot < int32(product.pivot + product.depth):
        block_sync()
        for turn in range(TILE * row_loads // _THREADS):
            row, place = thread // row_loads + turn * (_THREADS // row_loads), thread % row_loads
            run = load_distances(cells, (top + row) * side + pivot + place * length, zero)
            for part in range(parts):
                lefts[row * stride + place * parts + part] = spread(run, part)
        for turn in range(staged * _ROW_RUNS // _THREADS):
            row, place = thread // _ROW_RUNS + turn * (_THREADS // _ROW_RUNS), thread % _ROW_RUNS
            uppers[thread + turn * _THREADS] = load_distances(cells, (pivot + row) * side + left + place * length, zero)
        block_sync()
        four, pivot = int32(0), int32(pivot + staged)
        while four < staged // GPU_WORDS:
            at = four * GPU_WORDS * _ROW_RUNS + x
            near = uppers[at], uppers[at + _ROW_RUNS], uppers[at + 2 * _ROW_RUNS], uppers[at + 3 * _ROW_RUNS]
            at += _ACROSS
            far = uppers[at], uppers[at + _ROW_RUNS], uppers[at + 2 * _ROW_RUNS], uppers[at + 3 * _ROW_RUNS]
            for row in range(_OWN_ROWS):
                run = lefts[(y + row * _ACROSS) * stride + four]
                best[2 * row] = _four_pivots(best[2 * row], run, *near)
                best[2 * row + 1] = _four_pivots(best[2 * row + 1], run, *far)
            four = int32(four + 1)

    for row in range(_OWN_ROWS):
        store_distances(cells, own + row * _ACROSS * side, best[2 * row])
        store_distances(cells, own + row * _ACROSS * side + _ACROSS * length, best[2 * row + 1])


@kernel(width=_THREADS, only="cuda", registers=128)
def product16(thread: int, matrix: Matrix, product: Product, zero: Scores) -> None:
    like = load_distances(matrix.of16, 0, zero)
    lefts, uppers = shared(like, _LEFT_ROOM), shared(like, _UPPER_ROOM)
    _in_block(thread // _THREADS, matrix.of16, matrix.side, product, zero, _STAGED, lefts, uppers)


@kernel(width=_THREADS, only="cuda", registers=128)
def product32(thread: int, matrix: Matrix, product: Product, zero: Scores) -> None:
    like = load_distances(matrix.of32, 0, zero)
    lefts, uppers = shared(like, _LEFT_ROOM), shared(like, _UPPER_ROOM)
    _in_block(thread // _THREADS, matrix.of32, matrix.side, product, zero, _STAGED, lefts, uppers)


@kernel(width=_THREADS, only="cuda")
def product64(thread: int, matrix: Matrix, product: Product, zero: Scores) -> None:
    like = load_distances(matrix.of64, 0, zero)
    lefts, uppers = shared(like, _LEFT_ROOM_64), shared(like, _UPPER_ROOM_64)
    _in_block(thread // _THREADS, matrix.of64, matrix.side, product, zero, _STAGED_64, lefts, uppers)


@portable
def _in_vectors(tile: int, cells: Any, side: int, product: Product, zero: Scores) -> None:
    """Four rows of two runs stay in registers, against a strip of the pivots' rows that is copied to lie together."""
    top, left, wanted = _corner(tile, product)
    like = load_distances(cells, 0, zero)
    length, strip, best = vector_length(like), stack(like, _STRIP_ROOM), stack(like, 8)
    for pivot in range(product.pivot, product.pivot + product.depth * wanted, TILE):
        for column in range(left, left + product.width, 2 * length):
            for place in range(_STRIP_ROOM):
                strip[place] = load_distances(cells, (pivot + place // 2) * side + column + place % 2 * length, zero)
            for row in range(top, top + TILE, 4):
                for place in range(8):
                    best[place] = load_distances(cells, (row + place // 2) * side + column + place % 2 * length, zero)
                for pair in range(TILE // 2):
                    for place in range(8):
                        at, upper = (row + place // 2) * side + pivot + 2 * pair, 4 * pair + place % 2
                        first, second = repeated(like, cells[at]), repeated(like, cells[at + 1])
                        best[place] = relax(best[place], first, strip[upper], second, strip[upper + 2])
                for place in range(8):
                    store_distances(cells, (row + place // 2) * side + column + place % 2 * length, best[place])


@kernel(grain=2, only="cpu")
def product_vectors(tile: int, matrix: Matrix, product: Product, zero: Scores) -> None:
    if matrix.bits == 16:
        _in_vectors(tile, matrix.of16, matrix.side, product, zero)
    elif matrix.bits == 32:
        _in_vectors(tile, matrix.of32, matrix.side, product, zero)
    else:
        _in_vectors(tile, matrix.of64, matrix.side, product, zero)


def multiply(backend: Backend, matrix: Matrix, rows: range, columns: range, pivots: range, upper_only: bool) -> None:
    """Relax a rectangle through the pivots. Their own rows are left out, unless they are all the rows."""
    width, skipped = TILE * (2 if matrix.bits == 16 else 1), len(pivots) * (rows != pivots)
    across = len(columns) // width
    product = Product(rows.start, columns.start, across, width, pivots.start, len(pivots), skipped, upper_only)
    tiles = (len(rows) - skipped) // TILE * across
    if backend.name == "cpu":
        product_vectors(backend, tiles, matrix, product, Scores(0))
    else:
        on_gpu = {16: product16, 32: product32, 64: product64}[matrix.bits]
        on_gpu(backend, tiles * _THREADS, matrix, product, Scores(0))
