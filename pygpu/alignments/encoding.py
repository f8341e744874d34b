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
    query_word,
    sam_flag,
    stored_span,
    template_length,
)
from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.ascii import COMMA, MINUS, PLUS, SEMICOLON
from pygpu.formats.bam import put_number_tag, put_operation_text, tag
from pygpu.formats.bases import EACH_BASE, PER_WORD, N, bam_codes, base_at, differences, letter_of, where_base, word_at
from pygpu.formats.byte_cursor import MEASURING, get_bytes, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.device_strings import DeviceStrings, put_string, upload_strings
from pygpu.formats.fasta.reference import MOST_POSITIONS, Reference
from pygpu.formats.fastq.records import PHRED
from pygpu.formats.letters import EACH_BYTE
from pygpu.reads.batch import EncodedTags, read_name
from pygpu.reads.read_groups import ReadGroup
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.bits import leading_zeros, uint32, wrapped_sum
from pygpu.runtime.device.byte_words import load_bytes, store_bytes, swap_bytes
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, inlined, kernel, portable
from pygpu.sorting.buffer import Records

NM, MD, AS, XS, RG, MC, MQ, SA, NH = map(tag, ("NM", "MD:Z", "AS", "XS", "RG:Z", "MC:Z", "MQ", "SA:Z", "NH"))
MS, XA = map(tag, ("ms", "XA:Z"))
CARET = ord("^")
MOST_CIGAR_OPERATIONS = (1 << 16) - 1  # BAM counts them in two bytes
# A sort key is the position, the strand, and then the template's number less its low TEMPLATE_BLOCK_BITS. With a
# stable sort that keeps the input's order; and few records share a key, however many share a position.
BLOCK_NUMBER_BITS, TEMPLATE_BLOCK_BITS = 27, 12
_PREFETCH_AHEAD = 4  # records
_CACHE_LINE, _PREFETCHED_BYTES = 64, 448  # a short read's FASTQ record
NOT_MARKABLE = -1  # the label of a record that is never flagged as a duplicate


def header_names(backend: Backend, reference: Reference, groups: Sequence[ReadGroup]) -> DeviceStrings:
    """Return the contigs' names and then the read groups' IDs."""
    return upload_strings(backend, [*reference.names, *(group["ID"] for group in groups)])


class _TagValues(NamedTuple):
    """By record: what takes a pass over a read, and so is found only once."""

    edit_distance: Int32s  # NM
    md_length: Int32s  # of the MD tag's text
    mate_score: Int32s  # ms, the mate's `quality_sum`; in any record of a pair


@inlined
def _put_tags(data: Bytes, cursor: int, tags: EncodedTags, row: int) -> int:
    return put_text(data, cursor, tags.data, tags.start[row], tags.length[row]) if tags.length[row] else cursor


@inlined
def _put_md(data: Bytes, cursor: int, batch: AlignedBatch, record: int) -> tuple[int, int]:
    """Write the MD tag's text; return the cursor and NM. As in samtools, equal letters match unless they are N."""
    read = batch.read[record]
    bases, length, reverse = batch.reads.bases[read], batch.reads.length[read], batch.reverse[record]
    position, place = batch.reference_start[record], batch.query_start[record]
    since, edits = position, 0  # the position after the last edit
    for number in range(batch.cigar_start[record], batch.cigar_end[record]):
        size, kind = batch.cigar[number] >> 4, batch.cigar[number] & 15
        if kind == bam.MATCH:
            end = place + size
            while place < end:
                count, targets = min(PER_WORD, end - place), word_at(batch.genome.words, position)
                word = query_word(batch.text, bases, length, reverse, place, count)
                wrong = (differences(word, targets) | where_base(targets, N)) & (EACH_BASE << (64 - 4 * count))
                while wrong:
                    base = leading_zeros(wrong) >> 2
                    cursor = put_decimal(data, cursor, position + base - since)
                    cursor = put_byte(data, cursor, letter_of((targets >> (60 - 4 * base)) & 15))
                    wrong, since, edits = wrong ^ (1 << (60 - 4 * base)), position + base + 1, edits + 1
                position, place = position + count, place + count
        elif kind == bam.DELETION:
            cursor = put_byte(data, put_decimal(data, cursor, position - since), CARET)
            since, edits = position + size, edits + size
            while position < since:
                cursor = put_byte(data, cursor, letter_of(base_at(batch.genome.words, position)))
                position += 1
        else:
            place, edits = place + size, edits + size
    return put_decimal(data, cursor, position - since), edits


@portable
def _edit_distance(batch: AlignedBatch, record: int) -> int:
    return _put_md(batch.text, MEASURING, batch, record)[1]


