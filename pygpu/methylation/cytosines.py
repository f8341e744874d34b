"""What one read shows at the cytosines of the reference: whether its base there is a call, and in which context.

Fifteen bases are compared at once, four bits each in a 64-bit word (SWAR). A cytosine of the bottom strand is a G of
the reference, which conversion turns into A.
"""

from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bases import A, C, G, N, T, bam_code, base_at, where_base, word_at
from pygpu.formats.contexts import context_at, context_of
from pygpu.pileup.axis import ReferenceAxis
from pygpu.pileup.bases import BASES_AT_ONCE, ReadBases, bases_of, read_word
from pygpu.pileup.cigar import CigarOperation, before_cigar, cigar_length, next_operation, position_along
from pygpu.pileup.filters import PileupReads
from pygpu.runtime.device.bits import leading_zeros, shift_right
from pygpu.runtime.kernels import Bytes, Int64s, inlined, portable

_CYCLE_KINDS = bam.QUERY_KINDS | (1 << bam.HARD_CLIP)  # the kinds of CIGAR operation whose bases were sequenced


class CallRules(NamedTuple):
    min_base_quality: int
    ignore: int  # cycles at the 5' end of read 1, and so on, as in Bismark
    ignore_r2: int
    ignore_3prime: int
    ignore_3prime_r2: int
    overlaps_once: bool
    opposite: bool  # the bases opposite the other strand's cytosines count too, to find variants


class BisulfiteRead(NamedTuple):
    """A record that counts, as a kernel holds it. Indices are those of SEQ."""

    record: int
    contig: int
    shift: int  # its contig's, from the axis to the packed reference
    bottom: int  # 1 if it tells of the bottom strand's cytosines
    bases: ReadBases
    first_cycle: int  # that of index 0
    step: int  # in cycles, from one index to the next: 1 or -1
    first_index: int  # that is not ignored
    end_index: int  # likewise, and exclusive


class CytosineMasks(NamedTuple):
    """Masks over a word of aligned bases, with the lowest bit of each base's four."""

    calls: int  # cytosines that the read shows as kept or as converted
    ignored: int  # those that would be calls, but for the --ignore options
    kept: int  # those that it shows unconverted
    own: int  # cytosines of the read's strand


@portable
def read_of(batch: BamBatch, reads: PileupReads, record: int, rules: CallRules, axis: ReferenceAxis) -> BisulfiteRead:
    second, reverse = reads.second[record], reads.reverse[record]
    contig = bam.get_int32(batch.data, batch.offsets[record] + bam.CONTIG_AT)
    last_cycle = cigar_length(batch, record, _CYCLE_KINDS) - 1
    leftmost = next_operation(batch, record, before_cigar(batch, record))
    clipped = leftmost.length * (leftmost.kind == bam.HARD_CLIP)
    head, tail = (rules.ignore_r2, rules.ignore_3prime_r2) if second else (rules.ignore, rules.ignore_3prime)
    return BisulfiteRead(
        record,
        contig,
        axis.shifts[contig],
        reads.bottom[record],
        bases_of(batch, record),
        last_cycle - clipped if reverse else clipped,
        1 - 2 * reverse,
        (tail if reverse else head) - clipped,
        last_cycle + 1 - (head if reverse else tail) - clipped,
    )


@portable
def cycle_of(read: BisulfiteRead, index: int) -> int:
    return read.first_cycle + read.step * index


@portable
def _first_bases(count: int) -> int:
    return ~shift_right(-1, 4 * min(max(count, 0), BASES_AT_ONCE))


@inlined
def cytosines_at(
    data: Bytes, read: BisulfiteRead, words: Int64s, position: int, end: int, index: int, both_strands: bool
) -> CytosineMasks:
    """Compare up to BASES_AT_ONCE aligned bases, from `position` and the read's `index` on, and not beyond `end`."""
    word, shown = word_at(words, position + read.shift), read_word(data, read.bases, index)
    top, bottom, same = where_base(word, C), where_base(word, G), where_base(shown, 0)
    kept = (top & (where_base(shown, bam_code(C)) | same)) | (bottom & (where_base(shown, bam_code(G)) | same))
    converted = (top & where_base(shown, bam_code(T))) | (bottom & where_base(shown, bam_code(A)))
    own = bottom if read.bottom else top
    calls = (kept | converted) & (-1 if both_strands else own) & _first_bases(end - position)
    heeded = _first_bases(read.end_index - index) & ~_first_bases(read.first_index - index)
    return CytosineMasks(calls & heeded, calls & ~heeded, kept, own)


@portable
def before_cytosines(read: BisulfiteRead, words: Int64s, position: int) -> int:
    """Mask the bases from `position` on that a cytosine follows, on the read's strand."""
    return where_base(word_at(words, position + read.shift + 1 - 2 * read.bottom), G if read.bottom else C)


@portable
def first_of(mask: int) -> tuple[int, int]:
    """Return the highest bit that is set in one of the masks, and that base's distance from the word's first."""
    zeros = leading_zeros(mask)
    return 63 - zeros, zeros >> 2


@portable
def _context_past_gap(
    batch: BamBatch, read: BisulfiteRead, words: Int64s, operation: CigarOperation, position: int
) -> int:
    """The two bases gather below a marker bit. A loop over range(2) would be unrolled, which costs a GPU registers."""
    distance, following = 0, 1
    while following < (1 << 8):
        distance += 1 - 2 * read.bottom
        neighbour, aligned = position_along(batch, read.record, operation, position, distance)
        base = base_at(words, min(neighbour, batch.fields.limit[read.record]) + read.shift) if aligned else N
        following = (following << 4) | base
    return context_of((following >> 4) & 15, following & 15, read.bottom)


@inlined
def context_along(batch: BamBatch, read: BisulfiteRead, words: Int64s, operation: CigarOperation, position: int) -> int:
    """Take a cytosine's context along the alignment, as Bismark does: over a deletion, and unknown at an insertion."""
    if (position - operation.start if read.bottom else operation.aligned_end - 1 - position) < 2:
        return _context_past_gap(batch, read, words, operation, position)
    return context_at(words, position + read.shift, read.bottom)
