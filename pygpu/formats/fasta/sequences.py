"""Read FASTA and FASTQ files of any alphabet into batches on the host."""

import sys
from collections.abc import Callable, Generator
from os import PathLike
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, as_path, check_range
from pygpu.formats.fasta.sequence_batch import PackedStrings, SequenceBatch, concatenate, joined_offsets, joined_texts
from pygpu.formats.fasta.sequence_records import (
    FASTA_MARK,
    FASTQ_MARK,
    LONGEST_NUMBER,
    SENTINEL,
    Parsed,
    Text,
    explain,
    parse_sequences,
)
from pygpu.formats.streams.inputs import open_input, shown, stored_size
from pygpu.formats.streams.stored import unheard
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int64s

__all__ = ["SequenceBatch", "advice_on", "read_sequences", "read_whole", "stream_sequences"]

LONGEST_RECORD = 1 << 28  # bytes of text: bounds the memory that a file with no titles can take
LONGEST_NAME = 10_000  # bytes: a table repeats a name in each of its rows
_FIRST_BYTES, _PIECE_BYTES = 1 << 16, 4 << 20  # a small file takes little memory, and a large one stays in the cache
_PIECE_RECORDS = 1 << 16
_LARGEST_GUESS = (
    1 << 30
)  # letters reserved at first, so that a huge file of another format fails as that, not for memory
_HOST = CpuBackend(1)


