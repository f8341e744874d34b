"""Turn the inflated bytes of a coordinate-sorted BAM file into batches of checked records, on the device."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.bam.boundaries import LENGTH_AT, LONGEST_RECORD, find_records, get_int32
from pygpu.formats.bam.header import Header
from pygpu.formats.bam.tags import ARRAY, find_tag
from pygpu.formats.byte_cursor import get_bytes
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

QUERY_KINDS = 0b110010011  # a bit for each kind of CIGAR operation that consumes the read
_LAST_KIND = 8
_LONG_CIGAR, _OF_UINT32 = bam.tag("CG"), ord("I")
_FINE, _UNSORTED, _OFF_CONTIG, _BAD_CIGAR = range(4)


class Fields(NamedTuple):
    """By record. Places are 0-based and on the axis: the header's contigs laid end to end."""

    start: Int64s  # never falls; the axis's end for a record with no contig
    limit: Int64s  # where its contig ends. An alignment may overhang that
    flag: Int32s  # with UNMAPPED set if there is no contig
    cigar: Int64s  # an offset in the data: that of the CG tag's values, if it holds the CIGAR
    operations: Int32s


class BamBatch(NamedTuple):
    data: Bytes
    offsets: Int64s  # of each record in the data
    fields: Fields
    size: int
    before: int  # how many records the earlier batches held


def axis_of(header: Header) -> Int64s:
    """Return where each contig starts on the axis, followed by the total."""
    return np.cumsum([0, *header.lengths])


@portable
def _start(data: Bytes, at: int, axis: Int64s, contigs: int) -> int:
    contig = get_int32(data, at + bam.CONTIG_AT)
    if contig < 0:
        return axis[contigs]
    return min(axis[contig] + max(get_int32(data, at + bam.POSITION_AT), 0), axis[contig + 1] - 1)


@portable
def _find_cigar(data: Bytes, at: int) -> tuple[int, int]:
    cigar, operations = at + bam.NAME_AT + data[at + bam.NAME_LENGTH_AT], get_bytes(data, at + bam.CIGAR_COUNT_AT, 2)
    if operations and get_bytes(data, cigar, 4) == ((get_int32(data, at + LENGTH_AT) << 4) | bam.SOFT_CLIP):
        tag = find_tag(data, at, _LONG_CIGAR)
        if tag and data[tag] == ARRAY and data[tag + 1] == _OF_UINT32:
            return tag + 6, get_bytes(data, tag + 2, 4)
    return cigar, operations


@portable
def operation_of(batch: BamBatch, record: int, number: int) -> tuple[int, int]:
    """Return the kind and length of a CIGAR operation."""
    operation = get_bytes(batch.data, batch.fields.cigar[record] + 4 * number, 4)
    return operation & 15, operation >> 4


@portable
def _cigar_fits(batch: BamBatch, record: int, bases: int) -> bool:
    consumed, operations = 0, batch.fields.operations[record]
    for number in range(operations):
        kind, length = operation_of(batch, record, number)
        if kind > _LAST_KIND:
            return False
        consumed += length * ((QUERY_KINDS >> kind) & 1)
    return consumed == bases or bases == 0 or operations == 0


@kernel(grain=2048)
def _describe(record: int, batch: BamBatch, axis: Int64s, contigs: int, reached: int, problems: Bytes) -> None:
    """`reached` is the start of the last record before the batch."""
    data, at, fields = batch.data, batch.offsets[record], batch.fields
    contig, start = get_int32(data, at + bam.CONTIG_AT), _start(data, at, axis, contigs)
    flag = get_bytes(data, at + bam.FLAG_AT, 2) | (bam.UNMAPPED * (contig < 0))
    cigar, operations = _find_cigar(data, at)
    fields.start[record], fields.limit[record] = start, (start if contig < 0 else axis[contig + 1])
    fields.flag[record], fields.cigar[record], fields.operations[record] = flag, cigar, operations
    problem = _FINE
    if start < (_start(data, batch.offsets[record - 1], axis, contigs) if record else reached):
        problem = _UNSORTED
    elif not flag & bam.UNMAPPED:
        if start != axis[contig] + get_int32(data, at + bam.POSITION_AT):
            problem = _OFF_CONTIG
        elif not _cigar_fits(batch, record, get_int32(data, at + LENGTH_AT)):
            problem = _BAD_CIGAR
    problems[record] = problem


def _explain(backend: Backend, header: Header, batch: BamBatch, record: int, problem: int, reached: int) -> str:
    at, axis = int(batch.offsets[record]), axis_of(header)
    head = backend.to_host(batch.data[at : at + bam.NAME_AT + 255]).tobytes()
    contig, position = struct.unpack_from("<ii", head, bam.CONTIG_AT)
    read = ascii(head[bam.NAME_AT :].partition(b"\0")[0].decode(errors="replace"))[1:-1]
    subject = f"record {batch.before + record + 1:,} ({read} at {header.names[contig]}:{position + 1})"
    if problem == _BAD_CIGAR:
        return f"{subject} has a CIGAR that is malformed, or does not fit its sequence. The file is corrupt"
    if problem == _OFF_CONTIG:
        return f"{subject} lies outside its contig of {header.lengths[contig]:,} bases. Does the header belong to it?"
    reached = int(batch.fields.start[record - 1]) if record else reached
    contig = int(np.searchsorted(axis, reached, side="right")) - 1
    place = "with no position" if reached == axis[-1] else f"at {header.names[contig]}:{reached - axis[contig] + 1}"
    return f"not sorted by coordinate: {subject} follows one {place}. Sort it with `samtools sort`"


def read_records(backend: Backend, name: str, header: Header, pieces: Iterator[Bytes]) -> Iterator[BamBatch]:
    """Take the pieces that follow the header, and yield the records that each completes."""
    axis, contigs = backend.to_device(axis_of(header)), len(header.names)
    rest, before, reached = backend.empty(0, np.uint8), 0, 0
    for piece in filter(len, pieces):
        data = backend.empty(len(rest) + len(piece), np.uint8)
        data[: len(rest)], data[len(rest) :] = rest, piece
        offsets, end, malformed = find_records(backend, data, contigs)
        rest, size = data[end:], len(offsets)
        if malformed:
            raise InputError(
                f"{name}: record {before + size + 1:,} is malformed. "
                f"The file is corrupt, or the record exceeds the limit of {LONGEST_RECORD >> 20} MiB"
            )
        if size:
            batch = BamBatch(data, offsets, backend.table(Fields, size), size, before)
            problems = backend.empty(size, np.uint8)
            _describe(backend, size, batch, axis, contigs, reached, problems)
            if len(bad := backend.where(problems)):
                record = int(bad[0])
                raise InputError(f"{name}: {_explain(backend, header, batch, record, int(problems[record]), reached)}")
            before, reached = before + size, int(batch.fields.start[size - 1])
            yield batch
    if len(rest):
        raise InputError(f"{name} is truncated: it ends inside record {before + 1:,}. Copy or download the file again")
