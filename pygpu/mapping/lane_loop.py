"""The loop over lanes: read and clean each run of reads, learn its kind of library and its insert sizes, and map it."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from pygpu.alignments.shard_plan import ShardPlan
from pygpu.alignments.sink import AlignmentSink, Mapper, MappingTask
from pygpu.alignments.stats.counts import PAIRING_SKIPPED
from pygpu.formats.device_strings import upload_strings
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.formats.streams.inputs import shown
from pygpu.mapping.alt_mapper import AltAwareMapper, alt_rules
from pygpu.mapping.alt_merge import AltRules
from pygpu.mapping.bisulfite.calls import no_calls
from pygpu.mapping.bisulfite.libraries import TEMPLATES_TO_JUDGE_BY, choose_library
from pygpu.mapping.index.converted_reference import two_copy_genome
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.insert_learning import with_insert_models
from pygpu.mapping.lane_results import Copies, RunStart
from pygpu.mapping.options import MappingOptions
from pygpu.mapping.short.records.placements import MULTI_MAPPERS
from pygpu.mapping.short_mapper import BisulfiteSettings, ShortReadMapper
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.mates import check_mates
from pygpu.reads.batch import fingerprint, peek, read_name
from pygpu.reads.collating import Run
from pygpu.reads.lane_groups import LaneGroups
from pygpu.reads.lanes import OpenLane
from pygpu.reads.loose import SECOND
from pygpu.reads.read_groups import ReadGroup, add_platform_unit
from pygpu.reads.sources import Reading, read_lane
from pygpu.reads.tagging import tag_reads
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend

BYTES_PER_HIT = 96  # of device memory for each seed hit, at the peak of a batch's work
WORKING_BYTES = 28 << 30  # of a card's memory, kept from the sort for the batches that are being read and mapped
_LARGEST_BATCH = 256 << 20
_AS_READ_2 = {"directional": "pbat", "pbat": "directional"}  # without read 1, it is of the complementary strands


class MappingSettings(NamedTuple):
    options: MappingOptions
    reading: Reading
    cram_reference: Reference  # the one that CRAM input was made with
    cleaner: Cleaner | None
    shard: ShardPlan | None


class _Mapping(NamedTuple):
    """What all the lanes share."""

    mapper: ShortReadMapper  # before it knows a lane's library and insert sizes
    doubled: Genome  # see `BisulfiteSettings`
    alts: tuple[SeedIndex, AltRules] | None
    settings: MappingSettings
    sink: AlignmentSink
    copies: Copies | None  # a shard leaves them to `gather`, which knows all the lanes
    starts: list[RunStart]  # so far
    umi_places: dict[int, int]  # see `tag_reads`


def batch_bytes(backend: Backend) -> int:
    """Return the default bytes of FASTQ in a batch. Each batch costs hundreds of launches, so large ones pay."""
    return min(2 * backend.batch_bytes, _LARGEST_BATCH)


def _run_name(file: str, run: Run, groups: LaneGroups, read_groups: Sequence[ReadGroup]) -> str:
    """Say in messages which of a file's reads these are."""
    parts = [f"read group {read_groups[run.read_group]['ID']}"] * (len(groups.by_id) > 1)
    parts += ["reads without a mate"] * bool(run.orphans)
    return f"{file} ({', '.join(parts)})" if parts else file


