"""A scoring scheme as the engine takes it, its limits, and the letters of DNA and protein."""

from typing import Literal, NamedTuple

from pygpu.runtime.kernels import Bytes, Int32s

Mode = Literal["local", "global", "semiglobal"]

BASES, AMBIGUOUS, AMINO_ACIDS = "ACGT", "NRYSWKMBDHV", "ARNDCQEGHILKMFPSTWYV"

UNKNOWN = 255  # the code of a byte that is not in the alphabet
MOST_LETTERS = 31  # the next code is for padding
# With these, every score lies within 2 ** 26 of zero, and a score and its cell share a word.
LONGEST_SEQUENCE = 250_000
LARGEST_SCORE = 127  # in magnitude: of a substitution score, and of gap_extend
LARGEST_GAP_OPEN = 1000


class Scheme(NamedTuple):
    """A substitution matrix and affine gap costs, on the host.

    A gap of length L costs gap_open + L x gap_extend, which must be 1 or more. Neither cost is negative.
    """

    codes: Bytes  # of each of the 256 bytes, or UNKNOWN
    matrix: Int32s  # by the query's code, then the target's
    gap_open: int
    gap_extend: int
    mode: Mode
    alphabet: str  # for the message on an unknown letter: completes "expected ..."
    advice: str = ""  # may follow in that message
