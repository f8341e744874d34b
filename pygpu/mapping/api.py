"""The functions behind `pygpu index`, `pygpu map` and `pygpu gather`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.alignments.duplicates import no_duplicates
from pygpu.alignments.finish import check_output, finish_sample, staged_results
from pygpu.alignments.optical import check_optical_distance
from pygpu.alignments.sample import AlignedSample, program_line
from pygpu.alignments.shard_plan import plan_shard
from pygpu.alignments.shards import MOST_SHARDS, SUFFIX, ShardPart, join_shards, open_shards, write_shard
from pygpu.alignments.sink import AlignmentSink
from pygpu.alignments.stats.metrics import MappingSummary, summarise
from pygpu.alignments.writing import begin_checksums
from pygpu.errors import UsageError, as_path, check_range, counted
from pygpu.formats.cram.checksums import Checksums
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import Reference, read_reference
from pygpu.formats.fasta.stored_bytes import summing_bytes
from pygpu.formats.outputs import check_apart, staged
from pygpu.formats.streams.inputs import check_distinct, check_standard_input, stored_size
from pygpu.mapping.bisulfite.metrics import bisulfite_results, report_headings
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.index.alt_split import split_index
from pygpu.mapping.index.converted_reference import with_second_copy
from pygpu.mapping.index.files import check_index_folder, open_index, opening_reference, reference_checksum, save_index
from pygpu.mapping.index.seed_index import SeedIndex, index_reference
from pygpu.mapping.lane_loop import WORKING_BYTES, MappingSettings, batch_bytes, map_lanes
from pygpu.mapping.lane_results import add_results, add_stored_results, results_to_store
from pygpu.mapping.options import MappingOptions, check_type
from pygpu.mapping.short.insert_size import InsertSize, as_insert_size
from pygpu.mapping.short.options import AlignmentOptions
from pygpu.mapping.with_depth import ALT_CONTIGS, checked_depth
from pygpu.qc import QcRules
from pygpu.qc.cleaner import Cleaner
from pygpu.reads.ahead import reading_ahead
from pygpu.reads.collating import SINGLETON_MEMORY, Sorting
from pygpu.reads.fastq import check_reading
from pygpu.reads.lane_groups import read_groups_of
from pygpu.reads.lanes import Lane, check_lanes, check_reference_first, files_of, open_lanes
from pygpu.reads.read_groups import read_group_line
from pygpu.reads.sources import Reading
from pygpu.reads.tagging import Tagging, UmiSource
from pygpu.run_log import logged_run
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.choice import Device, host_threads, open_backend
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.external import check_memory, check_scratch

if TYPE_CHECKING:
    from pygpu.depth.while_writing import DepthMeter

logger = logging.getLogger(__name__)
_COLLATING_DIVISOR = 4  # the reads of BAM files wait for their mates in a quarter of the sorting memory


def build_index(
    reference: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    bisulfite: bool = False,
    device: Device = "auto",
    threads: int | None = None,
) -> None:
    """Index a FASTA reference, and store the index in a folder for `map_reads`."""
    check_index_folder(Path(folder))
    with summing_bytes(Path(reference), host_threads(threads)) as summed, open_backend(device, threads) as backend:
        genome = read_reference(backend, Path(reference))
        save_index(backend, genome, summed(), index_reference(backend, genome, bisulfite), Path(folder))
        logger.info("indexed %s in %s", counted(sum(genome.lengths), "base"), counted(len(genome.names), "contig"))


class _Output(NamedTuple):
    """Where and how a sample is written."""

    path: Path
    csi: bool
    optical_distance: int | None
    scratch: Path
    progress: Progress | None
    checksums: Checksums | None = None

    def finish(
        self, backend: Backend, genome: Reference, aligned: AlignedSample, stage: Path, meter: DepthMeter | None
    ) -> MappingSummary:
        """Mark the duplicates, and write the alignments, their metrics and any depth in the folder `stage`."""
        summary = finish_sample(
            backend,
            genome,
            aligned,
            bisulfite_results(self.path, aligned.counts),
            stage / self.path.name,
            csi=self.csi,
            optical_distance=self.optical_distance,
            scratch=self.scratch,
            checksums=self.checksums,
            progress=self.progress,
            watch=meter.add if meter else None,
        )
        if meter:
            meter.write(stage, aligned.name, [*map(read_group_line, aligned.read_groups)])
        return summary


def _checked_output(
    output: str | PathLike[str],
    csi: bool,
    optical_distance: int | None,
    tmp_dir: str | PathLike[str] | None,
    progress: Progress | None,
    shard: tuple[int, int] | None = None,
) -> _Output:
    path = as_path("output", output)
    if shard is None:
        check_output(path, csi)
    else:
        check_output(path, csi, [SUFFIX])
        if not isinstance(shard, tuple | list) or len(shard) != 2:
            raise UsageError(f"shard must be two numbers such as (2, 8), not {shard!r:.60}")
        check_range("shard", shard[1], 1, MOST_SHARDS)
        check_range("shard", shard[0], 1, shard[1])
        if optical_distance is not None:
            raise UsageError("with --shard, give --optical-distance to pygpu gather, which marks the duplicates")
    check_optical_distance(optical_distance)
    return _Output(path, csi, optical_distance, path.parent if tmp_dir is None else Path(tmp_dir), progress)


def _check_sizes(
    memory: int | None, host_memory: int | None = None, batch_size: int | None = None, phred: int | None = None
) -> None:
    for name, size in ("memory", memory), ("host_memory", host_memory), ("batch_size", batch_size):
        check_type(name, size, Real, "a number of bytes, such as 64 << 20")
    check_memory(memory, host_memory)
    check_reading(batch_size, phred)


def _checked_files(
    reference: Path,
    cram_reference: str | PathLike[str] | None,
    regions: Path | None,
    lanes: Sequence[Lane],
    output: Path,
) -> list[Path]:
    """Return the files of reads."""
    check_lanes(lanes)
    files = [path for lane in lanes for path in files_of(lane)]
    check_distinct(files)
    check_apart([output], files)
    check_standard_input(reference, Path(cram_reference) if cram_reference else None, regions, *files)
    check_reference_first(reference)
    return files


def _load_indices(
    backend: Backend, genome: Reference, index: str | PathLike[str] | None, is_alt: NDArray[np.bool_], bisulfite: bool
) -> tuple[SeedIndex, SeedIndex | None]:
    """Return the index of the primary contigs, and that of the ALT contigs if there are any."""
    with backend.timed("loading or building the index, in all"):
        return split_index(backend, genome.genome, open_index(backend, genome, index, bisulfite), is_alt)


@logged_run()
def map_reads(
    reference: str | PathLike[str],
    lanes: Sequence[Lane],
    output: str | PathLike[str],
    *,
    index: str | PathLike[str] | None = None,
    sample: str | None = None,
    merge: bool = True,
    qc: QcRules | None = None,
    bisulfite: Literal["auto", "directional", "pbat", "non-directional"] | None = None,
    rrbs: Rrbs | None = None,
    phred: Literal[33, 64] | None = None,
    cram_reference: str | PathLike[str] | None = None,
    multi_mappers: Literal["best", "unique", "all"] = "best",
    alignment: AlignmentOptions | None = None,
    insert_size: InsertSize | float | None = None,
    alt: str | PathLike[str] | None = None,
    ignore_alt: bool = False,
    mark_duplicates: bool = True,
    umi: UmiSource = "auto",
    copy_comments: bool = False,
    optical_distance: int | None = None,
    csi: bool = False,
    depth: bool = False,
    depth_window: int | None = None,
    depth_regions: str | PathLike[str] | None = None,
    memory: int | None = None,
    host_memory: int | None = None,
    tmp_dir: str | PathLike[str] | None = None,
    batch_size: int | None = None,
    shard: tuple[int, int] | None = None,
    device: Device = "auto",
    gpus: int = 1,
    threads: int | None = None,
    command: str | None = None,
    progress: Progress | None = None,
) -> MappingSummary:
    """Map lanes of reads to a FASTA reference, and write a sorted, duplicate-marked, indexed file.

    The options are those of `pygpu map`; the sizes are in bytes, `qc=QcRules()` is `--qc`,
    `rrbs=Rrbs()` is `--rrbs`, and `shard=(2, 8)` is `--shard 2/8`. `command` is recorded in the header.
    `progress(stage, done, total)` is called from any thread, one call at a time; an unknown total is None.
    """
    # Check the arguments.
    reference, out = (
        as_path("reference", reference),
        _checked_output(output, csi, optical_distance, tmp_dir, progress, shard),
    )
    options = MappingOptions(
        multi_mappers=multi_mappers,
        bisulfite=bisulfite,
        rrbs=rrbs or None,
        qc=qc,
        phred=phred,
        alignment=alignment or AlignmentOptions(),
        insert_size=as_insert_size(insert_size),
        tagging=Tagging(umi, copy_comments),
    )
    _check_sizes(memory, host_memory, batch_size, phred)
    check_type("sample", sample, str, "text")
    measuring = checked_depth(depth, depth_window, depth_regions, bool(shard))
    files = _checked_files(reference, cram_reference, measuring.regions, lanes, out.path)
    advance = counter(progress, "mapping", stored_size(files))
    results = staged_results(out.path, report_headings(out.path), measuring.outdated)
    staging = staged(out.path.parent, out.path.name) if shard else results

    with ExitStack() as stack:
        # Open the reads, the device and the reference.
        opened = stack.enter_context(open_lanes(lanes, advance))
        groups, lane_groups = read_groups_of(opened, sample, None if shard else out.path.stem, merge)
        name = groups[0]["SM"] if sample is None else sample
        plan = plan_shard(shard, lanes, lane_groups) if shard else None
        own, given_groups = [*(plan.turns if plan else range(len(lanes)))], [*map(dict, groups)]
        if len(own) < len(lanes):
            opened, lane_groups = [opened[lane] for lane in own], [lane_groups[lane] for lane in own]
            advance = counter(progress, "mapping", stored_size([path for one in opened for path in files_of(one.lane)]))
        load_genome = stack.enter_context(opening_reference(reference, index, host_threads(threads), bool(bisulfite)))
        backend, stage = stack.enter_context(open_backend(device, threads, gpus)), stack.enter_context(staging)
        check_scratch(out.scratch)
        backend.prepare_sorts()
        if not bisulfite:  # whose index may need all of a small card while it is made
            opened = stack.enter_context(reading_ahead(backend, opened, batch_size or batch_bytes(backend), advance))
        with backend.timed("loading the reference, in all"):
            genome = load_genome(backend)
            genome.check_sam_names()
            is_alt = find_alt_contigs(genome, alt, ignore_alt)
            other_genome = None if cram_reference is None else read_reference(backend, Path(cram_reference))
        indices = _load_indices(backend, genome, index, is_alt, bool(bisulfite))
        genome = with_second_copy(backend, genome) if bisulfite else genome
        out = out._replace(checksums=stack.enter_context(begin_checksums(backend, out.path, genome)))
        meter = stack.enter_context(measuring.meter(backend, genome, out.path, multi_mappers, is_alt))
        backend.fit_batches()
        if bisulfite:
            opened = stack.enter_context(reading_ahead(backend, opened, batch_size or batch_bytes(backend), advance))

        # Map into a sorter.
        cleaner, memory = None if qc is None else Cleaner(backend, qc), backend.buffer_bytes(memory, WORKING_BYTES)
        collating = memory // _COLLATING_DIVISOR if any(lane.alignments for lane in opened) else 0
        sorting = Sorting(collating or min(memory, SINGLETON_MEMORY), out.scratch, batch_size or batch_bytes(backend))
        settings = MappingSettings(options, Reading(sorting, phred, advance), other_genome or genome, cleaner, plan)
        sink = AlignmentSink(
            backend,
            genome,
            groups,
            mark_duplicates=mark_duplicates and not rrbs,
            use_umis=umi != "none",
            memory=memory - collating,
            host_memory=host_memory,
            scratch=out.scratch,
            shard=plan,
        )
        stack.callback(sink.close)
        with backend.timed("mapping, in all"):
            runs = map_lanes(backend, genome, *indices, zip(own, opened, lane_groups, strict=True), settings, sink)
        del indices, other_genome, settings  # to free the device's memory for sorting

        # Write the sample, or its shard.
        aligned = sink.sample(name, [program_line(command)])
        if not plan:
            add_results(aligned, runs, cleaner)
            return out.finish(backend, genome, aligned, stage, meter)
        shared = options.by_flag() | {ALT_CONTIGS: repr(is_alt.nonzero()[0].tolist())}
        part = ShardPart(plan, shared, given_groups, sink.lanes_read, results_to_store(runs, cleaner))
        write_shard(backend, genome, reference_checksum(backend, genome), aligned, stage / out.path.name, part)
    return summarise(aligned.counts.by_flag, no_duplicates(1))


@logged_run()
def gather_shards(
    reference: str | PathLike[str],
    shards: Sequence[str | PathLike[str]],
    output: str | PathLike[str],
    *,
    optical_distance: int | None = None,
    csi: bool = False,
    depth: bool = False,
    depth_window: int | None = None,
    depth_regions: str | PathLike[str] | None = None,
    memory: int | None = None,
    tmp_dir: str | PathLike[str] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    command: str | None = None,
    progress: Progress | None = None,
) -> MappingSummary:
    """Join all the shards that `map_reads` made of one sample, and write what it would have in a single run.

    The keywords are those of `map_reads`.
    """
    reference, out = as_path("reference", reference), _checked_output(output, csi, optical_distance, tmp_dir, progress)
    _check_sizes(memory)
    measuring = checked_depth(depth, depth_window, depth_regions, False)
    check_standard_input(reference, measuring.regions)
    if isinstance(shards, str | PathLike) or not shards:
        raise UsageError(f"expected a list of shards, found {shards!r}")
    check_reference_first(reference)
    with (
        open_shards([as_path("a shard", shard) for shard in shards]) as opened,
        open_backend(device, threads) as backend,
        staged_results(out.path, report_headings(out.path), measuring.outdated) as stage,
    ):
        check_scratch(out.scratch)
        genome, program = read_reference(backend, reference), program_line(command, "ID:pygpu-gather\tPP:pygpu")
        genome.check_sam_names()
        checksum = reference_checksum(backend, genome)
        aligned = join_shards(backend, genome, checksum, opened, backend.buffer_bytes(memory), program)
        if results := [shard.results for shard in opened if shard.results]:
            add_stored_results(backend, aligned, results)
        with measuring.meter_for_shards(backend, genome, out.path, opened[0].common["options"]) as meter:
            return out.finish(backend, genome, aligned, stage, meter)
