"""Encode a mapped batch as BAM records, each with the key that sorts it."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam import put_number_tag, put_operation_text, tag
from pygpu.formats.bases import N, bam_code, base_at, letter_of
from pygpu.formats.byte_cursor import MEASURING, get_bytes, put_byte, put_bytes, put_decimal, put_text
from pygpu.formats.fasta.reference import MOST_POSITIONS, Reference
from pygpu.mapping.bisulfite.calls import Calls
from pygpu.mapping.mapped import Mapped, mapped_mate, partner_of, read_base, template_length
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

NM, MD, AS, XS, RG, MC, MQ, SA, NH = map(tag, ("NM", "MD:Z", "AS", "XS", "RG:Z", "MC:Z", "MQ", "SA:Z", "NH"))
XM, XR, XG = map(tag, ("XM:Z", "XR:Z", "XG:Z"))
C_TO_T, G_TO_A = map(tag, ("CT", "GA"))
COMMA, SEMICOLON, CARET, PLUS, MINUS = b",;^+-"
# A sort key ends in the top bits of the template's number. That keeps the input's order, and keeps the
# records that share a key few, however many share a position.
_SERIAL_BITS, SERIAL_SHIFT = 27, 12
NOT_MARKABLE = -1


class Names(NamedTuple):
    """Contig c's name is text[starts[c]:starts[c + 1]], and the read group's ID comes after the last."""

    text: Bytes
    starts: Int64s


def names_for(backend: Backend, reference: Reference, read_group: str) -> Names:
    names = [name.encode() for name in (*reference.names, read_group)]
    text = np.frombuffer(b"".join(names), np.uint8)
    return Names(backend.to_device(text), backend.to_device(np.cumsum([0, *map(len, names)])))


@portable
def _put_name(data: Bytes, cursor: int, names: Names, number: int) -> int:
    return put_text(data, cursor, names.text, names.starts[number], names.starts[number + 1] - names.starts[number])


@portable
def _put_differences(data: Bytes, cursor: int, mapped: Mapped, record: int) -> tuple[int, int]:
    """Write the MD tag's text; return the cursor and NM. As in samtools, equal letters match unless they are N."""
    read, alignments = mapped.placements.read[record], mapped.alignments
    bases, length, reverse = mapped.reads.bases[read], mapped.reads.length[read], mapped.reverse[record]
    position, place = alignments.position[record], alignments.start[record]
    matched = edits = 0
    for number in range(alignments.first_operation[record], alignments.last_operation[record]):
        size, kind = mapped.cigar[number] >> 4, mapped.cigar[number] & 15
        if kind == bam.MATCH:
            end = place + size
            while place < end:
                base = base_at(mapped.genome.words, position)
                if base == read_base(mapped.text, bases, length, reverse, place) and base != N:
                    matched += 1
                else:
                    cursor = put_byte(data, put_decimal(data, cursor, matched), letter_of(base))
                    matched, edits = 0, edits + 1
                position, place = position + 1, place + 1
        elif kind == bam.DELETION:
            cursor = put_byte(data, put_decimal(data, cursor, matched), CARET)
            for deleted in range(position, position + size):
                cursor = put_byte(data, cursor, letter_of(base_at(mapped.genome.words, deleted)))
            position, matched, edits = position + size, 0, edits + size
        else:
            place, edits = place + size, edits + size
    return put_decimal(data, cursor, matched), edits


@portable
def _put_cigar(data: Bytes, cursor: int, mapped: Mapped, record: int, clip: int, as_text: bool) -> int:
    alignments = mapped.alignments
    first, last = alignments.first_operation[record], alignments.last_operation[record]
    for number in range(first - 1, last + 1):
        if number < first:
            operation = (alignments.start[record] << 4) | clip
        elif number == last:
            operation = ((mapped.reads.length[mapped.placements.read[record]] - alignments.end[record]) << 4) | clip
        else:
            operation = mapped.cigar[number]
        if operation >> 4:
            cursor = put_operation_text(data, cursor, operation) if as_text else put_bytes(data, cursor, operation, 4)
    return cursor


@portable
def _stored_span(mapped: Mapped, record: int) -> tuple[int, int]:
    """Return the part of the strand that a record holds."""
    if mapped.placements.flag[record] & bam.SUPPLEMENTARY:
        return mapped.alignments.start[record], mapped.alignments.end[record]
    return 0, mapped.reads.length[mapped.placements.read[record]]


