"""Hold the text of one FASTQ or FASTA file that is on the device and not yet parsed, and know its lines and records."""

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.ascii import GREATER, NEWLINE
from pygpu.formats.bases import BLANKS
from pygpu.formats.fastq.from_fasta import as_fastq
from pygpu.formats.fastq.records import LINES, NO_AT, PHRED, TOO_LONG, explain
from pygpu.formats.fastq.wrapping import unwrap
from pygpu.formats.streams.device import DeviceStream
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s

MOST_RECORDS = 1 << 20  # from one file in one batch
TRAILING_LINES = 64  # blank ones that may end a file
SAMPLED_RECORDS = 1000  # a file's first, from which its kind is judged
_TAIL_BYTES = 1 << 20  # in which the trailing blank lines are sought
_HEAD_BYTES = 4096
_CARRIAGE_RETURNS = "lines end in a carriage return alone. Save it with Unix or Windows line ends"
_STALLED_SECONDS = 0.2
_MOST_PIECES = 64  # that one pipe may be ahead of the other


class FastqBuffer:
    """Holds about `piece_bytes`. `phred` is the quality offset that the user stated, if any.

    A read may have `longest` bases.
    """

    def __init__(
        self, backend: Backend, name: str, stream: DeviceStream, piece_bytes: int, phred: int | None, longest: int
    ) -> None:
        self.backend, self.name, self._stream, self._piece_bytes = backend, name, stream, piece_bytes
        # This bounds the memory that a file with no line ends can take. It holds the lines that `records` keeps back.
        self._most_bytes = max(4 << 20, TRAILING_LINES * longest)
        self.text = backend.empty(0, np.uint8)
        self._newlines: Int64s | None = None  # until they are needed
        self.ended = False
        self.is_fasta: bool | None = None  # None until a letter has been read. FASTA is held as FASTQ
        self._last_fasta = self.text  # the record that may go on in the next piece
        self.parsed = 0  # records
        self.sample: list[bytes] = []  # the lines of the first of them
        self.usable = MOST_RECORDS  # records; fewer when a wrapped one has only begun
        self.wrapped = False
        self.phred, self.longest = phred or PHRED, longest
        self.lowest, self.highest = 0 if phred else 255, 0  # of the qualities, for as long as they may be Phred+64

    @property
    def newlines(self) -> Int64s:
        if self._newlines is None:
            self._newlines = self.backend.find(self.text, NEWLINE)
        return self._newlines

    @property
    def _is_short(self) -> bool:
        return 4 * len(self.text) < 3 * self._piece_bytes

    @property
    def _is_far_ahead(self) -> bool:
        """Only a pipe's buffer can be, when it has had to make room."""
        return len(self.text) > 2 * self._piece_bytes

    @property
    def records(self) -> int:
        """Count the whole records. Until the file ends, the last lines wait: they may be trailing blanks."""
        lines = len(self.newlines) - (0 if self.ended else TRAILING_LINES)
        return min(MOST_RECORDS, self.usable, max(0, lines) // LINES)

    def _make_room_in(self, other: "FastqBuffer") -> None:
        """One program may be writing both pipes. If this one has stalled, that may be because the other is full."""
        patience = _STALLED_SECONDS
        most_bytes = _MOST_PIECES * self._piece_bytes
        while not self._stream.wait(patience) and not other.ended and len(other.text) < most_bytes:
            patience = _STALLED_SECONDS / 20
            if other._stream.wait(0):
                other.read()

    def read(self) -> None:
        most = self._piece_bytes - len(self.text) * self._is_short
        text = self._stream.read(self._last_fasta if self.is_fasta else self.text, most)
        self.ended = text is None
        if text is not None and self.is_fasta is None:
            text = self._judge_format(text)
        if self.is_fasta:
            self._add_fasta(text)
        else:
            self.text = self._with_tidy_end() if text is None else text
        self._newlines, self.usable = None, MOST_RECORDS

    def _judge_format(self, text: Bytes) -> Bytes:
        """Tell FASTA by the first letter that is not blank, and return it from there."""
        head = self.backend.to_host(text[:_HEAD_BYTES]).tobytes()
        if content := head.lstrip(BLANKS):
            self.is_fasta = content.startswith(b">")
        if not self.is_fasta:
            return text
        self.text, self.wrapped, self.phred, self.lowest = text[:0], True, PHRED, 0
        return text[len(head) - len(content) :]

    def _add_fasta(self, text: Bytes | None) -> None:
        """Append the records that are known to be whole, as FASTQ. None is the end of the file."""
        backend = self.backend
        if text is None:
            text = backend.join([self._last_fasta, backend.to_device(np.array([NEWLINE, GREATER], np.uint8))])
        if not self.parsed and b"\r" in backend.to_host(text[:_HEAD_BYTES]).tobytes().partition(b"\n")[0].rstrip():
            raise self.error(0, 0, _CARRIAGE_RETURNS)
        records, self._last_fasta = as_fastq(backend, text)
        self.text = backend.join([self.text, records])
        if len(self._last_fasta) > self._most_bytes:
            problem = f"expected a read of at most {self.longest:,} bases, found megabytes. Is this the reference?"
            raise self.error(len(backend.find(self.text, NEWLINE)) // LINES, 0, problem)

    def fill(self, other_pipe: "FastqBuffer | None") -> None:
        """Read until there is most of a piece of text and a record, or the file ends."""
        while not self.ended and (self._is_short or not self.records):
            if len(self.text) > self._most_bytes and not self._is_short and not self.records:
                raise self.unfinished(0, "expected FASTQ, found a record of a megabyte or more")
            if other_pipe:
                self._make_room_in(other_pipe)
            self.read()

    def _with_tidy_end(self) -> Bytes:
        """Return the text without the file's trailing blank lines, and with its last record's line ends."""
        tail = self.backend.to_host(self.text[-_TAIL_BYTES:]).tobytes()
        content = tail.rstrip(BLANKS)
        size = len(self.text) - len(tail) + len(content)
        empty_read = content.rpartition(b"\n")[0].rstrip(b" \t\r").endswith(b"\n")  # its qualities are a blank line
        line_ends = b"\n" * (bool(content) + empty_read)
        if tail.startswith(line_ends, len(content)):
            return self.text[: size + len(line_ends)]
        return self.backend.join([self.text[:size], self.backend.to_device(np.frombuffer(line_ends, np.uint8))])

    def unwrap(self, record: int) -> bool:
        """Say whether a record may have failed only for its layout, so that parsing should be tried again."""
        size, (self.text, usable) = len(self.text), unwrap(self.backend, self.text, self.newlines)
        self._newlines, self.usable = None, MOST_RECORDS if self.ended else usable
        self.wrapped |= len(self.text) < size
        return len(self.text) < size or record >= self.usable

    def size_of(self, records: int) -> int:
        return self.backend.value(self.newlines, LINES * records - 1) + 1 if records else 0

    def holding(self, records: int) -> Bytes:
        """Return text that starts with so many records. It seldom waits to learn just where they end."""
        return self.text[: self.size_of(records)] if self._is_far_ahead else self.text

    def drop(self, records: int, size: int) -> None:
        """Let go of records that have been parsed, and have so many bytes."""
        if self.parsed < SAMPLED_RECORDS:
            head = self.text[: self.size_of(min(records, SAMPLED_RECORDS - self.parsed))]
            self.sample += [line.rstrip(BLANKS) for line in self.backend.to_host(head).tobytes().split(b"\n")[:-1]]
        self._newlines = self.newlines[LINES * records :] - size if self._is_far_ahead else None
        self.text = self.text[size:]
        self.parsed += records
        self.usable -= records * (self.usable < MOST_RECORDS)

    def lines(self, record: int) -> list[bytes]:
        """Return a record's four lines on the host, for a message."""
        start = self.size_of(record)
        text = self.backend.to_host(self.text[start : start + self._most_bytes]).tobytes()
        text = b">" + text[1:] if self.is_fasta else text
        return [line.rstrip(BLANKS) for line in [*text.split(b"\n", 4), b"", b"", b""][:4]]

    def error(self, record: int, line: int, problem: str) -> InputError:
        record += self.parsed
        line_number = "" if self.wrapped else f", line {LINES * record + line + 1}"
        return InputError(f"{self.name}: record {record + 1}{line_number}: {problem}")

    def unfinished(self, line: int, problem: str) -> InputError:
        """Say why the next record does not end: by a fault in its first lines, or else by `problem`."""
        title, bases, *_ = lines = self.lines(0)
        if not title.startswith(b"@"):
            return self.error(0, *explain(NO_AT, lines, self.phred, self.longest))
        if b"\r" in title:
            return self.error(0, 0, _CARRIAGE_RETURNS)
        if len(bases) > self.longest and len(self.newlines) > 1:
            return self.error(0, *explain(TOO_LONG, lines, self.phred, self.longest))
        return self.error(0, line, problem)
