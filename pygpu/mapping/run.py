"""One run of the mapper: lanes in; sorted records and their signatures out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pygpu.formats.bam import FLAGS
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.streams.inputs import shown
from pygpu.mapping.bisulfite.calls import COUNTS, call_cytosines
from pygpu.mapping.bisulfite.libraries import TEMPLATES_TO_JUDGE_BY, choose_library
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.counts import no_counts
from pygpu.mapping.duplicates import sign
from pygpu.mapping.index.converted_reference import doubled_genome
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.lanes import Lane, files_of, libraries_of
from pygpu.mapping.mapper import Bisulfite, Mapper
from pygpu.mapping.outcomes import tally_outcomes
from pygpu.mapping.records import SERIAL_SHIFT, Names, encode_records, names_for
from pygpu.mapping.short.insert_size import PAIRS_TO_LEARN_FROM, InsertModel, fit_model
from pygpu.mapping.tallies import tally_records
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.mates import check_mates
from pygpu.reads.batch import ReadBatch, peek
from pygpu.reads.fastq import read_fastq
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.sorting.buffer import Records
from pygpu.sorting.external import ExternalSorter

SIGNATURE_SHARE = 5  # a fifth of the sorting memory, which is about their share of the bytes
BYTES_PER_HIT = 96  # at the peak of a batch's work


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
    shard: tuple[int, int] | None  # its number, from 1, and how many there are


class _Job(NamedTuple):
    """What all the batches of a lane need."""

    mapper: Mapper
    model: InsertModel | None
    names: Names
    rule: int
    mark_duplicates: bool
    lane: int
    library: int


class _Part(NamedTuple):
    """What some templates add to a run."""

    records: Records
    signatures: Records | None
    by_flag: Int64s
    outcomes: Int64s
    tallies: Int64s
    conversions: Int64s


def _learn_inserts(mapper: Mapper, batches: Iterator[ReadBatch], lane: str) -> tuple[InsertModel, Iterator[ReadBatch]]:
    """Fit the model to the lane's first pairs. Return it with all the batches."""
    sample, batches = peek(batches, PAIRS_TO_LEARN_FROM)
    inserts = np.concatenate([np.zeros(0, np.int64), *mapper.backend.map(mapper.inserts, sample)])
    return fit_model(mapper.backend, inserts, lane), batches


def _map_batch(job: _Job, work: tuple[ReadBatch, Int64s]) -> list[_Part]:
    """Take a batch with its templates' numbers."""
    backend, (batch, templates), parts = job.mapper.backend, work, []
    for mapped in job.mapper.map(batch, job.model, job.rule):
        calls, conversions = call_cytosines(backend, mapped)
        records, flags = encode_records(backend, mapped, job.names, calls, templates)
        signatures = sign(backend, mapped, records, job.lane, job.library) if job.mark_duplicates else None
        templates = templates[len(mapped.reads.length) >> batch.paired :]
        by_flag, tallies = backend.tally(flags, FLAGS), tally_records(backend, records)
        parts.append(_Part(records, signatures, by_flag, tally_outcomes(backend, mapped), tallies, conversions))
    return parts


class Run:
    def __init__(
        self, backend: Backend, reference: Reference, groups: Sequence[dict[str, str]], settings: Settings
    ) -> None:
        self._backend, self._reference, self._groups, self._settings = backend, reference, groups, settings
        self.counts = no_counts(len(libraries_of(groups)), len(groups))
        self.names_checksum = 0  # of all the sample's reads, in their order; only a shard keeps it
        share = max(1, settings.memory // SIGNATURE_SHARE)
        self.signatures = ExternalSorter(backend, share, settings.scratch)
        self.records = ExternalSorter(backend, settings.memory - share, settings.scratch)

    def map_lanes(self, index: SeedIndex, lanes: Sequence[Lane], advance: Callable[[int], None]) -> None:
        backend, settings, counts = self._backend, self._settings, self.counts
        genome = self._reference.genome
        copies = doubled_genome(backend, genome) if settings.bisulfite else genome
        most_hits = min(2 * settings.batch_bytes, backend.batch_memory // BYTES_PER_HIT)
        for number, lane in enumerate(lanes):
            paths, before = files_of(lane), counts.templates
            paired, name = lane.interleaved or len(paths) == 2, shown(paths[0])
            with ExitStack() as stack:
                reading = read_fastq(backend, paths, paired, settings.batch_bytes, advance, settings.phred)
                batches: Iterator[ReadBatch] = stack.enter_context(closing(reading))
                if settings.cleaner:
                    cleaning = settings.cleaner.clean_lane(batches, name, settings.cleaner.every_read)
                    batches = stack.enter_context(closing(cleaning))
                sample, batches = peek(batches, TEMPLATES_TO_JUDGE_BY)
                if not settings.cleaner:  # which has looked at the reads before trimming
                    check_mates(backend, sample, name)
                bisulfite = None
                if (library := choose_library(backend, sample, settings.bisulfite, name)) is not None:
                    bisulfite = Bisulfite(copies, library, settings.rrbs)
                    counts.bisulfite_libraries.add(library)
                if settings.bisulfite:
                    counts.conversions.setdefault(paired, np.zeros(COUNTS, np.int64))
                mapper = Mapper(backend, genome, index, most_hits, bisulfite)
                model, batches = _learn_inserts(mapper, batches, name) if paired else (None, batches)
                self._map_lane(mapper, number, model, batches)
            if counts.templates == before:
                warn("%s holds no reads", name)

    def _own_templates(self, batches: Iterator[ReadBatch]) -> Iterator[tuple[ReadBatch, Int64s]]:
        """Number the templates. Shards take turns at blocks of them, so records with one sort key share a shard."""
        backend = self._backend
        for batch in batches:
            numbers = self.counts.templates + np.arange(batch.templates)
            self.counts.templates += batch.templates
            if self._settings.shard:
                shard, shards = self._settings.shard
                checksum = int(backend.to_host(batch.reads.name_hash)[:: 1 + batch.paired] @ (2 * numbers + 1))
                self.names_checksum = (self.names_checksum + checksum) % (1 << 64)
                own = (numbers >> SERIAL_SHIFT) % shards == shard - 1
                batch, numbers = batch.rows(backend.to_device(own.repeat(1 + batch.paired).nonzero()[0])), numbers[own]
            if batch.size:
                yield batch, backend.to_device(numbers)

    def _map_lane(self, mapper: Mapper, lane: int, model: InsertModel | None, batches: Iterator[ReadBatch]) -> None:
        backend, settings, counts, group = self._backend, self._settings, self.counts, self._groups[lane]
        names, library = names_for(backend, self._reference, group["ID"]), libraries_of(self._groups).index(group["LB"])
        job = _Job(mapper, model, names, settings.rule, settings.mark_duplicates, lane, library)
        for part in chain.from_iterable(backend.share(_map_batch, job, self._own_templates(batches))):
            self.records.add(part.records)
            if part.signatures:
                self.signatures.add(part.signatures)
            counts.by_flag[library] += part.by_flag
            counts.outcomes[lane] += part.outcomes
            counts.tallies += part.tallies
            if mapper.bisulfite:
                counts.conversions[model is not None] += part.conversions

    def close(self) -> None:
        self.records.close()
        self.signatures.close()