@inlined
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
def _put_sa_tag(data: Bytes, cursor: int, batch: AlignedBatch, record: int, names: DeviceStrings) -> int:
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
            cursor = put_byte(data, put_decimal(data, cursor, _edit_distance(batch, part)), SEMICOLON)
    return cursor if cursor == start else put_byte(data, cursor, 0)


@inlined
def _put_record(
    data: Bytes, first: int, batch: AlignedBatch, record: int, names: DeviceStrings, values: _TagValues
) -> int:
    """Write a record from `first`, but only leave room for SEQ and QUAL. Return where it ends."""
    read, mate, is_mapped = batch.read[record], mate_record(batch, record), batch.contig[record] >= 0
    flag, reads = sam_flag(batch, record, mate), batch.reads
    (start, end), clip = stored_span(batch, record), bam.HARD_CLIP if is_hard_clipped(batch, record) else bam.SOFT_CLIP

    span = batch.reference_end[record] - batch.reference_start[record] if is_mapped else 1
    cursor = put_text(data, first + bam.NAME_AT, batch.text, reads.name[read], reads.name_length[read])
    cigar = put_byte(data, cursor, 0)
    sequence = _put_cigar(data, cigar, batch, record, clip, False) if is_mapped else cigar
    cursor = sequence + ((end - start + 1) >> 1) + end - start
    if is_mapped:
        cursor = put_bytes(data, put_number_tag(data, cursor, NM, values.edit_distance[record]), MD, 3)
        if not values.edit_distance[record]:
            put_decimal(data, cursor, span)
        elif cursor >= 0:  # its length is known, so measuring need not compare the bases again
            _put_md(data, cursor, batch, record)
        cursor = put_byte(data, cursor + values.md_length[record], 0)
        cursor = _put_tags(data, cursor, batch.record_tags, record)
        cursor = put_number_tag(data, cursor, AS, batch.score[record])
        cursor = put_number_tag(data, cursor, XS, batch.suboptimal_score[record])
        if batch.hit_count[record]:
            cursor = put_number_tag(data, cursor, NH, batch.hit_count[record])
        if batch.first_record[read + 1] - batch.first_record[read] > 1:
            cursor = _put_sa_tag(data, cursor, batch, record, names)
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
    operations = (sequence - cigar) >> 2
    cursor = put_bytes(data, first, (last - first - 4) | (contig << 32), 8)
    packed = (reads.name_length[read] + 1) | (batch.mapq[record] << 8) | (bam.bin_of(position, position + span) << 16)
    cursor = put_bytes(data, cursor, uint32(position) | (packed << 32), 8)
    cursor = put_bytes(data, cursor, operations | (flag << 16) | ((end - start) << 32), 8)
    cursor = put_bytes(data, cursor, uint32(mate_contig) | (mate_position << 32), 8)
    put_bytes(data, cursor, template_length(batch, record, mate), 4)
    return last


@portable
def _write_sort_key(batch: AlignedBatch, record: int, templates: Int64s, records: Records) -> None:
    """Give a record its key and its label. One with no position sorts after all the others."""
    template, placed = templates[batch.read[record] >> batch.paired], _positioned_by(batch, record)
    position = batch.reference_start[placed] if placed >= 0 else MOST_POSITIONS
    stranded = (position << 1) | batch.reverse[record]
    records.key[record] = (stranded << BLOCK_NUMBER_BITS) | (template >> TEMPLATE_BLOCK_BITS)
    is_markable = batch.contig[record] >= 0 and (batch.flag[record] & bam.SUPPLEMENTARY) == 0
    records.label[record] = template if is_markable else NOT_MARKABLE


@inlined
def _prefetch_text(batch: AlignedBatch, record: int) -> None:
    for place in range(0, _PREFETCHED_BYTES, _CACHE_LINE):
        prefetch(batch.text, batch.reads.name[batch.read[record]] + place)


@inlined
def _prefetch_bases(batch: AlignedBatch, record: int) -> None:
    """Start to fetch a record's read, and its part of the genome."""
    _prefetch_text(batch, record)
    prefetch(batch.genome.words, batch.reference_start[record] >> 4)
    prefetch(batch.genome.words, batch.reference_end[record] >> 4)


@kernel()
def _measure_record(
    record: int,
    count: int,
    batch: AlignedBatch,
    names: DeviceStrings,
    templates: Int64s,
    values: _TagValues,
    records: Records,
    refused: Int32s,
) -> None:
    """Fill in `values`, and `records` but for the data. Raise refused[0] to 1 + the read if its CIGAR is too long."""
    read = batch.read[record]
    _prefetch_bases(batch, min(record + _PREFETCH_AHEAD, count - 1))
    values.mate_score[record] = quality_sum(batch, read ^ 1) if batch.paired else 0
    if batch.contig[record] >= 0:
        clips = int(batch.query_start[record] > 0) + int(batch.query_end[record] < batch.reads.length[read])
        if batch.cigar_end[record] - batch.cigar_start[record] + clips > MOST_CIGAR_OPERATIONS:
            raise_to(refused, 0, 1 + read)
        cursor, values.edit_distance[record] = _put_md(batch.text, MEASURING, batch, record)
        values.md_length[record] = cursor - MEASURING
    records.size[record] = _put_record(records.data, MEASURING, batch, record, names, values) - MEASURING
    _write_sort_key(batch, record, templates, records)


