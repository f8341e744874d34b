"""Count optical duplicates: copies of one pair that lie close together on the flow cell.

As in Picard, nearness is transitive. So copies are clustered by single linkage, and all but one of each cluster are
optical. A tile is cut into squares so small that the copies in one are all near each other. A union-find forest then
joins neighbouring squares, each two in one pass over their copies, so the count is exact however many copies there are.
"""

import numpy as np

from pygpu.alignments.flow_cells import X_BITS, Y_BITS, TileCopies, read_group_of, tile_of, x_of, y_of
from pygpu.alignments.molecules import number_runs, order_by
from pygpu.errors import check_range
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_LARGEST_DISTANCE = 100_000
_ROW_BITS = Y_BITS + 1  # for a square's row, with room for a neighbour beyond the last
_ONE_COLUMN = 1 << _ROW_BITS


def check_optical_distance(distance: int | None) -> None:
    """Refuse a wrong value before any work is done."""
    check_range("optical_distance", distance, 0, _LARGEST_DISTANCE)


@portable
def _follows_on_tile(sets: Int64s, locations: Int64s, row: int) -> bool:
    """Say whether a row has the duplicate set and the tile of the one before it."""
    return (
        sets[row] == sets[row - 1]
        and locations[row - 1] != 0
        and tile_of(locations[row]) == tile_of(locations[row - 1])
    )


@kernel()
def _flag_runs(row: int, sets: Int64s, locations: Int64s, rows: int, in_run: Bytes, starts_run: Bytes) -> None:
    follows = row > 0 and _follows_on_tile(sets, locations, row)
    in_run[row] = follows or (row + 1 < rows and _follows_on_tile(sets, locations, row + 1))
    starts_run[row] = not follows


def copies_on_tiles(backend: Backend, sets: Int64s, locations: Int64s) -> TileCopies:
    """Keep the pairs that share a tile with a copy. `sets` has the same number for all the copies of a pair."""
    order = order_by(backend, sets, locations)
    sets, locations = backend.take(sets, order), backend.take(locations, order)
    in_run, starts_run = backend.empty(len(order), np.uint8), backend.empty(len(order), np.uint8)
    _flag_runs(backend, len(order), sets, locations, len(order), in_run, starts_run)
    rows = backend.where(in_run)
    return TileCopies(backend.take(locations, rows), *number_runs(backend, backend.take(starts_run, rows)))


@kernel()
def _find_square(row: int, copies: TileCopies, distance: int, squares: Int64s) -> None:
    """Pack the run, and the column and row of the square."""
    column = (copies.run[row] << X_BITS) | (x_of(copies.location[row]) // (distance + 1))
    squares[row] = (column << _ROW_BITS) | (y_of(copies.location[row]) // (distance + 1))


@portable
def _root(parents: Int64s, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@portable
def _squares_touch(locations: Int64s, left: int, left_end: int, right: int, right_end: int, distance: int) -> bool:
    """Say whether any copy of one square is near any of a neighbour in its own column or the next.

    Both are sorted by x. Going leftwards through the right one, ever more of the left one come within reach along x.
    Along y the squares' places bound one side already, so the extremes of those in reach decide.
    """
    lowest, highest = 1 << 40, -(1 << 40)
    for row in range(right_end - 1, right - 1, -1):
        while left_end > left and x_of(locations[row]) - x_of(locations[left_end - 1]) <= distance:
            left_end -= 1
            lowest, highest = min(lowest, y_of(locations[left_end])), max(highest, y_of(locations[left_end]))
        if lowest - distance <= y_of(locations[row]) <= highest + distance:
            return True
    return False


@kernel(grain=1024)
def _cluster(
    run: int, starts: Int64s, locations: Int64s, squares: Int64s, distance: int, parents: Int64s, counts: Int64s
) -> None:
    """Add a run's copies, less its clusters, to its read group's count. Rows are sorted by square and then by x.

    A square's first row stands for it in the forest. It is joined to the one below, and to the three on its left.
    """
    first, last = starts[run], starts[run + 1]
    row, optical = first, 0
    while row < last:
        end = upper_bound(squares, row, last, squares[row])
        parents[row], optical = row, optical + end - row - 1
        for side in range(4):
            neighbour = squares[row] - (1 if side == 3 else _ONE_COLUMN + side - 1)
            other = upper_bound(squares, first, row, neighbour - 1)
            other_end = upper_bound(squares, other, row, neighbour)
            if other < other_end and _squares_touch(locations, other, other_end, row, end, distance):
                own, theirs = _root(parents, row), _root(parents, other)
                parents[own], optical = theirs, optical + (own != theirs)
        row = end
    if optical:
        atomic_add(counts, read_group_of(locations[first]), optical)


def count_optical(backend: Backend, copies: TileCopies, distance: int, read_groups: int) -> Int64s:
    """Return, on the host, the optical duplicates of each read group."""
    if not (rows := len(copies.location)):
        return np.zeros(read_groups, np.int64)
    counts = backend.zeros(read_groups, np.int64)
    squares, parents = backend.empty(rows, np.int64), backend.empty(rows, np.int64)
    _find_square(backend, rows, copies, distance, squares)
    order, runs = backend.order(squares), len(copies.starts) - 1
    locations, squares = backend.take(copies.location, order), backend.take(squares, order)
    _cluster(backend, runs, copies.starts, locations, squares, distance, parents, counts)
    return backend.to_host(counts)
