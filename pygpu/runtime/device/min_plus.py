"""Vectors of neighbouring distances in registers, and the step of a min-plus matrix product on them.

A CPU holds 64 bytes of them in a vector. A GPU holds four words, each of two 16-bit distances or a wider one.
No distance is negative, and the sum of two fits their width: unsigned in 16 bits, and signed in more.
"""

from typing import NewType

from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.spans import Span
from pygpu.runtime.kernels import intrinsic

Distances = NewType("Distances", int)
GPU_WORDS = 4


@intrinsic
def load_distances(matrix: Span, index: int, like: Scores) -> Distances:
    """On a GPU the array is aligned, and the vector's length divides the index."""


@intrinsic
def store_distances(matrix: Span, index: int, distances: Distances) -> None:
    """On the terms of `load_distances`."""


@intrinsic
def vector_length(distances: Distances) -> int:
    """Return how many distances a vector holds."""


@intrinsic
def repeated(like: Distances, distance: int) -> Distances:
    """Return a vector with one distance throughout."""


@intrinsic
def relax(best: Distances, a: Distances, b: Distances, c: Distances, d: Distances) -> Distances:
    """min(best, a + b, c + d), for which Hopper takes two VIADDMNMX."""


@intrinsic
def relax_on_two_pipes(best: Distances, a: Distances, b: Distances, c: Distances, d: Distances) -> Distances:
    """Like `relax`, as two IMAD and a VIMNMX3, so that the multiplier shares the work."""


@intrinsic
def spread(distances: Distances, half: int) -> Distances:
    """For GPUs: give each of the first or the second four 16-bit distances a word to itself."""


@intrinsic
def repeated_word(distances: Distances, word: int) -> Distances:
    """For GPUs: repeat one word throughout."""
