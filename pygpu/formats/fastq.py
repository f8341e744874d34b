"""Read FASTQ files in batches. The host only inflates them; records are found and checked on the device."""

import logging
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import count as count_from
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.fastq_records import NO_AT, Reads, compare_names, explain, parse_records
from pygpu.formats.inputs import open_input, shown, stored_size
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.overlap import ReadAhead

logger = logging.getLogger(__name__)
LONGEST_RECORD = 1 << 20  # in bytes: bounds the memory that a file with no line ends can take
MOST_RECORDS = 1 << 20  # from one file in one batch
CHUNKS_AHEAD = 2
_STALLED_SECONDS = 0.2
_MOST_CHUNKS = 64  # that one pipe may be ahead of the other
_READ_BYTES = 1 << 18
TRAILING_LINES = 64  # blank ones that may end a file
SAMPLED_RECORDS = 1000  # a file's first, from which its kind is judged


class Batch(NamedTuple):
    text: Bytes
    reads: Reads
    size: int
    paired: bool

    @property
    def templates(self) -> int:
        """Count the pairs, or the single reads."""
        return self.size >> self.paired

    def part(self, first: int, last: int) -> "Batch":
        """Return the templates from `first` up to `last`."""
        reads = Reads._make(column[first << self.paired : last << self.paired] for column in self.reads)
        return Batch(self.text, reads, len(reads.name), self.paired)


def _chunks(backend: Backend, path: Path, size: int, advance: Callable[[int], None]) -> Generator[Bytes]:
    buffers: dict[int, Bytes] = {}
    with open_input(path, advance) as stream:
        for number in count_from():
            if (slot := number % (CHUNKS_AHEAD + 2)) not in buffers:
                buffers[slot] = backend.host_buffer(size)
            # The gzip reader inflates into a new object and copies that, which is quick only if it is small.
            filled = sum(
                stream.readinto(buffers[slot].data[at : at + _READ_BYTES]) for at in range(0, size, _READ_BYTES)
            )
            if not filled:
                return
            yield buffers[slot][:filled]


