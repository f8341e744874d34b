"""Read FASTQ files in batches. The host only inflates them; records are found and checked on the device."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import count as count_from
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.bases import LETTERS, NO_BASE, code_of
from pygpu.formats.inputs import open_input, shown
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import scramble
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.runtime.overlap import ReadAhead

LONGEST_READ = 1000
LONGEST_NAME = 254  # BAM's limit
LONGEST_RECORD = 1 << 20  # in bytes: bounds the memory that a file with no line ends can take
MOST_RECORDS = 1 << 20  # from one file in one batch
CHUNKS_AHEAD = 2
TRAILING_LINES = 64  # blank ones that may end a file
FINE, NO_AT, BAD_NAME, BAD_BASE, NO_PLUS, OTHER_TITLE, UNEQUAL_LENGTHS, BAD_QUALITY, TOO_LONG = range(9)


class Reads(NamedTuple):
    """One row a read; mates are rows 2i and 2i + 1. `name`, `bases` and `qualities` are offsets in the text."""

    name: Int64s
    name_length: Int32s  # up to the first blank, less a final /1 or /2
    name_hash: Int64s
    bases: Int64s
    qualities: Int64s
    length: Int32s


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
        reads = Reads(*(column[first << self.paired : last << self.paired] for column in self.reads))
        return Batch(self.text, reads, len(reads.name), self.paired)


@portable
def _line_end(text: Bytes, start: int, newline: int) -> int:
    return newline - (newline > start and text[newline - 1] == 13)


@portable
def _same_text(text: Bytes, first: int, second: int, length: int) -> bool:
    changed = 0
    for place in range(length):
        changed |= text[first + place] ^ text[second + place]
    return changed == 0


@portable
def _parse_name(text: Bytes, title: int, title_end: int, reads: Reads, row: int) -> int:
    if text[title] != 64:
        return NO_AT
    start = end = title + 1
    while end < title_end and 32 < text[end] < 127:
        end += 1
    if end < title_end and text[end] != 32 and text[end] != 9:
        return BAD_NAME
    if end - start > 2 and text[end - 2] == 47 and 49 <= text[end - 1] <= 50:
        end -= 2
    if not 0 < end - start <= LONGEST_NAME or text[start] == 64:
        return BAD_NAME
    hashed = 0
    for place in range(start, end):
        hashed = (hashed ^ text[place]) * 0x100000001B3
    reads.name[row], reads.name_length[row], reads.name_hash[row] = start, end - start, scramble(hashed)
    return FINE


@portable
def _parse_record(text: Bytes, title: int, newlines: Int64s, line: int, base: int, reads: Reads, row: int) -> int:
    bases, plus, qualities = base + newlines[line] + 1, base + newlines[line + 1] + 1, base + newlines[line + 2] + 1
    title_end, plus_end = _line_end(text, title, bases - 1), _line_end(text, plus, qualities - 1)
    length = _line_end(text, bases, plus - 1) - bases
    problem = _parse_name(text, title, title_end, reads, row)
    if problem:
        return problem
    if text[plus] != 43:
        return NO_PLUS
    repeated = plus_end - plus - 1
    if repeated and (repeated >= title_end - title or not _same_text(text, title + 1, plus + 1, repeated)):
        return OTHER_TITLE
    if _line_end(text, qualities, base + newlines[line + 3]) - qualities != length:
        return UNEQUAL_LENGTHS
    if length > LONGEST_READ:
        return TOO_LONG
    bad_base = bad_quality = False
    for place in range(length):
        bad_base |= code_of(text[bases + place]) == NO_BASE
        bad_quality |= (text[qualities + place] < 33) | (text[qualities + place] > 126)
    reads.bases[row], reads.qualities[row], reads.length[row] = bases, qualities, length
    return BAD_BASE if bad_base else BAD_QUALITY if bad_quality else FINE


@kernel()
def _parse(
    record: int, text: Bytes, base: int, newlines: Int64s, file: int, files: int, reads: Reads, problems: Bytes
) -> None:
    """Parse one of `files` files, whose text starts at `base`; its `newlines` count from there."""
    title = base + (newlines[4 * record - 1] + 1 if record else 0)
    row = record * files + file
    problems[row] = _parse_record(text, title, newlines, 4 * record, base, reads, row)


@kernel()
def _compare_names(pair: int, text: Bytes, reads: Reads, differ: Bytes) -> None:
    length = reads.name_length[2 * pair]
    differ[pair] = length != reads.name_length[2 * pair + 1] or not _same_text(
        text, reads.name[2 * pair], reads.name[2 * pair + 1], length
    )


def _explain(problem: int, lines: list[bytes]) -> tuple[int, str]:
    """Return which of a record's four lines is at fault, and why."""
    title, bases, plus, qualities = lines
    not_a_base = bases.upper().translate(None, f"{LETTERS}U.".encode())[:1]
    not_a_quality = qualities.translate(None, bytes(range(33, 127)))[:1]
    return {
        NO_AT: (0, f"expected a FASTQ title that starts with '@', found {title[:40]!r}"),
        BAD_NAME: (
            0,
            f"expected '@' and a name of 1 to {LONGEST_NAME} printable ASCII characters, found {title[:40]!r}",
        ),
        BAD_BASE: (1, f"expected A, C, G, T, N or another IUPAC base, found {not_a_base!r}"),
        TOO_LONG: (1, f"expected at most {LONGEST_READ:,} bases, found {len(bases):,}. Use a long-read mapper"),
        NO_PLUS: (2, f"expected '+', found {plus[:40]!r}. A record must be four lines, with none wrapped or missing"),
        OTHER_TITLE: (2, f"expected '+' alone or with the record's title, found {plus[:40]!r}"),
        UNEQUAL_LENGTHS: (3, f"expected {len(bases)} qualities, one for each base, found {len(qualities)}"),
        BAD_QUALITY: (3, f"expected qualities from '!' to '~', found {not_a_quality!r}"),
    }[problem]


