"""Read, write, gather and select the single elements of simd.py's values."""

from typing import Any

import numpy as np

from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores
from pygpu.runtime.device.spans import Span
from pygpu.runtime.kernels import Int16s, Launcher, intrinsic


def aligned(backend: Launcher, size: int) -> Int16s:
    """On the host: allocate int16s, uninitialised, that start on the boundary of a CPU's vector."""
    room = backend.xp.empty(size + CPU_SIMD_WIDTH, np.int16)
    return room[-backend.address(room) // 2 % CPU_SIMD_WIDTH :][:size]


@intrinsic
def vectors_from(scores: Int16s, index: int, like: Scores) -> Span:
    """Take `aligned` int16s as an array of whole SIMD values, from the value at `index` on."""


@intrinsic
def simd_width(like: Scores) -> int:
    """Return the number of elements: 2 on a GPU, and CPU_SIMD_WIDTH on the CPU."""


@intrinsic
def get_element(scores: Scores, element: int) -> int:
    """Return one score."""


@intrinsic
def with_element(scores: Scores, element: int, score: int) -> Scores:
    """Return the scores with one of them replaced."""


@intrinsic
def look_up(table: Int16s, indices: Scores) -> Scores:
    """A gather: each element gets the table's entry at its own index."""


@intrinsic
def bit_select(mask: Scores, ones: Scores, zeros: Scores) -> Scores:
    """Take each bit from `ones` where the mask has it set, and from `zeros` where not."""


@intrinsic
def if_greater(a: Scores, b: Scores, then: Scores, otherwise: Scores) -> Scores:
    """In each element, `then` if a > b. On a GPU, no element of a or b may be negative."""


@intrinsic
def if_equal(a: Scores, b: Scores, then: Scores, otherwise: Scores) -> Scores:
    """In each element, `then` if a == b. For the CPU only."""


# The next three score bases, which have the codes 0 to 3: `match` for two of the same, and `mismatch` for any others.
# A GPU keeps a row's four scores for each element in a word, and one permutation of bytes picks and widens both.


@intrinsic
def column_selectors(codes: Scores) -> Scores:
    """Prepare a column's bases for `base_scores`. A GPU takes only bases and 31, which pads and scores 0 or -1."""


@intrinsic
def row_profiles(codes: Scores, match: int, mismatch: int) -> tuple[Any, Any]:
    """Prepare a row's bases for `base_scores`, as two values."""


@intrinsic
def base_scores(selectors: Scores, first: Scores, second: Scores, match: int, mismatch: int) -> Scores:
    """Score a column's bases against a row's."""
