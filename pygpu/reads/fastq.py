"""Read FASTQ files in batches. The host only inflates them; records are found and checked on the device."""

import re
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, UsageError, check_choice
from pygpu.formats.bases import BLANKS
from pygpu.formats.fastq.records import (
    NO_AT,
    NO_PLUS,
    PHRED,
    TOO_LONG,
    UNEQUAL_LENGTHS,
    ReadColumns,
    Source,
    compare_names,
    explain,
    parse_records,
    quality_range,
)
from pygpu.formats.fastq.wrapping import unwrap
from pygpu.formats.streams.inputs import open_input, shown, stored_size
from pygpu.formats.streams.transfers import read_chunks
from pygpu.reads.batch import LONGEST_SHORT_READ, ReadBatch
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.overlap import ReadAhead

LONGEST_RECORD = 1 << 20  # in bytes: bounds the memory that a file with no line ends can take
MOST_RECORDS = 1 << 20  # from one file in one batch
_STALLED_SECONDS = 0.2
_MOST_CHUNKS = 64  # that one pipe may be ahead of the other
TRAILING_LINES = 64  # blank ones that may end a file
SAMPLED_RECORDS = 1000  # a file's first, from which its kind is judged
LARGEST_BATCH = 1 << 29
LOWEST_PHRED_64, HIGHEST_USUAL = b";K"  # Solexa's -5, and 42 in Phred+33
_MATE_SUFFIX = re.compile(rb"/[12]$|(\.\d+)\.[1-9]$")


def check_reading(batch_bytes: int | None, phred: int | None) -> None:
    if batch_bytes is not None and not 0 < batch_bytes <= LARGEST_BATCH:
        raise UsageError(f"the batch size must be 1 byte to 512M, not {batch_bytes} bytes")
    check_choice("phred", phred, (33, 64, None))


