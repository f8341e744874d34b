"""`AlignedBatch`: the alignments of a batch of reads, as any mapper gives them; and what kernels derive from it."""

from typing import Any, NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bases import code_of, complement, word_of_letters
from pygpu.formats.fasta.reference import Genome
from pygpu.formats.fastq.records import PHRED, ReadColumns
from pygpu.formats.letters import EACH_BYTE
from pygpu.reads.batch import QC_PASSED, EncodedTags, ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import wrapped_product, wrapped_sum
from pygpu.runtime.device.byte_words import byte_sum, load_bytes
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, element_type, fields, inlined, portable

HIGHEST_MAPQ, CONFIDENT_MAPQ = 60, 20
_GOOD_QUALITY = 15
_INSERT_TOLERANCE = 100  # bases by which one pair's insert may differ between two copies of a repeat


class AlignedBatch(NamedTuple):
    """Reads and their SAM records, as flat columns on the device. Make one with `new_batch`.

    Read r has the records from first_record[r] up to first_record[r + 1]. The first is its primary, which an unmapped
    read has too. Mates are the reads 2i and 2i + 1. Of an unmapped record's columns, only those up to `mapq` are used.

    Spans are 0-based and half-open. Reference positions are those of `genome`, in which the contigs lie end to end.
    Query positions are along the read as it lies on the reference's forward strand, and the bases outside that span
    are clipped. A CIGAR operation, and so a read, has fewer than 2**27 bases.
    """

    # From the `ReadBatch`.
    text: Bytes
    reads: ReadColumns
    paired: bool
    read_group: int
    read_tags: EncodedTags  # by read; they end each of its records, and must not repeat a tag that the encoder writes
    qc_status: Bytes  # by read; any but QC_PASSED flags its records as QC_FAIL

    soft_clip_supplementary: bool
    split_as_secondary: bool  # a SUPPLEMENTARY record is written with the flag SECONDARY in its place
    genome: Genome
    first_record: Int64s  # by read, and then the number of records
    cigar: Int32s  # operations as BAM packs them, of the kinds M, I and D only

    # By record.
    read: Int32s
    contig: Int32s  # -1 if it is unmapped
    flag: Int16s  # only PROPER_PAIR, SECONDARY and SUPPLEMENTARY: `sam_flag` derives the other bits
    reverse: Bytes
    mapq: Bytes  # 0 to HIGHEST_MAPQ
    reference_start: Int64s
    reference_end: Int64s
    query_start: Int32s
    query_end: Int32s
    cigar_start: Int64s  # its span of `cigar`
    cigar_end: Int64s
    score: Int32s  # AS
    suboptimal_score: Int32s  # XS
    hit_count: Int32s  # NH, the number of the read's primary and secondary records; 0 leaves the tag out
    original_strand: Bytes  # 1 if a bisulfite read is of the original bottom strand (OB) or its complement, else 0
    record_tags: EncodedTags  # the mapper's own, which follow NM and MD


def new_batch(
    backend: Backend, genome: Genome, reads: ReadBatch, first_record: Int64s, records: int, cigar: Int32s
) -> AlignedBatch:
    """Return a batch of this many records, with no `record_tags`. The mapper must fill the other columns by record."""

    def no_tags(rows: int) -> EncodedTags:
        return EncodedTags(backend.empty(0, np.uint8), backend.empty(0, np.int64), backend.zeros(rows, np.int32))

    given: dict[str, Any] = {
        "text": reads.text,
        "reads": reads.reads,
        "paired": reads.paired,
        "read_group": reads.read_group,
        "read_tags": no_tags(reads.size) if reads.tags is None else reads.tags,
        "qc_status": backend.full(reads.size, QC_PASSED, np.uint8) if reads.qc_status is None else reads.qc_status,
        "soft_clip_supplementary": False,
        "split_as_secondary": False,
        "genome": genome,
        "first_record": first_record,
        "cigar": cigar,
        "record_tags": no_tags(records),
    }
    return AlignedBatch._make(
        given[name] if name in given else backend.empty(records, element_type(kind) or np.int64)
        for name, kind in fields(AlignedBatch).items()
    )


@portable
def query_base(text: Bytes, bases: int, length: int, reverse: int, place: int) -> int:
    """Return the code at a query position, of the read whose `length` letters start at text[bases]."""
    return complement(code_of(text[bases + length - 1 - place])) if reverse else code_of(text[bases + place])


@inlined
def query_word(text: Bytes, bases: int, length: int, reverse: int, place: int, count: int) -> int:
    """Like `query_base`, for 1 to 16 positions from `place` on, as in `word_of_letters`."""
    return word_of_letters(text, bases + (length - place - count if reverse else place), count, reverse)


@portable
def failed_filters(batch: AlignedBatch, read: int) -> bool:
    return batch.qc_status[read] != QC_PASSED


@portable
def _good_qualities(letters: int) -> int:
    """Sum those of eight letters' qualities that are _GOOD_QUALITY or more."""
    raised = wrapped_sum(letters & (127 * EACH_BYTE), (128 - PHRED - _GOOD_QUALITY) * EACH_BYTE)
    good = ((raised | letters) >> 7) & EACH_BYTE
    return byte_sum(wrapped_sum(letters & wrapped_product(good, 255), -PHRED * good))


