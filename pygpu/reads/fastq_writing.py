"""Turn reads back into FASTQ text, on the device."""

import numpy as np

from pygpu.formats.ascii import NEWLINE
from pygpu.formats.byte_cursor import put_bytes
from pygpu.formats.fastq.records import BEFORE_QUALITIES, ReadColumns, line_end
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.subwarps import subwarp_size, thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_SEPARATORS = 5  # bytes: four line ends and the plus


@portable
def _record(row: int, paired: bool, templates: int) -> int:
    """Number the reads through all the first mates, and then the second."""
    return (row >> paired) + (row & paired) * templates


@portable
def _copy(written: Bytes, cursor: int, text: Bytes, start: int, length: int) -> None:
    byte = thread_rank()
    while byte < length:
        written[cursor + byte] = text[start + byte]
        byte += subwarp_size()


@kernel()
def _measure(row: int, text: Bytes, reads: ReadColumns, paired: bool, templates: int, sizes: Int32s) -> None:
    end = reads.name[row] + reads.name_length[row]
    while text[end] != NEWLINE:
        end += 1
    title = line_end(text, reads.name[row], end) - reads.name[row] + 1
    sizes[_record(row, paired, templates)] = title + 2 * reads.length[row] + _SEPARATORS


@kernel(subwarp=16)
def _write(row: int, text: Bytes, reads: ReadColumns, paired: bool, templates: int, starts: Int64s, out: Bytes) -> None:
    record, length = _record(row, paired, templates), reads.length[row]
    start, qualities = starts[record], starts[record + 1] - 1 - length
    bases = qualities - 3 - length
    _copy(out, start, text, reads.name[row] - 1, bases - 1 - start)
    _copy(out, bases, text, reads.bases[row], length)
    _copy(out, qualities, text, reads.qualities[row], length)
    if thread_rank() == 0:
        out[bases - 1] = out[qualities + length] = NEWLINE
        put_bytes(out, bases + length, BEFORE_QUALITIES, 3)


def encode_fastq(backend: Backend, batch: ReadBatch) -> list[Bytes]:
    """Return the text of each mate's file. Titles are kept whole."""
    sizes = backend.empty(batch.size, np.int32)
    _measure(backend, batch.size, batch.text, batch.reads, batch.paired, batch.templates, sizes)
    starts, size = backend.offsets(sizes)
    text, middle = backend.empty(size, np.uint8), backend.value(starts, batch.templates)
    _write(backend, batch.size, batch.text, batch.reads, batch.paired, batch.templates, starts, text)
    return [text[:middle], text[middle:]][: 1 + batch.paired]