def _run_tasks(mapping: _Mapping, run: Run, lane: int, name: str) -> Generator[MappingTask]:
    """Yield each batch with its mapper."""
    mapper, doubled, alts, (options, _, _, cleaner, _), sink, copies, starts, umi_places = mapping
    backend, stated = mapper.backend, options.bisulfite
    with ExitStack() as stack:
        batches = tag_reads(backend, run.batches, name, options.tagging, umi_places)
        if cleaner:
            batches = stack.enter_context(closing(cleaner.clean_lane(batches, name, cleaner.every_read, run.orphans)))
        first_templates, batches = peek(batches, TEMPLATES_TO_JUDGE_BY)
        for first in first_templates[:1]:
            add_platform_unit(sink.read_groups[run.read_group], read_name(backend, first.text, first.reads, 0))
        if not cleaner:  # which checks the mates itself, before it trims them
            check_mates(backend, first_templates, name)
        if stated and run.orphans == SECOND:
            stated = _AS_READ_2.get(stated, stated)
        if (library := choose_library(backend, first_templates, stated, name)) is not None:
            mapper = mapper._replace(bisulfite=BisulfiteSettings(doubled, library, options.rrbs))
        starts.append(RunStart(name, fingerprint(backend, first_templates), bool(run.orphans), library))
        if copies:
            copies.check(starts[-1])
        if stated:
            sink.counts.add_extra(no_calls(run.paired))  # so that an empty lane gets its report too
        parts = with_insert_models(mapper, batches, name, options.insert_size) if run.paired else [(mapper, batches)]
        for part_mapper, part in parts:
            whole: Mapper = AltAwareMapper(part_mapper, *alts) if alts else part_mapper
            for batch in part:
                yield MappingTask(whole, batch, run.orphans == SECOND, lane)


def _unreported(mapping: _Mapping) -> _Mapping:
    """Return the same for a lane that another shard leads: what is learnt and counted of it is not kept."""
    cleaner = mapping.settings.cleaner
    settings = mapping.settings._replace(cleaner=cleaner and Cleaner(mapping.mapper.backend, cleaner.rules))
    return mapping._replace(settings=settings, starts=[])


def _lane_tasks(mapping: _Mapping, lanes: Iterable[tuple[int, OpenLane, LaneGroups]]) -> Generator[MappingTask]:
    """Go through all the lanes in one stream, so that one lane's last batches are mapped while the next begins."""
    (options, reading, cram_reference, _, shard), sink = mapping.settings, mapping.sink
    for index, lane, groups in lanes:
        file, templates_before = shown(Path(lane.lane.reads)), sink.counts.templates
        own = mapping if shard is None or shard.leads(index) else _unreported(mapping)
        runs = read_lane(mapping.mapper.backend, lane, groups, reading, cram_reference, bool(options.bisulfite))
        with closing(runs):
            for run in runs:
                yield from _run_tasks(own, run, index, _run_name(file, run, groups, sink.read_groups))
        if sink.counts.templates == templates_before:
            warn("%s holds no reads", file)


def map_lanes(
    backend: Backend,
    reference: Reference,
    index: SeedIndex,
    alt_index: SeedIndex | None,
    lanes: Iterable[tuple[int, OpenLane, LaneGroups]],
    settings: MappingSettings,
    sink: AlignmentSink,
) -> list[RunStart]:
    """Map the lanes, each given with its index, into the sink, which has all their read groups.

    Return the starts of their runs. A shard returns, and its cleaner counts, only those of the lanes that it leads.
    """
    options = settings.options
    most_hits = min(2 * settings.reading.sorting.batch_bytes, backend.batch_memory // BYTES_PER_HIT)
    genome, names = reference.genome, upload_strings(backend, reference.names)
    rule = MULTI_MAPPERS.index(options.multi_mappers)
    mapper = ShortReadMapper(backend, genome, index, most_hits, rule, options.alignment, contig_names=names)
    doubled = two_copy_genome(backend, genome) if options.bisulfite else genome
    alts = None if alt_index is None else (alt_index, alt_rules(mapper, alt_index))
    mapping = _Mapping(mapper, doubled, alts, settings, sink, None if settings.shard else Copies(), [], {})
    with closing(_lane_tasks(mapping, lanes)) as tasks:
        sink.add(tasks, resident=(mapper, doubled, alts))
    sink.counts.notes[PAIRING_SKIPPED] = options.alignment.skip_pairing
    return mapping.starts