class _File:
    """The part of one file that is on the device and not yet parsed."""

    def __init__(
        self, backend: Backend, path: Path, chunks: ReadAhead[Bytes], chunk_bytes: int, phred: int | None, longest: int
    ) -> None:
        self.backend, self.name, self.chunks, self.chunk_bytes = backend, shown(path), chunks, chunk_bytes
        self.text, self.newlines = backend.empty(0, np.uint8), backend.empty(0, np.int64)
        self.ended = False
        self.parsed = 0  # records
        self.sample: list[bytes] = []  # the lines of the first of them
        self.usable = MOST_RECORDS  # records; fewer when a wrapped one has only begun
        self.wrapped = False
        self.phred, self.longest = phred or PHRED, longest
        self.lowest, self.highest = 0 if phred else 255, 0  # of the qualities, for as long as they may be Phred+64

    @property
    def records(self) -> int:
        """Count the whole records. Until the file ends, the last lines wait: they may be trailing blanks."""
        return min(MOST_RECORDS, self.usable, max(0, len(self.newlines) - (0 if self.ended else TRAILING_LINES)) // 4)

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
                raise self.unfinished(0, "expected FASTQ, found a record of a megabyte or more")
            if other_pipe:
                self._make_room_in(other_pipe)
            self.read()

    def _ending(self) -> Bytes:
        """Drop the file's trailing blank lines, and return the line ends that complete its last record."""
        self.ended = True
        tail = self.backend.to_host(self.text[-LONGEST_RECORD:]).tobytes()
        content = tail.rstrip(BLANKS)
        self.text = self.text[: len(self.text) - len(tail) + len(content)]
        empty_read = content.rpartition(b"\n")[0].rstrip(b" \t\r").endswith(b"\n")  # its qualities are a blank line
        return np.frombuffer(b"\n" * (bool(content) + empty_read), np.uint8)

    def _append(self, chunk: Bytes) -> None:
        text = self.backend.empty(len(self.text) + len(chunk), np.uint8)
        text[: len(self.text)] = self.text
        self.backend.copy_in(text[len(self.text) :], chunk)
        self.text, self.newlines, self.usable = text, self.backend.find(text, 10), MOST_RECORDS

    def unwrap(self, record: int) -> bool:
        """Say whether a record may have failed only for its layout, so that parsing should be tried again."""
        size, (self.text, usable) = len(self.text), unwrap(self.backend, self.text, self.newlines)
        self.newlines, self.usable = self.backend.find(self.text, 10), MOST_RECORDS if self.ended else usable
        self.wrapped |= len(self.text) < size
        return len(self.text) < size or record >= self.usable

    def size_of(self, records: int) -> int:
        return int(self.newlines[4 * records - 1]) + 1 if records else 0

    def drop(self, records: int) -> None:
        if self.parsed < SAMPLED_RECORDS:
            head = self.text[: self.size_of(min(records, SAMPLED_RECORDS - self.parsed))]
            self.sample += [line.rstrip(BLANKS) for line in self.backend.to_host(head).tobytes().split(b"\n")[:-1]]
        size = self.size_of(records)
        self.text, self.newlines = self.text[size:], self.newlines[4 * records :] - size
        self.parsed += records
        self.usable -= records * (self.usable < MOST_RECORDS)

    def lines(self, record: int) -> list[bytes]:
        start = self.size_of(record)
        text = self.backend.to_host(self.text[start : start + 4 * LONGEST_RECORD]).tobytes()
        return [line.rstrip(BLANKS) for line in [*text.split(b"\n", 4), b"", b"", b""][:4]]

    def error(self, record: int, line: int, problem: str) -> InputError:
        record += self.parsed
        line_number = "" if self.wrapped else f", line {4 * record + line + 1}"
        return InputError(f"{self.name}: record {record + 1}{line_number}: {problem}")

    def unfinished(self, line: int, problem: str) -> InputError:
        """Say why the next record does not end: by a fault in its first lines, or else by `problem`."""
        title, bases, *_ = lines = self.lines(0)
        if not title.startswith(b"@"):
            return self.error(0, *explain(NO_AT, lines, self.phred, self.longest))
        if b"\r" in title:
            return self.error(0, 0, "lines end in a carriage return alone. Save it with Unix or Windows line ends")
        if len(bases) > self.longest and len(self.newlines) > 1:
            return self.error(0, *explain(TOO_LONG, lines, self.phred, self.longest))
        return self.error(0, line, problem)


def _take(backend: Backend, files: list[_File], records: int, paired: bool) -> ReadBatch | None:
    """Parse and check the next records of each file. None means that they had to be unwrapped first."""
    texts = [file.text[: file.size_of(records)] for file in files]
    text, size = backend.xp.concatenate(texts), records * len(files)
    reads, problems = backend.table(ReadColumns, size), backend.empty(size, np.uint8)
    sources = [
        Source(n * len(texts[0]), file.newlines, n, len(files), file.phred, file.longest)
        for n, file in enumerate(files)
    ]
    for source in sources:
        parse_records(backend, records, text, source, reads, problems)
    if len(bad := backend.where(problems)):
        record, number = divmod(int(bad[0]), len(files))
        file, cause = files[number], int(problems[int(bad[0])])
        loose = cause in (NO_PLUS, UNEQUAL_LENGTHS) or not file.lines(record)[0]
        if loose and file.unwrap(record):
            return None
        raise file.error(record, *explain(cause, file.lines(record), file.phred, file.longest))
    if paired:
        compare_names(backend, size // 2, text, reads, problems)
        if len(bad := backend.where(problems[: size // 2])):
            first, second = (2 * int(bad[0]) + mate for mate in (0, 1))
            title = files[0].lines(first // len(files))[0].split()[0].decode()
            other = files[-1].lines(second // len(files))[0].split()[0].decode()
            problem = f"expected the mate of {title} in {files[0].name}, found {other}"
            raise files[-1].error(second // len(files), 0, f"{problem}. Mates must have one name and be in step")
    for file, source in zip(files, sources, strict=True):
        if file.lowest >= LOWEST_PHRED_64:
            lowest, highest = backend.empty(records, np.uint8), backend.empty(records, np.uint8)
            quality_range(backend, records, text, source, reads, lowest, highest)
            file.lowest = min(file.lowest, int(backend.to_host(lowest).min()))
            file.highest = max(file.highest, int(backend.to_host(highest).max()))
        file.drop(records)
    return ReadBatch(text, reads, size, paired)


def _check_scale(file: _File, lowest: int, highest: int) -> None:
    """Qualities that are all '~' stand for none, as in reads made from FASTA."""
    if LOWEST_PHRED_64 <= lowest < ord("~") and highest > HIGHEST_USUAL:
        scale = "Phred+64. Use --phred64 to convert them, or"
        if lowest < ord("@"):
            scale = "Solexa's scale, which pygpu cannot convert. Use"
        raise InputError(
            f"{file.name}: expected Phred+33 qualities, found only {chr(lowest)!r} to {chr(highest)!r}, which looks "
            f"like {scale} --phred33 if they really are that high"
        )


def _check_kind(file: _File, may_hide_mates: bool, phred: int | None) -> None:
    """Look at the first records for two mistakes that every single record survives."""
    if not phred and (qualities := b"".join(file.sample[3::4])):
        _check_scale(file, min(qualities), max(qualities))
    names = [_MATE_SUFFIX.sub(rb"\1", title.split()[0]) for title in file.sample[:8:4]]
    if may_hide_mates and len(set(names)) < len(names):
        warn("%s: the first two reads have one name. If they are mates, use --interleaved", file.name)


def _explain_rest(backend: Backend, files: list[_File]) -> None:
    """Text is left over, though no more templates can be made. This returns only if it had to be unwrapped first."""
    for file in files:
        if len(file.text) and not file.records:
            raise file.unfinished(len(file.newlines), "the file ends inside this record. Is it truncated?")
    for file, other in zip(files, reversed(files), strict=True):
        if file.records:
            if not _take(backend, [file], 1, paired=False):
                return
            if file is other:
                raise file.error(-1, 0, "the last read of an interleaved file has no mate")
            raise InputError(
                f"{other.name} ends after {other.parsed:,} reads, but {file.name} has more. "
                "The two files of a pair must hold the same reads"
            )


def read_fastq(
    backend: Backend,
    paths: Sequence[Path],
    paired: bool,
    batch_bytes: int,
    advance: Callable[[int], None],
    phred: int | None = None,
    warn: bool = True,
    longest: int = LONGEST_SHORT_READ,
    read_group: int = 0,
) -> Generator[ReadBatch]:
    """Yield the reads of one file, or the pairs of two files or of one interleaved file.

    The qualities come out as Phred+33. With no `phred` they must look like it.
    With `warn`, single reads that look like interleaved pairs get a warning.
    """
    together = 2 if paired and len(paths) == 1 else 1
    chunk_bytes = max(1, batch_bytes // len(paths))
    two_pipes = len(paths) == 2 and all(stored_size([path]) is None for path in paths)
    with ExitStack() as stack:
        files = []
        for path in paths:
            chunks = read_chunks(backend, open_input(path, advance, backend.spare_threads // len(paths)), chunk_bytes)
            files.append(_File(backend, path, stack.enter_context(closing(chunks)), chunk_bytes, phred, longest))
        while True:
            for file, other in zip(files, reversed(files), strict=True):
                file.fill(together, other if two_pipes else None)
            records = min(file.records for file in files) // together * together
            if not any(len(file.text) for file in files):
                break
            if not records:
                _explain_rest(backend, files)
            elif batch := _take(backend, files, records, paired):
                for file in files:
                    if file.parsed - records < SAMPLED_RECORDS <= file.parsed:
                        _check_kind(file, warn and not paired, phred)
                yield batch._replace(read_group=read_group)
        for file in files:
            if file.parsed < SAMPLED_RECORDS:
                _check_kind(file, warn and not paired, phred)
            _check_scale(file, file.lowest, file.highest)
