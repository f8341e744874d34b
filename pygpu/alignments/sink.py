"""Run any mapper over batches of reads, and encode, count and sort its records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from pygpu.alignments.batch import AlignedBatch
from pygpu.alignments.duplicate_keys import duplicate_keys
from pygpu.alignments.encoding import encode_records, header_names
from pygpu.alignments.sample import AlignedSample, LaneReads
from pygpu.alignments.shard_plan import ShardPlan
from pygpu.alignments.sorter import PackedBatch, SampleSorter
from pygpu.alignments.stats.counts import BatchCounts, ExtraCounts, count_batch, no_counts
from pygpu.formats.device_strings import DeviceStrings
from pygpu.formats.fasta.reference import Reference
from pygpu.reads.batch import ReadBatch
from pygpu.reads.read_groups import ReadGroup, libraries_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s


class Mapper(Protocol):
    """It must be a named tuple, so that `Backend.share` can copy its device arrays to each card."""

    def map(self, reads: ReadBatch) -> Iterable[tuple[AlignedBatch, ExtraCounts]]:
        """Align all the reads, in one batch or in consecutive parts. Several threads call this at once."""


class MappingTask(NamedTuple):
    mapper: Mapper
    reads: ReadBatch
    all_read_2: bool = False  # the reads are single only because their first mates are missing
    lane: int = 0  # its index among the sample's lanes


class _Encoder(NamedTuple):
    """What the workers need for every batch."""

    backend: Backend
    sorter: SampleSorter
    names: DeviceStrings
    libraries: Int64s  # on the host: the index of each read group's library
    mark_duplicates: bool
    use_umis: bool


class _EncodedBatch(NamedTuple):
    read_group: int
    packed: PackedBatch
    counts: BatchCounts


def _map_and_encode(shared: tuple[_Encoder, object], numbered: tuple[MappingTask, Int64s]) -> list[_EncodedBatch]:
    backend, sorter, names, libraries, mark_duplicates, use_umis = shared[0]
    (mapper, reads, all_read_2, _), templates = numbered
    library, encoded = int(libraries[reads.read_group]), []
    for batch, extra in mapper.map(reads):
        records = encode_records(backend, batch, names, templates)
        keys = duplicate_keys(backend, batch, records, library, use_umis, all_read_2) if mark_duplicates else None
        packed = sorter.pack(batch.genome, records, keys)
        encoded.append(_EncodedBatch(reads.read_group, packed, count_batch(backend, batch, extra)))
        templates = templates[len(batch.reads.length) >> reads.paired :]
    return encoded


class AlignmentSink:
    """Collects one sample's alignments. `memory`, `host_memory` and `scratch` are as for `SampleSorter`.

    With `shard`, it maps only that shard's templates, and keeps `lanes_read` by the lanes' indices.
    With `use_umis`, reads whose UMIs, cell barcodes or MI tags tell them apart are not duplicates.
    """

    def __init__(
        self,
        backend: Backend,
        reference: Reference,
        read_groups: Sequence[ReadGroup],
        *,
        mark_duplicates: bool,
        use_umis: bool = True,
        memory: int,
        host_memory: int | None = None,
        scratch: Path,
        shard: ShardPlan | None = None,
    ) -> None:
        self._backend, self.read_groups, self._shard = backend, read_groups, shard
        names, libraries = header_names(backend, reference, read_groups), libraries_of(read_groups)
        library_indices = np.array([libraries.index(group["LB"]) for group in read_groups])
        self._sorter = SampleSorter(backend, reference.genome, memory, host_memory, scratch)
        self._encoder = _Encoder(backend, self._sorter, names, library_indices, mark_duplicates, use_umis)
        self.counts = no_counts(len(libraries), len(read_groups))
        self.lanes_read = dict.fromkeys(shard.turns if shard else (), LaneReads(0, 0))

    def add(self, tasks: Iterable[MappingTask], resident: object = ()) -> None:
        """Map the sample's reads, on every card. A shard must be given all the reads of its lanes, in order.

        `resident` has, in nested tuples, the large arrays that the tasks' mappers share. Each card gets them once.
        """
        results = self._backend.share(_map_and_encode, (self._encoder, resident), self._own_templates(tasks))
        for batch in chain.from_iterable(results):
            self._sorter.add(batch.packed)
            self.counts.add(batch.counts, batch.read_group, self._encoder.libraries[batch.read_group])

    def sample(self, name: str, programs: Sequence[str]) -> AlignedSample:
        """Return all that was added. Use it before the sink is closed."""
        keys, records = self._sorter.duplicate_keys(), self._sorter.records()
        marking = self._encoder.mark_duplicates
        return AlignedSample(name, self.read_groups, programs, marking, self.counts, keys, records)

    def close(self) -> None:
        self._sorter.close()

    def _own_templates(self, tasks: Iterable[MappingTask]) -> Iterator[tuple[MappingTask, Int64s]]:
        """Yield the reads to map, with their templates' numbers."""
        backend, counts = self._backend, self.counts
        for task in tasks:
            batch, first = task.reads, counts.templates
            counts.templates += batch.templates
            if self._shard:
                yield from self._share_of(self._shard, task)
            elif batch.size:
                yield task, backend.arange(batch.templates, first)

    def _share_of(self, shard: ShardPlan, task: MappingTask) -> Iterator[tuple[MappingTask, Int64s]]:
        backend, batch, (first, checksum) = self._backend, task.reads, self.lanes_read[task.lane]
        numbers = shard.numbers(task.lane, first, batch.templates)
        if shard.shares(task.lane):
            shared = np.arange(numbers.start, numbers.stop)
            checksum += int(backend.to_host(batch.reads.name_hash)[:: 1 + batch.paired] @ (2 * shared + 1))
            if (own := shard.maps(task.lane, shared)).any():
                rows = backend.to_device(own.repeat(1 + batch.paired).nonzero()[0])
                yield task._replace(reads=batch.rows(rows)), backend.to_device(shared[own])
        elif numbers:
            yield task, backend.arange(len(numbers), numbers.start)
        self.lanes_read[task.lane] = LaneReads(first + batch.templates, checksum % (1 << 64))
