"""BAM records as a source of reads: turn each primary record back into the read that was sequenced, on the device.

A read's text is '@', its name and a newline; its bases; its qualities, in Phred+33; and the tags that it keeps.
"""

import logging
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats import bam
from pygpu.formats.ascii import AT_SIGN, NEWLINE, TILDE
from pygpu.formats.bam.cigar import sum_lengths
from pygpu.formats.bam.records import StoredRecords, record_name
from pygpu.formats.bam.tags import tag_end
from pygpu.formats.bases import letter_of_bam_code
from pygpu.formats.byte_cursor import MEASURING, get_bytes, put_byte, put_text
from pygpu.formats.device_strings import DeviceStrings, upload_strings
from pygpu.formats.fastq.records import NO_QUALITY, PHRED, ReadColumns, parse_name
from pygpu.reads.alignment_tags import dropped_tags, is_dropped
from pygpu.reads.batch import LONGEST_SHORT_READ, QC_FAILED, QC_PASSED, EncodedTags, ReadBatch
from pygpu.reads.loose import FIRST, MATE_BITS, SECOND, SINGLE, LooseReads
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

logger = logging.getLogger(__name__)
_RG, _OQ, _MM, _MN = map(bam.tag, ("RG:Z", "OQ:Z", "MM:Z", "MN"))
_MISSING_QUALITY = 0xFF
# What is counted of a record, a bit each.
_NOT_PRIMARY, _HARD_CLIPPED, _NO_BASES, _UNFIT_OQ, _LOST_GROUP, _NOTES = (1 << bit for bit in range(6))
_WARNINGS = {
    _HARD_CLIPPED: "%s: the clipped bases of %s are not in the file, so only the rest is mapped",
    _NO_BASES: "%s: the file holds no bases for %s, which cannot be mapped",
    _UNFIT_OQ: "%s: the OQ tag does not fit the bases of %s, so the record's own qualities are used",
    _LOST_GROUP: "%s: the header has no read groups, so the RG tag of %s is replaced",
}
_FINE, _BAD_QUALITY, _EQUALS_SIGN, _BAD_NAME, _TOO_LONG, _NO_GROUP, _UNKNOWN_GROUP, _BAD_TAG = range(8)
_ONE_GROUP = "`samtools addreplacerg` can mend that, or -R puts all the file's reads in one group"
_PROBLEMS = {
    _BAD_QUALITY: "expected base qualities of 0 to 93, found a higher one. The file is corrupt",
    _EQUALS_SIGN: "expected bases, found '=', which stands for those of the old reference. Map the original reads",
    _BAD_NAME: "expected a name of printable ASCII characters but '@'",
    _TOO_LONG: f"expected at most {LONGEST_SHORT_READ:,} bases, found more. Use a tool for long reads",
    _NO_GROUP: f"expected an RG tag, since the header has several read groups, but found none. {_ONE_GROUP}",
    _UNKNOWN_GROUP: f"expected one of the header's read groups in its RG tag, found another. {_ONE_GROUP}",
    _BAD_TAG: "a tag is malformed. The file is corrupt",
}


class _Rules(NamedTuple):
    dropped: Bytes  # see `dropped_tags`
    ids: DeviceStrings  # of the file's read groups, sorted
    groups: Int64s  # the index of each among the run's read groups
    declared: int  # how many there are; with none, RG tags are ignored
    default: int  # the group of a record with no RG tag, or -1
    is_replacing: bool  # whether the user asked for that group in place of the file's


class _Survey(NamedTuple):
    """By record."""

    size: Int32s  # of its read's text; 0 if it is skipped
    label: Int64s  # as in `LooseReads`
    original: Int64s  # the offset of the OQ tag's letters, or 0 if its own qualities are used
    notes: Int32s
    problem: Int32s


@portable
def _find_group(data: Bytes, start: int, length: int, rules: _Rules) -> int:
    """Return the read group whose ID is at data[start], by binary search, or -1."""
    low, high = 0, rules.declared
    while low < high:
        middle = (low + high) >> 1
        other, place = rules.ids.starts[middle], 0
        other_length = rules.ids.ends[middle] - other
        while place < min(length, other_length) and data[start + place] == rules.ids.text[other + place]:
            place += 1
        is_prefix = place == min(length, other_length)
        order = length - other_length if is_prefix else data[start + place] - rules.ids.text[other + place]
        if not order:
            return rules.groups[middle]
        low, high = (low, middle) if order < 0 else (middle + 1, high)
    return -1


