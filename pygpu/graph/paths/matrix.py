"""The table of distances on the device, in integers of 16, 32 or 64 bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, Int32s, Int64s, portable

# By width: what stands for no route, and for any that is as long or longer. Two of them add without overflow.
FAR = {16: (1 << 15) - 1, 32: (1 << 30) - 1, 64: (1 << 62) - 1}
TILE = 128  # rows in a tile of a product, and pivots in the smallest round
PADDING = 2 * TILE


class Matrix(NamedTuple):
    """Row after row, from a source to each target. The arrays are views of one buffer, and `bits` says which holds."""

    of16: Int16s
    of32: Int32s
    of64: Int64s
    bits: int
    far: int
    side: int  # the vertices, and unconnected ones up to a multiple of PADDING

    @property
    def cells(self) -> NDArray[Any]:
        return self.of64.view(f"i{self.bits // 8}")


def padded(vertices: int) -> int:
    return -(-vertices // PADDING) * PADDING


def matrix_bytes(vertices: int, bits: int) -> int:
    return padded(vertices) ** 2 * bits // 8


def new_matrix(backend: Backend, vertices: int, bits: int) -> Matrix:
    words = backend.empty(matrix_bytes(vertices, bits) // 8, np.int64)
    return Matrix(words.view(np.int16), words.view(np.int32), words, bits, FAR[bits], padded(vertices))


@portable
def get_cell(matrix: Matrix, row: int, column: int) -> int:
    cell = row * matrix.side + column
    if matrix.bits == 16:
        return matrix.of16[cell]
    return matrix.of32[cell] if matrix.bits == 32 else matrix.of64[cell]


@portable
def set_cell(matrix: Matrix, row: int, column: int, distance: int) -> None:
    cell = row * matrix.side + column
    if matrix.bits == 16:
        matrix.of16[cell] = distance
    elif matrix.bits == 32:
        matrix.of32[cell] = distance
    else:
        matrix.of64[cell] = distance