class _File:
    """The part of one file that is on the device and not yet parsed."""

    def __init__(self, backend: Backend, path: Path, chunks: ReadAhead[Bytes], chunk_bytes: int) -> None:
        self.backend, self.name, self.chunks, self.chunk_bytes = backend, shown(path), chunks, chunk_bytes
        self.text, self.newlines = backend.empty(0, np.uint8), backend.empty(0, np.int64)
        self.ended = False
        self.parsed = 0  # records
        self.sample: list[bytes] = []  # the lines of the first of them

    @property
    def records(self) -> int:
        """Count the whole records. Until the file ends, the last lines wait: they may be trailing blanks."""
        return max(0, len(self.newlines) - (0 if self.ended else TRAILING_LINES)) // 4

    def _make_room_in(self, other: "_File") -> None:
        """One program may be writing both pipes. If this one has stalled, that may be because the other is full."""
        patience = _STALLED_SECONDS
        while not self.chunks.wait(patience) and not other.ended and len(other.text) < _MOST_CHUNKS * self.chunk_bytes:
            patience = _STALLED_SECONDS / 20
            if other.chunks.wait(0):
                other.read()

    def read(self) -> None:
        with self.backend.timed("waiting for input"):
            chunk = next(self.chunks, None)
        self._append(self._ending() if chunk is None else chunk)

    def fill(self, fewest: int, other_pipe: "_File | None") -> None:
        while not self.ended and (len(self.text) < self.chunk_bytes // 2 or self.records < fewest):
            if self.records < fewest and len(self.text) > 4 * LONGEST_RECORD:
                raise self.error(0, 0, "expected FASTQ, found lines of a megabyte or more")
            if other_pipe:
                self._make_room_in(other_pipe)
            self.read()

    def _ending(self) -> Bytes:
        """Drop the file's trailing blank lines, and return the line ends that complete its last record."""
        self.ended = True
        tail = self.backend.to_host(self.text[-LONGEST_RECORD:]).tobytes()
        content = tail.rstrip()
        self.text = self.text[: len(self.text) - len(tail) + len(content)]
        empty_read = content.rpartition(b"\n")[0].endswith((b"\n", b"\n\r"))  # whose qualities are a blank line
        return np.frombuffer(b"\n" * (bool(content) + empty_read), np.uint8)

    def _append(self, chunk: Bytes) -> None:
        text = self.backend.empty(len(self.text) + len(chunk), np.uint8)
        text[: len(self.text)] = self.text
        self.backend.copy_in(text[len(self.text) :], chunk)
        self.text, self.newlines = text, self.backend.where(text == 10)

    def size_of(self, records: int) -> int:
        return int(self.newlines[4 * records - 1]) + 1 if records else 0

    def drop(self, records: int) -> None:
        if self.parsed < SAMPLED_RECORDS:
            head = self.text[: self.size_of(min(records, SAMPLED_RECORDS - self.parsed))]
            self.sample += self.backend.to_host(head).tobytes().replace(b"\r", b"").splitlines()
        size = self.size_of(records)
        self.text, self.newlines = self.text[size:], self.newlines[4 * records :] - size
        self.parsed += records

    def lines(self, record: int) -> list[bytes]:
        start = self.size_of(record)
        text = self.backend.to_host(self.text[start : start + 4 * LONGEST_RECORD]).tobytes()
        return [line.removesuffix(b"\r") for line in [*text.split(b"\n", 4), b"", b"", b""][:4]]

    def error(self, record: int, line: int, problem: str) -> InputError:
        record += self.parsed
        return InputError(f"{self.name}: record {record + 1}, line {4 * record + line + 1}: {problem}")


def _take(backend: Backend, files: list[_File], records: int, paired: bool) -> Batch:
    """Parse and check the next records of each file."""
    texts = [file.text[: file.size_of(records)] for file in files]
    text, size = backend.xp.concatenate(texts), records * len(files)
    reads, problems = backend.table(Reads, size), backend.empty(size, np.uint8)
    for number, file in enumerate(files):
        parse_records(
            backend, records, text, number * len(texts[0]), file.newlines, number, len(files), reads, problems
        )
    if len(bad := backend.where(problems)):
        record, number = divmod(int(bad[0]), len(files))
        raise files[number].error(record, *explain(int(problems[int(bad[0])]), files[number].lines(record)))
    if paired:
        compare_names(backend, size // 2, text, reads, problems)
        if len(bad := backend.where(problems[: size // 2])):
            first, second = (2 * int(bad[0]) + mate for mate in (0, 1))
            title = files[0].lines(first // len(files))[0].split()[0].decode()
            other = files[-1].lines(second // len(files))[0].split()[0].decode()
            problem = f"expected the mate of {title} in {files[0].name}, found {other}"
            raise files[-1].error(second // len(files), 0, f"{problem}. Mates must have one name and be in step")
    for file in files:
        file.drop(records)
    return Batch(text, reads, size, paired)


def _check_kind(file: _File, paired: bool) -> None:
    """Look at the first records for two mistakes that every single record survives."""
    qualities = b"".join(file.sample[3::4])
    if qualities and min(qualities) >= ord(";") and ord("a") <= max(qualities) <= ord("j"):
        raise InputError(
            f"{file.name}: expected Phred+33 qualities, found only {chr(min(qualities))!r} to {chr(max(qualities))!r}, "
            "which is Phred+64. Convert the file, for example with `seqtk seq -Q64 -V`"
        )
    names = [title.split()[0].removesuffix(b"/1").removesuffix(b"/2") for title in file.sample[:8:4]]
    if not paired and len(set(names)) < len(names):
        logger.warning("%s: the first two reads have one name. If they are mates, use --interleaved", file.name)


def _check_ends(backend: Backend, files: list[_File]) -> None:
    """Explain whatever text is left over when no more templates can be made."""
    for file in files:
        if len(file.text) and not file.records:
            if not file.lines(0)[0].startswith(b"@"):
                raise file.error(0, *explain(NO_AT, file.lines(0)))
            if b"\r" in file.lines(0)[0]:
                raise file.error(0, 0, "lines end in a carriage return alone. Save it with Unix or Windows line ends")
            raise file.error(0, len(file.newlines), "the file ends inside this record. Is it truncated?")
    for file, other in zip(files, reversed(files), strict=True):
        if file.records:
            _take(backend, [file], 1, paired=False)
            if file is other:
                raise file.error(-1, 0, "the last read of an interleaved file has no mate")
            raise InputError(
                f"{other.name} ends after {other.parsed:,} reads, but {file.name} has more. "
                "The two files of a pair must hold the same reads"
            )


def read_fastq(
    backend: Backend, paths: Sequence[Path], paired: bool, batch_bytes: int, advance: Callable[[int], None]
) -> Generator[Batch]:
    """Yield the reads of one file, or the pairs of two files or of one interleaved file."""
    together = 2 if paired and len(paths) == 1 else 1
    chunk_bytes = max(1, batch_bytes // len(paths))
    two_pipes = len(paths) == 2 and all(stored_size([path]) is None for path in paths)
    with ExitStack() as stack:
        files = []
        for path in paths:
            chunks = ReadAhead(_chunks(backend, path, chunk_bytes, advance), CHUNKS_AHEAD)
            files.append(_File(backend, path, stack.enter_context(closing(chunks)), chunk_bytes))
        while True:
            for file, other in zip(files, reversed(files), strict=True):
                file.fill(together, other if two_pipes else None)
            records = min(MOST_RECORDS, *(file.records for file in files)) // together * together
            if not records:
                break
            batch = _take(backend, files, records, paired)
            for file in files:
                if file.parsed - records < SAMPLED_RECORDS <= file.parsed:
                    _check_kind(file, paired)
            yield batch
        _check_ends(backend, files)
        for file in files:
            if file.parsed < SAMPLED_RECORDS:
                _check_kind(file, paired)
