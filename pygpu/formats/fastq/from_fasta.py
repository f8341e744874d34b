"""Rewrite FASTA reads as FASTQ on the device, so that one parser checks both."""

from pygpu.formats.ascii import AT_SIGN, GREATER, NEWLINE, TILDE
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_text
from pygpu.formats.fastq.records import BEFORE_QUALITIES, NO_QUALITY, FileText, ReadColumns, line_end, line_start
from pygpu.formats.tables import encode_rows
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel


@kernel(grain=1024)
def _rewrite(
    record: int, text: Bytes, newlines: Int64s, titles: Int64s, measuring: bool, places: Int64s, data: Bytes
) -> None:
    """`titles` are the numbers of the records' first lines, and then that of the line after the last record."""
    first, title = MEASURING if measuring else places[record], line_start(newlines, titles[record])
    bases = cursor = put_text(data, put_byte(data, first, AT_SIGN), text, title + 1, newlines[titles[record]] - title)
    for line in range(titles[record] + 1, titles[record + 1]):
        start = line_start(newlines, line)
        cursor = put_text(data, cursor, text, start, line_end(text, start, newlines[line]) - start)
    length, cursor = cursor - bases, put_bytes(data, cursor, BEFORE_QUALITIES, 3)
    for _ in range(length):
        cursor = put_byte(data, cursor, TILDE)
    cursor = put_byte(data, cursor, NEWLINE)
    if measuring:
        places[record] = cursor - first


def as_fastq(backend: Backend, text: Bytes) -> tuple[Bytes, Bytes]:
    """Take text that starts with a title. Return all records but the last as FASTQ, and the last as it is.

    The qualities are placeholders, which `clear_qualities` replaces once they are parsed.
    """
    marks, newlines = backend.find(text, GREATER), backend.find(text, NEWLINE)
    starts = marks[backend.where((marks == 0) | (text[backend.xp.maximum(marks, 1) - 1] == NEWLINE))]
    if len(starts) < 2:
        return text[:0], text
    titles = backend.xp.searchsorted(newlines, starts)
    return encode_rows(backend, _rewrite, len(titles) - 1, text, newlines, titles)[0], text[int(starts[-1]) :]


@kernel(grain=2048)
def clear_qualities(record: int, text: Bytes, source: FileText, reads: ReadColumns) -> None:
    row = record * source.files + source.number
    for place in range(reads.qualities[row], reads.qualities[row] + reads.length[row]):
        text[place] = NO_QUALITY
