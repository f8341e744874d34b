"""Turn reads back into FASTQ text, on the device."""

import numpy as np

from pygpu.formats.ascii import NEWLINE
from pygpu.formats.byte_cursor import put_byte, put_bytes, put_text
from pygpu.formats.fastq.records import BEFORE_QUALITIES, ReadColumns, line_end
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

_SEPARATORS = 5  # bytes: four line ends and the plus


@kernel()
def _measure(record: int, text: Bytes, reads: ReadColumns, first: int, step: int, sizes: Int32s) -> None:
    row = first + record * step
    end = reads.name[row] + reads.name_length[row]
    while text[end] != NEWLINE:
        end += 1
    sizes[record] = line_end(text, reads.name[row], end) - reads.name[row] + 1 + 2 * reads.length[row] + _SEPARATORS


@kernel()
def _write(record: int, text: Bytes, reads: ReadColumns, first: int, step: int, starts: Int64s, written: Bytes) -> None:
    row = first + record * step
    length = reads.length[row]
    title = starts[record + 1] - starts[record] - 2 * length - _SEPARATORS
    cursor = put_byte(written, put_text(written, starts[record], text, reads.name[row] - 1, title), NEWLINE)
    cursor = put_bytes(written, put_text(written, cursor, text, reads.bases[row], length), BEFORE_QUALITIES, 3)
    put_byte(written, put_text(written, cursor, text, reads.qualities[row], length), NEWLINE)


def encode_fastq(backend: Backend, batch: ReadBatch) -> list[Bytes]:
    """Return the text of each mate's file. Titles are kept whole."""
    texts, mates = [], 1 + batch.paired
    for mate in range(mates):
        sizes = backend.empty(batch.templates, np.int32)
        _measure(backend, len(sizes), batch.text, batch.reads, mate, mates, sizes)
        starts, size = backend.offsets(sizes)
        texts.append(backend.empty(size, np.uint8))
        _write(backend, len(sizes), batch.text, batch.reads, mate, mates, starts, texts[-1])
    return texts
