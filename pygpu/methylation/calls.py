"""Call the cytosines under each read, and add the calls to their sites and to the tally by cycle."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam_boundaries import LENGTH_AT, get_int32, tags_offset
from pygpu.formats.bam_header import Header
from pygpu.formats.bam_records import QUERY_KINDS, Alignments, axis_of, operation_of
from pygpu.formats.bases import PER_WORD, N, bam_code, base_at, where_base, word_at
from pygpu.formats.contexts import CONTEXTS, A, C, G, T, context_at
from pygpu.formats.fasta import Genome
from pygpu.methylation.mates import CUT, WAITING, Group
from pygpu.methylation.reads import COUNTED, CYCLE_KINDS, Rules, extent
from pygpu.runtime.atomics import atomic_add
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import leading_zeros
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable
from pygpu.runtime.spans import stack

KEPT_SHIFT = 32  # a count is one word: the reads that kept the cytosine, above those that show thymine
CYCLES = 1000  # later ones are tallied as one more
LOSSES = "ignored_ends", "mate_overlap", "low_base_quality"
_IGNORED, _OVERLAP, _LOW_QUALITY, _CONTROL, _BY_CYCLE = 0, 1, 2, 3, 5  # the places in a tally
_CONTEXTS = len(CONTEXTS)
_TALLY = _BY_CYCLE + (CYCLES + 1) * 2 * _CONTEXTS * 2
_COPIES, _RECORDS_A_COPY = 64, 256  # so that few threads add to one counter at a time


class Axis(NamedTuple):
    """The header's contigs, laid end to end."""

    words: Int64s  # the reference
    starts: Int64s  # by contig, followed by the total
    shifts: Int64s  # by contig: from a place on the axis to its position in the words
    contigs: int


class Pile(NamedTuple):
    """The counts at each place of the axis from `origin` on."""

    counts: Int64s
    origin: int
    strands: int  # counts a place: that of the cytosine's own strand and, if 2, that of the opposite one
    contexts: int  # a bit for each context whose calls go to the sites


class Calls(NamedTuple):
    """On the host. The last index is 0 for converted, and 1 for methylated."""

    by_cycle: Int64s  # by cycle, mate and context; the control contig is left out
    control: Int64s
    losses: Int64s  # by the first of LOSSES that applies


def lay_axis(backend: Backend, header: Header, genome: Genome, contigs: Int64s) -> Axis:
    """`contigs` are the reference's numbers for the header's."""
    starts = axis_of(header)
    shifts = backend.to_host(genome.starts)[contigs] - starts[:-1]
    return Axis(genome.words, backend.to_device(starts), backend.to_device(shifts), len(contigs))


@portable
def _context_past_gap(
    batch: Alignments, record: int, words: Int64s, shift: int, number: int, place: int, inside: int, bottom: int
) -> int:
    """Take the context along the alignment, as Bismark does: over a deletion, and unknown at an insertion.

    The cytosine at `place` is followed on its strand by `inside` more bases of its operation `number`.
    """
    step, found, around = 1 - 2 * bottom, 0, stack(0, 1)
    kind, length, around[0] = bam.MATCH, inside, 0
    while found < 2:
        on_reference, in_read = bam.REFERENCE_KINDS >> kind & 1, QUERY_KINDS >> kind & 1
        if length and in_read and kind != bam.SOFT_CLIP:
            place, found, length = place + step * on_reference, found + 1, length - 1
            base = base_at(words, min(place, batch.fields.limit[record]) + shift) if on_reference else N
            around[0] |= base << 60 - 4 * (2 + step * found)
        else:
            place, number = place + step * length * on_reference, number + step
            within = 0 <= number < batch.fields.operations[record]
            kind, length = operation_of(batch, record, number) if within else (bam.MATCH, 2)
    return context_at(around, 2, bottom)


