"""Open input files: plain, gzip or BGZF, on disk or from a pipe."""

import gzip
import io
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rapidgzip
from isal import isal_zlib

from pygpu.errors import InputError, UsageError
from pygpu.formats.gzip.bgzf import END_OF_FILE, is_bgzf
from pygpu.formats.streams.parallel_reads import READERS, fill
from pygpu.run_log import current_run, warn

STANDARD_INPUT = Path("-")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_STORED_BYTES = 512 << 10  # that are inflated at once
_PADDING = bytes(5)  # tape archives add zeros, and rapidgzip refuses so many
THREADS_WORTH_IT, BYTES_WORTH_IT = 4, 64 << 20  # inflating one stream in parallel takes about three times the work
_PACKED_FORMATS = {  # by how they start
    rb"BZh\d1AY&SY": "bzip2. Unpack it with `bzip2 -d`",
    rb"\xfd7zXZ\0": "xz. Unpack it with `xz -d`",
    rb"\x28\xb5\x2f\xfd": "Zstandard. Unpack it with `zstd -d`",
    rb"\x1f\x8b\x08": "gzip inside gzip. Unpack it once with `gzip -d`",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive. Unpack it with `tar -xf`",
    rb"BAM\x01|CRAM[\x01-\x04]": "BAM or CRAM. `samtools fastq` takes out its reads",
    rb"NCBI\.sra": "an SRA archive. `fasterq-dump` takes out its reads",
}


class _Watched(io.RawIOBase):
    """Report how much of a file is read, and remember how it ends."""

    def __init__(self, file: io.BufferedReader, threads: int, advance: Callable[[int], None]) -> None:
        self._file, self._advance, self.tail = file, advance, b""
        self._readers = ThreadPoolExecutor(min(max(threads, 1), READERS))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = fill(self._file, memoryview(buffer), self._readers)
        self.tail = (self.tail + bytes(buffer[max(0, size - len(END_OF_FILE)) : size]))[-len(END_OF_FILE) :]
        self._advance(size)
        return size

    def close(self) -> None:
        self._readers.shutdown()
        super().close()


class _Inflating(io.RawIOBase):
    """Inflate a gzip file on several threads."""

    def __init__(self, file: io.BufferedReader, threads: int, advance: Callable[[int], None]) -> None:
        self._size, self._done, self._advance = os.fstat(file.fileno()).st_size, 0, advance
        self._stream = rapidgzip.open(file.fileno(), parallelization=threads)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._stream.readinto(buffer)
        except (RuntimeError, ValueError) as error:
            raise gzip.BadGzipFile("or cut short") from error
        done = self._stream.tell_compressed() // 8
        if not size and done < self._size:  # which rapidgzip itself takes for the end
            raise EOFError
        self._advance(done - self._done)
        self._done = done
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()


def shown(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def check_standard_input(*paths: Path | None) -> None:
    if paths.count(STANDARD_INPUT) > 1:
        raise UsageError("only one file can come from standard input")


def check_distinct(reads: Sequence[Path]) -> None:
    seen = set()
    for path in reads:
        if os.path.realpath(path) in seen:
            raise UsageError(f"{path} is given twice. For interleaved pairs, give it once with --interleaved")
        seen.add(os.path.realpath(path))


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot read {shown(path)}: {error.strerror or error}")


def stored_size(paths: Sequence[Path]) -> int | None:
    """Refuse a missing file now, not after the work before it. Return the total, or None if one is a pipe."""
    sizes = []
    for path in paths:
        try:
            status = os.stat(0 if path == STANDARD_INPUT else path)  # noqa: PTH116
        except OSError as error:
            raise _unreadable(path, error) from error
        sizes += [status.st_size] * stat.S_ISREG(status.st_mode)
    return sum(sizes) if len(sizes) == len(paths) else None


@contextmanager
def open_binary(path: Path, threads: int) -> Iterator[Any]:
    """Open a file that is to be taken as it is, for large reads."""
    with path.open("rb") as file, io.BufferedReader(_Watched(file, threads, lambda size: None)) as stream:
        yield stream


def _is_padded(tail: bytes) -> bool:
    return tail.endswith(_PADDING) and tail != END_OF_FILE


def _check_unpacked(path: Path, head: bytes) -> None:
    for start, found in _PACKED_FORMATS.items():
        if re.match(start, head):
            raise InputError(f"{shown(path)}: expected text, plain or gzipped, found {found}")


@contextmanager
def open_input(path: Path, advance: Callable[[int], None] = lambda size: None, threads: int = 0) -> Iterator[Any]:
    """Open a file for reading to its end as uncompressed bytes.

    `advance` hears of the stored bytes read. `threads` is how many are idle, and so free to read or inflate.
    """
    try:
        with open(0 if path == STANDARD_INPUT else path, "rb", closefd=path != STANDARD_INPUT) as file:
            current_run().inputs.append(os.fstat(file.fileno()))
            head = file.peek()
            watched = _Watched(file, threads, advance)
            if head[:1] != b"\x1f":
                stream: Any = io.BufferedReader(watched)
            elif (
                threads >= THREADS_WORTH_IT
                and (size := stored_size([path]) or 0) >= BYTES_WORTH_IT
                and not _is_padded(tail := os.pread(file.fileno(), len(END_OF_FILE), size - len(END_OF_FILE)))
            ):
                watched.tail = tail
                stream = io.BufferedReader(_Inflating(file, threads, advance))
            else:
                # igzip.open would inflate into a new object, and copy that.
                stream = io.BufferedReader(isal_zlib._GzipReader(watched, _STORED_BYTES))
            with stream:
                _check_unpacked(path, stream.peek())
                if stream.peek(3).startswith(BYTE_ORDER_MARK):
                    stream.read(3)
                yield stream
            if is_bgzf(head) and watched.tail != END_OF_FILE:
                # Some sequencers' software never writes one, so this cannot be an error.
                warn("%s has no BGZF end-of-file block, so it may be truncated", shown(path))
    except EOFError as error:
        raise InputError(f"{shown(path)}: the gzip data is truncated. Copy or download the file again") from error
    except (gzip.BadGzipFile, isal_zlib.error) as error:
        raise InputError(f"{shown(path)}: the gzip data is corrupt ({error}). Copy or download it again") from error
    except OSError as error:
        raise _unreadable(path, error) from error
