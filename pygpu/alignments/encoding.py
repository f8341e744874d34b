"""Encode an `AlignedBatch` as BAM records (SAM specification, section 4.2), each with its coordinate sort key.

One function, `_put_record`, runs twice: from a MEASURING cursor to give each record's size, and after a prefix sum
of the sizes to write it. The tags are NM, MD, the mapper's own, AS, XS, NH, SA, MC, MQ, ms, RG, and then the
read's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import (
    AlignedBatch,
    is_hard_clipped,
    mapped_mate,
    mate_record,
    quality_sum,
    query_base,
    sam_flag,
    stored_span,
    template_length,
)
from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.ascii import COMMA, MINUS, PLUS, SEMICOLON
from pygpu.formats.bam import put_number_tag, put_operation_text, tag
from pygpu.formats.bases import N, bam_code, base_at, letter_of
from pygpu.formats.byte_cursor import MEASURING, get_bytes, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.device_strings import DeviceStrings, put_string, upload_strings
from pygpu.formats.fasta.reference import MOST_POSITIONS, Reference
from pygpu.formats.fastq.records import PHRED
from pygpu.reads.batch import EncodedTags, read_name
from pygpu.reads.read_groups import ReadGroup
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

NM, MD, AS, XS, RG, MC, MQ, SA, NH = map(tag, ("NM", "MD:Z", "AS", "XS", "RG:Z", "MC:Z", "MQ", "SA:Z", "NH"))
MS, XA = map(tag, ("ms", "XA:Z"))
CARET = ord("^")
MOST_CIGAR_OPERATIONS = (1 << 16) - 1  # BAM counts them in two bytes
# A sort key is the position, the strand, and then the template's number less its low TEMPLATE_BLOCK_BITS. With a
# stable sort that keeps the input's order; and few records share a key, however many share a position.
_BLOCK_NUMBER_BITS, TEMPLATE_BLOCK_BITS = 27, 12
NOT_MARKABLE = -1  # the label of a record that is never flagged as a duplicate


def header_names(backend: Backend, reference: Reference, groups: Sequence[ReadGroup]) -> DeviceStrings:
    """Return the contigs' names and then the read groups' IDs."""
    return upload_strings(backend, [*reference.names, *(group["ID"] for group in groups)])


class _TagValues(NamedTuple):
    """By record: what takes a pass over a read, and so is found only once."""

    edit_distance: Int32s  # NM
    md_length: Int32s  # of the MD tag's text
    mate_score: Int32s  # ms, the mate's `quality_sum`; in any record of a pair


@portable
def _put_tags(data: Bytes, cursor: int, tags: EncodedTags, row: int) -> int:
    return put_text(data, cursor, tags.data, tags.start[row], tags.length[row]) if tags.length[row] else cursor


@portable
def _put_md(data: Bytes, cursor: int, batch: AlignedBatch, record: int) -> tuple[int, int]:
    """Write the MD tag's text; return the cursor and NM. As in samtools, equal letters match unless they are N."""
    read = batch.read[record]
    bases, length, reverse = batch.reads.bases[read], batch.reads.length[read], batch.reverse[record]
    position, place = batch.reference_start[record], batch.query_start[record]
    matched = edits = 0
    for number in range(batch.cigar_start[record], batch.cigar_end[record]):
        size, kind = batch.cigar[number] >> 4, batch.cigar[number] & 15
        if kind == bam.MATCH:
            end = place + size
            while place < end:
                base = base_at(batch.genome.words, position)
                if base == query_base(batch.text, bases, length, reverse, place) and base != N:
                    matched += 1
                else:
                    cursor = put_byte(data, put_decimal(data, cursor, matched), letter_of(base))
                    matched, edits = 0, edits + 1
                position, place = position + 1, place + 1
        elif kind == bam.DELETION:
            cursor = put_byte(data, put_decimal(data, cursor, matched), CARET)
            for deleted in range(position, position + size):
                cursor = put_byte(data, cursor, letter_of(base_at(batch.genome.words, deleted)))
            position, matched, edits = position + size, 0, edits + size
        else:
            place, edits = place + size, edits + size
    return put_decimal(data, cursor, matched), edits


