"""Turn the inflated bytes of a BAM file into batches of checked records, on the device."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.bam import get_int32
from pygpu.formats.bam.boundaries import LONGEST_RECORD, find_records
from pygpu.formats.bam.cigar import sum_lengths
from pygpu.formats.bam.header import Header
from pygpu.formats.bam.tags import ARRAY, find_tag
from pygpu.formats.byte_cursor import get_bytes, put_text
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.tables import encode_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_CG = bam.tag("CG")
_RECORDS_AHEAD, _CACHE_LINE = 12, 64
_FINE, _UNSORTED, _OFF_CONTIG, _BAD_CIGAR = range(4)


class RecordFields(NamedTuple):
    """By record. Positions are 0-based and on the axis: the header's contigs laid end to end."""

    start: Int64s  # never falls; the axis's end for a record with no contig
    limit: Int64s  # where its contig ends. An alignment may overhang that
    flag: Int32s  # with UNMAPPED set if there is no contig
    cigar: Int64s  # an offset in the data: that of the CG tag's values, if it holds the CIGAR
    operations: Int32s  # how many the CIGAR has


class BamBody(NamedTuple):
    """What follows a file's header."""

    first: Bytes  # the rest of the piece that the header ends in
    stream: DeviceStream


class StoredRecords(NamedTuple):
    """Whole records in any order, whose fields lie within them."""

    data: Bytes
    offsets: Int64s  # of each record in the data
    before: int  # how many records the earlier batches held


class BamBatch(NamedTuple):
    data: Bytes
    offsets: Int64s  # of each record in the data
    fields: RecordFields
    size: int
    before: int  # how many records the earlier batches held


def axis_of(header: Header) -> Int64s:
    """Return where each contig starts on the axis, followed by the total."""
    return np.cumsum([0, *header.lengths])


@portable
def prefetch_head(batch: BamBatch, record: int) -> None:
    """Have a CPU load the fields, name and CIGAR of a later record. They lie too far apart for it to foresee."""
    if record + _RECORDS_AHEAD < batch.size:
        at = batch.offsets[record + _RECORDS_AHEAD]
        prefetch(batch.data, at)
        prefetch(batch.data, at + _CACHE_LINE)


@portable
def _start(data: Bytes, at: int, axis: Int64s, contigs: int) -> int:
    """Return a record's position on the axis, moved onto its contig if it lies outside."""
    contig = get_int32(data, at + bam.CONTIG_AT)
    if contig < 0:
        return axis[contigs]
    return min(axis[contig] + max(get_int32(data, at + bam.POSITION_AT), 0), axis[contig + 1] - 1)


@portable
def _find_cigar(data: Bytes, at: int) -> tuple[int, int]:
    """Return the CIGAR's offset and number of operations. Over 65,535 are in the CG tag, behind a whole-read clip."""
    cigar, operations = at + bam.cigar_offset(data, at), get_bytes(data, at + bam.CIGAR_COUNT_AT, 2)
    if operations and get_bytes(data, cigar, 4) == ((get_int32(data, at + bam.SEQ_LENGTH_AT) << 4) | bam.SOFT_CLIP):
        tag = find_tag(data, at, _CG)
        if tag and data[tag] == ARRAY and data[tag + 1] == bam.UINT32:
            return tag + 6, get_bytes(data, tag + 2, 4)
    return cigar, operations


@portable
def _cigar_fits(data: Bytes, cigar: int, operations: int, bases: int) -> bool:
    consumed = sum_lengths(data, cigar, operations, bam.QUERY_KINDS)
    return consumed >= 0 and (consumed == bases or bases == 0 or operations == 0)


@kernel(grain=1 << 15)
def _describe(record: int, batch: BamBatch, axis: Int64s, contigs: int, reached: int, problems: Bytes) -> None:
    """Fill a record's fields, and check its order, position and CIGAR. `reached` is the last start before the batch."""
    prefetch_head(batch, record)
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
        elif not _cigar_fits(data, cigar, operations, get_int32(data, at + bam.SEQ_LENGTH_AT)):
            problem = _BAD_CIGAR
    problems[record] = problem


