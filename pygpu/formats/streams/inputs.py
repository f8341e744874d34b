"""Open input files on the host: plain or compressed, on disk or from a pipe."""

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, cast

from pygpu.errors import InputError, UsageError, reading
from pygpu.formats.gzip.bgzf import is_bgzf
from pygpu.formats.gzip.host_inflate import CORRUPT, ParallelInflater, SerialInflater
from pygpu.formats.streams.padding import Unpadded, ends_bzip2, ends_xz
from pygpu.formats.streams.stored import Preview, StoredInput, unheard
from pygpu.run_log import current_run, warn

STANDARD_INPUT = Path("-")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
THREADS_WORTH_IT, BYTES_WORTH_IT = 4, 64 << 20  # inflating one stream in parallel takes about three times the work
# By how they start: each one's name, and xopen's word for it. pzstd starts with a skippable frame.
_OTHER_COMPRESSIONS: dict[bytes, tuple[str, Literal["bz2", "xz", "zst"]]] = {
    rb"BZh\d(1AY&SY|\x17rE8P\x90)": ("bzip2", "bz2"),
    rb"\xfd7zXZ\0": ("xz", "xz"),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ("Zstandard", "zst"),
}
_STREAM_ENDS = {"bzip2": ends_bzip2, "xz": ends_xz}
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_PACKED_FORMATS = {  # which are refused, by how they start once decompressed
    b"|".join(_OTHER_COMPRESSIONS): "a file that was compressed twice. Unpack it once",
    rb"\x1f\x8b\x08": "gzip inside gzip. Unpack it once with `gzip -d`",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive. Unpack it with `tar -xf`",
    rb"BAM\x01|CRAM[\x01-\x04]": "BAM or CRAM. `pygpu map` takes each as a lane of reads; several pipes need -p",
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


def is_gzip(stored: StoredInput) -> bool:
    return stored.head.startswith(b"\x1f")


def _inflater(stored: StoredInput) -> SerialInflater | ParallelInflater:
    is_worth_it = stored.threads >= THREADS_WORTH_IT and stored.size >= BYTES_WORTH_IT
    if is_worth_it and ParallelInflater.can_read(stored.file.fileno(), stored.size):
        return ParallelInflater(stored.file.fileno(), stored.threads, stored.advance)
    return SerialInflater(stored)


class _Content(NamedTuple):
    compression: str  # its name
    stream: Any  # buffered
    corrupt: tuple[type[Exception], ...]  # what bad data raises
    source: io.RawIOBase  # from which the stream reads


def _content_of(stored: StoredInput) -> _Content:
    if is_gzip(stored):
        inflater = _inflater(stored)
        return _Content("gzip", io.BufferedReader(inflater), CORRUPT, inflater)
    for start, (name, kind) in _OTHER_COMPRESSIONS.items():
        if re.match(start, stored.head):
            import lzma  # few runs need these, and they would slow the start of all

            import xopen

            if sys.version_info >= (3, 14):
                from compression.zstd import ZstdError
            else:
                from backports.zstd import ZstdError

            source = Unpadded(stored, _STREAM_ENDS[name]) if name in _STREAM_ENDS else stored
            stream = xopen.xopen(cast(BinaryIO, source), "rb", threads=0, format=kind)
            return _Content(name, stream, (OSError, lzma.LZMAError, ZstdError), source)
    return _Content("", io.BufferedReader(stored), (), stored)


@contextmanager
def explaining_damage(name: str, compression: str, corrupt: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise InputError(f"{name}: the {compression} data is truncated. Copy or download the file again") from error
    except corrupt as error:
        if getattr(error, "errno", None):  # the system's own
            raise
        raise InputError(f"{name}: the {compression} data is corrupt ({error}). Copy or download it again") from error


@contextmanager
def _decompressing(stored: StoredInput) -> Iterator[_Content]:
    """Skip a byte order mark, and word the errors of damaged data."""
    content = _content_of(stored)
    with explaining_damage(stored.name, content.compression, content.corrupt), content.stream as stream:
        if stream.peek().startswith(BYTE_ORDER_MARK):
            stream.read(len(BYTE_ORDER_MARK))
        yield content


def check_is_text(name: str, head: bytes) -> None:
    for start, found in _PACKED_FORMATS.items():
        if re.match(start, head):
            raise InputError(f"{name}: expected text, plain or compressed, found {found}")


def check_last_member(stored: StoredInput, is_empty: bool) -> None:
    """Some sequencers' software never writes BGZF's end-of-file block, so its lack cannot be an error."""
    if is_bgzf(stored.head) and not is_empty:
        warn("%s has no BGZF end-of-file block, so it may be truncated", stored.name)


def preview(stored: StoredInput, size: int) -> bytes:
    """Return up to `size` of an input's first bytes, decompressed, and leave it unread."""
    with (
        reading(stored.name),
        StoredInput(stored.name, cast(io.FileIO, Preview(stored))) as copy,
        _decompressing(copy) as content,
    ):
        return content.stream.read(size)


@contextmanager
def uncompressed(stored: StoredInput) -> Iterator[Any]:
    """Give a text input's bytes, decompressed and without a byte order mark, to be read to their end."""
    with _decompressing(stored) as (_, stream, _, source):
        check_is_text(stored.name, stream.peek())
        yield stream
        # Python's readers take a damaged stream that follows a sound one for the end of the file, and stop
        # there. After a sound last stream, they look for more.
        if isinstance(source, Unpadded) and (stream.closed or not stream.peek()) and not source.is_exhausted:
            raise OSError("more follows the last sound stream")
    if isinstance(source, SerialInflater | ParallelInflater):
        check_last_member(stored, source.ends_empty)


@contextmanager
def open_input(path: Path, advance: Callable[[int], None] = unheard, threads: int = 0) -> Iterator[Any]:
    """Open a text file to be read on the host. The arguments are those of `open_stored`."""
    with open_stored(path, advance, threads) as stored, reading(stored.name), uncompressed(stored) as stream:
        yield stream