@portable
def _put_cigar(data: Bytes, cursor: int, batch: AlignedBatch, record: int, clip: int, as_text: bool) -> int:
    """Write the operations between their two clips, which are of the kind `clip`. An empty one is left out."""
    first, last = batch.cigar_start[record], batch.cigar_end[record]
    for number in range(first - 1, last + 1):
        if number < first:
            operation = (batch.query_start[record] << 4) | clip
        elif number == last:
            operation = ((batch.reads.length[batch.read[record]] - batch.query_end[record]) << 4) | clip
        else:
            operation = batch.cigar[number]
        if operation >> 4:
            cursor = put_operation_text(data, cursor, operation) if as_text else put_bytes(data, cursor, operation, 4)
    return cursor


@portable
def _contig_and_position(batch: AlignedBatch, record: int) -> tuple[int, int]:
    """Return a mapped record's contig and its 0-based position there; for the record -1, what BAM writes for none."""
    if record < 0:
        return -1, -1
    return batch.contig[record], batch.reference_start[record] - batch.genome.starts[batch.contig[record]]


@portable
def _positioned_by(batch: AlignedBatch, record: int) -> int:
    """Return the record whose position this one is written with: itself, or if it is unmapped its mate; else -1."""
    return record if batch.contig[record] >= 0 else mapped_mate(batch, batch.read[record])


@portable
def _put_sa_tag(data: Bytes, cursor: int, batch: AlignedBatch, record: int, names: DeviceStrings, edits: Int32s) -> int:
    """List the other parts of a chimeric alignment, if there are any."""
    read, start = batch.read[record], cursor
    for part in range(batch.first_record[read], batch.first_record[read + 1]):
        if part != record and not (batch.flag[part] | batch.flag[record]) & bam.SECONDARY:
            if cursor == start:
                cursor = put_bytes(data, cursor, SA, 3)
            contig, position = _contig_and_position(batch, part)
            cursor = put_byte(data, put_string(data, cursor, names, contig), COMMA)
            cursor = put_byte(data, put_decimal(data, cursor, position + 1), COMMA)
            cursor = put_byte(data, put_byte(data, cursor, MINUS if batch.reverse[part] else PLUS), COMMA)
            cursor = put_byte(data, _put_cigar(data, cursor, batch, part, bam.SOFT_CLIP, True), COMMA)
            cursor = put_byte(data, put_decimal(data, cursor, batch.mapq[part]), COMMA)
            cursor = put_byte(data, put_decimal(data, cursor, edits[part]), SEMICOLON)
    return cursor if cursor == start else put_byte(data, cursor, 0)