@kernel(grain=512)
def _call(
    item: int, first: int, group: Group, rules: Rules, axis: Axis, controls: Bytes, pile: Pile, tallies: Int64s
) -> None:
    (batch, reads, overlaps), record = group, first + item
    if reads.fate[record] != COUNTED or overlaps.role[record] == WAITING:
        return
    data, at, tally = batch.data, batch.offsets[record], record // _RECORDS_A_COPY % _COPIES * _TALLY
    bottom, second, reverse = reads.bottom[record], reads.second[record], reads.reverse[record]
    contig, size = get_int32(data, at + bam.CONTIG_AT), get_int32(data, at + LENGTH_AT)
    qualities = at + tags_offset(data, at) - size
    sequence, shift, cycles = qualities - (size + 1 >> 1), axis.shifts[contig], extent(batch, record, CYCLE_KINDS)
    first_cycle = rules.ignore_r2 if second else rules.ignore
    last_cycle = cycles - 1 - (rules.ignore_3prime_r2 if second else rules.ignore_3prime)
    low, high = 0, batch.fields.limit[record]
    if overlaps.role[record] == CUT:
        low, high = (overlaps.edge[record], high) if reverse else (low, overlaps.edge[record])

    start, offset, clipped = batch.fields.start[record], 0, 0
    ignored = overlapping = poor = 0
    for number in range(batch.fields.operations[record]):
        kind, length = operation_of(batch, record, number)
        on_reference, in_read = bam.REFERENCE_KINDS >> kind & 1, QUERY_KINDS >> kind & 1
        end = min(start + length * on_reference * in_read, batch.fields.limit[record])
        for stretch in range(start, end, PER_WORD):
            word = word_at(axis.words, stretch + shift)
            cytosines = where_base(word, G if bottom else C)
            if pile.strands == 2:
                cytosines |= where_base(word, C if bottom else G)
            while cytosines:
                bit = 63 - leading_zeros(cytosines)
                cytosines, place, base = cytosines ^ 1 << bit, stretch + (60 - bit >> 2), word >> bit & 15
                if place >= end:
                    break
                index, own = offset + place - start, (base == G) == bottom
                shown = data[sequence + (index >> 1)] >> 4 - 4 * (index & 1) & 15
                kept = shown == bam_code(base) or not shown  # 0 is "="
                if not kept and shown != bam_code(A if base == G else T):
                    continue
                cycle = cycles - 1 - clipped - index if reverse else clipped + index
                count, site = 1 << KEPT_SHIFT * kept, (place - pile.origin) * pile.strands
                if not first_cycle <= cycle <= last_cycle:
                    ignored += own
                elif not low <= place < high:
                    overlapping += own
                elif data[qualities + index] < rules.min_base_quality:
                    poor += own
                elif not own:
                    atomic_add(pile.counts, site + 1, count)
                else:
                    context = context_at(axis.words, place + shift, bottom)
                    if (inside := place - start if bottom else end - 1 - place) < 2:
                        context = _context_past_gap(batch, record, axis.words, shift, number, place, inside, bottom)
                    if pile.contexts >> context & 1:
                        atomic_add(pile.counts, site, count)
                    row = _BY_CYCLE + ((min(cycle, CYCLES) * 2 + second) * _CONTEXTS + context) * 2
                    atomic_add(tallies, tally + (_CONTROL if controls[contig] else row) + kept, 1)
        start, offset = start + length * on_reference, offset + length * in_read
        clipped += length * (kind == bam.HARD_CLIP)
    for loss, lost in (_IGNORED, ignored), (_OVERLAP, overlapping), (_LOW_QUALITY, poor):
        if lost:
            atomic_add(tallies, tally + loss, lost)


class Caller:
    def __init__(self, backend: Backend, axis: Axis, rules: Rules, controls: list[int]) -> None:
        """`controls` are the header's numbers of the control contigs."""
        self._backend, self._settings = (
            backend,
            (rules, axis, backend.to_device(np.isin(np.arange(axis.contigs), controls).astype(np.uint8))),
        )
        self._tallies = backend.zeros(_COPIES * _TALLY, np.int64)

    def add(self, group: Group, first: int, last: int, pile: Pile) -> None:
        """Call the records from `first` up to `last`, which the pile must cover."""
        _call(self._backend, last - first, first, group, *self._settings, pile, self._tallies)

    def total(self) -> Calls:
        tally = self._backend.to_host(self._tallies).reshape(_COPIES, _TALLY).sum(axis=0)
        return Calls(tally[_BY_CYCLE:].reshape(-1, 2, _CONTEXTS, 2), tally[_CONTROL:_BY_CYCLE], tally[:_CONTROL])
