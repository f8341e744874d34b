"""What the engine is asked, and what it answers. All arrays but a `Scheme`'s are on the device.

The query lies along the columns of the matrix, and the target down its rows.
"""

from typing import Literal, NamedTuple

from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s

Mode = Literal["local", "global", "semiglobal"]
UNKNOWN = 255
MOST_LETTERS = 31  # the next code pads
# With these, every score lies within 2 ** 26 of zero, and a score and its cell share a word.
LONGEST_SEQUENCE = 250_000
LARGEST_SCORE = 127  # of a pair of letters, either way from zero, and of gap_extend
LARGEST_GAP_OPEN = 1000


class Scheme(NamedTuple):
    """A gap of length L costs gap_open + L x gap_extend, which must be 1 or more. Neither is negative."""

    codes: Bytes  # of each of the 256 bytes, or UNKNOWN
    matrix: Int32s  # by the query's code, then the target's
    gap_open: int
    gap_extend: int
    mode: Mode
    alphabet: str  # completes "expected ..."
    advice: str = ""  # may follow that


class Coded(NamedTuple):
    """Sequence s is codes[offsets[s] : offsets[s + 1]]."""

    codes: Bytes
    offsets: Int64s


class Pairs(NamedTuple):
    query: Int64s
    target: Int64s


class Paths(NamedTuple):
    """Coordinates are 0-based and half-open. An operation of `cigar` is as in BAM: length << 4 | kind."""

    score: Int32s
    query_start: Int32s
    query_end: Int32s
    target_start: Int32s
    target_end: Int32s
    cigar_offsets: Int64s
    cigar: UInt32s
