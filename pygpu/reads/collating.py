"""Collate a file's loose reads into runs, each of one read group and all pairs or all single reads.

Mates that are neighbours are paired as they come, and the commonest kind of template is passed on at once. So a file
that is grouped by name and has one read group is never sorted. The other templates wait in two external sorts, one for
pairs and one for single reads. Mates that lie apart meet in the first, by a hash of their name.

A file that is sorted by coordinate goes into the order of that hash whole. Adapters and insert sizes are learnt from
a run's first reads, which would otherwise come from one place, or be the pairs with the shortest inserts.

The order of the templates depends on the file alone: not on the batches, the memory or the back end.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.errors import counted
from pygpu.reads.batch import ReadBatch
from pygpu.reads.loose import (
    FIRST,
    MATE_BITS,
    MATE_MASK,
    SECOND,
    SINGLE,
    LooseReads,
    find_mates,
    first_reads,
    joined,
    neighbour_links,
    pair_neighbours,
)
from pygpu.reads.packing import pack_reads, unpack_reads
from pygpu.reads.read_groups import MOST_READ_GROUPS, READ_GROUP_BITS
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s
from pygpu.sorting.external import ExternalSorter

READS_TO_JUDGE_BY = 1000
SINGLETON_MEMORY = 64 << 20  # for a FASTQ file's reads that wait, which are seldom many
PAIRS = 1 << MATE_BITS  # a run's content, if it is not single reads with one mate label
_CONTENT_BITS = MATE_BITS + 1
# A sort key is a read group, then _CONTENT_BITS, then _PLACE_BITS of the read's number in the file or its name's hash.
_PLACE_BITS = 48
HASH_MASK = (1 << _PLACE_BITS) - 1
_LABEL_BITS = READ_GROUP_BITS + MATE_BITS  # while a read waits, its number in the file is above these


class Run(NamedTuple):
    """Reads of one read group."""

    read_group: int
    content: (
        int  # PAIRS; SINGLE for reads that were sequenced alone; or else the label of reads whose mates are missing
    )
    batches: Iterator[ReadBatch]

    @property
    def paired(self) -> bool:
        return self.content == PAIRS

    @property
    def orphans(self) -> int:
        """Return the label of reads whose mates are missing, and 0 for other reads."""
        return 0 if self.content in (PAIRS, SINGLE) else self.content


class Sorting(NamedTuple):
    memory: int  # bytes of the device, for the reads that wait
    scratch: Path
    batch_bytes: int


class _Collator:
    """A *kind* of template is its read group, and then _CONTENT_BITS for its run's content."""

    def __init__(self, backend: Backend, sorting: Sorting, by_name_alone: bool) -> None:
        self._backend, self._batch_bytes, self._by_name_alone = backend, sorting.batch_bytes, by_name_alone
        self._pairs, self._singles = (ExternalSorter(backend, sorting.memory // 2, sorting.scratch) for _ in range(2))
        self._shuffling, self._leading = False, 0  # the latter is the kind that need not wait
        self.orphans = 0

    def close(self) -> None:
        self._pairs.close()
        self._singles.close()

    def judge(self, sample: LooseReads, by_coordinate: bool) -> None:
        """Learn from the first reads whether most mates lie apart, and which kind of template is the commonest."""
        backend = self._backend
        is_paired = backend.to_host(neighbour_links(backend, sample, self._by_name_alone)) > 0
        is_paired[1:] |= is_paired[:-1].copy()
        labels = backend.to_host(sample.labels)
        groups, mates = labels >> MATE_BITS, labels & MATE_MASK
        apart = np.isin(mates, (FIRST, SECOND)) & ~is_paired
        self._shuffling = by_coordinate or apart.sum() > is_paired.sum()
        kinds = (groups << _CONTENT_BITS) | np.where(is_paired | apart, PAIRS, mates)
        self._leading = int(np.bincount(kinds).argmax())

    def collate(self, parts: Iterator[LooseReads]) -> Iterator[tuple[int, ReadBatch]]:
        """Yield each batch with its kind. The leading kind's pairs stay together, wherever their mates were found."""
        for loose, is_paired, first in self._with_neighbours(parts):
            if (batch := self._pass_or_keep(loose, is_paired, first)).size:
                yield self._leading, batch
        for piece in self._pairs.sorted():
            waiting = LooseReads(unpack_reads(self._backend, piece), piece.label)
            yield from self._batches(self._rejoin(waiting, piece.key), True)
        for piece in self._singles.sorted():
            yield from self._batches(LooseReads(unpack_reads(self._backend, piece), piece.label), False)

    def _with_neighbours(self, parts: Iterator[LooseReads]) -> Iterator[tuple[LooseReads, Bytes, int]]:
        """Yield reads, which of them are in pairs of neighbours, and the number in the file of the first."""
        backend, held, first = self._backend, None, 0
        for part in parts:
            loose = joined(backend, held, part) if held else part
            batch, size, links = loose.batch, loose.batch.size, neighbour_links(backend, loose, self._by_name_alone)
            order, is_paired = backend.xp.arange(size), backend.zeros(size, np.uint8)
            pair_neighbours(backend, size, batch.text, batch.reads, loose.labels, links, order, is_paired)
            held = None
            if not int(is_paired[-1]):  # its mate may start the next part
                last, size = loose.rows(slice(-1, None)), size - 1
                held = last._replace(batch=unpack_reads(backend, pack_reads(backend, last.batch, *[last.labels] * 2)))
            if size:
                yield loose.rows(order[:size]), is_paired[:size], first
            first += size
        if held:
            yield held, backend.zeros(1, np.uint8), first

    def _pass_or_keep(self, loose: LooseReads, is_paired: Bytes, first: int) -> ReadBatch:
        """Return the reads of the leading kind, and put the others into the sorts."""
        backend, xp = self._backend, self._backend.xp
        mates, in_pair = loose.labels & MATE_MASK, is_paired != 0
        kinds = ((loose.labels >> MATE_BITS) << _CONTENT_BITS) | xp.where(in_pair, PAIRS, mates)
        waits = kinds != (-1 if self._shuffling else self._leading)
        if len(backend.where(waits)):
            numbered = loose._replace(labels=loose.labels | ((first + xp.arange(len(mates))) << _LABEL_BITS))
            may_pair = (mates == FIRST) | (mates == SECOND)
            rows = backend.where(waits & may_pair)
            self._keep_mates(numbered.rows(rows), in_pair[rows])
            self._keep_singles(numbered.rows(backend.where(waits & ~may_pair)))
            loose = loose.rows(backend.where(~waits))
        return self._of_kind(loose.batch, self._leading)

    def _keep_mates(self, loose: LooseReads, in_pair: Bytes) -> None:
        """Neighbours keep the file's order, by the number of the later. The leading read group sorts first."""
        if loose.batch.size:
            hashed = (1 << _PLACE_BITS) | (loose.batch.reads.name_hash & HASH_MASK)
            numbers = (loose.labels >> _LABEL_BITS) + ((loose.labels & MATE_MASK) == FIRST)
            places = hashed if self._shuffling else self._backend.xp.where(in_pair, numbers, hashed)
            groups = ((loose.labels >> MATE_BITS) - (self._leading >> _CONTENT_BITS)) & (MOST_READ_GROUPS - 1)
            keys = (groups << (_CONTENT_BITS + _PLACE_BITS)) | places
            self._pairs.add(pack_reads(self._backend, loose.batch, keys, loose.labels))

    def _keep_singles(self, loose: LooseReads) -> None:
        if loose.batch.size:
            places = loose.batch.reads.name_hash & HASH_MASK if self._shuffling else loose.labels >> _LABEL_BITS
            keys = (self._kinds(loose.labels, False) << _PLACE_BITS) | places
            self._singles.add(pack_reads(self._backend, loose.batch, keys, loose.labels))

    def _rejoin(self, waiting: LooseReads, keys: Int64s) -> LooseReads:
        """Return the pairs among sorted mates, and keep the rest as single reads."""
        backend, batch = self._backend, waiting.batch
        mates = backend.empty(batch.size, np.int64)
        find_mates(backend, batch.size, batch.text, batch.reads, keys, waiting.labels, batch.size, mates)
        self._keep_singles(waiting.rows(backend.where(mates < 0)))
        firsts = backend.where((mates >= 0) & ((waiting.labels & MATE_MASK) == FIRST))
        rows = backend.empty(2 * len(firsts), np.int64)
        rows[::2], rows[1::2] = firsts, mates[firsts]
        return waiting.rows(rows)

    @staticmethod
    def _kinds(labels: Int64s, paired: bool) -> Int64s:
        groups = (labels >> MATE_BITS) & (MOST_READ_GROUPS - 1)
        return (groups << _CONTENT_BITS) | (PAIRS if paired else labels & MATE_MASK)

    def _batches(self, loose: LooseReads, paired: bool) -> Iterator[tuple[int, ReadBatch]]:
        """Cut sorted reads where their kind changes, and then evenly into batches."""
        if not (size := loose.batch.size):
            return
        backend, kinds = self._backend, self._kinds(loose.labels, paired)
        changes = backend.to_host(backend.where(kinds[1:] != kinds[:-1])) + 1
        for start, end in pairwise([0, *changes.tolist(), size]):
            kind = int(kinds[start])
            batch = self._of_kind(loose.batch.rows(slice(start, end)), kind)
            parts = min(batch.templates, -(-len(batch.text) * batch.size // (size * self._batch_bytes)))
            for part in range(parts):
                yield kind, batch.part(batch.templates * part // parts, batch.templates * (part + 1) // parts)

    def _of_kind(self, batch: ReadBatch, kind: int) -> ReadBatch:
        read_group, content = divmod(kind, 1 << _CONTENT_BITS)
        self.orphans += batch.size * (content not in (PAIRS, SINGLE))
        return batch._replace(paired=content == PAIRS, read_group=read_group)


def collate(
    backend: Backend,
    parts: Iterator[LooseReads],
    name: str,
    sorting: Sorting,
    *,
    by_name_alone: bool,
    by_coordinate: bool = False,
) -> Generator[Run]:
    """Yield the runs of the file `name`. Each must be read to its end before the next is taken.

    `by_name_alone` is as in `neighbour_links`. `by_coordinate` says that the file is known to be sorted so.
    """
    sample, parts = first_reads(backend, parts, READS_TO_JUDGE_BY)
    if sample is None:
        return
    with closing(_Collator(backend, sorting, by_name_alone)) as collator:
        collator.judge(sample, by_coordinate)
        del sample  # or its text would stay on the device
        for kind, batches in groupby(collator.collate(parts), itemgetter(0)):
            read_group, content = divmod(kind, 1 << _CONTENT_BITS)
            yield Run(read_group, content, map(itemgetter(1), batches))
    if collator.orphans:
        warn(
            "%s: no mate was found for %s. A read whose mate is missing, or whose name is not unique, stays single",
            *(name, counted(collator.orphans, "read")),
        )