@kernel(subwarp=8)
def _write_sequence(record: int, mapped: Mapped, starts: Int64s, data: Bytes) -> None:
    """Fill the room that `_encode` left for the bases and qualities."""
    first, (start, end) = starts[record], _stored_span(mapped, record)
    cursor = first + bam.NAME_AT + data[first + bam.NAME_LENGTH_AT] + 4 * get_bytes(data, first + bam.CIGAR_COUNT_AT, 2)
    read, reverse, text, pairs = (
        mapped.placements.read[record],
        mapped.reverse[record],
        mapped.text,
        (end - start + 1) >> 1,
    )
    bases, length, source = mapped.reads.bases[read], mapped.reads.length[read], mapped.reads.qualities[read]
    for pair in strided_range(0, pairs):
        place = start + 2 * pair
        second = bam_code(read_base(text, bases, length, reverse, place + 1)) if place + 1 < end else 0
        data[cursor + pair] = (bam_code(read_base(text, bases, length, reverse, place)) << 4) | second
    for place in strided_range(start, end):
        data[cursor + pairs + place - start] = text[source + (length - 1 - place if reverse else place)] - 33


@portable
def _in_contig(mapped: Mapped, record: int) -> tuple[int, int]:
    """Return a mapped record's contig and 0-based position; for -1, what BAM writes for none."""
    if record < 0:
        return -1, -1
    return mapped.contig[record], mapped.alignments.position[record] - mapped.genome.starts[mapped.contig[record]]


@portable
def _put_other_parts(data: Bytes, cursor: int, mapped: Mapped, record: int, names: Names, edits: Int16s) -> int:
    """Write the SA tag, if the read is chimeric."""
    read, start = mapped.placements.read[record], cursor
    for part in range(mapped.first_record[read], mapped.first_record[read + 1]):
        if part != record and not (mapped.placements.flag[part] | mapped.placements.flag[record]) & bam.SECONDARY:
            if cursor == start:
                cursor = put_bytes(data, cursor, SA, 3)
            contig, position = _in_contig(mapped, part)
            cursor = put_byte(data, _put_name(data, cursor, names, contig), COMMA)
            cursor = put_byte(data, put_decimal(data, cursor, position + 1), COMMA)
            cursor = put_byte(data, put_byte(data, cursor, MINUS if mapped.reverse[part] else PLUS), COMMA)
            cursor = put_byte(data, _put_cigar(data, cursor, mapped, part, bam.SOFT_CLIP, True), COMMA)
            cursor = put_byte(data, put_decimal(data, cursor, mapped.placements.quality[part]), COMMA)
            cursor = put_byte(data, put_decimal(data, cursor, edits[part]), SEMICOLON)
    return cursor if cursor == start else put_byte(data, cursor, 0)


@portable
def _put_conversions(data: Bytes, cursor: int, mapped: Mapped, record: int, calls: Calls, start: int, end: int) -> int:
    """Write Bismark's tags. methylKit wants them straight after NM and MD."""
    cursor = put_text(data, put_bytes(data, cursor, XM, 3), calls.letters, calls.starts[record] + start, end - start)
    in_read = G_TO_A if mapped.bottom[record] != mapped.reverse[record] else C_TO_T
    cursor = put_bytes(data, put_byte(data, cursor, 0), XR | (in_read << 24), 6)
    return put_bytes(data, cursor, XG | ((G_TO_A if mapped.bottom[record] else C_TO_T) << 24), 6)


@portable
def _flag(mapped: Mapped, record: int, mate: int) -> int:
    read = mapped.placements.read[record]
    flag = (
        mapped.placements.flag[record]
        | (bam.UNMAPPED * (mapped.contig[record] < 0))
        | (bam.REVERSE * mapped.reverse[record])
    )
    if mapped.paired:
        flag |= bam.PROPER_PAIR * (mate > mapped.first_record[read ^ 1])
        flag |= bam.PAIRED | (bam.SECOND if read & 1 else bam.FIRST)
        flag |= bam.MATE_UNMAPPED if mate < 0 else bam.MATE_REVERSE * mapped.reverse[mate]
    return flag


@portable
def _stands_at(mapped: Mapped, record: int) -> int:
    """Return the record whose position this one has: itself, or if unmapped its mate; else -1."""
    return record if mapped.contig[record] >= 0 else mapped_mate(mapped, mapped.placements.read[record])


class _Tags(NamedTuple):
    edits: Int16s  # by record
    differences: Int16s  # by record: the length of the MD tag's text
    calls: Calls


