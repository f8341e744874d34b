"""Multiple sequence alignments (MSA) as rows with gaps, and any sequences as FASTA."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pygpu.consensus.poa.graph import UPPER_CASE_MASK
from pygpu.consensus.schedule import ConsensusBatch, MsaColumns
from pygpu.formats.ascii import GREATER, MINUS, NEWLINE
from pygpu.formats.fasta.sequence_batch import PackedStrings, SequenceBatch
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

_MARK = np.frombuffer(b" reversed", np.uint8)
_PIECE_BYTES = 64 << 20


@kernel(grain=256, only="cpu")
def _spread(row: int, letters: Bytes, offsets: Int64s, columns: Int32s, places: Int64s, rows: Bytes) -> None:
    """Write a sequence's letters, in upper case, at their columns in its row."""
    for at in range(offsets[row], offsets[row + 1]):
        rows[places[row] + columns[at]] = letters[at] & UPPER_CASE_MASK


def _marked(host: CpuBackend, names: PackedStrings, is_reversed: NDArray[np.bool_]) -> PackedStrings:
    """Append " reversed" to the names of the reads that were reverse-complemented."""
    ends = names.offsets[1:][is_reversed]
    text = np.insert(names.text, np.repeat(ends, len(_MARK)), np.tile(_MARK, len(ends)))
    return PackedStrings(text, host.offsets(np.diff(names.offsets) + is_reversed * len(_MARK))[0])


def aligned_rows(host: CpuBackend, built: ConsensusBatch, columns: MsaColumns) -> SequenceBatch:
    """Return the rows with gaps: each group's reads, and then its consensus, which has the group's name."""
    reads, firsts, count = built.groups.reads, built.groups.firsts, len(built.consensus)
    offsets, size = host.offsets(np.repeat(columns.widths, np.diff(firsts) + 1))
    rows, last_rows = np.full(size, MINUS, np.uint8), firsts[1:] + np.arange(count)
    for batch, own, places in (
        (reads, columns.of_reads, np.delete(offsets, last_rows)),
        (built.consensus, columns.of_consensus, offsets[last_rows]),
    ):
        _spread(host, len(batch), batch.letters, batch.offsets, own, places, rows)
    names = _marked(host, PackedStrings.of(reads.names), built.groups.is_reversed)
    titles = PackedStrings.of([f"{name} consensus" for name in built.groups.names])
    text = np.insert(names.text, np.repeat(names.offsets[firsts[1:]], np.diff(titles.offsets)), titles.text)
    sizes = np.insert(np.diff(names.offsets), firsts[1:], np.diff(titles.offsets))
    return SequenceBatch(rows, offsets, PackedStrings(text, host.offsets(sizes)[0]))


@kernel(grain=256, only="cpu")
def _put_record(row: int, names: Bytes, name_offsets: Int64s, letters: Bytes, offsets: Int64s, text: Bytes) -> None:
    """Write one FASTA record. Each takes three bytes beside its name and letters: '>' and two line ends."""
    cursor = offsets[row] + 3 * row + 1
    text[cursor + name_offsets[row] - 1] = GREATER
    for at in range(name_offsets[row], name_offsets[row + 1]):
        text[cursor + at] = names[at]
    cursor = name_offsets[row + 1] + 3 * row + 2
    text[cursor + offsets[row] - 1] = text[cursor + offsets[row + 1]] = NEWLINE
    for at in range(offsets[row], offsets[row + 1]):
        text[cursor + at] = letters[at]


def as_fasta(host: CpuBackend, batch: SequenceBatch) -> Iterator[memoryview]:
    """Yield the text in pieces, with each sequence on one line."""
    step = max(1, len(batch) * _PIECE_BYTES // max(len(batch.letters), 1))
    for first in range(0, len(batch), step):
        part = batch[first : first + step]
        names = PackedStrings.of(part.names)
        text = np.empty(len(names.text) + len(part.letters) + 3 * len(part), np.uint8)
        _put_record(host, len(part), names.text, names.offsets, part.letters, part.offsets, text)
        yield text.data
