"""Call the cytosines under each read, and add the calls to the pileup and to the M-bias tally by cycle."""

from collections.abc import Generator, Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from pygpu.formats.bam.records import BamBatch
from pygpu.formats.contexts import CONTEXTS
from pygpu.methylation.controls import NO_CONTROL
from pygpu.methylation.cytosines import (
    CallRules,
    before_cytosines,
    context_along,
    cycle_of,
    cytosines_at,
    first_of,
    read_of,
)
from pygpu.methylation.overlaps import claim_rule
from pygpu.methylation.sites import KEPT_SHIFT, OPPOSITE_STRAND, OWN_STRAND, SiteSelection
from pygpu.pileup.axis import ReferenceAxis
from pygpu.pileup.bases import BASES_AT_ONCE, base_quality
from pygpu.pileup.cigar import before_cigar, index_at, next_operation
from pygpu.pileup.claims import is_claimed
from pygpu.pileup.counts import CountPile, FinishedCounts, PositionCounts, counter_at
from pygpu.pileup.filters import PileupReads
from pygpu.pileup.mates import MatedBatch, is_due, pair_mates
from pygpu.pileup.sweep import sweep
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.kernels import Int64s, kernel
from pygpu.runtime.overlap import ReadAhead

CYCLES = 1000  # that the M-bias table has. Calls in later ones are tallied together, as one more
LOSSES = "ignored_ends", "mate_overlap", "low_base_quality"
_CPC, _BY_CYCLE = len(LOSSES), len(LOSSES) + 2  # offsets in a tally, which starts with the losses
_CONTEXTS = len(CONTEXTS)
_STATES = 2 * _CONTEXTS
_BY_CONTROL = _BY_CYCLE + (CYCLES + 1) * 2 * _STATES
_COPIES, _RECORDS_A_COPY = 64, 1024  # so that few threads add to one counter at a time


class CallTotals(NamedTuple):
    """On the host. The last index is 0 for converted, and 1 for methylated."""

    by_cycle: Int64s  # the sample's, by cycle, mate and context
    cpc: Int64s  # its calls whose next base is a cytosine
    by_control: Int64s  # by control and context
    losses: Int64s  # by the first of LOSSES that applies


class _Tallies(NamedTuple):
    counters: Int64s  # _COPIES of `size` each
    size: int
    controls: Int64s  # by contig: its number among the controls, or NO_CONTROL


@kernel(grain=4 * _RECORDS_A_COPY)
def _call(
    item: int,
    first: int,
    mated: MatedBatch,
    rules: CallRules,
    axis: ReferenceAxis,
    contexts: int,
    counts: PositionCounts,
    tallies: _Tallies,
) -> None:
    """Tally one record's calls, and add to their sites those whose context has a bit in `contexts`."""
    batch, record = mated.batch, first + item
    if not is_due(mated, record):
        return
    read, data = read_of(batch, mated.reads, record, rules, axis), batch.data
    tally, second = item // _RECORDS_A_COPY % _COPIES * tallies.size, mated.reads.second[record]
    control = tallies.controls[read.contig]
    operation, fragment = before_cigar(batch, record), mated.links.fragment[record]
    claim = mated.links.claim_row[record]
    ignored = overlapping = poor = cpc = cpc_kept = 0
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        for low in range(operation.start, operation.aligned_end, BASES_AT_ONCE):
            index, counted = index_at(operation, low), 0
            masks = cytosines_at(data, read, axis.words, low, operation.aligned_end, index, rules.opposite)
            calls = masks.calls
            while calls:
                bit, step = first_of(calls)
                calls, position = calls ^ (1 << bit), low + step
                own, kept = (masks.own >> bit) & 1, (masks.kept >> bit) & 1
                claimed, claim = is_claimed(mated.claims, mated.claim_rows, fragment, claim, position)
                count = 1 << (KEPT_SHIFT * kept)
                if claimed:
                    overlapping += own
                elif base_quality(data, read.bases, index + step) < rules.min_base_quality:
                    poor += own
                elif not own:
                    atomic_add(counts.counters, counter_at(counts, position, OPPOSITE_STRAND), count)
                else:
                    context = context_along(batch, read, axis.words, operation, position)
                    if (contexts >> context) & 1:
                        atomic_add(counts.counters, counter_at(counts, position, OWN_STRAND), count)
                    by_cycle = _BY_CYCLE + (min(cycle_of(read, index + step), CYCLES) * 2 + second) * _STATES
                    row = by_cycle if control == NO_CONTROL else _BY_CONTROL + control * _STATES
                    atomic_add(tallies.counters, tally + row + context * 2 + kept, 1)
                    counted |= 1 << bit
            ignored += count_ones(masks.ignored & masks.own)
            if control == NO_CONTROL:
                counted &= before_cytosines(read, axis.words, low)
                cpc, cpc_kept = cpc + count_ones(counted), cpc_kept + count_ones(counted & masks.kept)
    for total in ignored, overlapping, poor, cpc - cpc_kept, cpc_kept:
        if total:
            atomic_add(tallies.counters, tally, total)
        tally += 1


class MethylationCaller:
    """`controls` is on the device, as `control_numbers` gives it."""

    def __init__(
        self, backend: Backend, axis: ReferenceAxis, controls: Int64s, rules: CallRules, selection: SiteSelection
    ) -> None:
        self._backend, self._axis, self._rules, self._selection = backend, axis, rules, selection
        size = _BY_CONTROL + (int(backend.to_host(controls).max()) + 1) * _STATES
        self._tallies = _Tallies(backend.zeros(_COPIES * size, np.int64), size, controls)

    def pile_up(self, batches: Iterable[tuple[BamBatch, PileupReads]], window: int) -> Generator[FinishedCounts]:
        """Yield the final counts of the sites along the axis, `window` positions at a time or fewer.

        Another thread takes the batches and pairs their mates, until the generator is closed.
        """
        backend, axis, rules, selection = self._backend, self._axis, self._rules, self._selection

        def count(mated: MatedBatch, first: int, last: int, counts: PositionCounts) -> None:
            _call(backend, last - first, first, mated, rules, axis, selection.contexts, counts, self._tallies)

        pile = CountPile(backend, count, 2 if rules.opposite else 1, axis.length, window, selection.every_cytosine)
        rule = claim_rule(backend, rules, axis) if rules.overlaps_once else None
        with closing(ReadAhead(pair_mates(backend, batches, rule), 1)) as mated:
            yield from sweep(backend, mated, pile)

    def total(self) -> CallTotals:
        tally = self._backend.to_host(self._tallies.counters).reshape(_COPIES, -1).sum(axis=0)
        losses, cpc, by_cycle, by_control = np.split(tally, [_CPC, _BY_CYCLE, _BY_CONTROL])
        return CallTotals(by_cycle.reshape(-1, 2, _CONTEXTS, 2), cpc, by_control.reshape(-1, _CONTEXTS, 2), losses)
