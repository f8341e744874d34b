"""Turn records into runs of equal depth, with no array of the genome's size.

Each block gives two events: depth rises at its start and falls at its end. An event is one word, its place on the axis
above its change, so sorting the words and summing the changes gives the depth.
"""

from typing import NamedTuple

import numpy as np

from pygpu.depth.blocks import next_block
from pygpu.depth.mates import Claims, claims_on
from pygpu.depth.weights import WHOLE
from pygpu.formats.bam_records import Alignments
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s, kernel, portable
from pygpu.runtime.ordered import first_above

_CHANGE_BITS = (2 * WHOLE).bit_length()  # it is stored with WHOLE added


class Runs(NamedTuple):
    """Run r goes from edges[r] up to edges[r + 1] on the axis, and may be empty. Depths are in weights."""

    edges: Int64s
    depths: Int64s
    areas: Int64s  # by edge: the sum of the depth from the first edge up to it
    size: int


@kernel(grain=2048)
def _emit(
    record: int,
    batch: Alignments,
    weights: Int64s,
    claims: Claims,
    size: int,
    counting: bool,
    rows: Int64s,
    events: Int64s,
) -> None:
    """Write a record's events from its row on or, when counting, set that to their number."""
    row, weight = 0 if counting else rows[record], weights[record]
    if weight:
        claim, last_claim = claims_on(batch, record, claims, size)
        number, start, end = next_block(batch, record, 0, batch.fields.start[record])
        while start < end:
            while claim < last_claim and claims.end[claim] <= start:
                claim += 1
            stop = resume = end
            if claim < last_claim and claims.start[claim] < end:
                stop, resume = claims.start[claim], claims.end[claim]
            if start < stop:
                if not counting:
                    events[row], events[row + 1] = (
                        start << _CHANGE_BITS | WHOLE + weight,
                        stop << _CHANGE_BITS | WHOLE - weight,
                    )
                row += 2
            start = resume
            if start >= end:
                number, start, end = next_block(batch, record, number, end)
    if counting:
        rows[record] = row


@kernel(grain=1 << 16)
def _change(event: int, events: Int64s, changes: Int64s) -> None:
    changes[event] = (events[event] & (1 << _CHANGE_BITS) - 1) - WHOLE


@kernel(grain=1 << 16)
def _measure(run: int, events: Int64s, total: int, begin: int, end: int, runs: Runs, done: Int64s) -> None:
    """Run r ends at event r. Take the sums of the changes as depths, and give each run its own area.

    The depth after all events is 0, so that before them is minus their total.
    """
    low = events[run - 1] >> _CHANGE_BITS if run else begin
    high = events[run] >> _CHANGE_BITS if run < runs.size - 1 else end + 1
    if low <= end < high:
        done[0] = run
    low, high, depth = min(low, end), min(high, end), runs.depths[run] - total
    runs.edges[run], runs.depths[run], runs.areas[run] = low, depth, depth * (high - low)
    if run == runs.size - 1:
        runs.edges[run + 1] = end


@portable
def area_up_to(runs: Runs, place: int) -> int:
    place = min(max(place, runs.edges[0]), runs.edges[runs.size])
    run = first_above(runs.edges, 1, runs.size, place) - 1
    return runs.areas[run] + runs.depths[run] * (place - runs.edges[run])


def add_events(backend: Backend, earlier: Int64s, batch: Alignments, weights: Int64s, claims: Claims) -> Int64s:
    """Return the earlier events and the batch's, sorted."""
    counts = backend.empty(batch.size, np.int64)
    _emit(backend, batch.size, batch, weights, claims, len(claims.pair), True, counts, earlier)
    rows, size = backend.offsets(counts)
    events = backend.empty(size + len(earlier), np.int64)
    _emit(backend, batch.size, batch, weights, claims, len(claims.pair), False, rows, events)
    events[size:] = earlier
    if len(events):
        events.sort()
    return events


def runs_between(backend: Backend, events: Int64s, begin: int, end: int) -> tuple[Runs, Int64s]:
    """Take all the events that are still to happen at `begin`. Return the runs up to `end`, and the events after it."""
    size = len(events) + 1
    changes, done = backend.empty(len(events), np.int64), backend.empty(1, np.int64)
    _change(backend, len(events), events, changes)
    sums, total = backend.offsets(changes)
    runs = Runs(backend.empty(size + 1, np.int64), sums, backend.empty(size, np.int64), size)
    _measure(backend, size, events, total, begin, end, runs, done)
    return runs._replace(areas=backend.offsets(runs.areas)[0]), events[int(done[0]) :]
