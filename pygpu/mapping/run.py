"""One run of the mapper: lanes in; sorted records and their duplicates out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.formats.fasta import Reference
from pygpu.formats.fastq import Batch, numbered, peek, read_fastq
from pygpu.formats.inputs import shown
from pygpu.mapping.bisulfite.calls import COUNTS, call_cytosines
from pygpu.mapping.bisulfite.libraries import TEMPLATES_TO_JUDGE_BY, choose_library
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.copies import laid_twice
from pygpu.mapping.duplicates import find_duplicates, mark, sign
from pygpu.mapping.index import SeedIndex
from pygpu.mapping.insert_size import PAIRS_TO_LEARN_FROM, InsertModel, fit_model
from pygpu.mapping.lanes import Lane, files_of
from pygpu.mapping.mapper import Bisulfite, Mapper
from pygpu.mapping.metrics import FLAGS
from pygpu.mapping.records import encode_records, names_for
from pygpu.mapping.tallies import no_tallies, tally_records
from pygpu.qc.cleaner import Cleaner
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
    phred: int | None
    cleaner: Cleaner | None
    bisulfite: str | None
    rrbs: Rrbs | None


class _Part(NamedTuple):
    """What some templates add to a run."""

    records: Records
    signatures: Records | None
    by_flag: Int64s
    tallies: Int64s
    conversions: Int64s
    templates: int  # in the run so far


def _learn_inserts(mapper: Mapper, batches: Iterator[Batch], lane: str) -> tuple[InsertModel, Iterator[Batch]]:
    """Fit the model to the lane's first pairs. Return it with all the batches."""
    sample, batches = peek(batches, PAIRS_TO_LEARN_FROM)
    inserts = np.concatenate([np.zeros(0, np.int64), *mapper.backend.map(mapper.inserts, sample)])
    return fit_model(mapper.backend, inserts, lane), batches


class Run:
    def __init__(
        self, backend: Backend, reference: Reference, groups: Sequence[dict[str, str]], settings: Settings
    ) -> None:
        self._backend, self._reference, self._groups, self._settings = backend, reference, groups, settings
        self.libraries = list(dict.fromkeys(group["LB"] for group in groups))
        self.by_flag = np.zeros((len(self.libraries), FLAGS), np.int64)
        self.verdicts = np.zeros((len(self.libraries), 4), np.int64)
        self.marked = 0  # records flagged as duplicates, secondary ones too
        self.tallies, self._templates = no_tallies(), 0
        self.conversions: dict[bool, Int64s] = {}  # the counts of bisulfite/calls.py, by whether they are of pairs
        self.bisulfite_libraries: set[int] = set()
        share = max(1, settings.memory // SIGNATURE_SHARE)
        self._signatures = ExternalSorter(backend, share, settings.scratch)
        self._records = ExternalSorter(backend, settings.memory - share, settings.scratch)

    def map_lanes(self, index: SeedIndex, lanes: Sequence[Lane], advance: Callable[[int], None]) -> None:
        backend, settings = self._backend, self._settings
        genome = self._reference.genome
        copies = laid_twice(backend, genome) if settings.bisulfite else genome
        for number, lane in enumerate(lanes):
            paths, before = files_of(lane), self._templates
            paired, name = lane.interleaved or len(paths) == 2, shown(paths[0])
            with ExitStack() as stack:
                reading = read_fastq(backend, paths, paired, settings.batch_bytes, advance, settings.phred)
                batches: Iterator[Batch] = stack.enter_context(closing(reading))
                if settings.cleaner:
                    cleaning = settings.cleaner.clean_lane(batches, name, lambda cleaned: cleaned.passed)
                    batches = (batch for batch in stack.enter_context(closing(cleaning)) if batch.size)
                sample, batches = peek(batches, TEMPLATES_TO_JUDGE_BY)
                bisulfite = None
                if (library := choose_library(backend, sample, settings.bisulfite, name)) is not None:
                    bisulfite = Bisulfite(copies, library, settings.rrbs)
                    self.bisulfite_libraries.add(library)
                if settings.bisulfite:
                    self.conversions.setdefault(paired, np.zeros(COUNTS, np.int64))
                mapper = Mapper(backend, genome, index, settings.batch_bytes, bisulfite)
                model, batches = _learn_inserts(mapper, batches, name) if paired else (None, batches)
                self._map_lane(mapper, number, model, batches)
            if self._templates == before and not settings.cleaner:
                logger.warning("%s holds no reads", name)

    def _map_lane(self, mapper: Mapper, lane: int, model: InsertModel | None, batches: Iterator[Batch]) -> None:
        backend, settings = self._backend, self._settings
        names = names_for(backend, self._reference, self._groups[lane]["ID"])
        library = self.libraries.index(self._groups[lane]["LB"])

        def process(work: tuple[int, Batch]) -> list[_Part]:
            (first, batch), results = work, []
            for mapped in mapper.map(batch, model, settings.rule):
                calls, conversions = call_cytosines(backend, mapped)
                records, flags = encode_records(backend, mapped, names, calls, first)
                signatures = sign(backend, mapped, records, lane, library) if settings.mark_duplicates else None
                first += len(mapped.reads.length) >> batch.paired
                by_flag, tallies = backend.tally(flags, FLAGS), tally_records(backend, records)
                results.append(_Part(records, signatures, by_flag, tallies, conversions, first))
            return results

        for part in chain.from_iterable(backend.map(process, numbered(batches, self._templates))):
            self._records.add(part.records)
            if part.signatures:
                self._signatures.add(part.signatures)
            self.by_flag[library] += part.by_flag
            self.tallies += part.tallies
            if mapper.bisulfite:
                self.conversions[model is not None] += part.conversions
            self._templates = part.templates

    def sorted_records(self, advance: Callable[[int], None]) -> Iterator[Records]:
        """Yield the records by coordinate, with duplicates marked. This fills `verdicts` and `marked`."""
        backend = self._backend
        with backend.timed("finding duplicates"):
            is_duplicate, self.verdicts = find_duplicates(
                backend, self._signatures.sorted(), self._templates, len(self.libraries)
            )
        for records in self._records.sorted():
            self.marked += mark(backend, records, is_duplicate)
            yield records
            advance(len(records.key))

    def close(self) -> None:
        self._records.close()
        self._signatures.close()
