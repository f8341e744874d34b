"""The loop over lanes: read and clean each, learn its kind of library and its insert sizes, and map it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from pygpu.alignments.sink import AlignmentSink
from pygpu.formats.fasta.reference import Genome
from pygpu.formats.streams.inputs import shown
from pygpu.mapping.alt_mapper import with_alt_contigs
from pygpu.mapping.bisulfite.calls import no_calls
from pygpu.mapping.bisulfite.libraries import TEMPLATES_TO_JUDGE_BY, choose_library
from pygpu.mapping.bisulfite.metrics import LIBRARIES_NOTE
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.index.converted_reference import two_copy_genome
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.insert_learning import with_insert_models
from pygpu.mapping.short.insert_size import InsertSize
from pygpu.mapping.short.options import AlignmentOptions
from pygpu.mapping.short_mapper import BisulfiteSettings, ShortReadMapper
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.mates import check_mates
from pygpu.reads.batch import ReadBatch, peek, read_name
from pygpu.reads.fastq import read_fastq
from pygpu.reads.lanes import Lane, files_of
from pygpu.reads.read_groups import add_platform_unit
from pygpu.reads.tagging import Tagging, tag_reads
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend

BYTES_PER_HIT = 96  # of device memory for each seed hit, at the peak of a batch's work


class MappingSettings(NamedTuple):
    multi_mappers: int  # an index in MULTI_MAPPERS
    batch_bytes: int
    phred: int | None
    cleaner: Cleaner | None
    bisulfite: str | None  # the kind of library that the user stated
    rrbs: Rrbs | None
    alignment: AlignmentOptions
    insert_size: InsertSize | None
    tagging: Tagging


def map_lanes(
    backend: Backend,
    genome: Genome,
    index: SeedIndex,
    alt_index: SeedIndex | None,
    lanes: Sequence[Lane],
    settings: MappingSettings,
    sink: AlignmentSink,
    advance: Callable[[int], None],
) -> None:
    """Map the lanes into the sink, which has a read group for each. `advance` is told of the bytes that are read."""
    counts, cleaner, libraries = sink.counts, settings.cleaner, set[int]()
    doubled = two_copy_genome(backend, genome) if settings.bisulfite else genome
    most_hits = min(2 * settings.batch_bytes, backend.batch_memory // BYTES_PER_HIT)
    for number, lane in enumerate(lanes):
        paths, templates_before = files_of(lane), counts.templates
        paired, name = lane.interleaved or len(paths) == 2, shown(paths[0])
        mapper = ShortReadMapper(backend, genome, index, most_hits, settings.multi_mappers, settings.alignment)
        with ExitStack() as stack:
            fastq = read_fastq(backend, paths, paired, settings.batch_bytes, advance, settings.phred, read_group=number)
            batches: Iterator[ReadBatch] = stack.enter_context(closing(fastq))
            batches = tag_reads(backend, batches, name, settings.tagging)
            if cleaner:
                batches = stack.enter_context(closing(cleaner.clean_lane(batches, name, cleaner.every_read)))
            first_templates, batches = peek(batches, TEMPLATES_TO_JUDGE_BY)
            for first in first_templates[:1]:
                add_platform_unit(sink.read_groups[number], read_name(backend, first.text, first.reads, 0))
            if not cleaner:  # which checks the mates itself, before it trims them
                check_mates(backend, first_templates, name)
            if (library := choose_library(backend, first_templates, settings.bisulfite, name)) is not None:
                mapper = mapper._replace(bisulfite=BisulfiteSettings(doubled, library, settings.rrbs))
                libraries.add(library)
            if settings.bisulfite:
                counts.add_extra(no_calls(paired))  # so that an empty lane gets its report too
            runs = with_insert_models(mapper, batches, name, settings.insert_size) if paired else [(mapper, batches)]
            for run_mapper, run in runs:
                sink.add(with_alt_contigs(run_mapper, alt_index), run)
        if counts.templates == templates_before:
            warn("%s holds no reads", name)
    counts.notes[LIBRARIES_NOTE] = sorted(libraries)
