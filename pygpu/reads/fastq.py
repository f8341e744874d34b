"""FASTQ and FASTA as sources of `ReadBatch`es: keep two files in step, check mates' names, judge the quality scale."""

import re
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from itertools import cycle
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, UsageError, check_choice
from pygpu.formats.ascii import TILDE
from pygpu.formats.fastq.buffer import SAMPLED_RECORDS, FastqBuffer
from pygpu.formats.fastq.from_fasta import clear_qualities
from pygpu.formats.fastq.records import (
    BAD_PAIR,
    BAD_RECORD,
    BYTES_PARSED,
    FINDINGS,
    HIGHEST_QUALITY,
    LOWEST_QUALITY,
    NO_PLUS,
    PROBLEM_BITS,
    ROWS,
    UNEQUAL_LENGTHS,
    FileText,
    ReadColumns,
    compare_names,
    explain,
    parse_records,
)
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import open_stored, shown, stored_size
from pygpu.formats.streams.stored import StoredInput
from pygpu.reads.batch import LONGEST_SHORT_READ, ReadBatch
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend

LARGEST_BATCH = 1 << 29
ONLY_MAP = "`pygpu map --qc` cleans such reads as it maps them"
LOWEST_PHRED_64 = ord(";")  # Solexa's -5
# The highest letters that only Phred+64 files have. Below them is Phred+33 up to Q60, which no short-read instrument
# passes. Above them is more than Q46 in Phred+64, which none reached; consensus and HiFi reads do in Phred+33.
_HIGHEST_IN_PHRED_64 = range(ord("^"), ord("n") + 1)
_MATE_SUFFIX = re.compile(rb"/[12](?![/\d]).*|(\.\d+)\.[1-9]$")
_MATE_NUMBER = re.compile(rb"\S+(?:/([12])(?!\S)| ([1-4]):[YN]:)")


def check_reading(batch_bytes: int | None, phred: int | None) -> None:
    if batch_bytes is not None and not 0 < batch_bytes <= LARGEST_BATCH:
        raise UsageError(f"the batch size must be 1 byte to 512M, not {batch_bytes} bytes")
    check_choice("phred", phred, (33, 64, None))


def _starts_with_mates(titles: Sequence[bytes]) -> bool:
    names = [_MATE_SUFFIX.sub(rb"\1", word) for title in titles[:2] for word in title.split()[:1]]
    return len(set(names)) < len(names)


def _remedy_for_names(file: FastqBuffer, record: int) -> str:
    """Say what to do when this is the first record whose name is not its mate's."""
    if file.parsed + record:
        return "If a file was filtered or sorted alone, give the original files"
    if _starts_with_mates([file.lines(row)[0] for row in range(min(2, file.records))]):
        return "If each file holds pairs, map them with --interleaved"
    return "Give each lane's R1 and then its own R2. Only if no read has a mate, map the files with --single-end"


def _take(backend: Backend, files: list[FastqBuffer], records: int) -> ReadBatch | None:
    """Parse and check the next records of each file. None means that they had to be unwrapped first."""
    texts = [file.holding(records) for file in files]
    text, size, paired = backend.join(texts), records * len(files), len(files) == 2
    reads, findings = backend.table(ReadColumns, size), backend.zeros(FINDINGS, np.int64)
    sources = [
        FileText(n * len(texts[0]), file.newlines, n, len(files), file.phred, file.longest)
        for n, file in enumerate(files)
    ]
    for source in sources:
        parse_records(backend, records, text, source, records, reads, findings)
    compare_names(backend, records * paired, text, reads, findings)
    found = backend.to_host(findings).tolist()
    if found[BAD_RECORD]:
        from_end, cause = divmod(found[BAD_RECORD], 1 << PROBLEM_BITS)
        record, number = divmod(ROWS - from_end, len(files))
        file = files[number]
        loose = cause in (NO_PLUS, UNEQUAL_LENGTHS) or not file.lines(record)[0]
        if loose and file.unwrap(record):
            return None
        raise file.error(record, *explain(cause, file.lines(record), file.phred, file.longest))
    if found[BAD_PAIR]:
        record = ROWS - found[BAD_PAIR]
        title, other = (file.lines(record)[0].split()[0].decode() for file in files)
        problem, remedy = (
            f"expected the mate of {title} in {files[0].name}, found {other}",
            _remedy_for_names(files[0], record),
        )
        raise files[1].error(record, 0, f"{problem}. Mates must have one name and be in step. {remedy}")
    for file, source in zip(files, sources, strict=True):
        if file.is_fasta:
            clear_qualities(backend, records, text, source, reads)
        file.lowest = min(file.lowest, TILDE - found[LOWEST_QUALITY + source.number])
        file.highest = max(file.highest, found[HIGHEST_QUALITY + source.number])
        file.drop(records, found[BYTES_PARSED + source.number])
    return ReadBatch(text, reads, size, paired)


