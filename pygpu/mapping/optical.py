"""Count optical duplicates: copies of one pair that lie close together on the flow cell."""

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

DISTANCE = 100  # pixels, along each axis: Picard's default
MOST_NEIGHBOURS = 256  # compared with one copy, which bounds the work for any input
_TILE_BITS, _AXIS_BITS = 16, 17
_AXIS = (1 << _AXIS_BITS) - 1
_COLON, _ZERO = b":0"


@portable
def location_of(text: Bytes, name: int, length: int, group: int) -> int:
    """Pack the group with the tile, x and y that end an Illumina name of five or seven fields; else 0."""
    colons, tile, x, y = 0, -1, -1, -1  # until a field starts with a digit
    in_number = True
    for place in range(name, name + length):
        if text[place] == _COLON:
            colons, tile, x, y, in_number = colons + 1, x, y, -1, True
        else:
            in_number &= 0 <= text[place] - _ZERO <= 9
            y = 10 * max(y, 0) + text[place] - _ZERO if in_number else y
    if (colons != 4 and colons != 6) or min(tile, x, y) < 0:
        return 0
    return (
        ((((group << _TILE_BITS) | (tile & ((1 << _TILE_BITS) - 1))) << _AXIS_BITS) | (x & _AXIS)) << _AXIS_BITS
    ) | (y & _AXIS)


@portable
def _root(parents: Int64s, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@portable
def _is_near(sets: Int64s, locations: Int64s, earlier: int, later: int) -> bool:
    """Compare set, group, tile and x."""
    one, other = locations[earlier] >> _AXIS_BITS, locations[later] >> _AXIS_BITS
    return sets[earlier] == sets[later] and one != 0 and ((one ^ other) >> _AXIS_BITS) == 0 and other - one <= DISTANCE


@kernel()
def _cluster(first: int, sets: Int64s, locations: Int64s, rows: int, parents: Int64s, optical: Bytes) -> None:
    """The first of a run of copies that are near in x joins them into clusters. All but one in each are optical."""
    if first and _is_near(sets, locations, first - 1, first):
        return
    parents[first], row = first, first + 1
    while row < rows and _is_near(sets, locations, row - 1, row):
        parents[row], other = row, row - 1
        while other >= max(first, row - MOST_NEIGHBOURS) and _is_near(sets, locations, other, row):
            own, theirs = _root(parents, row), _root(parents, other)
            if own != theirs and abs((locations[row] & _AXIS) - (locations[other] & _AXIS)) <= DISTANCE:
                parents[own], optical[own] = theirs, 1
            other -= 1
        row += 1


@kernel()
def _flag_members(row: int, opens_set: Bytes, rows: int, members: Bytes) -> None:
    members[row] = not opens_set[row] or (row + 1 < rows and not opens_set[row + 1])


def find_optical(backend: Backend, opens_set: Bytes, locations: Int64s) -> Int64s:
    """Take sets of copies, one after another. Return the rows that are optical duplicates."""
    members = backend.empty(len(opens_set), np.uint8)
    _flag_members(backend, len(members), opens_set, len(members), members)
    sets, rows = backend.offsets(opens_set)[0][1:], backend.where(members)
    rows = rows[backend.order(locations[rows])]
    rows = rows[backend.order(sets[rows])]
    optical = backend.zeros(len(rows), np.uint8)
    _cluster(backend, len(rows), sets[rows], locations[rows], len(rows), backend.empty(len(rows), np.int64), optical)
    return rows[backend.where(optical)]
