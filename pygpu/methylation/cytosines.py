"""What one read shows at the cytosines of the reference: whether its base there is a call, and in which context."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.boundaries import LENGTH_AT, get_int32, tags_offset
from pygpu.formats.bam.header import Header
from pygpu.formats.bam.records import QUERY_KINDS, BamBatch, axis_of, operation_of
from pygpu.formats.bases import PER_WORD, N, bam_code, base_at, where_base, word_at
from pygpu.formats.contexts import A, C, G, T, context_at
from pygpu.formats.fasta.reference import Genome
from pygpu.methylation.reads import CYCLE_KINDS, Reads, Rules, extent
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import leading_zeros, shift_right
from pygpu.runtime.device.spans import load_word, stack
from pygpu.runtime.kernels import Bytes, Int64s, inlined, portable

STRETCH = PER_WORD - 1  # the bases that eight bytes of a BAM record hold, from any index on
NO_CONTROL = -1


class Axis(NamedTuple):
    """The header's contigs, laid end to end."""

    words: Int64s  # the reference
    starts: Int64s  # by contig, followed by the total
    shifts: Int64s  # by contig: from a place on the axis to its position in the words
    controls: Int64s  # by contig: its number among the controls, or NO_CONTROL
    contigs: int


class Read(NamedTuple):
    """A record that counts, as a kernel holds it. Indices are those of its bases, from the left."""

    record: int
    contig: int
    shift: int  # its contig's
    bottom: int
    sequence: int  # an offset in the batch's data
    qualities: int  # likewise
    first_cycle: int  # that of index 0
    step: int  # in cycles, from one index to the next: 1 or -1
    first_index: int  # that is not ignored
    end_index: int  # likewise, and exclusive


class Stretch(NamedTuple):
    """Masks over a word of aligned bases, with the lowest bit of each base's four."""

    calls: int  # cytosines that the read shows as kept or as converted
    ignored: int  # those that would be calls, but for the --ignore options
    kept: int
    own: int  # cytosines of the read's strand


def lay_axis(backend: Backend, header: Header, genome: Genome, contigs: Int64s, controls: Sequence[int]) -> Axis:
    """`contigs` are the reference's numbers for the header's, and `controls` are some of the header's."""
    starts = axis_of(header)
    shifts = backend.to_host(genome.starts)[contigs] - starts[:-1]
    numbers = np.full(len(contigs), NO_CONTROL, np.int64)
    numbers[list(controls)] = np.arange(len(controls))
    on_device = backend.to_device
    return Axis(genome.words, on_device(starts), on_device(shifts), on_device(numbers), len(contigs))


@portable
def read_of(batch: BamBatch, reads: Reads, record: int, rules: Rules, axis: Axis) -> Read:
    data, at, second, reverse = batch.data, batch.offsets[record], reads.second[record], reads.reverse[record]
    contig, size = get_int32(data, at + bam.CONTIG_AT), get_int32(data, at + LENGTH_AT)
    qualities, last_cycle = at + tags_offset(data, at) - size, extent(batch, record, CYCLE_KINDS) - 1
    kind, length = operation_of(batch, record, 0)
    clipped = length * (kind == bam.HARD_CLIP)
    head, tail = (rules.ignore_r2, rules.ignore_3prime_r2) if second else (rules.ignore, rules.ignore_3prime)
    return Read(
        record,
        contig,
        axis.shifts[contig],
        reads.bottom[record],
        qualities - ((size + 1) >> 1),
        qualities,
        last_cycle - clipped if reverse else clipped,
        1 - 2 * reverse,
        (tail if reverse else head) - clipped,
        last_cycle + 1 - (head if reverse else tail) - clipped,
    )


@portable
def cycle_of(read: Read, index: int) -> int:
    return read.first_cycle + read.step * index