class _BatchBuilder:
    """A batch in the making. Letters are parsed straight into it: fresh memory costs more than the parsing does."""

    def __init__(self, expected: int) -> None:
        self.expected, self.used, self.size = expected, 0, 0
        self.letters = self.qualities = np.empty(0, np.uint8)
        self.offsets: list[Int64s] = []
        self.names: list[PackedStrings] = []

    def _grown(self, array: Bytes, more: int) -> Bytes:
        if self.used + more <= len(array):
            return array
        grown = np.empty(max(self.expected, 2 * self.used) + 2 * more, np.uint8)
        grown[: self.used] = array[: self.used]
        return grown

    def room(self, size: int, mark: int) -> Parsed:
        """Return the arrays that `size` more bytes of text are parsed into."""
        records = min(_PIECE_RECORDS, size // 2 + 1)
        self.letters = self._grown(self.letters, size)
        if mark == FASTQ_MARK:
            self.qualities = self._grown(self.qualities, size)
        names, edges = np.empty(size + LONGEST_NUMBER * records, np.uint8), np.empty((2, records + 1), np.int64)
        return Parsed(self.letters[self.used :], self.qualities[self.used :], edges[0], names, edges[1], records)

    def add(self, parsed: Parsed, records: int) -> None:
        offsets, name_offsets = parsed.offsets[: records + 1].copy(), parsed.name_offsets[: records + 1].copy()
        self.offsets.append(offsets)
        self.names.append(PackedStrings(parsed.names[: name_offsets[-1]].copy(), name_offsets))
        self.used, self.size = self.used + int(offsets[-1]), self.size + int(offsets[-1]) + offsets.nbytes

    def batch(self) -> SequenceBatch:
        qualities = self.qualities[: self.used] if len(self.qualities) else None
        return SequenceBatch(
            self.letters[: self.used], joined_offsets(self.offsets), joined_texts(self.names), qualities
        )


def advice_on(letter: str) -> str:
    """Return a sentence to follow the refusal of a letter, if that shows how the file was made."""
    if letter in "-.~":
        return ". If this is an alignment, remove its gaps"
    return ". If the lines are numbered, as in GenBank, remove the numbers" * letter.isdigit()


def _check_sizes(path: Path, before: int, parsed: Parsed, records: int, longest: int) -> None:
    """Refuse a name or a sequence that is too long. The last of these records may be unfinished."""
    if len(over := np.flatnonzero(np.diff(parsed.name_offsets[: records + 1]) > LONGEST_NAME)):
        raise InputError(
            f"{shown(path)}: record {before + over[0] + 1}: a name may take at most {LONGEST_NAME:,} bytes. "
            "Is a line end missing after it?"
        )
    if len(over := np.flatnonzero(np.diff(parsed.offsets[: records + 1]) > longest)):
        name = PackedStrings(parsed.names, parsed.name_offsets)[over[0]]
        raise InputError(
            f"{shown(path)}: record {before + over[0] + 1} ({name}) has more than {longest:,} letters, "
            "which is the limit. Cut it into pieces"
        )


def stream_sequences(
    path: Path,
    batch_bytes: int,
    advance: Callable[[int], None] = unheard,
    threads: int = 0,
    longest: int = LONGEST_RECORD,
) -> Generator[SequenceBatch]:
    """Yield a file's records in batches of about `batch_bytes`, none of them empty. See `open_input` for the rest.

    A sequence of more than `longest` letters is refused as soon as they are seen, so a genome is not read first.
    """
    piece_bytes = min(batch_bytes, _PIECE_BYTES)
    data, outcome = np.empty(0, np.uint8), np.empty(5, np.int64)
    builder = _BatchBuilder(min(batch_bytes, stored_size([path]) or 0, _LARGEST_GUESS))
    size = mark = records = lines = 0
    wanted, ended = min(piece_bytes, _FIRST_BYTES), False
    with open_input(path, advance, threads) as stream:
        while size or not ended:
            if len(data) < wanted + len(SENTINEL):
                rest, data = data[:size], np.empty(wanted + len(SENTINEL), np.uint8)
                data[:size] = rest
            if not ended and size < wanted:
                size += stream.readinto(data.data[size:wanted])
                ended = size < wanted
            data[size : size + len(SENTINEL)] = np.frombuffer(SENTINEL, np.uint8)
            if not mark and (first := data[:size].tobytes().lstrip(b" \t\r\n")[:1]):
                mark = first[0] if first[0] in (FASTA_MARK, FASTQ_MARK) else -1
            parsed = builder.room(len(data), mark)
            parse_sequences(_HOST, 1, Text(data, size, mark, ended, records), parsed, outcome)
            count, problem, at, line_ends, qualities = outcome.tolist()
            _check_sizes(path, records, parsed, count or (at < size and not problem), longest)
            records, lines = records + count, lines + line_ends
            place = f"{shown(path)}: record {records + 1}, line {lines + 1}"
            if problem:
                letters = int(parsed.offsets[count + 1] - parsed.offsets[count]) if qualities else 0
                cause = explain(problem, data[at : min(size, at + 40)].tobytes(), mark, letters, qualities)
                raise InputError(f"{place}: {cause}")
            if size - at > LONGEST_RECORD and not count:
                raise InputError(f"{place}: a record may take at most {LONGEST_RECORD:,} bytes. Cut it into pieces")
            if count:
                builder.add(parsed, count)
            if builder.size >= batch_bytes:
                yield builder.batch()
                builder = _BatchBuilder(batch_bytes)
            size -= at
            data[:size] = data[at : at + size]
            wanted = min(max(piece_bytes, 0 if count else 2 * size), LONGEST_RECORD + 1)
    if builder.size:
        yield builder.batch()


def read_whole(path: Path, threads: int, longest: int) -> SequenceBatch:
    return concatenate(list(stream_sequences(path, sys.maxsize, threads=threads, longest=longest)))


def read_sequences(path: str | PathLike[str], *, threads: int = 0) -> SequenceBatch:
    """Read a whole FASTA or FASTQ file, plain or compressed; "-" is standard input. `threads` may help to inflate it.

    Letters keep their case. A name is the first word of the title or, if that is empty, the record's number from 0.
    """
    check_range("threads", threads, 0, sys.maxsize)
    return read_whole(as_path("path", path), threads or 0, LONGEST_RECORD)
