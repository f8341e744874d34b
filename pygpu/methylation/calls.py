"""Call the cytosines under each read, and add the calls to their sites and to the tally by cycle."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.records import QUERY_KINDS, operation_of
from pygpu.formats.contexts import CONTEXTS
from pygpu.methylation.claims import is_claimed
from pygpu.methylation.cytosines import (
    NO_CONTROL,
    STRETCH,
    Axis,
    before_cytosines,
    context_along,
    cycle_of,
    first_of,
    read_of,
    stretch_at,
)
from pygpu.methylation.mates import WAITING, Group
from pygpu.methylation.reads import COUNTED, Rules
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.kernels import Int64s, kernel

KEPT_SHIFT = 32  # a count is one word: the reads that kept the cytosine, above those that show thymine
CYCLES = 1000  # later ones are tallied as one more
LOSSES = "ignored_ends", "mate_overlap", "low_base_quality"
_CPC, _BY_CYCLE = len(LOSSES), len(LOSSES) + 2  # places in a tally, which starts with the losses
_CONTEXTS = len(CONTEXTS)
_STATES = 2 * _CONTEXTS
_BY_CONTROL = _BY_CYCLE + (CYCLES + 1) * 2 * _STATES
_COPIES, _RECORDS_A_COPY = 64, 256  # so that few threads add to one counter at a time


class Pile(NamedTuple):
    """The counts at each place of the axis from `origin` on."""

    counts: Int64s
    origin: int
    strands: int  # counts a place: that of the cytosine's own strand and, if 2, that of the opposite one
    contexts: int  # a bit for each context whose calls go to the sites


class Calls(NamedTuple):
    """On the host. The last index is 0 for converted, and 1 for methylated."""

    by_cycle: Int64s  # the sample's, by cycle, mate and context
    cpc: Int64s  # its calls whose next base is a cytosine
    by_control: Int64s  # by control and context
    losses: Int64s  # by the first of LOSSES that applies


@kernel(grain=512)
def _call(
    item: int, first: int, group: Group, rules: Rules, axis: Axis, pile: Pile, tallies: Int64s, size: int
) -> None:
    """`tallies` are _COPIES of `size` counters each."""
    (batch, reads, overlaps, claims, claim_rows), record = group, first + item
    if reads.fate[record] != COUNTED or overlaps.role[record] == WAITING:
        return
    read, data = read_of(batch, reads, record, rules, axis), batch.data
    tally, second = record // _RECORDS_A_COPY % _COPIES * size, reads.second[record]
    control = axis.controls[read.contig]
    start, offset, claim = batch.fields.start[record], 0, overlaps.row[record]
    ignored = overlapping = poor = cpc = cpc_kept = 0
    for number in range(batch.fields.operations[record]):
        kind, length = operation_of(batch, record, number)
        on_reference, in_read = (bam.REFERENCE_KINDS >> kind) & 1, (QUERY_KINDS >> kind) & 1
        end = min(start + length * on_reference * in_read, batch.fields.limit[record])
        for low in range(start, end, STRETCH):
            index, counted = offset + low - start, 0
            stretch = stretch_at(data, read, axis, low, end, index, rules.opposite)
            calls = stretch.calls
            while calls:
                bit, step = first_of(calls)
                calls, place, own, kept = (
                    calls ^ (1 << bit),
                    low + step,
                    (stretch.own >> bit) & 1,
                    (stretch.kept >> bit) & 1,
                )
                claimed, claim = is_claimed(claims, claim_rows, claim, place)
                count, site = 1 << (KEPT_SHIFT * kept), (place - pile.origin) * pile.strands
                if claimed:
                    overlapping += own
                elif data[read.qualities + index + step] < rules.min_base_quality:
                    poor += own
                elif not own:
                    atomic_add(pile.counts, site + 1, count)
                else:
                    context = context_along(batch, read, axis.words, number, start, end, place)
                    if (pile.contexts >> context) & 1:
                        atomic_add(pile.counts, site, count)
                    by_cycle = _BY_CYCLE + (min(cycle_of(read, index + step), CYCLES) * 2 + second) * _STATES
                    row = by_cycle if control == NO_CONTROL else _BY_CONTROL + control * _STATES
                    atomic_add(tallies, tally + row + context * 2 + kept, 1)
                    counted |= 1 << bit
            ignored += count_ones(stretch.ignored & stretch.own)
            if control == NO_CONTROL:
                counted &= before_cytosines(read, axis, low)
                cpc, cpc_kept = cpc + count_ones(counted), cpc_kept + count_ones(counted & stretch.kept)
        start, offset = start + length * on_reference, offset + length * in_read
    for total in ignored, overlapping, poor, cpc - cpc_kept, cpc_kept:
        if total:
            atomic_add(tallies, tally, total)
        tally += 1


class Caller:
    def __init__(self, backend: Backend, axis: Axis, rules: Rules) -> None:
        self._backend, self._settings = backend, (rules, axis)
        self._size = _BY_CONTROL + (int(axis.controls.max()) + 1) * _STATES
        self._tallies = backend.zeros(_COPIES * self._size, np.int64)

    def add(self, group: Group, first: int, last: int, pile: Pile) -> None:
        """Call the records from `first` up to `last`, which the pile must cover."""
        _call(self._backend, last - first, first, group, *self._settings, pile, self._tallies, self._size)

    def total(self) -> Calls:
        tally = self._backend.to_host(self._tallies).reshape(_COPIES, self._size).sum(axis=0)
        losses, cpc, by_cycle, by_control = np.split(tally, [_CPC, _BY_CYCLE, _BY_CONTROL])
        return Calls(by_cycle.reshape(-1, 2, _CONTEXTS, 2), cpc, by_control.reshape(-1, _CONTEXTS, 2), losses)
