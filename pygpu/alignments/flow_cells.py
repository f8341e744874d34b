"""Where reads lie on a flow cell, and whether it is patterned.

On a patterned flow cell a molecule can seed wells up to about 2,500 pixels away; on others, false copies lie within
100. PCR copies fall anywhere, so some share a tile by chance, and the tile's size says how many of those are within
2,500 pixels. A flow cell is patterned if far more are.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import COLON, NINE, ZERO
from pygpu.reads.read_groups import ReadGroup
from pygpu.reads.tagging.sam_text import is_letter
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add, raise_to
from pygpu.runtime.device.bits import scramble, shift_right
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

UNPATTERNED_DISTANCE, PATTERNED_DISTANCE = 100, 2500  # pixels, along each axis: Picard's default, and its advice
_TILE_BITS, X_BITS, Y_BITS = 16, 17, 18  # y passes 200,000 on a HiSeq 2000
_TILE_MASK, _X_MASK, _AXIS_MASK = (1 << _TILE_BITS) - 1, (1 << X_BITS) - 1, (1 << Y_BITS) - 1
_LANE_STEP = 1 << (_TILE_BITS - 2)
_CLOSE, _NEAR, _FAR, _RANGES = range(4)  # within the smaller distance, within the larger, and beyond
_EDGES = 4
_MOST_SAMPLED = 8  # distances from one set on one tile, so that a few huge sets do not drown the others
_TIMES_CHANCE = 2  # near copies must be this much commoner than chance, as a tile is not evenly filled
_LARGEST_P_VALUE = 1e-3
_FEWEST_NEAR_PER_CLOSE = 0.1  # fewer are the tail of an unpatterned flow cell's own false copies
_FLOW_CELL_AND_LANE = re.compile(r"([^.]+)\.\d+(?:\.|$)")


class Spacing(NamedTuple):
    """What the copies on a flow cell's tiles show. Each table has a row for each read group, and is on the host."""

    distances: Int64s  # how many of the sampled ones are _CLOSE, _NEAR and _FAR
    edges: Int64s  # the highest x and y of any pair, and the highest _AXIS_MASK - x and _AXIS_MASK - y

    def joined(self, other: "Spacing") -> "Spacing":
        return Spacing(self.distances + other.distances, np.maximum(self.edges, other.edges))


class TileCopies(NamedTuple):
    """Runs of two or more copies of one pair on one tile. Each is sorted by x, and then by y."""

    location: Int64s
    run: Int64s  # the number of each copy's run
    starts: Int64s  # by run, and then the number of copies


def no_spacing(read_groups: int) -> Spacing:
    return Spacing(np.zeros((read_groups, _RANGES), np.int64), np.zeros((read_groups, _EDGES), np.int64))


@portable
def _tile_offset(text: Bytes, name: int, lane_field: int, lane: int) -> int:
    """Return what to add to tile numbers, so that those of lanes that share a read group differ.

    Lanes 1 to 4 are a step apart, which is more than the range of five-digit tiles. Lanes 5 to 8 lie halfway between
    them: a flow cell with so many has four-digit tiles. Flow cells are told apart by hashing the word before the lane.
    """
    hashed, place = 0, lane_field - 2
    while place >= name and (is_letter(text[place]) or ZERO <= text[place] <= NINE):
        hashed, place = scramble(hashed ^ text[place]), place - 1
    return (hashed & _TILE_MASK) + lane * _LANE_STEP + ((lane - 1) >> 2) * (_LANE_STEP >> 1)


@portable
def flow_cell_location(text: Bytes, name: int, length: int, read_group: int, strand: int) -> int:
    """Pack the read group, the strand, and the lane, tile, x and y that end an Illumina name of five or seven fields.

    Anything may follow y, such as a UMI, but a further field that starts with a digit. Other names give 0.
    """
    colons, lane, tile, x, y = 0, -1, -1, -1, -1  # until a field starts with a digit
    in_number, end, second_field, fourth_field = True, name + length, 0, 0
    for place in range(name, end):
        if text[place] == COLON:
            goes_on = in_number and place + 1 < end and ZERO <= text[place + 1] <= NINE
            if (colons == 4 or colons == 6) and min(tile, x, y) >= 0 and not goes_on:
                break
            colons, lane, tile, x, y, in_number = colons + 1, tile, x, y, -1, True
            second_field = place + 1 if colons == 1 else second_field
            fourth_field = place + 1 if colons == 3 else fourth_field
        else:
            in_number &= ZERO <= text[place] <= NINE
            y = (10 * max(y, 0) + text[place] - ZERO) & _AXIS_MASK if in_number else y
    if (colons != 4 and colons != 6) or min(tile, x, y) < 0:
        return 0
    tile += _tile_offset(text, name, second_field if colons == 4 else fourth_field, lane)
    location = (((read_group << 1) | strand) << _TILE_BITS) | (tile & _TILE_MASK)
    return (((location << X_BITS) | (x & _X_MASK)) << Y_BITS) | y


