"""Open input files on the host: plain or compressed, on disk or from a pipe."""

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

from pygpu.errors import InputError, UsageError, reading
from pygpu.formats.gzip.bgzf import END_OF_FILE, is_bgzf
from pygpu.formats.gzip.host_inflate import CORRUPT, ParallelInflater, SerialInflater
from pygpu.formats.streams.stored import StoredInput, unheard
from pygpu.run_log import current_run, warn

STANDARD_INPUT = Path("-")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_PADDING = bytes(5)  # tape archives add zeros, and rapidgzip refuses so many
THREADS_WORTH_IT, BYTES_WORTH_IT = 4, 64 << 20  # inflating one stream in parallel takes about three times the work
# By how they start: each one's name, and xopen's word for it. pzstd starts with a skippable frame.
_OTHER_COMPRESSIONS: dict[bytes, tuple[str, Literal["bz2", "xz", "zst"]]] = {
    rb"BZh\d(1AY&SY|\x17rE8P\x90)": ("bzip2", "bz2"),
    rb"\xfd7zXZ\0": ("xz", "xz"),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ("Zstandard", "zst"),
}
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_PACKED_FORMATS = {  # which are refused, by how they start once decompressed
    b"|".join(_OTHER_COMPRESSIONS): "a file that was compressed twice. Unpack it once",
    rb"\x1f\x8b\x08": "gzip inside gzip. Unpack it once with `gzip -d`",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive. Unpack it with `tar -xf`",
    rb"BAM\x01|CRAM[\x01-\x04]": "BAM or CRAM. `samtools fastq` takes out its reads",
    rb"NCBI\.sra": "an SRA archive. `fasterq-dump` takes out its reads",
}


def shown(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def uncompressed_name(path: Path) -> Path:
    """Return a file's name without the suffix of its compression."""
    return Path(_COMPRESSED_SUFFIX.sub("", path.name))


def check_standard_input(*paths: Path | None) -> None:
    if paths.count(STANDARD_INPUT) > 1:
        raise UsageError("only one file can come from standard input")


def check_distinct(reads: Sequence[Path]) -> None:
    seen = set()
    for path in reads:
        if os.path.realpath(path) in seen:
            raise UsageError(f"{path} is given twice. For interleaved pairs, give it once with --interleaved")
        seen.add(os.path.realpath(path))


def stored_size(paths: Sequence[Path]) -> int | None:
    """Refuse a missing file now, not after the work before it. Return the total, or None if one is a pipe."""
    sizes = []
    for path in paths:
        with reading(shown(path)):
            status = os.stat(0 if path == STANDARD_INPUT else path)  # noqa: PTH116
        sizes += [status.st_size] * stat.S_ISREG(status.st_mode)
    return sum(sizes) if len(sizes) == len(paths) else None


@contextmanager
def open_stored(path: Path, advance: Callable[[int], None] = unheard, threads: int = 0) -> Iterator[StoredInput]:
    """Open an input, and note it as one that no output may replace.

    `advance` hears of the stored bytes read. `threads` is how many are idle, and so free to read or inflate.
    """
    with ExitStack() as stack:
        with reading(shown(path)):
            file = stack.enter_context(io.FileIO(0 if path == STANDARD_INPUT else path, closefd=path != STANDARD_INPUT))
            current_run().inputs.append(os.fstat(file.fileno()))
            stored = stack.enter_context(StoredInput(shown(path), file, threads, advance))
        yield stored


@contextmanager
def open_binary(path: Path, threads: int) -> Iterator[Any]:
    """Open a file of pygpu's own that is to be taken as it is, for large reads."""
    with io.FileIO(path) as file, io.BufferedReader(StoredInput(str(path), file, threads)) as stream:
        yield stream


def _inflater(stored: StoredInput) -> io.RawIOBase:
    if stored.threads >= THREADS_WORTH_IT and stored.size >= BYTES_WORTH_IT:
        tail = os.pread(stored.file.fileno(), len(END_OF_FILE), stored.size - len(END_OF_FILE))
        if tail == END_OF_FILE or not tail.endswith(_PADDING):
            stored.tail = tail  # rapidgzip reads the file by itself
            return ParallelInflater(stored.file.fileno(), stored.threads, stored.advance)
    return SerialInflater(stored)


def _decompressing(stored: StoredInput) -> tuple[str, Any, tuple[type[Exception], ...]]:
    """Return the name of the input's compression, a buffered stream of its content, and what bad data raises."""
    if stored.head.startswith(b"\x1f"):
        return "gzip", io.BufferedReader(_inflater(stored)), CORRUPT
    for start, (name, kind) in _OTHER_COMPRESSIONS.items():
        if re.match(start, stored.head):
            import lzma  # few runs need these, and they would slow the start of all

            import xopen

            if sys.version_info >= (3, 14):
                from compression.zstd import ZstdError
            else:
                from backports.zstd import ZstdError

            stream = xopen.xopen(cast(BinaryIO, stored), "rb", threads=0, format=kind)
            return name, stream, (OSError, lzma.LZMAError, ZstdError)
    return "", io.BufferedReader(stored), ()


@contextmanager
def uncompressed(stored: StoredInput) -> Iterator[Any]:
    """Give a text input's bytes, decompressed and without a byte order mark, to be read to their end."""
    compression, stream, corrupt = _decompressing(stored)
    try:
        with stream:
            for start, found in _PACKED_FORMATS.items():
                if re.match(start, stream.peek()):
                    raise InputError(f"{stored.name}: expected text, plain or compressed, found {found}")
            if stream.peek().startswith(BYTE_ORDER_MARK):
                stream.read(len(BYTE_ORDER_MARK))
            yield stream
            # Python's readers take a damaged stream that follows a sound one for the end of the file, and stop
            # there. After a sound last stream, they look for more.
            if compression in ("bzip2", "xz") and (stream.closed or not stream.peek()) and not stored.is_exhausted:
                raise OSError("more follows the last sound stream")
    except EOFError as error:
        problem = f"the {compression} data is truncated"
        raise InputError(f"{stored.name}: {problem}. Copy or download the file again") from error
    except corrupt as error:
        if getattr(error, "errno", None):  # the system's own
            raise
        problem = f"the {compression} data is corrupt ({error})"
        raise InputError(f"{stored.name}: {problem}. Copy or download it again") from error
    if is_bgzf(stored.head) and stored.tail != END_OF_FILE:
        # Some sequencers' software never writes one, so this cannot be an error.
        warn("%s has no BGZF end-of-file block, so it may be truncated", stored.name)


@contextmanager
def open_input(path: Path, advance: Callable[[int], None] = unheard, threads: int = 0) -> Iterator[Any]:
    """Open a text file to be read on the host. The arguments are those of `open_stored`."""
    with open_stored(path, advance, threads) as stored, reading(stored.name), uncompressed(stored) as stream:
        yield stream