@portable
def _hard_clipped(data: Bytes, at: int) -> int:
    operations = get_bytes(data, at + bam.CIGAR_COUNT_AT, 2)
    return max(0, sum_lengths(data, at + bam.cigar_offset(data, at), operations, 1 << bam.HARD_CLIP))


@portable
def _put_kept_tags(text: Bytes, cursor: int, data: Bytes, at: int, dropped: Bytes) -> int:
    """Copy a record's tags, which must be sound, but for the dropped ones.

    Base modifications (MM) count bases, so they get the read's length (MN), by which readers notice later trimming.
    """
    tag, end = at + bam.tags_offset(data, at), at + bam.record_size(data, at)
    has_mm = has_mn = False
    while tag < end:
        following = tag_end(data, tag, end)
        if not is_dropped(data, at, tag, dropped):
            cursor = put_text(text, cursor, data, tag, following - tag)
        has_mm |= get_bytes(data, tag, 3) == _MM
        has_mn |= get_bytes(data, tag, 2) == _MN
        tag = following
    if has_mm and not has_mn:
        length = bam.get_int32(data, at + bam.SEQ_LENGTH_AT) + _hard_clipped(data, at)
        cursor = bam.put_number_tag(text, cursor, _MN, min(length, (1 << 31) - 1))
    return cursor


@portable
def _are_qualities(data: Bytes, start: int, length: int) -> bool:
    fit = True
    for place in range(start, start + length):
        fit &= (data[place] >= PHRED) & (data[place] <= TILDE)
    return fit


@kernel(grain=1024)
def _survey(record: int, data: Bytes, offsets: Int64s, rules: _Rules, survey: _Survey) -> None:
    at = offsets[record]
    flag, length = get_bytes(data, at + bam.FLAG_AT, 2), bam.get_int32(data, at + bam.SEQ_LENGTH_AT)
    survey.size[record], survey.notes[record], survey.problem[record] = 0, _NOT_PRIMARY, _FINE
    if flag & (bam.SECONDARY | bam.SUPPLEMENTARY):
        return
    notes = (_HARD_CLIPPED * (_hard_clipped(data, at) > 0)) | (_NO_BASES * (length == 0))
    group, original, problem = rules.default, 0, _NO_GROUP
    tag, end = at + bam.tags_offset(data, at), at + bam.record_size(data, at)
    while tag < end:
        following = tag_end(data, tag, end)
        if not following:
            break
        name, size = get_bytes(data, tag, 3), following - tag - 4  # that of a text
        if name == _RG and rules.declared:
            group, problem = _find_group(data, tag + 3, size, rules), _UNKNOWN_GROUP
        elif name == _RG and not rules.is_replacing:
            notes |= _LOST_GROUP
        elif name == _OQ and size == length and _are_qualities(data, tag + 3, size):
            original = tag + 3
        elif name == _OQ:
            notes |= _UNFIT_OQ
        tag = following
    if tag != end or length > LONGEST_SHORT_READ or group < 0:
        survey.problem[record] = _BAD_TAG if tag != end else problem if group < 0 else _TOO_LONG
        return
    ends = flag & (bam.FIRST | bam.SECOND)
    mate = FIRST if ends == bam.FIRST else SECOND if ends == bam.SECOND else SINGLE
    tags = _put_kept_tags(data, MEASURING, data, at, rules.dropped) - MEASURING
    survey.size[record] = data[at + bam.NAME_LENGTH_AT] + 1 + 2 * length + tags
    survey.label[record], survey.original[record], survey.notes[record] = (group << MATE_BITS) | mate, original, notes


@kernel(grain=1024)
def _write_read(
    read: int,
    data: Bytes,
    offsets: Int64s,
    records: Int64s,
    starts: Int64s,
    dropped: Bytes,
    reads: ReadColumns,
    tags: EncodedTags,
    qc_status: Bytes,
    problems: Int32s,
) -> None:
    """Write the title and the tags of records[read], and fill in its row. `starts` and `problems` are by record."""
    record, text = records[read], tags.data
    at, title = offsets[record], starts[record]
    name_length, length = data[at + bam.NAME_LENGTH_AT] - 1, bam.get_int32(data, at + bam.SEQ_LENGTH_AT)
    title_end = put_text(text, put_byte(text, title, AT_SIGN), data, at + bam.NAME_AT, name_length)
    bases = put_byte(text, title_end, NEWLINE)
    if parse_name(text, title, title_end, reads, read):
        problems[record] = _BAD_NAME
    reads.bases[read], reads.qualities[read], reads.length[read] = bases, bases + length, length
    tags.start[read], tags.length[read] = bases + 2 * length, starts[record + 1] - bases - 2 * length
    _put_kept_tags(text, bases + 2 * length, data, at, dropped)
    qc_status[read] = QC_FAILED if get_bytes(data, at + bam.FLAG_AT, 2) & bam.QC_FAIL else QC_PASSED


