"""Find optical duplicates: copies of one pair that lie close together on the flow cell.

As in Picard, nearness is transitive. So copies are clustered by single linkage, with a union-find forest, and all but
one of each cluster are optical.
"""

import numpy as np

from pygpu.formats.ascii import COLON, ZERO
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

DISTANCE = 100  # pixels, along each axis: Picard's default
MOST_NEIGHBOURS = 256  # compared with one copy, which bounds the work for any input
_TILE_BITS, _AXIS_BITS = 16, 17
_TILE_MASK, _AXIS_MASK = (1 << _TILE_BITS) - 1, (1 << _AXIS_BITS) - 1


@portable
def flow_cell_location(text: Bytes, name: int, length: int, group: int) -> int:
    """Pack `group`, and then the tile, x and y that end an Illumina name of five or seven fields. Other names give 0.

    Only copies in the same group can be optical duplicates of each other.
    """
    colons, tile, x, y = 0, -1, -1, -1  # until a field starts with a digit
    in_number = True
    for place in range(name, name + length):
        if text[place] == COLON:
            colons, tile, x, y, in_number = colons + 1, x, y, -1, True
        else:
            in_number &= 0 <= text[place] - ZERO <= 9
            y = 10 * max(y, 0) + text[place] - ZERO if in_number else y
    if (colons != 4 and colons != 6) or min(tile, x, y) < 0:
        return 0
    location = (group << _TILE_BITS) | (tile & _TILE_MASK)
    return (((location << _AXIS_BITS) | (x & _AXIS_MASK)) << _AXIS_BITS) | (y & _AXIS_MASK)


@portable
def _root(parents: Int64s, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@portable
def _near_in_x(sets: Int64s, locations: Int64s, earlier: int, later: int) -> bool:
    """Say whether two rows have the same duplicate set, group and tile, and are within DISTANCE along x."""
    one, other = locations[earlier] >> _AXIS_BITS, locations[later] >> _AXIS_BITS
    return sets[earlier] == sets[later] and one != 0 and ((one ^ other) >> _AXIS_BITS) == 0 and other - one <= DISTANCE


@kernel()
def _cluster(first: int, sets: Int64s, locations: Int64s, rows: int, parents: Int64s, optical: Bytes) -> None:
    """If `first` starts a chain of rows that are each near the one before in x, cluster that chain.

    Rows are sorted by set and then by location. Each union flags the root that it attaches as optical.
    """
    if first and _near_in_x(sets, locations, first - 1, first):
        return
    parents[first], row = first, first + 1
    while row < rows and _near_in_x(sets, locations, row - 1, row):
        parents[row], other = row, row - 1
        while other >= max(first, row - MOST_NEIGHBOURS) and _near_in_x(sets, locations, other, row):
            own, theirs = _root(parents, row), _root(parents, other)
            if own != theirs and abs((locations[row] & _AXIS_MASK) - (locations[other] & _AXIS_MASK)) <= DISTANCE:
                parents[own], optical[own] = theirs, 1
            other -= 1
        row += 1


@kernel()
def _flag_members(row: int, starts_set: Bytes, rows: int, members: Bytes) -> None:
    """Flag the rows in sets of two or more."""
    members[row] = not starts_set[row] or (row + 1 < rows and not starts_set[row + 1])


def find_optical(backend: Backend, starts_set: Bytes, locations: Int64s) -> Int64s:
    """Return the rows that are optical duplicates. Each duplicate set is consecutive rows, with its first flagged."""
    members = backend.empty(len(starts_set), np.uint8)
    _flag_members(backend, len(members), starts_set, len(members), members)
    sets, rows = backend.offsets(starts_set)[0][1:], backend.where(members)
    rows = rows[backend.order(locations[rows])]
    rows = rows[backend.order(sets[rows])]
    optical = backend.zeros(len(rows), np.uint8)
    _cluster(backend, len(rows), sets[rows], locations[rows], len(rows), backend.empty(len(rows), np.int64), optical)
    return rows[backend.where(optical)]


def check_optical_distance(distance: int | None) -> None:
    """Refuse a wrong value before any work is done."""
