"""Which lanes a shard reads, and which of their templates it maps. Each shard works out the same plan by itself.

The lanes are laid end to end by the sizes of their files, and cut into equal shares (McNaughton's wrap-around rule).
The shards that share a lane all read it, and take turns at its blocks of templates. None could start in its middle:
a pair's insert-size model depends on all the pairs before it, and ordinary gzip can only be read from its start.

A shard cannot count the lanes that it does not read. So each lane has its own range of template numbers, which is far
larger than it needs. The numbers are in the input's order, as the sort key asks, and `gather` closes their gaps.
"""

import os
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.alignments.encoding import BLOCK_NUMBER_BITS, NOT_MARKABLE, TEMPLATE_BLOCK_BITS
from pygpu.errors import InputError, reading
from pygpu.formats.streams.inputs import open_stored, shown, stored_size
from pygpu.reads.lane_groups import LaneGroups
from pygpu.reads.lanes import Lane, files_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel
from pygpu.sorting.buffer import Records

# A block's turn is its number times the golden ratio, modulo 1. That spreads any run of blocks evenly over the turns.
_TURNS, _GOLDEN_STEP = 1 << 32, 2_654_435_769
_SLIVER_DIVISOR = 10  # a shard does not read a lane for less than a tenth of it, and of its own share
_TEXT_RATIO = 4  # of the size of FASTQ or SAM to its compressed size
_CHECKED_BYTES = 1 << 16  # at each end of a file


class ShardPlan(NamedTuple):
    number: int  # from 1
    total: int
    files: list[list[str]]  # by lane, as messages name them
    first_templates: list[int]  # where each lane's range of numbers starts, and then where the last ends
    turns: dict[int, range]  # for each lane that this shard reads, by its index
    stored_files: list[tuple[int, int]] | None  # each file's size and checksum; None if all shards read all lanes

    def leads(self, lane: int) -> bool:
        """Say whether this is the first shard to read the lane, which reports for them all."""
        return self.turns[lane].start == 0

    def shares(self, lane: int) -> bool:
        """Say whether any other shard reads the lane."""
        return self.turns[lane] != range(_TURNS)

    def numbers(self, lane: int, first: int, count: int) -> range:
        """Return the numbers of some consecutive templates. `first` counts within the lane."""
        start, end = self.first_templates[lane : lane + 2]
        if start + first + count > end:
            raise InputError(
                f"{self.files[lane][0]}: a shard takes at most {end - start:,} pairs or single reads from this one of "
                f"{len(self.files):,} lanes. Join some of the small lanes' files, or map without --shard"
            )
        return range(start + first, start + first + count)

    def maps(self, lane: int, numbers: Int64s) -> NDArray[np.bool_]:
        """Flag this shard's templates. Those of one block, whose records may have equal sort keys, stay together."""
        turns = (numbers >> TEMPLATE_BLOCK_BITS) * _GOLDEN_STEP % _TURNS
        return (self.turns[lane].start <= turns) & (turns < self.turns[lane].stop)


def _turns(start: int, end: int, whole: int) -> range:
    """Return the turns of a part of a lane. Only its first part starts at 0, and only its last ends at _TURNS."""

    def turn(place: int) -> int:
        return _TURNS if place == whole else min(-(-place * _TURNS // whole), _TURNS - 1)

    return range(turn(start), turn(end))


def divide_lanes(weights: Sequence[int], number: int, total: int) -> dict[int, range]:
    """Return one shard's turns at each lane that it reads. The lanes' weights are positive."""
    edges, share = [total * edge for edge in accumulate(weights, initial=0)], sum(weights)

    def cut(place: int) -> int:
        lane = min(bisect_right(edges, place), len(weights)) - 1
        start, end = edges[lane : lane + 2]
        nearest = start if place - start <= end - place else end
        return nearest if abs(nearest - place) * _SLIVER_DIVISOR < min(end - start, share) else place

    low, high = cut((number - 1) * share), cut(number * share)
    return {
        lane: _turns(max(low, start) - start, min(high, end) - start, end - start)
        for lane, (start, end) in enumerate(pairwise(edges))
        if start < high and low < end
    }


def _first_templates(weights: Sequence[int]) -> list[int]:
    """Share out half of the sort key's blocks equally, and half by weight."""
    whole = sum(weights)
    edges = accumulate((whole + len(weights) * weight for weight in weights), initial=0)
    return [((edge << BLOCK_NUMBER_BITS) // (2 * len(weights) * whole)) << TEMPLATE_BLOCK_BITS for edge in edges]


class _StoredFile(NamedTuple):
    size: int
    checksum: int  # of both its ends; gzip's last bytes have a checksum of the whole member
    weight: int  # about its size when compressed


def _examine(path: Path) -> _StoredFile:
    with open_stored(path) as stored, reading(stored.name):
        size, is_text = stored.size, stored.head[:1] in (b"@", b">")
        ends = (os.pread(stored.file.fileno(), _CHECKED_BYTES, at) for at in (0, max(0, size - _CHECKED_BYTES)))
        return _StoredFile(size, zlib.crc32(b"".join(ends)), 1 + size // (_TEXT_RATIO if is_text else 1))


def _are_apart(lanes: Sequence[Sequence[Path]], groups: Sequence[LaneGroups]) -> bool:
    """Say whether shards can leave lanes out. A pipe has no size, and a read group's first reads tell of its UMIs."""
    used = [group for lane in groups for group in {*lane.by_id.values(), lane.default} if group is not None]
    return len(lanes) > 1 and len(set(used)) == len(used) and all(stored_size(lane) is not None for lane in lanes)


def plan_shard(shard: tuple[int, int], lanes: Sequence[Lane], groups: Sequence[LaneGroups]) -> ShardPlan:
    """`shard` is its number and how many there are."""
    (number, total), paths = map(int, shard), [files_of(lane) for lane in lanes]
    names = [[*map(shown, lane)] for lane in paths]
    if total == 1 or not _are_apart(paths, groups):
        turns = dict.fromkeys(range(len(lanes)), _turns(number - 1, number, total))
        return ShardPlan(number, total, names, _first_templates([1] * len(lanes)), turns, None)
    files = [[*map(_examine, lane)] for lane in paths]
    weights = [sum(file.weight for file in lane) for lane in files]
    stored = [(file.size, file.checksum) for lane in files for file in lane]
    return ShardPlan(number, total, names, _first_templates(weights), divide_lanes(weights, number, total), stored)


@kernel()
def _close_gap(record: int, labels: Int64s, lanes: int, first_templates: Int64s, gaps: Int64s) -> None:
    if labels[record] != NOT_MARKABLE:
        labels[record] -= gaps[upper_bound(first_templates, 0, lanes, labels[record]) - 1]


def close_gaps(
    backend: Backend, pieces: Iterable[Records], first_templates: Sequence[int], templates: Sequence[int]
) -> Iterator[Records]:
    """Change the labels to the templates' numbers in a single run. `templates` counts those of each lane."""
    firsts = np.array(first_templates[:-1], np.int64)
    tables = backend.to_device(firsts), backend.to_device(firsts - np.cumsum([0, *templates[:-1]]))
    for piece in pieces:
        _close_gap(backend, len(piece.label), piece.label, len(firsts), *tables)
        yield piece