@portable
def _put_record(
    data: Bytes, first: int, batch: AlignedBatch, record: int, names: DeviceStrings, values: _TagValues
) -> int:
    """Write a record from `first`, but only leave room for SEQ and QUAL. Return where it ends."""
    read, mate, is_mapped = batch.read[record], mate_record(batch, record), batch.contig[record] >= 0
    flag, reads = sam_flag(batch, record, mate), batch.reads
    (start, end), clip = stored_span(batch, record), bam.HARD_CLIP if is_hard_clipped(batch, record) else bam.SOFT_CLIP

    cursor = put_text(data, first + bam.NAME_AT, batch.text, reads.name[read], reads.name_length[read])
    cigar = put_byte(data, cursor, 0)
    sequence = _put_cigar(data, cigar, batch, record, clip, False) if is_mapped else cigar
    cursor = sequence + ((end - start + 1) >> 1) + end - start
    if is_mapped:
        cursor = put_bytes(data, put_number_tag(data, cursor, NM, values.edit_distance[record]), MD, 3)
        if cursor >= 0:  # its length is known, so measuring need not compare the bases again
            _put_md(data, cursor, batch, record)
        cursor = put_byte(data, cursor + values.md_length[record], 0)
        cursor = _put_tags(data, cursor, batch.record_tags, record)
        cursor = put_number_tag(data, cursor, AS, batch.score[record])
        cursor = put_number_tag(data, cursor, XS, batch.suboptimal_score[record])
        if batch.hit_count[record]:
            cursor = put_number_tag(data, cursor, NH, batch.hit_count[record])
        cursor = _put_sa_tag(data, cursor, batch, record, names, values.edit_distance)
    if mate >= 0:
        cursor = put_byte(data, _put_cigar(data, put_bytes(data, cursor, MC, 3), batch, mate, bam.SOFT_CLIP, True), 0)
        cursor = put_number_tag(data, cursor, MQ, batch.mapq[mate])
    if batch.paired:
        cursor = put_number_tag(data, cursor, MS, values.mate_score[record])
    cursor = put_string(data, put_bytes(data, cursor, RG, 3), names, batch.genome.contigs + batch.read_group)
    last = _put_tags(data, put_byte(data, cursor, 0), batch.read_tags, read)

    # The fixed fields come last, since they hold the sizes of the rest.
    contig, position = _contig_and_position(batch, _positioned_by(batch, record))
    mate_at = _positioned_by(batch, max(mate, batch.first_record[read ^ 1])) if batch.paired else -1
    mate_contig, mate_position = _contig_and_position(batch, mate_at)
    span = batch.reference_end[record] - batch.reference_start[record] if is_mapped else 1
    operations = (sequence - cigar) >> 2
    cursor = put_bytes(data, first, (last - first - 4) | (contig << 32), 8)
    cursor = put_byte(data, put_bytes(data, cursor, position, 4), reads.name_length[read] + 1)
    cursor = put_bytes(data, put_byte(data, cursor, batch.mapq[record]), bam.bin_of(position, position + span), 2)
    cursor = put_bytes(data, cursor, operations | (flag << 16) | ((end - start) << 32), 8)
    cursor = put_bytes(data, put_bytes(data, cursor, mate_contig, 4), mate_position, 4)
    put_bytes(data, cursor, template_length(batch, record, mate), 4)
    return last


@kernel()
def _find_tag_values(record: int, batch: AlignedBatch, values: _TagValues, refused: Int32s) -> None:
    """Fill in `values`. Raise refused[0] to 1 + the read's row if the CIGAR is too long for BAM."""
    values.mate_score[record] = quality_sum(batch, batch.read[record] ^ 1) if batch.paired else 0
    if batch.contig[record] >= 0:
        read = batch.read[record]
        clips = int(batch.query_start[record] > 0) + int(batch.query_end[record] < batch.reads.length[read])
        if batch.cigar_end[record] - batch.cigar_start[record] + clips > MOST_CIGAR_OPERATIONS:
            raise_to(refused, 0, 1 + read)
        cursor, values.edit_distance[record] = _put_md(batch.text, MEASURING, batch, record)
        values.md_length[record] = cursor - MEASURING


@kernel()
def _write_record(
    record: int,
    batch: AlignedBatch,
    names: DeviceStrings,
    values: _TagValues,
    measuring: bool,
    starts: Int64s,
    records: Records,
) -> None:
    first = MEASURING if measuring else starts[record]
    records.size[record] = _put_record(records.data, first, batch, record, names, values) - first


@kernel(subwarp=8)
def _write_sequence(record: int, batch: AlignedBatch, starts: Int64s, data: Bytes) -> None:
    """Fill the room that `_put_record` left for SEQ, two bases to a byte, and for QUAL."""
    first, (start, end) = starts[record], stored_span(batch, record)
    cursor = first + bam.NAME_AT + data[first + bam.NAME_LENGTH_AT] + 4 * get_bytes(data, first + bam.CIGAR_COUNT_AT, 2)
    read, reverse, text, packed = batch.read[record], batch.reverse[record], batch.text, (end - start + 1) >> 1
    bases, length, qualities = batch.reads.bases[read], batch.reads.length[read], batch.reads.qualities[read]
    for byte in strided_range(0, packed):
        place = start + 2 * byte
        second = bam_code(query_base(text, bases, length, reverse, place + 1)) if place + 1 < end else 0
        data[cursor + byte] = (bam_code(query_base(text, bases, length, reverse, place)) << 4) | second
    for place in strided_range(start, end):
        data[cursor + packed + place - start] = text[qualities + (length - 1 - place if reverse else place)] - PHRED