def _check_scale(file: FastqBuffer, lowest: int, highest: int) -> None:
    """Refuse a range of quality letters that no instrument writes in Phred+33."""
    if lowest >= LOWEST_PHRED_64 and highest in _HIGHEST_IN_PHRED_64:
        scale = "Phred+64. Use --phred64 to convert them, or"
        if lowest < ord("@"):
            scale = "Solexa's scale, which pygpu cannot convert. Use"
        raise InputError(
            f"{file.name}: expected Phred+33 qualities, found only {chr(lowest)!r} to {chr(highest)!r}, which looks "
            f"like {scale} --phred33 if they really are that high"
        )


def _check_kind(file: FastqBuffer, may_hide_mates: bool, phred: int | None) -> None:
    """Check the first records for what no one record shows: Phred+64 qualities, and pairs read as single reads."""
    if not phred and len(qualities := np.frombuffer(b"".join(file.sample[3::4]), np.uint8)):
        _check_scale(file, int(qualities.min()), int(qualities.max()))
    if may_hide_mates and _starts_with_mates(file.sample[::4]):
        warn("%s: the first two reads have one name. If they are mates, use --interleaved", file.name)


def _check_order(first: FastqBuffer, second: FastqBuffer) -> None:
    """The files' order says which is read 1, so warn if their first titles say otherwise."""
    one, other = (_MATE_NUMBER.match(file.sample[0]) for file in (first, second))
    if one and other and (one[1] or one[2]) > (other[1] or other[2]):
        warn(
            "%s is taken as read 1 and %s as read 2, but their titles say the opposite. Give R1 first",
            first.name,
            second.name,
        )


def _explain_rest(backend: Backend, files: list[FastqBuffer]) -> None:
    """Text is left over, though no more templates can be made. This returns only if it had to be unwrapped first."""
    for file in files:
        if len(file.text) and not file.records:
            raise file.unfinished(len(file.newlines), "the file ends inside this record. Is it truncated?")
    for file, other in zip(files, reversed(files), strict=True):
        if file.records:
            if not _take(backend, [file], 1):
                return
            raise InputError(
                f"{other.name} ends after {other.parsed:,} reads, but {file.name} has more. "
                "The two files of a pair must hold the same reads"
            )


def open_streams(
    backend: Backend,
    paths: Sequence[Path],
    batch_bytes: int,
    advance: Callable[[int], None],
    opener: Callable[[Path, Callable[[int], None], int], AbstractContextManager[StoredInput]] = open_stored,
    follows: Sequence[DeviceStream] = (),
) -> list[DeviceStream]:
    """Start to read a lane's files: at once, or when the streams that it `follows` have read all."""
    piece_bytes, threads = max(1, batch_bytes // len(paths)), backend.spare_threads // len(paths)
    return [
        DeviceStream(backend, opener(path, advance, threads), "text", piece_bytes, before)
        for path, before in zip(paths, cycle(follows or [None]))
    ]


def read_fastq(
    backend: Backend,
    paths: Sequence[Path],
    batch_bytes: int,
    advance: Callable[[int], None],
    phred: int | None = None,
    warn: bool = True,
    longest: int = LONGEST_SHORT_READ,
    read_group: int = 0,
    needs_qualities: bool = False,
    opener: Callable[[], list[DeviceStream]] | None = None,
) -> Generator[ReadBatch]:
    """Yield the reads of one file, or the pairs of two files.

    The qualities come out as Phred+33. With no `phred` they must look like it. FASTA's are NO_QUALITY.
    With `warn`, single reads that look like interleaved pairs get a warning. A read of over `longest` bases is refused.
    `opener` stands in for `open_streams`.
    """
    paired, piece_bytes = len(paths) == 2, max(1, batch_bytes // len(paths))
    two_pipes = paired and all(stored_size([path]) is None for path in paths)
    with ExitStack() as stack:
        streams = opener() if opener else open_streams(backend, paths, batch_bytes, advance)
        files = [
            FastqBuffer(backend, shown(path), stack.enter_context(closing(stream)), piece_bytes, phred, longest)
            for path, stream in zip(paths, streams, strict=True)
        ]
        while True:
            for file, other in zip(files, reversed(files), strict=True):
                file.fill(other if two_pipes else None)
                if needs_qualities and file.is_fasta:
                    raise InputError(f"{file.name}: expected FASTQ, found FASTA, which has no qualities. {ONLY_MAP}")
            records = min(file.records for file in files)
            if not any(len(file.text) for file in files):
                break
            if not records:
                _explain_rest(backend, files)
            elif batch := _take(backend, files, records):
                if paired and files[0].parsed == records:
                    _check_order(*files)
                for file in files:
                    if file.parsed - records < SAMPLED_RECORDS <= file.parsed:
                        _check_kind(file, warn and not paired, phred)
                yield batch._replace(read_group=read_group)
        for file in files:
            if file.parsed < SAMPLED_RECORDS:
                _check_kind(file, warn and not paired, phred)
            _check_scale(file, file.lowest, file.highest)
