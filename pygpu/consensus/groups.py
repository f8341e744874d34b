"""Gather reads into named groups, and refuse those that cannot be aligned."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygpu.consensus.poa.graph import PHRED_ZERO
from pygpu.consensus.poa.params import ALPHABET, LONGEST_READ, MOST_LETTERS, MOST_READS
from pygpu.errors import InputError
from pygpu.formats.fasta.sequence_batch import PackedStrings, SequenceBatch, concatenate, select
from pygpu.formats.fasta.sequences import advice_on, read_whole, stream_sequences
from pygpu.formats.streams.inputs import STANDARD_INPUT, shown
from pygpu.run_log import warn
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_UNKNOWN = np.array([chr(byte) not in ALPHABET + ALPHABET.lower() for byte in range(256)], np.uint8)
_SUFFIXES = re.compile(r"(?<=.)(\.(fasta|fastq|fa|fq|fna|fas))?(\.b?gz)?$", re.IGNORECASE)
_SELECTED_READS, _BATCH_BYTES = 1 << 12, 64 << 20


class Groups(NamedTuple):
    reads: SequenceBatch
    firsts: Int64s  # each group's first read, followed by the number of reads
    names: Sequence[str]
    is_reversed: NDArray[np.bool_]  # by read: it is the reverse complement of what was given

    @staticmethod
    def of(reads: SequenceBatch, firsts: Int64s, names: Sequence[str]) -> "Groups":
        return Groups(reads, firsts, names, np.zeros(len(reads), np.bool_))

    def part(self, first: int, last: int) -> "Groups":
        firsts = self.firsts[first : last + 1]
        own = slice(firsts[0], firsts[-1])
        return Groups(self.reads[own], firsts - firsts[0], self.names[first:last], self.is_reversed[own])


def joined(batches: Sequence[SequenceBatch]) -> SequenceBatch:
    """Concatenate batches. If only some have qualities, the others get quality 0, so that their letters weigh 1."""
    if any(batch.qualities is not None for batch in batches):
        batches = [
            SequenceBatch(batch.letters, batch.offsets, batch.names, np.full_like(batch.letters, PHRED_ZERO))
            if batch.qualities is None
            else batch
            for batch in batches
        ]
    return concatenate(batches)


@kernel(grain=1024, only="cpu")
def _flag_unknown(read: int, letters: Bytes, offsets: Int64s, unknown: Bytes, flags: Bytes) -> None:
    flag = 0
    for at in range(offsets[read], offsets[read + 1]):
        flag |= unknown[letters[at]]
    flags[read] = flag


def check_reads(host: CpuBackend, reads: SequenceBatch, place: Callable[[int], str]) -> None:
    """Refuse a read that is too long, or has a letter that is no nucleotide. `place` says where a read came from."""
    lengths, flags = np.diff(reads.offsets), np.empty(len(reads), np.uint8)
    if lengths.max(initial=0) > LONGEST_READ:
        read = int(np.argmax(lengths > LONGEST_READ))
        raise InputError(
            f"{place(read)} ({reads.names[read]}): a read may have at most {LONGEST_READ:,} letters, "
            f"found {lengths[read]:,}. Cut the reads into windows"
        )
    _flag_unknown(host, len(reads), reads.letters, reads.offsets, _UNKNOWN, flags)
    if flags.any():
        read = int(flags.argmax())
        letters = reads[read : read + 1].letters
        at = int(_UNKNOWN[letters].argmax())
        raise InputError(
            f"{place(read)} ({reads.names[read]}), letter {at + 1}: "
            f"expected a nucleotide ({ALPHABET}), found {chr(letters[at])!a}{advice_on(chr(letters[at]))}"
        )


def _check_sizes(names: Sequence[str], reads: ArrayLike, letters: ArrayLike) -> None:
    for what, sizes, most in ("reads", reads, MOST_READS), ("letters", letters, MOST_LETTERS):
        if len(over := np.flatnonzero(np.greater(sizes, most))):
            raise InputError(
                f"the group {names[over[0]]}: a group may have at most {most:,} {what}, and this has more. "
                "Take a sample, or name its parts for --group-by"
            )


def check_groups(groups: Groups) -> None:
    _check_sizes(groups.names, np.diff(groups.firsts), np.diff(groups.reads.offsets[groups.firsts]))
    if len(empty := np.flatnonzero(np.diff(groups.reads.offsets) == 0)):
        warn("empty reads add nothing: %s, such as %s", f"{len(empty):,}", groups.reads.names[int(empty[0])])


@kernel(only="cpu")
def _split_name(read: int, text: Bytes, offsets: Int64s, separator: int, sizes: Int64s, repeats: Bytes) -> None:
    """Find a read's group name: the part of its name before the last separator.

    `sizes` gets its length, and `repeats` whether the read before has the same one.
    """
    first, end = offsets[read], offsets[read + 1]
    size = end - first - 1
    while size > 0 and text[first + size] != separator:
        size -= 1
    before = offsets[max(read - 1, 0)]
    same = first - before > size
    for at in range(first - before if same else 0):
        same &= text[before + at] == text[first + at] if at <= size else text[before + at] != separator
    sizes[read], repeats[read] = size, same


def _numbered_by_name(
    host: CpuBackend, path: Path, reads: SequenceBatch, separator: str, known: dict[str, int]
) -> Int64s:
    """Return each read's group, adding new ones to `known`."""
    names, sizes, repeats = (
        PackedStrings.of(reads.names),
        np.empty(len(reads), np.int64),
        np.empty(len(reads), np.uint8),
    )
    _split_name(host, len(reads), names.text, names.offsets, ord(separator), sizes, repeats)
    if sizes.min() <= 0:
        read = int(np.argmax(sizes <= 0))
        raise InputError(
            f"{shown(path)}: record {read + 1}: for --group-by, expected a name such as "
            f"'group{separator}read', found {names[read]!r}"
        )
    runs, text = np.flatnonzero(repeats == 0), names.text.tobytes()
    spans = zip(names.offsets[runs].tolist(), sizes[runs].tolist(), strict=True)
    try:
        numbers = [known.setdefault(text[at : at + size].decode(), len(known)) for at, size in spans]
    except UnicodeDecodeError as error:  # replacing such bytes would merge groups
        raise InputError(f"{shown(path)}: for --group-by, expected names in UTF-8, found {error.object!r}") from None
    return np.repeat(numbers, np.diff(runs, append=len(reads)))


