"""Read FASTA and FASTQ files of any alphabet into batches on the host."""

from collections.abc import Callable, Generator
from os import PathLike
from pathlib import Path

import numpy as np

from pygpu.errors import InputError
from pygpu.formats.inputs import open_input, shown
from pygpu.formats.sequence_batch import SequenceBatch, Texts, concatenate
from pygpu.formats.sequence_records import (
    FASTA_MARK,
    FASTQ_MARK,
    LONGEST_NUMBER,
    SENTINEL,
    Parsed,
    Text,
    explain,
    parse_sequences,
)
from pygpu.runtime.cpu import CpuBackend

__all__ = ["LONGEST_RECORD", "SequenceBatch", "read_sequences", "stream_sequences"]

LONGEST_RECORD = 1 << 28  # bytes of text: bounds the memory that a file with no titles can take
_FIRST_BYTES, _PIECE_BYTES = 1 << 16, 4 << 20  # a small file takes little memory, and a large one stays in the cache
_PIECE_RECORDS = 1 << 16
_HOST = CpuBackend(1)


def _room(size: int, mark: int) -> Parsed:
    records = min(_PIECE_RECORDS, size // 2 + 1)
    letters, qualities, names = (
        np.empty(count, np.uint8) for count in (size, size * (mark == FASTQ_MARK), size + LONGEST_NUMBER * records)
    )
    return Parsed(letters, qualities, np.empty(records + 1, np.int64), names, np.empty(records + 1, np.int64), records)


def _copied(parsed: Parsed, records: int, mark: int) -> SequenceBatch:
    size = parsed.offsets[records]
    names = Texts(parsed.names[: parsed.name_offsets[records]].copy(), parsed.name_offsets[: records + 1].copy())
    qualities = parsed.qualities[:size].copy() if mark == FASTQ_MARK else None
    return SequenceBatch(parsed.letters[:size].copy(), parsed.offsets[: records + 1], names, qualities)


def _pieces(path: Path, piece_bytes: int, advance: Callable[[int], None], threads: int) -> Generator[SequenceBatch]:
    data, outcome, parsed = np.empty(0, np.uint8), np.empty(5, np.int64), None
    size = mark = records = lines = 0
    wanted, ended = min(piece_bytes, _FIRST_BYTES), False
    with open_input(path, advance, threads) as stream:
        while size or not ended:
            if len(data) < wanted + len(SENTINEL):
                rest, data, parsed = data[:size], np.empty(wanted + len(SENTINEL), np.uint8), None
                data[:size] = rest
            if not ended and size < wanted:
                size += stream.readinto(data.data[size:wanted])
                ended = size < wanted
            data[size : size + len(SENTINEL)] = np.frombuffer(SENTINEL, np.uint8)
            if not mark and (first := data[:size].tobytes().lstrip(b" \t\r\n")[:1]):
                mark, parsed = first[0] if first[0] in (FASTA_MARK, FASTQ_MARK) else -1, None
            parsed = parsed or _room(len(data), mark)
            parse_sequences(_HOST, 1, Text(data, size, mark, ended, records), parsed, outcome)
            count, problem, at, line_ends, qualities = outcome.tolist()
            records, lines = records + count, lines + line_ends
            place = f"{shown(path)}: record {records + 1}, line {lines + 1}"
            if problem:
                letters = int(parsed.offsets[count + 1] - parsed.offsets[count]) if qualities else 0
                cause = explain(problem, data[at : min(size, at + 40)].tobytes(), mark, letters, qualities)
                raise InputError(f"{place}: {cause}")
            if size - at > LONGEST_RECORD and not count:
                raise InputError(f"{place}: a record may take at most {LONGEST_RECORD:,} bytes. Cut it into pieces")
            if count:
                yield _copied(parsed, count, mark)
            size -= at
            data[:size] = data[at : at + size]
            wanted = min(max(piece_bytes, 0 if count else 2 * size), LONGEST_RECORD + 1)


def stream_sequences(
    path: str | PathLike[str], batch_bytes: int, advance: Callable[[int], None] = lambda size: None, threads: int = 0
) -> Generator[SequenceBatch]:
    """Yield a file's records in batches of about `batch_bytes`, none of them empty. See `open_input` for the rest."""
    waiting, size = [], 0
    for piece in _pieces(Path(path), min(batch_bytes, _PIECE_BYTES), advance, threads):
        waiting.append(piece)
        size += len(piece.letters) + piece.offsets.nbytes
        if size >= batch_bytes:
            batch, waiting, size = concatenate(waiting), [], 0
            yield batch
    if waiting:
        yield concatenate(waiting)


def read_sequences(path: str | PathLike[str], *, threads: int = 0) -> SequenceBatch:
    """Read a whole FASTA or FASTQ file, plain or gzipped; "-" is standard input. `threads` may help to inflate it.

    Letters keep their case. A name is the first word of the title or, if that is empty, the record's number from 0.
    """
    return concatenate(list(_pieces(Path(path), _PIECE_BYTES, lambda size: None, threads)))
