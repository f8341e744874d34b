"""Pack reads into records that stand on their own, so that they can be sorted, and make a batch of such records again.

A record is the lengths of the name (1 byte), the title (4) and the read (4), and its QC status (1); then the title,
from its '@' to its newline; the bases; the qualities; and the tags.
"""

import numpy as np

from pygpu.formats.ascii import NEWLINE
from pygpu.formats.byte_cursor import MEASURING, get_bytes, put_byte, put_bytes, put_text
from pygpu.formats.fastq.records import ReadColumns, set_name
from pygpu.formats.tables import encode_rows
from pygpu.reads.batch import EncodedTags, ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel
from pygpu.sorting.buffer import Records

_TITLE_LENGTH_AT, _LENGTH_AT, _STATUS_AT, _TITLE_AT = 1, 5, 9, 10


@kernel(grain=2048)
def _pack(
    row: int,
    text: Bytes,
    reads: ReadColumns,
    tags: EncodedTags,
    qc_status: Bytes,
    measuring: bool,
    places: Int64s,
    data: Bytes,
) -> None:
    first, length = MEASURING if measuring else places[row], reads.length[row]
    title, end = reads.name[row] - 1, reads.name[row] + reads.name_length[row]
    while text[end] != NEWLINE:
        end += 1
    cursor = put_bytes(data, put_byte(data, first, reads.name_length[row]), end + 1 - title, 4)
    cursor = put_byte(data, put_bytes(data, cursor, length, 4), qc_status[row])
    cursor = put_text(data, put_text(data, cursor, text, title, end + 1 - title), text, reads.bases[row], length)
    cursor = put_text(data, cursor, text, reads.qualities[row], length)
    cursor = put_text(data, cursor, tags.data, tags.start[row], tags.length[row])
    if measuring:
        places[row] = cursor - first


@kernel(grain=2048)
def _unpack(row: int, places: Int64s, reads: ReadColumns, tags: EncodedTags, qc_status: Bytes) -> None:
    data, at = tags.data, places[row]
    bases, length = at + _TITLE_AT + get_bytes(data, at + _TITLE_LENGTH_AT, 4), get_bytes(data, at + _LENGTH_AT, 4)
    set_name(data, at + _TITLE_AT + 1, at + _TITLE_AT + 1 + data[at], reads, row)
    reads.bases[row], reads.qualities[row], reads.length[row] = bases, bases + length, length
    tags.start[row], tags.length[row] = bases + 2 * length, places[row + 1] - bases - 2 * length
    qc_status[row] = data[at + _STATUS_AT]


def _tags_and_status(backend: Backend, batch: ReadBatch) -> tuple[EncodedTags, Bytes]:
    size = batch.size
    tags = batch.tags or EncodedTags(batch.text, backend.zeros(size, np.int64), backend.zeros(size, np.int32))
    return tags, backend.zeros(size, np.uint8) if batch.qc_status is None else batch.qc_status


def pack_reads(backend: Backend, batch: ReadBatch, keys: Int64s, labels: Int64s) -> Records:
    data, places = encode_rows(backend, _pack, batch.size, batch.text, batch.reads, *_tags_and_status(backend, batch))
    return Records(keys, labels, (places[1:] - places[:-1]).astype(np.int32), data)


def unpack_reads(backend: Backend, records: Records) -> ReadBatch:
    """Return single reads, whose text is the records' data."""
    size = len(records.key)
    reads, qc_status = backend.table(ReadColumns, size), backend.empty(size, np.uint8)
    tags = backend.table(EncodedTags, size)._replace(data=records.data)
    _unpack(backend, size, backend.offsets(records.size)[0], reads, tags, qc_status)
    return ReadBatch(records.data, reads, size, False, 0, tags, qc_status)


def join_reads(backend: Backend, first: ReadBatch, second: ReadBatch) -> ReadBatch:
    """Copy two batches of single reads into one. Their tags, if they have any, must lie in their text."""
    join, shift = backend.xp.concatenate, len(first.text)
    (tags, status), (more_tags, more_status) = (_tags_and_status(backend, batch) for batch in (first, second))
    text, more = join([first.text, second.text]), second.reads
    more = more._replace(name=more.name + shift, bases=more.bases + shift, qualities=more.qualities + shift)
    reads = ReadColumns._make(map(join, zip(first.reads, more, strict=True)))
    tags = EncodedTags(text, join([tags.start, more_tags.start + shift]), join([tags.length, more_tags.length]))
    return ReadBatch(text, reads, first.size + second.size, False, 0, tags, join([status, more_status]))