@portable
def _encode(data: Bytes, first: int, mapped: Mapped, record: int, names: Names, tags: _Tags) -> int:
    placements, alignments, reads = mapped.placements, mapped.alignments, mapped.reads
    read, mate, is_mapped = placements.read[record], partner_of(mapped, record), mapped.contig[record] >= 0
    flag = _flag(mapped, record, mate)
    (start, end), clip = _stored_span(mapped, record), bam.HARD_CLIP if flag & bam.SUPPLEMENTARY else bam.SOFT_CLIP

    cigar = put_byte(
        data, put_text(data, first + bam.NAME_AT, mapped.text, reads.name[read], reads.name_length[read]), 0
    )
    sequence = _put_cigar(data, cigar, mapped, record, clip, False) if is_mapped else cigar
    cursor = sequence + ((end - start + 1) >> 1) + end - start
    if is_mapped:
        cursor = put_bytes(data, put_number_tag(data, cursor, NM, tags.edits[record]), MD, 3)
        if cursor >= 0:
            _put_differences(data, cursor, mapped, record)
        cursor = put_byte(data, cursor + tags.differences[record], 0)
        if mapped.bisulfite:
            cursor = _put_conversions(data, cursor, mapped, record, tags.calls, start, end)
        cursor = put_number_tag(data, cursor, AS, alignments.score[record])
        cursor = put_number_tag(data, cursor, XS, placements.rival_score[record])
        if placements.copies[record]:
            cursor = put_number_tag(data, cursor, NH, placements.copies[record])
        cursor = _put_other_parts(data, cursor, mapped, record, names, tags.edits)
    if mate >= 0:
        cursor = put_byte(data, _put_cigar(data, put_bytes(data, cursor, MC, 3), mapped, mate, bam.SOFT_CLIP, True), 0)
        cursor = put_number_tag(data, cursor, MQ, placements.quality[mate])
    last = put_byte(data, _put_name(data, put_bytes(data, cursor, RG, 3), names, mapped.genome.contigs), 0)

    contig, position = _in_contig(mapped, _stands_at(mapped, record))
    mate_contig, mate_position = _in_contig(
        mapped, _stands_at(mapped, max(mate, mapped.first_record[read ^ 1])) if mapped.paired else -1
    )
    span = alignments.stop[record] - alignments.position[record] if is_mapped else 1
    cursor = put_bytes(data, first, (last - first - 4) | (contig << 32), 8)
    cursor = put_byte(data, put_bytes(data, cursor, position, 4), reads.name_length[read] + 1)
    cursor = put_bytes(
        data, put_byte(data, cursor, placements.quality[record]), bam.bin_of(position, position + span), 2
    )
    cursor = put_bytes(data, cursor, ((sequence - cigar) >> 2) | (flag << 16) | ((end - start) << 32), 8)
    cursor = put_bytes(data, put_bytes(data, cursor, mate_contig, 4), mate_position, 4)
    put_bytes(data, cursor, template_length(mapped, record, mate), 4)
    return last


@kernel()
def _compare(record: int, mapped: Mapped, tags: _Tags) -> None:
    if mapped.contig[record] >= 0:
        cursor, tags.edits[record] = _put_differences(mapped.text, MEASURING, mapped, record)
        tags.differences[record] = cursor - MEASURING


@kernel()
def _write(
    record: int, mapped: Mapped, names: Names, tags: _Tags, measuring: bool, starts: Int64s, records: Records
) -> None:
    first = MEASURING if measuring else starts[record]
    records.size[record] = _encode(records.data, first, mapped, record, names, tags) - first


@kernel()
def _label(record: int, mapped: Mapped, templates: Int64s, records: Records, flags: Int32s) -> None:
    template = templates[mapped.placements.read[record] >> mapped.paired]
    place, flag = _stands_at(mapped, record), _flag(mapped, record, partner_of(mapped, record))
    position = mapped.alignments.position[place] if place >= 0 else MOST_POSITIONS
    records.key[record] = (((position << 1) | mapped.reverse[record]) << _SERIAL_BITS) | (template >> SERIAL_SHIFT)
    records.label[record] = NOT_MARKABLE if flag & (bam.UNMAPPED | bam.SUPPLEMENTARY) else template
    flags[record] = flag


def encode_records(
    backend: Backend, mapped: Mapped, names: Names, calls: Calls, templates: Int64s
) -> tuple[Records, Int32s]:
    """Return the records and their flags. The label of one that can be marked is its template's number."""
    count = len(mapped.contig)
    tags = _Tags(backend.empty(count, np.int16), backend.empty(count, np.int16), calls)
    records, flags = backend.table(Records, count), backend.empty(count, np.int32)
    _compare(backend, count, mapped, tags)
    _write(backend, count, mapped, names, tags, True, records.key, records)
    starts, size = backend.offsets(records.size)
    records = records._replace(data=backend.empty(size, np.uint8))
    _write(backend, count, mapped, names, tags, False, starts, records)
    _write_sequence(backend, count, mapped, starts, records.data)
    _label(backend, count, mapped, templates, records, flags)
    return records, flags