def _named_by_file(paths: Sequence[Path]) -> list[str]:
    """Files of one name in several folders are told apart by their paths."""
    stems = ["stdin" if path == STANDARD_INPUT else _SUFFIXES.sub("", path.name, count=1) for path in paths]
    stems = ["_".join(stem.split()) or "_" for stem in stems]
    uses = Counter(stems)
    names = [stem if uses[stem] == 1 else "_".join(str(path).split()) for stem, path in zip(stems, paths, strict=True)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files would give their groups the name {name}. Give each once, or rename them")
    return names


def _read_group(path: Path, name: str, threads: int) -> SequenceBatch:
    """Read one file as a group. A whole sequencing run, given by mistake, is refused before it is read to its end."""
    parts = []
    with closing(stream_sequences(path, _BATCH_BYTES, threads=threads, longest=LONGEST_READ)) as batches:
        for batch in batches:
            parts.append(batch)
            _check_sizes([name], sum(map(len, parts)), sum(len(part.letters) for part in parts))
    return concatenate(parts)


def read_groups(
    host: CpuBackend, paths: Sequence[Path], separator: str | None, advance: Callable[[int], None]
) -> Groups:
    """Groups are in the order of their first reads, and a group's reads keep theirs."""
    names = [] if separator else _named_by_file(paths)
    twice, count = Counter(map(os.path.realpath, paths)).most_common(1)[0]
    if separator and count > 1:
        raise InputError(f"{twice} is given {count} times, and so would its reads be counted. Give it once")
    batches, numbers = [], []
    known: dict[str, int] = {}
    for number, path in enumerate(paths):
        reads = (
            read_whole(path, host.threads, LONGEST_READ)
            if separator
            else _read_group(path, names[number], host.threads)
        )
        batches.append(reads)
        if not len(reads):
            raise InputError(f"{shown(path)} has no reads")
        check_reads(host, reads, lambda read: f"{shown(path)}: record {read + 1}")  # noqa: B023
        if separator:
            numbers.append(_numbered_by_name(host, path, reads, separator, known))
        advance(1)
    reads = joined(batches)
    if not separator:
        return Groups.of(reads, np.cumsum([0, *map(len, batches)]), names)
    del batches
    group = np.concatenate(numbers)
    if (np.diff(group) < 0).any():
        pieces = np.array_split(host.order(group), len(group) // _SELECTED_READS + 1)
        reads = concatenate(list(host.map(lambda rows: select(reads, rows), pieces)))
    return Groups.of(reads, host.offsets(np.bincount(group))[0], list(known))