def widen_y(locations: Int64s) -> Int64s:
    """Convert locations whose y has as few bits as x."""
    return ((locations >> X_BITS) << Y_BITS) | (locations & _X_MASK)


@portable
def x_of(location: int) -> int:
    return (location >> Y_BITS) & _X_MASK


@portable
def y_of(location: int) -> int:
    return location & _AXIS_MASK


@portable
def tile_of(location: int) -> int:
    """Return the tile with its read group and strand: only copies that share these can be optical duplicates."""
    return shift_right(location, X_BITS + Y_BITS)


@portable
def read_group_of(location: int) -> int:
    return tile_of(location) >> (_TILE_BITS + 1)


@kernel()
def _find_edges(row: int, locations: Int64s, edges: Int64s) -> None:
    if locations[row]:
        first, x, y = _EDGES * read_group_of(locations[row]), x_of(locations[row]), y_of(locations[row])
        raise_to(edges, first, x)
        raise_to(edges, first + 1, y)
        raise_to(edges, first + 2, _AXIS_MASK - x)
        raise_to(edges, first + 3, _AXIS_MASK - y)


@kernel()
def _sample_distances(run: int, copies: TileCopies, distances: Int64s) -> None:
    """Count the distances between some of a run's copies, two at a time. A hash of their locations picks them."""
    first, size = copies.starts[run], copies.starts[run + 1] - copies.starts[run]
    for turn in range(min(size - 1, _MOST_SAMPLED)):
        drawn = shift_right(scramble(copies.location[first + turn] ^ turn), 1)
        place = drawn % size
        one = copies.location[first + place]
        other = copies.location[first + (place + 1 + (drawn >> 32) % (size - 1)) % size]
        apart = max(abs(x_of(one) - x_of(other)), abs(y_of(one) - y_of(other)))
        kind = _CLOSE if apart <= UNPATTERNED_DISTANCE else _NEAR if apart <= PATTERNED_DISTANCE else _FAR
        atomic_add(distances, _RANGES * read_group_of(one) + kind, 1)


def measure_spacing(backend: Backend, locations: Int64s, copies: TileCopies, read_groups: int) -> Spacing:
    """`locations` are those of all the pairs, copies or not."""
    distances, edges = (backend.zeros(read_groups * columns, np.int64) for columns in (_RANGES, _EDGES))
    _find_edges(backend, len(locations), locations, edges)
    _sample_distances(backend, len(copies.starts) - 1, copies, distances)
    return Spacing._make(backend.to_host(table).reshape(read_groups, -1) for table in (distances, edges))


def _is_patterned(distances: Int64s, edges: Int64s) -> bool:
    """Test the share of near copies against that of points thrown evenly on a tile, by Chernoff's bound."""
    close, near, far = distances.tolist()
    if not near or near < _FEWEST_NEAR_PER_CLOSE * close:
        return False
    sides = (edges[:2] + edges[2:] - _AXIS_MASK + 1).tolist()
    chance, share = math.prod(1 - max(0, 1 - PATTERNED_DISTANCE / side) ** 2 for side in sides), near / (near + far)
    if share < _TIMES_CHANCE * chance:
        return False
    surprise = near * math.log(share / chance) + (far * math.log((1 - share) / (1 - chance)) if far else 0)
    return bool(surprise > -math.log(_LARGEST_P_VALUE))


def patterned_groups(spacing: Spacing, groups: Sequence[ReadGroup]) -> list[bool]:
    """Judge each read group, together with those whose PU names another lane or library of its flow cell."""
    cells: dict[str | int, list[int]] = {}
    for number, group in enumerate(groups):
        named = _FLOW_CELL_AND_LANE.match(group.get("PU", ""))
        cells.setdefault(named[1] if named else number, []).append(number)
    patterned = np.zeros(len(groups), bool)
    for numbers in cells.values():
        patterned[numbers] = _is_patterned(spacing.distances[numbers].sum(axis=0), spacing.edges[numbers].max(axis=0))
    return list(map(bool, patterned))
