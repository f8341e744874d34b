"""Sequences as a caller gives them, cut into parts that fit the device, and named in messages."""

import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.align.engine.arrays import Coded
from pygpu.align.engine.coding import encode
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE, Scheme
from pygpu.errors import InputError
from pygpu.formats.fasta.sequence_batch import as_strings, labels_of
from pygpu.formats.fasta.sequences import SequenceBatch, read_whole
from pygpu.formats.streams.inputs import check_standard_input, shown, stored_size
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.runtime.overlap import ReadAhead

SequenceInput = str | PathLike[str] | Iterable[str]  # a file, a list of strings or a SequenceBatch
_MOST_LETTERS_AT_ONCE = 1 << 30


class SequenceSource(NamedTuple):
    """Some of an input's records, from number `first` on, with the input's name for messages."""

    batch: SequenceBatch
    name: str
    is_file: bool
    first: int = 0

    def part(self, rows: slice) -> "SequenceSource":
        return self._replace(batch=self.batch[rows], first=self.first + rows.start)

    def describe(self, number: int) -> str:
        if self.is_file:
            return f"{self.name}: record {self.first + number + 1} ({self.batch.names[number]})"
        name, index = self.batch.names[number], str(self.first + number)
        return f"{self.name}[{index}]" + f" ({name})" * (name != index)

    def coded(self, backend: Backend, scheme: Scheme) -> Coded:
        return encode(backend, self.batch.letters, self.batch.offsets, scheme, self.describe)


def path_of(given: SequenceInput) -> Path | None:
    return Path(given) if isinstance(given, str | PathLike) else None


def check_files(*inputs: SequenceInput) -> None:
    for given in inputs:
        if isinstance(given, str) and re.fullmatch(r"[A-Z*]+|[acgtun]+", given) and not os.path.lexists(given):
            raise InputError(f"there is no file {given!r:.60}. One string is a path; for one sequence, give [sequence]")
    paths = [path for path in map(path_of, inputs) if path]
    check_standard_input(*paths)
    stored_size(paths)


def load(given: SequenceInput, role: str, threads: int) -> SequenceSource:
    if isinstance(given, str | PathLike):
        return SequenceSource(read_whole(Path(given), threads, LONGEST_SEQUENCE), shown(Path(given)), True)
    if isinstance(given, SequenceBatch):
        return SequenceSource(given, role, False)
    names = None if (labels := labels_of(given)) is None else list(map(str, labels))
    return SequenceSource(SequenceBatch.of(as_strings(role, given), names), role, False)


def loading(
    given: SequenceInput, role: str, threads: int
) -> closing[Generator[SequenceSource] | ReadAhead[SequenceSource]]:
    """Start to read a file in the background, while the device starts. `next` gives the sequences."""
    loaded = (load(given, role, threads) for _ in range(1))
    return closing(ReadAhead(loaded, 1) if path_of(given) else loaded)


def warn_if_empty(*sources: SequenceSource) -> None:
    for source in sources:
        if source.is_file and not len(source.batch):
            warn("%s has no sequences", source.name)
        elif source.is_file and not len(source.batch.letters):
            warn("%s has titles, but no letters. A sequence goes on the line after its title", source.name)


def letters_at_once(backend: Backend) -> int:
    """Return how many letters of one input the engine is given in a call."""
    return min(_MOST_LETTERS_AT_ONCE, backend.batch_memory // 4)


def cuts(most_rows: int, most_letters: int, *layouts: Int64s) -> Iterator[slice]:
    """Yield slices of at most `most_rows` rows, and at most `most_letters` letters by each array of offsets.

    A slice has at least one row, however long that is.
    """
    start, count = 0, len(layouts[0]) - 1
    while start < count:
        fitting = (int(np.searchsorted(offsets, offsets[start] + most_letters, "right")) - 1 for offsets in layouts)
        end = max(start + 1, min(start + most_rows, *fitting))
        yield slice(start, end)
        start = end


def check_letters(backend: Backend, source: SequenceSource, scheme: Scheme) -> None:
    """Encode the whole source and drop the result, so that a bad letter is refused before any work."""
    for rows in cuts(len(source.batch), letters_at_once(backend), source.batch.offsets):
        source.part(rows).coded(backend, scheme)
