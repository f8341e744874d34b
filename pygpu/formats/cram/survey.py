"""Find what a reader can derive, so that it need not be stored: a mate's fields, the read group's name, MD and NM."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.ascii import LOWER_CASE_BIT
from pygpu.formats.bam.cigar import sum_lengths
from pygpu.formats.bam.tags import TEXT, integer_size, tag_end
from pygpu.formats.byte_cursor import get_bytes
from pygpu.formats.cram.features import derived_edits, read_at
from pygpu.formats.cram.slices import Batch
from pygpu.formats.device_strings import DeviceStrings, upload_packed
from pygpu.formats.fasta.reference import Genome
from pygpu.formats.letters import eight_letters
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_MD, _NM, _RG = map(bam.tag, ("MD", "NM", "RG"))
_NAME_HASH_BITS = 40


class ReadGroups(NamedTuple):
    """The header's read groups, sorted by ID."""

    ids: DeviceStrings  # each ends with a NUL
    numbers: Int64s  # in the header
    total: int


class Survey(NamedTuple):
    """By record."""

    end: Int64s  # of the alignment in its contig, 0-based and exclusive
    read_group: Int32s  # or -1 if the tag, if any, must be stored
    derives_md: Bytes  # and NM
    line_hash: Int64s  # of the names and types of the tags that must be stored
    mate: Int32s  # how many records on, or back, the mate is; or 0 if the record is detached from it


def upload_read_groups(backend: Backend, ids: Sequence[str]) -> ReadGroups:
    """UNKNOWN is left out, and so stored as a tag: htslib takes that group's number to mean no group."""
    known = sorted((name.encode() + b"\0", number) for number, name in enumerate(ids) if name != "UNKNOWN")
    text = np.frombuffer(b"".join(name for name, _ in known), np.uint8)
    strings = upload_packed(backend, text, np.cumsum([0, *(len(name) for name, _ in known)]))
    return ReadGroups(strings, backend.to_device(np.array([number for _, number in known], np.int64)), len(known))


@portable
def _find_read_group(groups: ReadGroups, data: Bytes, at: int) -> int:
    low, high, text = 0, groups.total, groups.ids.text
    while low < high:
        middle, same = (low + high) >> 1, 0
        start = groups.ids.starts[middle]
        while data[at + same] and data[at + same] == text[start + same]:
            same += 1
        if data[at + same] == text[start + same]:
            return groups.numbers[middle]
        low, high = (middle + 1, high) if data[at + same] > text[start + same] else (low, middle)
    return -1


@portable
def is_stored(data: Bytes, tag: int, survey: Survey, record: int) -> bool:
    name = get_bytes(data, tag, 2)
    if name == _RG:
        return survey.read_group[record] < 0
    return not survey.derives_md[record] or (name != _MD and name != _NM)


@portable
def _flag(data: Bytes, at: int) -> int:
    return get_bytes(data, at + bam.FLAG_AT, 2)


@kernel(grain=1024)
def _survey_record(
    record: int, data: Bytes, offsets: Int64s, genome: Genome, groups: ReadGroups, survey: Survey
) -> None:
    at, end = offsets[record], offsets[record + 1]
    read, is_mapped = read_at(data, at, genome), not _flag(data, at) & bam.UNMAPPED
    span = sum_lengths(data, read.cigar, read.operations, bam.REFERENCE_KINDS) if is_mapped else 0
    survey.end[record] = bam.get_int32(data, at + bam.POSITION_AT) + span

    tag, md, edits, group, line = read.qualities + read.length, 0, -1, -1, 0
    while 0 < tag < end:
        name, kind = get_bytes(data, tag, 2), data[tag + 2]
        if name == _MD and kind == TEXT:
            md = tag + 3
        elif name == _NM and integer_size(kind):
            edits = get_bytes(data, tag + 3, integer_size(kind))
            edits = -1 if kind & LOWER_CASE_BIT and edits >> (8 * integer_size(kind) - 1) else edits
        elif name == _RG and kind == TEXT:
            group = _find_read_group(groups, data, tag + 3)
        line, tag = scramble(line ^ name ^ (kind << 16)), tag_end(data, tag, end)
    derives_md = (
        is_mapped and read.length > 0 and md > 0 and edits >= 0 and derived_edits(data, read, genome, md) == edits
    )
    survey.read_group[record], survey.derives_md[record], survey.mate[record] = group, derives_md, 0
    survey.line_hash[record] = line ^ derives_md ^ ((group < 0) << 1)