@kernel(grain=1024, subwarp=8)
def _write_sequence(
    read: int, data: Bytes, offsets: Int64s, records: Int64s, survey: _Survey, reads: ReadColumns, text: Bytes
) -> None:
    """Write the bases and qualities in the order of sequencing."""
    record, length, bases = records[read], reads.length[read], reads.bases[read]
    at, original = offsets[record], survey.original[record]
    stored = at + bam.tags_offset(data, at) - length
    packed, reverse = stored - ((length + 1) >> 1), (get_bytes(data, at + bam.FLAG_AT, 2) & bam.REVERSE) != 0
    is_missing = not original and length > 0 and data[stored] == _MISSING_QUALITY
    qualities, offset, problem = original if original else stored, 0 if original else PHRED, _FINE
    for place in strided_range(0, length):
        source = length - 1 - place if reverse else place
        code = (data[packed + (source >> 1)] >> (4 - 4 * (source & 1))) & 15
        quality = NO_QUALITY if is_missing else data[qualities + source] + offset
        text[bases + place], text[bases + length + place] = letter_of_bam_code(code, reverse), quality
        problem = max(problem, _EQUALS_SIGN * (code == 0), _BAD_QUALITY * (quality > TILDE))
    raise_to(survey.problem, record, problem)


def _decode(backend: Backend, stored: StoredRecords, rules: _Rules) -> tuple[LooseReads, _Survey]:
    data, offsets, _ = stored
    survey = backend.table(_Survey, len(offsets))
    _survey(backend, len(offsets), data, offsets, rules, survey)
    records, (starts, text_bytes) = backend.where(survey.size), backend.offsets(survey.size)
    size, text = len(records), backend.empty(text_bytes, np.uint8)
    reads, qc_status = backend.table(ReadColumns, size), backend.empty(size, np.uint8)
    tags = backend.table(EncodedTags, size)._replace(data=text)
    _write_read(backend, size, data, offsets, records, starts, rules.dropped, reads, tags, qc_status, survey.problem)
    _write_sequence(backend, size, data, offsets, records, survey, reads, text)
    return LooseReads(ReadBatch(text, reads, size, False, 0, tags, qc_status), survey.label[records]), survey


def reads_of_records(
    backend: Backend,
    name: str,
    batches: Iterator[StoredRecords],
    groups: Mapping[str, int],
    default_group: int | None,
    *,
    is_replacing: bool,
    bisulfite: bool,
) -> Iterator[LooseReads]:
    """Yield the reads of the file `name`. `groups` gives the index of each read group that an RG tag may name.

    If it is empty, all reads get `default_group`, and their RG tags a warning unless that `is_replacing` them.
    """
    ids, notes = sorted(groups, key=str.encode), np.zeros(_NOTES, np.int64)
    indices = backend.to_device(np.array([groups[one] for one in ids], np.int64))
    dropped, default = backend.to_device(dropped_tags(bisulfite)), -1 if default_group is None else default_group
    rules = _Rules(dropped, upload_strings(backend, ids), indices, len(ids), default, is_replacing)
    for stored in batches:
        loose, survey = _decode(backend, stored, rules)
        if len(bad := backend.where(survey.problem)):
            record = int(bad[0])
            read, problem = record_name(backend, stored.data, int(stored.offsets[record])), int(survey.problem[record])
            raise InputError(f"{name}: record {stored.before + record + 1:,} ({read}): {_PROBLEMS[problem]}")
        notes += backend.tally(survey.notes, _NOTES)
        if loose.batch.size:
            yield loose
    if notes[_NOT_PRIMARY]:
        logger.info("%s: skipped %s", name, counted(notes[_NOT_PRIMARY], "secondary or supplementary record"))
    for note, message in _WARNINGS.items():
        if count := notes[(np.arange(_NOTES) & note) != 0].sum():
            warn(message, name, counted(count, "read"))
