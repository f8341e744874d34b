"""The distance matrix on the device, in integers of 16, 32 or 64 bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, portable

# By width in bits: the value for "no route", at which distances saturate. Two of them add without overflow.
INFINITY = {16: (1 << 15) - 1, 32: (1 << 30) - 1, 64: (1 << 62) - 1}
TILE = 128  # rows in a tile of a min-plus product, and pivots in the smallest round of Floyd-Warshall
PADDING = 2 * TILE


class DistanceMatrix(NamedTuple):
    """Row-major: a row for each source, and a column for each target.

    The three arrays are views of one buffer, and `bits` says which of them is in use.
    """

    of16: Int16s
    of32: Int32s
    of64: Int64s
    bits: int
    infinity: int
    side: int  # the number of vertices, padded with isolated ones to a multiple of PADDING

    @property
    def cells(self) -> NDArray[Any]:
        return self.of64.view(f"i{self.bits // 8}")


def padded(vertices: int) -> int:
    return -(-vertices // PADDING) * PADDING


def matrix_bytes(vertices: int, bits: int) -> int:
    return padded(vertices) ** 2 * bits // 8


def new_matrix(backend: Backend, vertices: int, bits: int) -> DistanceMatrix:
    words = backend.empty(matrix_bytes(vertices, bits) // 8, np.int64)
    return DistanceMatrix(words.view(np.int16), words.view(np.int32), words, bits, INFINITY[bits], padded(vertices))


@portable
def get_cell(matrix: DistanceMatrix, row: int, column: int) -> int:
    cell = row * matrix.side + column
    if matrix.bits == 16:
        return matrix.of16[cell]
    return matrix.of32[cell] if matrix.bits == 32 else matrix.of64[cell]


@portable
def set_cell(matrix: DistanceMatrix, row: int, column: int, distance: int) -> None:
    cell = row * matrix.side + column
    if matrix.bits == 16:
        matrix.of16[cell] = distance
    elif matrix.bits == 32:
        matrix.of32[cell] = distance
    else:
        matrix.of64[cell] = distance