def record_name(backend: Backend, data: Bytes, at: int) -> str:
    """Return the name of the record at data[at], for a message."""
    name = backend.to_host(data[at + bam.NAME_AT : at + bam.NAME_AT + 255]).tobytes().partition(b"\0")[0]
    return ascii(name.decode(errors="replace"))[1:-1]


def _explain(backend: Backend, header: Header, batch: BamBatch, record: int, problem: int, reached: int) -> str:
    at, axis = int(batch.offsets[record]), axis_of(header)
    head = backend.to_host(batch.data[at : at + bam.NAME_AT]).tobytes()
    contig, position = struct.unpack_from("<ii", head, bam.CONTIG_AT)
    read = record_name(backend, batch.data, at)
    subject = f"record {batch.before + record + 1:,} ({read} at {header.names[contig]}:{position + 1})"
    if problem == _BAD_CIGAR:
        return f"{subject} has a CIGAR that is malformed, or does not fit its sequence. The file is corrupt"
    if problem == _OFF_CONTIG:
        return f"{subject} lies outside its contig of {header.lengths[contig]:,} bases. Does the header belong to it?"
    reached = int(batch.fields.start[record - 1]) if record else reached
    contig = int(np.searchsorted(axis, reached, side="right")) - 1
    where = "with no position" if reached == axis[-1] else f"at {header.names[contig]}:{reached - axis[contig] + 1}"
    return f"not sorted by coordinate: {subject} follows one {where}. Sort it with `samtools sort`"


@kernel(grain=2048)
def _copy(
    row: int, batch: BamBatch, records: Int64s, cigars: Int64s, measuring: bool, offsets: Int64s, data: Bytes
) -> None:
    at = batch.offsets[records[row]]
    if measuring:
        offsets[row] = bam.record_size(batch.data, at)
    else:
        put_text(data, offsets[row], batch.data, at, bam.record_size(batch.data, at))
        cigars[row] += offsets[row] - at


def copy_records(backend: Backend, batch: BamBatch, records: Int64s) -> BamBatch:
    """Return some records as a batch that keeps none of the original's memory. Its `before` is 0."""
    fields = RecordFields._make(backend.take(column, records) for column in batch.fields)
    data, offsets = encode_rows(backend, _copy, len(records), batch, records, fields.cigar)
    return BamBatch(data, offsets[:-1], fields, len(records), 0)


def split_records(backend: Backend, name: str, contigs: int, body: BamBody) -> Iterator[StoredRecords]:
    """Yield the records that each piece of the file completes."""
    data: Bytes | None = body.first
    before = 0
    while data is not None:
        offsets, end, malformed = find_records(backend, data, contigs)
        rest, size = data[end:], len(offsets)
        if malformed:
            raise InputError(
                f"{name}: record {before + size + 1:,} is malformed. "
                f"The file is corrupt, or the record exceeds the limit of {LONGEST_RECORD >> 20} MiB"
            )
        if size:
            yield StoredRecords(data, offsets, before)
            before += size
        data = body.stream.read(rest if len(rest) else None)
    if len(rest):
        raise InputError(f"{name} is truncated: it ends inside record {before + 1:,}. Copy or download the file again")


class SortedRecords:
    """Describes one file's records, which must come in its order, and checks that this is by coordinate."""

    def __init__(self, backend: Backend, name: str, header: Header) -> None:
        self._backend, self._name, self._header = backend, name, header
        self._axis, self._reached = backend.to_device(axis_of(header)), 0

    def describe(self, stored: StoredRecords) -> BamBatch:
        """There is at least one record."""
        backend, header, size = self._backend, self._header, len(stored.offsets)
        batch = BamBatch(stored.data, stored.offsets, backend.table(RecordFields, size), size, stored.before)
        problems = backend.empty(size, np.uint8)
        _describe(backend, size, batch, self._axis, len(header.names), self._reached, problems)
        if len(bad := backend.where(problems)):
            record = int(bad[0])
            problem = _explain(backend, header, batch, record, int(problems[record]), self._reached)
            raise InputError(f"{self._name}: {problem}")
        self._reached = backend.value(batch.fields.start, -1)
        return batch


def read_records(backend: Backend, name: str, header: Header, body: BamBody) -> Iterator[BamBatch]:
    """Like `split_records`, for a file that must be sorted by coordinate."""
    return map(SortedRecords(backend, name, header).describe, split_records(backend, name, len(header.names), body))