@kernel()
def _key_mates(record: int, data: Bytes, offsets: Int64s, edges: Int64s, slices: int, keys: Int64s) -> None:
    """Give the primary records of a pair the same key if they are in the same slice, and any other a key of its own."""
    at, hashed = offsets[record], 0
    length = data[at + bam.NAME_LENGTH_AT]
    for place in range(0, length, 8):
        hashed = scramble(hashed ^ eight_letters(data, at + bam.NAME_AT + place, length - place))
    key = (upper_bound(edges, 1, slices, record) << _NAME_HASH_BITS) | shift_right(hashed, 64 - _NAME_HASH_BITS)
    keys[record] = key if _flag(data, at) & (bam.PAIRED | bam.SECONDARY | bam.SUPPLEMENTARY) == bam.PAIRED else record


@portable
def _describes(data: Bytes, at: int, mate: int) -> bool:
    """Say whether a record's mate fields are those that a reader would copy from the record at `mate`."""
    flags_agree = not ((_flag(data, at) >> 1) ^ _flag(data, mate)) & (bam.UNMAPPED | bam.REVERSE)
    return flags_agree and get_bytes(data, at + bam.MATE_CONTIG_AT, 8) == get_bytes(data, mate + bam.CONTIG_AT, 8)


@portable
def _is_derived_length(data: Bytes, at: int, mate: int, end: int, mate_end: int) -> bool:
    """Say whether every reader would derive the TLEN of two mates, the earlier of which is at data[at].

    htslib measures between their outer ends, and htsjdk between their 5' ends. Versions differ if they start together.
    """
    length, flag, mate_flag = bam.get_int32(data, at + bam.TEMPLATE_LENGTH_AT), _flag(data, at), _flag(data, mate)
    contig, start = bam.get_int32(data, at + bam.CONTIG_AT), bam.get_int32(data, at + bam.POSITION_AT)
    if bam.get_int32(data, mate + bam.TEMPLATE_LENGTH_AT) != -length:
        return False
    if (flag | mate_flag) & bam.UNMAPPED or contig != bam.get_int32(data, mate + bam.CONTIG_AT):
        return length == 0
    face_each_other = not flag & bam.REVERSE and mate_flag & bam.REVERSE != 0
    in_order = start < bam.get_int32(data, mate + bam.POSITION_AT) < mate_end and end <= mate_end
    return face_each_other and in_order and length == mate_end - start


@kernel()
def _attach_mates(row: int, data: Bytes, offsets: Int64s, keys: Int64s, order: Int64s, survey: Survey) -> None:
    """Attach the first two records that have a key to each other, if that loses nothing."""
    record, mate = order[row], order[row + 1]
    if keys[record] == keys[mate] and (row == 0 or keys[order[row - 1]] != keys[record]):
        at, mate_at = offsets[record], offsets[mate]
        agree = _describes(data, at, mate_at) and _describes(data, mate_at, at)
        if agree and _is_derived_length(data, at, mate_at, survey.end[record], survey.end[mate]):
            survey.mate[record], survey.mate[mate] = mate - record, record - mate


def survey_records(backend: Backend, batch: Batch, edges: Int64s, genome: Genome, groups: ReadGroups) -> Survey:
    """`edges` are the batch's `slice_edges`, on the device."""
    count = len(batch.offsets) - 1
    survey, keys = backend.table(Survey, count), backend.empty(count, np.int64)
    _survey_record(backend, count, batch.data, batch.offsets, genome, groups, survey)
    _key_mates(backend, count, batch.data, batch.offsets, edges, len(edges) - 1, keys)
    _attach_mates(backend, count - 1, batch.data, batch.offsets, keys, backend.order(keys), survey)
    return survey


class Extents(NamedTuple):
    """On the host, by stretch: the bases that its records cover, 0-based.

    With no contig they are -1, -1 and 1. Given spans of 0, htslib's index finds only the last slice of unplaced reads.
    """

    contig: Int64s
    start: Int64s
    span: Int64s


@kernel(grain=16, subwarp=32)
def _find_extent(
    stretch: int, data: Bytes, offsets: Int64s, edges: Int64s, ends: Int64s, genome: Genome, extents: Int64s
) -> None:
    at, end = offsets[edges[stretch]], 0
    for record in strided_range(edges[stretch], edges[stretch + 1]):
        end = max(end, ends[record])
    end = max(subwarp_max(end), bam.get_int32(data, offsets[edges[stretch + 1] - 1] + bam.POSITION_AT) + 1)
    contig, start = bam.get_int32(data, at + bam.CONTIG_AT), bam.get_int32(data, at + bam.POSITION_AT)
    span = min(end, genome.ends[contig] - genome.starts[contig]) - start if contig >= 0 else 1
    extents[3 * stretch], extents[3 * stretch + 1], extents[3 * stretch + 2] = contig, start, span


def find_extents(backend: Backend, batch: Batch, survey: Survey, genome: Genome) -> Extents:
    count, edges = len(batch.stretch_edges) - 1, backend.to_device(batch.stretch_edges)
    extents = backend.empty(3 * count, np.int64)
    _find_extent(backend, count, batch.data, batch.offsets, edges, survey.end, genome, extents)
    return Extents(*backend.to_host(extents).reshape(count, 3).T)
