"""One run of the mapper: lanes in; sorted records and their duplicates out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.formats.fasta import Reference
from pygpu.formats.fastq import Batch, read_fastq
from pygpu.formats.inputs import shown
from pygpu.mapping.duplicates import find_duplicates, mark, sign
from pygpu.mapping.index import SeedIndex
from pygpu.mapping.insert_size import PAIRS_TO_LEARN_FROM, InsertModel, fit_model
from pygpu.mapping.lanes import Lane, files_of
from pygpu.mapping.mapper import Mapper
from pygpu.mapping.metrics import FLAGS
from pygpu.mapping.records import encode_records, names_for
from pygpu.runtime.backend import Backend
from pygpu.runtime.external_sort import ExternalSorter, Records
from pygpu.runtime.kernels import Int64s

logger = logging.getLogger(__name__)
SIGNATURE_SHARE = 5  # a fifth of the sorting memory, which is about their share of the bytes


class Settings(NamedTuple):
    rule: int  # for multi-mappers
    mark_duplicates: bool
    batch_bytes: int
    memory: int
    scratch: Path


def _learn_inserts(mapper: Mapper, batches: Iterator[Batch], lane: str) -> tuple[InsertModel, list[Batch]]:
    """Fit the model to the lane's first pairs. Return it with the batches that were read for that."""
    read, sample, wanted = [], [], PAIRS_TO_LEARN_FROM
    while wanted and (batch := next(batches, None)):
        read.append(batch)
        sample.append(batch.part(0, wanted))
        wanted -= sample[-1].templates
    inserts = np.concatenate([np.zeros(0, np.int64), *mapper.backend.map(mapper.inserts, sample)])
    return fit_model(mapper.backend, inserts, lane), read


class Run:
    def __init__(
        self, backend: Backend, reference: Reference, groups: Sequence[dict[str, str]], settings: Settings
    ) -> None:
        self._backend, self._reference, self._groups, self._settings = backend, reference, groups, settings
        self.libraries = list(dict.fromkeys(group["LB"] for group in groups))
        self.by_flag = np.zeros((len(self.libraries), FLAGS), np.int64)
        self.verdicts = np.zeros((len(self.libraries), 4), np.int64)
        self._templates = 0
        share = max(1, settings.memory // SIGNATURE_SHARE)
        self._signatures = ExternalSorter(backend, share, settings.scratch)
        self._records = ExternalSorter(backend, settings.memory - share, settings.scratch)

    def map_lanes(self, index: SeedIndex, lanes: Sequence[Lane], advance: Callable[[int], None]) -> None:
        backend, batch_bytes = self._backend, self._settings.batch_bytes
        mapper = Mapper(backend, self._reference.genome, index, most_hits=batch_bytes)
        for number, lane in enumerate(lanes):
            paths, before = files_of(lane), self._templates
            paired = lane.interleaved or len(paths) == 2
            with closing(read_fastq(backend, paths, paired, batch_bytes, advance)) as batches:
                model, read = _learn_inserts(mapper, batches, shown(paths[0])) if paired else (None, [])
                self._map_lane(mapper, number, model, chain(read, batches))
            if self._templates == before:
                logger.warning("%s holds no reads", shown(paths[0]))

    def _map_lane(self, mapper: Mapper, lane: int, model: InsertModel | None, batches: Iterator[Batch]) -> None:
        backend, settings = self._backend, self._settings
        names = names_for(backend, self._reference, self._groups[lane]["ID"])
        library = self.libraries.index(self._groups[lane]["LB"])

        def numbered() -> Iterator[tuple[int, Batch]]:
            for batch in batches:
                yield self._templates, batch
                self._templates += batch.templates

        def process(work: tuple[int, Batch]) -> list[tuple[Records, Records | None, Int64s]]:
            (first, batch), results = work, []
            for mapped in mapper.map(batch, model, settings.rule):
                records, flags = encode_records(backend, mapped, names, first)
                signatures = sign(backend, mapped, records, lane, library) if settings.mark_duplicates else None
                results.append((records, signatures, backend.tally(flags, FLAGS)))
                first += len(mapped.reads.length) >> batch.paired
            return results

        for records, signatures, by_flag in chain.from_iterable(backend.map(process, numbered())):
            self._records.add(records)
            if signatures:
                self._signatures.add(signatures)
            self.by_flag[library] += by_flag

    def sorted_records(self, advance: Callable[[int], None]) -> Iterator[Records]:
        """Yield the records by coordinate, with duplicates marked. This fills `verdicts`."""
        backend = self._backend
        with backend.timed("finding duplicates"):
            is_duplicate, self.verdicts = find_duplicates(
                backend, self._signatures.sorted(), self._templates, len(self.libraries)
            )
        for records in self._records.sorted():
            yield mark(backend, records, is_duplicate)
            advance(len(records.key))

    def close(self) -> None:
        self._records.close()
        self._signatures.close()