@kernel()
def _write_record(
    record: int, count: int, batch: AlignedBatch, names: DeviceStrings, values: _TagValues, starts: Int64s, data: Bytes
) -> None:
    _prefetch_bases(batch, min(record + _PREFETCH_AHEAD, count - 1))
    _put_record(data, starts[record], batch, record, names, values)


class _OrientedRead(NamedTuple):
    """Where a record's letters are in the text, and whether it has their reverse complement."""

    text: Bytes
    bases: int
    qualities: int
    length: int
    reverse: int


@inlined
def _put_bases(data: Bytes, cursor: int, read: _OrientedRead, place: int, count: int) -> None:
    """Write 1 to 16 bases of SEQ from a query position on, two to a byte."""
    codes = bam_codes(query_word(read.text, read.bases, read.length, read.reverse, place, count))
    store_bytes(data, cursor, swap_bytes(codes & (-1 << (64 - 4 * count))), (count + 1) >> 1)


@inlined
def _put_qualities(data: Bytes, cursor: int, read: _OrientedRead, place: int, count: int) -> None:
    """Write 1 to 8 bytes of QUAL from a query position on."""
    letters = load_bytes(read.text, read.qualities + (read.length - place - count if read.reverse else place), count)
    letters = swap_bytes(letters << (64 - 8 * count)) if read.reverse else letters
    # Each byte's top bit is set aside, so that no sum carries into the next.
    lowered = wrapped_sum(letters & (127 * EACH_BYTE), (128 - PHRED) * EACH_BYTE)
    store_bytes(data, cursor, lowered ^ (~letters & ~(127 * EACH_BYTE)), count)


@kernel(subwarp=8)
def _write_sequence(record: int, count: int, batch: AlignedBatch, starts: Int64s, data: Bytes) -> None:
    """Fill the room that `_put_record` left for SEQ and QUAL, eight bytes at a time."""
    _prefetch_text(batch, min(record + _PREFETCH_AHEAD, count - 1))
    first, (start, end), row = starts[record], stored_span(batch, record), batch.read[record]
    cursor = first + bam.NAME_AT + data[first + bam.NAME_LENGTH_AT] + 4 * get_bytes(data, first + bam.CIGAR_COUNT_AT, 2)
    reads = batch.reads
    read = _OrientedRead(batch.text, reads.bases[row], reads.qualities[row], reads.length[row], batch.reverse[record])
    place = start + PER_WORD * thread_rank()
    while place < end:
        _put_bases(data, cursor + ((place - start) >> 1), read, place, min(PER_WORD, end - place))
        place += PER_WORD * subwarp_size()
    cursor, place = cursor + ((end - start + 1) >> 1), start + 8 * thread_rank()
    while place + 8 <= end:
        _put_qualities(data, cursor + place - start, read, place, 8)
        place += 8 * subwarp_size()
    if place < end:
        _put_qualities(data, cursor + place - start, read, place, end - place)


@kernel()
def _write_xa_tag(
    record: int,
    listed: AlignedBatch,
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
        cursor = put_byte(data, put_decimal(data, cursor, _edit_distance(listed, item)), SEMICOLON)
    tags.length[record] = 0 if cursor == first else put_byte(data, cursor, 0) - first


def xa_tags(backend: Backend, listed: AlignedBatch, first_listed: Int64s, names: DeviceStrings) -> EncodedTags:
    """Return BWA's XA tags. That of record r lists those of `listed` from first_listed[r] up to first_listed[r + 1]."""
    count = len(first_listed) - 1
    tags = backend.table(EncodedTags, count)
    _write_xa_tag(backend, count, listed, first_listed, names, True, tags)
    starts, size = backend.offsets(tags.length)
    tags = tags._replace(data=backend.empty(size, np.uint8), start=starts[:-1])
    _write_xa_tag(backend, count, listed, first_listed, names, False, tags)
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
    _measure_record(backend, count, count, batch, names, templates, values, records, refused)
    starts, size = backend.offsets(records.size)
    if row := backend.value(refused, 0):
        raise _long_cigar_error(backend, batch, row - 1)
    records = records._replace(data=backend.empty(size, np.uint8))
    _write_record(backend, count, count, batch, names, values, starts, records.data)
    _write_sequence(backend, count, count, batch, starts, records.data)
    return records
