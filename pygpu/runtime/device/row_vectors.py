"""Row vectors: 64 neighbouring 32-bit scores of one row of a dynamic programming matrix, as one value.

A CPU holds one in vector registers. On a GPU it is spread over a warp, two columns a thread, and every thread
must reach each call. Any operand but the first may be a plain integer, which stands for itself in each column.
"""

from typing import Any

from pygpu.runtime.device.simd import Scores
from pygpu.runtime.kernels import Int32s, intrinsic

ROW_VECTOR = 64  # columns
RowVector = Any  # only the compiler has a type for it


@intrinsic
def column_numbers(like: Scores) -> RowVector:
    """Return 0 to 63. A kernel's `Scores` parameter tells the back end."""


@intrinsic
def filled(like: RowVector, score: int) -> RowVector:
    """Return this score in every column."""


@intrinsic
def plus(a: RowVector, b: RowVector) -> RowVector:
    """a + b."""


@intrinsic
def minus(a: RowVector, b: RowVector) -> RowVector:
    """a - b."""


@intrinsic
def times(a: RowVector, b: RowVector) -> RowVector:
    """a * b."""


@intrinsic
def masked(a: RowVector, bits: RowVector) -> RowVector:
    """a & bits."""


@intrinsic
def shifted_down(a: RowVector, bits: RowVector) -> RowVector:
    """a >> bits."""


@intrinsic
def larger(a: RowVector, b: RowVector) -> RowVector:
    """max(a, b)."""


@intrinsic
def plus_or_larger(a: RowVector, b: RowVector, c: RowVector) -> RowVector:
    """max(a + b, c), which is one VIADDMNMX."""


@intrinsic
def where_equal(a: RowVector, b: RowVector, then: RowVector, otherwise: RowVector) -> RowVector:
    """In each column, `then` if a == b."""


@intrinsic
def where_greater(a: RowVector, b: RowVector, then: RowVector, otherwise: RowVector) -> RowVector:
    """In each column, `then` if a > b."""


@intrinsic
def from_left(scores: RowVector, entering: RowVector) -> RowVector:
    """Give each column the score to its left, and column 0 `entering`."""


@intrinsic
def running_max(scores: RowVector) -> RowVector:
    """A prefix maximum: each column gets the greatest of itself and those to its left."""


@intrinsic
def greatest(scores: RowVector) -> int:
    """Return the highest score."""


@intrinsic
def last_column(scores: RowVector) -> int:
    """Return the score of column 63."""


@intrinsic
def load_row_vector(like: RowVector, scores: Int32s, index: int) -> RowVector:
    """Load from an even index of an aligned array."""


@intrinsic
def store_row_vector(scores: Int32s, index: int, vector: RowVector) -> None:
    """Store at an even index of an aligned array."""


@intrinsic
def load_overlap(outside: RowVector, scores: Int32s, row: int, width: int, first: int) -> RowVector:
    """Load from column `first` of the `width` scores at index `row`. Columns outside those come from `outside`.

    All three numbers are even. A CPU may read a vector's length before and after the row.
    """