def _chunks(backend: Backend, path: Path, size: int, advance: Callable[[int], None]) -> Generator[Bytes]:
    buffers: dict[int, Bytes] = {}
    with open_input(path, advance) as stream:
        for number in count_from():
            if (slot := number % (CHUNKS_AHEAD + 2)) not in buffers:
                buffers[slot] = backend.host_buffer(size)
            filled = stream.readinto(buffers[slot].data)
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

    @property
    def records(self) -> int:
        """Count the whole records. Until the file ends, the last lines wait: they may be trailing blanks."""
        return max(0, len(self.newlines) - (0 if self.ended else TRAILING_LINES)) // 4

    def fill(self, fewest: int) -> None:
        while not self.ended and (len(self.text) < self.chunk_bytes // 2 or self.records < fewest):
            if self.records < fewest and len(self.text) > 4 * LONGEST_RECORD:
                raise self.error(0, 0, "expected FASTQ, found lines of a megabyte or more")
            with self.backend.timed("waiting for input"):
                chunk = next(self.chunks, None)
            self._append(self._ending() if chunk is None else chunk)

    def _ending(self) -> Bytes:
        """Drop the file's trailing blank lines, and return the line ends that complete its last record."""
        self.ended = True
        tail = self.backend.to_host(self.text[-LONGEST_RECORD:]).tobytes()
        content = tail.rstrip(b"\r\n")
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
        _parse(backend, records, text, number * len(texts[0]), file.newlines, number, len(files), reads, problems)
    if len(bad := backend.where(problems)):
        record, number = divmod(int(bad[0]), len(files))
        raise files[number].error(record, *_explain(int(problems[int(bad[0])]), files[number].lines(record)))
    if paired:
        _compare_names(backend, size // 2, text, reads, problems)
        if len(bad := backend.where(problems[: size // 2])):
            first, second = (2 * int(bad[0]) + mate for mate in (0, 1))
            title = files[0].lines(first // len(files))[0].split()[0].decode()
            other = files[-1].lines(second // len(files))[0].split()[0].decode()
            problem = f"expected the mate of {title} in {files[0].name}, found {other}"
            raise files[-1].error(second // len(files), 0, f"{problem}. Mates must have one name and be in step")
    for file in files:
        file.drop(records)
    return Batch(text, reads, size, paired)


def _check_ends(backend: Backend, files: list[_File]) -> None:
    """Explain whatever text is left over when no more templates can be made."""
    for file in files:
        if len(file.text) and not file.records:
            if not file.lines(0)[0].startswith(b"@"):
                raise file.error(0, *_explain(NO_AT, file.lines(0)))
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
    with ExitStack() as stack:
        files = []
        for path in paths:
            chunks = ReadAhead(_chunks(backend, path, chunk_bytes, advance), CHUNKS_AHEAD)
            files.append(_File(backend, path, stack.enter_context(closing(chunks)), chunk_bytes))
        while True:
            for file in files:
                file.fill(together)
            records = min(MOST_RECORDS, *(file.records for file in files)) // together * together
            if not records:
                break
            yield _take(backend, files, records, paired)
        _check_ends(backend, files)