@portable
def shown_from(data: Bytes, read: Read, index: int) -> int:
    """Return STRETCH bases as a word in BAM's codes, where 0 is "=". Any beyond the read's end are arbitrary."""
    wanted = read.sequence + (index >> 1)
    at = min(wanted, read.qualities - 8)  # the data may end soon after the sequence
    word = load_word(data, at)  # whose bytes are then reversed
    word = ((word & 0x00FF00FF00FF00FF) << 8) | ((word >> 8) & 0x00FF00FF00FF00FF)
    word = ((word & 0x0000FFFF0000FFFF) << 16) | ((word >> 16) & 0x0000FFFF0000FFFF)
    return ((word << 32) | shift_right(word, 32)) << (8 * (wanted - at) + 4 * (index & 1))


@portable
def _first_bases(count: int) -> int:
    return ~shift_right(-1, 4 * min(max(count, 0), STRETCH))


@inlined
def stretch_at(data: Bytes, read: Read, axis: Axis, place: int, end: int, index: int, both_strands: bool) -> Stretch:
    """Take up to STRETCH aligned bases, from `place` and the read's `index` on, and not beyond `end`."""
    word, shown = word_at(axis.words, place + read.shift), shown_from(data, read, index)
    top, bottom, same = where_base(word, C), where_base(word, G), where_base(shown, 0)
    kept = (top & (where_base(shown, bam_code(C)) | same)) | (bottom & (where_base(shown, bam_code(G)) | same))
    converted = (top & where_base(shown, bam_code(T))) | (bottom & where_base(shown, bam_code(A)))
    own = bottom if read.bottom else top
    calls = (kept | converted) & (-1 if both_strands else own) & _first_bases(end - place)
    heeded = _first_bases(read.end_index - index) & ~_first_bases(read.first_index - index)
    return Stretch(calls & heeded, calls & ~heeded, kept, own)


@portable
def before_cytosines(read: Read, axis: Axis, place: int) -> int:
    """Mask the bases from `place` on that a cytosine follows, on the read's strand."""
    return where_base(word_at(axis.words, place + read.shift + 1 - 2 * read.bottom), G if read.bottom else C)


@portable
def first_of(bases: int) -> tuple[int, int]:
    """Return the first bit that is set in one of a stretch's masks, and that base's distance from the start."""
    zeros = leading_zeros(bases)
    return 63 - zeros, zeros >> 2


@portable
def _context_past_gap(batch: BamBatch, read: Read, words: Int64s, number: int, place: int, inside: int) -> int:
    """The cytosine at `place` is followed on its strand by `inside` more bases of its operation `number`."""
    record, step, found, around = read.record, 1 - 2 * read.bottom, 0, stack(0, 1)
    kind, length, around[0] = bam.MATCH, inside, 0
    while found < 2:
        on_reference, in_read = (bam.REFERENCE_KINDS >> kind) & 1, (QUERY_KINDS >> kind) & 1
        if length and in_read and kind != bam.SOFT_CLIP:
            place, found, length = place + step * on_reference, found + 1, length - 1
            base = base_at(words, min(place, batch.fields.limit[record]) + read.shift) if on_reference else N
            around[0] |= base << (60 - 4 * (2 + step * found))
        else:
            place, number = place + step * length * on_reference, number + step
            within = 0 <= number < batch.fields.operations[record]
            kind, length = operation_of(batch, record, number) if within else (bam.MATCH, 2)
    return context_at(around, 2, read.bottom)


@inlined
def context_along(batch: BamBatch, read: Read, words: Int64s, number: int, start: int, end: int, place: int) -> int:
    """Take the context along the alignment, as Bismark does: over a deletion, and unknown at an insertion.

    The cytosine at `place` is in the operation `number`, which covers the places from `start` up to `end`.
    """
    if (inside := place - start if read.bottom else end - 1 - place) < 2:
        return _context_past_gap(batch, read, words, number, place, inside)
    return context_at(words, place + read.shift, read.bottom)