@kernel()
def _write_sort_key(record: int, batch: AlignedBatch, templates: Int64s, records: Records) -> None:
    """Give a record its key and its label. One with no position sorts after all the others."""
    template, placed = templates[batch.read[record] >> batch.paired], _positioned_by(batch, record)
    position = batch.reference_start[placed] if placed >= 0 else MOST_POSITIONS
    stranded = (position << 1) | batch.reverse[record]
    records.key[record] = (stranded << _BLOCK_NUMBER_BITS) | (template >> TEMPLATE_BLOCK_BITS)
    is_markable = batch.contig[record] >= 0 and (batch.flag[record] & bam.SUPPLEMENTARY) == 0
    records.label[record] = template if is_markable else NOT_MARKABLE


@kernel()
def _count_edits(record: int, batch: AlignedBatch, edits: Int32s) -> None:
    edits[record] = _put_md(batch.text, MEASURING, batch, record)[1]


@kernel()
def _write_xa_tag(
    record: int,
    listed: AlignedBatch,
    edits: Int32s,
    first_listed: Int64s,
    names: DeviceStrings,
    measuring: bool,
    tags: EncodedTags,
) -> None:
    data, first = tags.data, MEASURING if measuring else tags.start[record]
    cursor = first
    for item in range(first_listed[record], first_listed[record + 1]):
        contig, position = _contig_and_position(listed, item)
        cursor = put_bytes(data, cursor, XA, 3) if cursor == first else cursor
        cursor = put_byte(data, put_string(data, cursor, names, contig), COMMA)
        cursor = put_byte(data, cursor, MINUS if listed.reverse[item] else PLUS)
        cursor = put_byte(data, put_decimal(data, cursor, position + 1), COMMA)
        cursor = put_byte(data, _put_cigar(data, cursor, listed, item, bam.SOFT_CLIP, True), COMMA)
        cursor = put_byte(data, put_decimal(data, cursor, edits[item]), SEMICOLON)
    tags.length[record] = 0 if cursor == first else put_byte(data, cursor, 0) - first


def xa_tags(backend: Backend, listed: AlignedBatch, first_listed: Int64s, names: DeviceStrings) -> EncodedTags:
    """Return BWA's XA tags. That of record r lists those of `listed` from first_listed[r] up to first_listed[r + 1]."""
    count = len(first_listed) - 1
    tags, edits = backend.table(EncodedTags, count), backend.empty(len(listed.read), np.int32)
    _count_edits(backend, len(edits), listed, edits)
    _write_xa_tag(backend, count, listed, edits, first_listed, names, True, tags)
    starts, size = backend.offsets(tags.length)
    tags = tags._replace(data=backend.empty(size, np.uint8), start=starts[:-1])
    _write_xa_tag(backend, count, listed, edits, first_listed, names, False, tags)
    return tags


def _long_cigar_error(backend: Backend, batch: AlignedBatch, read: int) -> InputError:
    name = read_name(backend, batch.text, batch.reads, read)
    return InputError(
        f"the alignment of the read {name} has more than {MOST_CIGAR_OPERATIONS:,} CIGAR operations, "
        "the most that pygpu writes in a record. Split the read, or leave it out"
    )


def encode_records(backend: Backend, batch: AlignedBatch, names: DeviceStrings, templates: Int64s) -> Records:
    """`templates` numbers the batch's templates within the sample. A record's label is that number, or NOT_MARKABLE."""
    count, refused = len(batch.read), backend.zeros(1, np.int32)
    values, records = backend.table(_TagValues, count), backend.table(Records, count)
    _find_tag_values(backend, count, batch, values, refused)
    _write_record(backend, count, batch, names, values, True, records.key, records)
    starts, size = backend.offsets(records.size)
    if row := int(refused[0]):
        raise _long_cigar_error(backend, batch, row - 1)
    records = records._replace(data=backend.empty(size, np.uint8))
    _write_record(backend, count, batch, names, values, False, starts, records)
    _write_sequence(backend, count, batch, starts, records.data)
    _write_sort_key(backend, count, batch, templates, records)
    return records