@portable
def quality_sum(batch: AlignedBatch, read: int) -> int:
    """Sum a read's qualities of _GOOD_QUALITY or more, by which Picard and samtools choose among duplicates."""
    total, cursor = 0, batch.reads.qualities[read]
    end = cursor + batch.reads.length[read]
    while cursor + 8 <= end:
        total, cursor = total + _good_qualities(load_bytes(batch.text, cursor, 8)), cursor + 8
    return total + _good_qualities(load_bytes(batch.text, cursor, end - cursor)) if cursor < end else total


@portable
def mapped_mate(batch: AlignedBatch, read: int) -> int:
    """Return the mate's primary record, or -1 if there is no mate or it is unmapped."""
    if batch.paired and batch.contig[batch.first_record[read ^ 1]] >= 0:
        return batch.first_record[read ^ 1]
    return -1


@portable
def template_length(batch: AlignedBatch, record: int, mate: int) -> int:
    """Return TLEN, from the record's 5' end to its mate's, as samtools and Picard measure it."""
    if mate < 0 or batch.contig[record] != batch.contig[mate]:
        return 0
    own_end = batch.reference_end[record] if batch.reverse[record] else batch.reference_start[record]
    mate_end = batch.reference_end[mate] if batch.reverse[mate] else batch.reference_start[mate]
    return mate_end - own_end


@portable
def _signed_insert(batch: AlignedBatch, record: int, mate: int) -> int:
    """Return the insert size, which is negative if the mates face outwards, and 0 if they have one strand."""
    return template_length(batch, record, mate) * (batch.reverse[mate] - batch.reverse[record])


@inlined
def mate_record(batch: AlignedBatch, record: int) -> int:
    """Return the mapped record that this one's mate fields describe, or -1.

    That is the mate's primary, with one exception. A secondary record of a proper pair takes the mate's secondary that
    lies as the primaries do, at about their insert size: the nearest to that size, and among equals the first.
    """
    read = batch.read[record]
    mate = mapped_mate(batch, read)
    if batch.flag[record] & bam.SECONDARY and batch.flag[batch.first_record[read]] & bam.PROPER_PAIR:
        insert, nearest = _signed_insert(batch, batch.first_record[read], mate), _INSERT_TOLERANCE + 1
        for other in range(mate + 1, batch.first_record[(read ^ 1) + 1]):
            length = _signed_insert(batch, record, other)
            if batch.flag[other] & bam.SECONDARY and length * insert > 0 and abs(length - insert) < nearest:
                mate, nearest = other, abs(length - insert)
    return mate


@portable
def sam_flag(batch: AlignedBatch, record: int, mate: int) -> int:
    """Return all of FLAG but DUPLICATE. `mate` is the record's `mate_record`."""
    read = batch.read[record]
    flag = batch.flag[record] | (bam.QC_FAIL * failed_filters(batch, read))
    if batch.split_as_secondary and flag & bam.SUPPLEMENTARY:
        flag ^= bam.SUPPLEMENTARY | bam.SECONDARY
    flag |= (bam.UNMAPPED * (batch.contig[record] < 0)) | (bam.REVERSE * batch.reverse[record])
    if batch.paired:
        flag |= bam.PROPER_PAIR * (mate > batch.first_record[read ^ 1])  # two secondary records that face each other
        flag |= bam.PAIRED | (bam.SECOND if read & 1 else bam.FIRST)
        flag |= bam.MATE_UNMAPPED if mate < 0 else bam.MATE_REVERSE * batch.reverse[mate]
    return flag


@portable
def is_hard_clipped(batch: AlignedBatch, record: int) -> bool:
    return (batch.flag[record] & bam.SUPPLEMENTARY) != 0 and not batch.soft_clip_supplementary


@portable
def stored_span(batch: AlignedBatch, record: int) -> tuple[int, int]:
    """Return the query span that a record's SEQ holds: the whole read, unless it is hard-clipped."""
    if is_hard_clipped(batch, record):
        return batch.query_start[record], batch.query_end[record]
    return 0, batch.reads.length[batch.read[record]]


@portable
def unclipped_five_prime(batch: AlignedBatch, record: int) -> int:
    """Return the reference position that the read's 5' base would have, were it not clipped."""
    if batch.reverse[record]:
        return batch.reference_end[record] - 1 + batch.reads.length[batch.read[record]] - batch.query_end[record]
    return batch.reference_start[record] - batch.query_start[record]


@portable
def _span_in_read(batch: AlignedBatch, record: int) -> tuple[int, int]:
    """Return a record's aligned bases, 0-based and half-open in the read as it was sequenced."""
    if batch.reverse[record]:
        length = batch.reads.length[batch.read[record]]
        return length - batch.query_end[record], length - batch.query_start[record]
    return batch.query_start[record], batch.query_end[record]


@portable
def share_read_bases(batch: AlignedBatch, record: int, other_batch: AlignedBatch, other: int) -> bool:
    """Say whether two mapped records of one read overlap in it by at least half of the shorter."""
    (start, end), (other_start, other_end) = _span_in_read(batch, record), _span_in_read(other_batch, other)
    return 2 * (min(end, other_end) - max(start, other_start)) >= min(end - start, other_end - other_start)
