"""An alignment's score and last cell, packed into one int64 so that `max` picks the end to report.

From the top bit down: the score, then the row and the column in PLACE_BITS each, both counted backwards. So among equal
scores an alignment ends at the first target letter, and there at the first query letter.
"""

import numpy as np

from pygpu.align.engine.params import GLOBAL, LOCAL, DpParams, edge_score
from pygpu.runtime.kernels import Int32s, Int64s, portable

PLACE_BITS = 18
_LAST_PLACE = (1 << PLACE_BITS) - 2
NO_END = -(1 << 63)  # loses to every end
NOT_BASES, OVERFLOWED = (1 << 63) - 2, (1 << 63) - 1  # an int16 kernel leaves the pair to another


@portable
def pack_end(score: int, row: int, column: int) -> int:
    return score * (1 << (2 * PLACE_BITS)) + (((_LAST_PLACE - row) << PLACE_BITS) | (_LAST_PLACE - column))


@portable
def end_on_edge(params: DpParams, rows: int, columns: int) -> int:
    """Return the end of the alignment that pairs no letters, or NO_END if the mode does not allow one."""
    if params.mode != LOCAL and rows and columns:
        return NO_END
    if params.mode == GLOBAL:
        return pack_end(edge_score(params, rows + columns - 1), rows - 1, columns - 1)
    return pack_end(0, -1, -1)


@portable
def unpack_end(end: int) -> tuple[int, int, int]:
    """Return the score, the row and the column."""
    places = (1 << PLACE_BITS) - 1
    return end >> (2 * PLACE_BITS), _LAST_PLACE - ((end >> PLACE_BITS) & places), _LAST_PLACE - (end & places)


def scores_of(ends: Int64s) -> Int32s:
    return (ends >> (2 * PLACE_BITS)).astype(np.int32)
