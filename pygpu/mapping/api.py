"""The functions behind `pygpu index`, `pygpu map` and `pygpu gather`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Literal

from pygpu.alignments.duplicates import no_duplicates
from pygpu.alignments.finish import check_output, finish_sample, staged_results
from pygpu.alignments.optical import check_optical_distance
from pygpu.alignments.sample import program_line
from pygpu.alignments.shards import MOST_SHARDS, SUFFIX, join_shards, open_shards, write_shard
from pygpu.alignments.sink import AlignmentSink
from pygpu.alignments.stats.metrics import MappingSummary, summarise
from pygpu.errors import UsageError, check_choice, check_range
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.outputs import check_apart, staged
from pygpu.formats.streams.inputs import check_distinct, check_standard_input, stored_size
from pygpu.mapping.bisulfite.libraries import AUTO, LIBRARIES
from pygpu.mapping.bisulfite.metrics import bisulfite_results, report_headings
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.index.alt_split import split_index
from pygpu.mapping.index.files import check_index_folder, open_index, reference_checksum, save_index
from pygpu.mapping.index.seed_index import index_reference
from pygpu.mapping.lane_loop import MappingSettings, map_lanes
from pygpu.mapping.short.insert_size import InsertSize, check_insert_size
from pygpu.mapping.short.options import AlignmentOptions
from pygpu.mapping.short.placements import MULTI_MAPPERS
from pygpu.qc import QcRules
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.metrics import qc_metrics
from pygpu.reads.collating import SINGLETON_MEMORY, Sorting
from pygpu.reads.fastq import check_reading
from pygpu.reads.lane_groups import read_groups_of
from pygpu.reads.lanes import Lane, check_lanes, files_of, open_lanes
from pygpu.reads.sources import Reading
from pygpu.reads.tagging import Tagging, UmiSource, check_tagging
from pygpu.run_log import logged_run
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.external import check_memory, check_scratch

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
    with open_backend(device, threads) as backend:
        genome = read_reference(backend, Path(reference))
        save_index(backend, genome, index_reference(backend, genome, bisulfite), Path(folder))
        logger.info("indexed %s bases in %s contigs", f"{sum(genome.lengths):,}", f"{len(genome.names):,}")


@logged_run()
def map_reads(
    reference: str | PathLike[str],
    lanes: Sequence[Lane],
    output: str | PathLike[str],
    *,
    index: str | PathLike[str] | None = None,
    sample: str | None = None,
    qc: QcRules | None = None,
    bisulfite: Literal["auto", "directional", "pbat", "non-directional"] | None = None,
    rrbs: Rrbs | None = None,
    phred: Literal[33, 64] | None = None,
    cram_reference: str | PathLike[str] | None = None,
    multi_mappers: Literal["best", "unique", "all"] = "best",
    alignment: AlignmentOptions | None = None,
    insert_size: InsertSize | None = None,
    alt: str | PathLike[str] | None = None,
    ignore_alt: bool = False,
    mark_duplicates: bool = True,
    umi: UmiSource = "auto",
    copy_comments: bool = False,
    optical_distance: int | None = None,
    csi: bool = False,
    memory: int | None = None,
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

    The options are those of `pygpu map`; `memory` and `batch_size` are in bytes, `qc=QcRules()` is `--qc`,
    `rrbs=Rrbs()` is `--rrbs`, and `shard=(2, 8)` is `--shard 2/8`. `command` is recorded in the header.
    `progress(stage, done, total)` is called from any thread, one call at a time; an unknown total is None.
    """
    output = Path(output)
    if shard is None:
        check_output(output, csi)
    else:
        check_output(output, csi, [SUFFIX])
        check_range("shard", shard[1], 1, MOST_SHARDS)
        check_range("shard", shard[0], 1, shard[1])
        if sample is None:
            raise UsageError("--shard needs --sample: the name cannot come from the output's, which differs by shard")
        if optical_distance is not None:
            raise UsageError("with --shard, give --optical-distance to pygpu gather, which marks the duplicates")
    check_choice("multi_mappers", multi_mappers, MULTI_MAPPERS)
    check_choice("bisulfite", bisulfite, (AUTO, *LIBRARIES, None))
    if rrbs and not bisulfite:
        raise UsageError("--rrbs needs --bisulfite")
    check_memory(memory)
    check_reading(batch_size, phred)
    alignment, tagging = alignment or AlignmentOptions(), Tagging(umi, copy_comments)
    check_insert_size(insert_size)
    check_tagging(tagging)
    check_optical_distance(optical_distance)
    check_lanes(lanes)
    files = [path for lane in lanes for path in files_of(lane)]
    check_distinct(files)
    check_apart([output], files)
    check_standard_input(Path(reference), Path(cram_reference) if cram_reference else None, *files)
    advance = counter(progress, "mapping", stored_size(files))
    scratch = output.parent if tmp_dir is None else Path(tmp_dir)
    staging = staged(output.parent, output.name) if shard else staged_results(output, report_headings(output))

    with ExitStack() as stack:
        opened = stack.enter_context(open_lanes(lanes, advance))
        groups, lane_groups = read_groups_of(opened, sample, output.stem)
        name = groups[0]["SM"] if sample is None else sample
        backend, stage = stack.enter_context(open_backend(device, threads, gpus)), stack.enter_context(staging)
        check_scratch(scratch)
        with backend.timed("loading the reference, in all"):
            genome = read_reference(backend, Path(reference))
            genome.check_sam_names()
            is_alt = find_alt_contigs(genome, alt, ignore_alt)
            decoded_with = genome if cram_reference is None else read_reference(backend, Path(cram_reference))
        with backend.timed("loading or building the index, in all"):
            seed_index = open_index(backend, genome, index, bool(bisulfite))
            seed_index, alt_index = split_index(backend, genome.genome, seed_index, is_alt)
        rule, batch_bytes = MULTI_MAPPERS.index(multi_mappers), batch_size or backend.batch_bytes
        cleaner = None if qc is None else Cleaner(backend, qc)
        marking, memory = mark_duplicates and not rrbs, backend.buffer_bytes(memory)
        collating = memory // _COLLATING_DIVISOR if any(lane.alignments for lane in opened) else 0
        reading = Reading(Sorting(collating or min(memory, SINGLETON_MEMORY), scratch, batch_bytes), phred, advance)
        settings = MappingSettings(
            rule, reading, decoded_with, cleaner, bisulfite, rrbs, alignment, insert_size, tagging
        )
        sink = AlignmentSink(
            backend,
            genome,
            groups,
            mark_duplicates=marking,
            use_umis=umi != "none",
            memory=memory - collating,
            scratch=scratch,
            shard=shard,
        )
        stack.callback(sink.close)
        with backend.timed("mapping, in all"):
            map_lanes(backend, genome, seed_index, alt_index, zip(opened, lane_groups, strict=True), settings, sink)
        del seed_index, alt_index, decoded_with, settings  # to free the device's memory for sorting
        sink.counts.qc = qc_metrics(cleaner, name) if cleaner else None
        aligned, path = sink.sample(name, [program_line(command)]), stage / output.name
        if not shard:
            extra = bisulfite_results(output, aligned.counts)
            return finish_sample(
                backend,
                genome,
                aligned,
                extra,
                path,
                csi=csi,
                optical_distance=optical_distance,
                scratch=scratch,
                progress=progress,
            )
        alts = is_alt.nonzero()[0].tolist()
        options = repr([multi_mappers, bisulfite, rrbs, qc, phred == 64, alignment, insert_size, tagging, alts])
        write_shard(backend, genome, reference_checksum(backend, genome), aligned, path, shard, options)
    return summarise(aligned.counts.by_flag, no_duplicates(1))


@logged_run()
def gather_shards(
    reference: str | PathLike[str],
    shards: Sequence[str | PathLike[str]],
    output: str | PathLike[str],
    *,
    optical_distance: int | None = None,
    csi: bool = False,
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
    output = Path(output)
    check_output(output, csi)
    check_memory(memory)
    check_optical_distance(optical_distance)
    if isinstance(shards, str | PathLike) or not shards:
        raise UsageError(f"expected a list of shards, found {shards!r}")
    scratch = output.parent if tmp_dir is None else Path(tmp_dir)
    with (
        open_shards(list(map(Path, shards))) as opened,
        open_backend(device, threads) as backend,
        staged_results(output, report_headings(output)) as stage,
    ):
        check_scratch(scratch)
        genome = read_reference(backend, Path(reference))
        genome.check_sam_names()
        program = program_line(command, "ID:pygpu-gather\tPP:pygpu")
        checksum, path = reference_checksum(backend, genome), stage / output.name
        aligned = join_shards(backend, genome, checksum, opened, backend.buffer_bytes(memory), program)
        extra = bisulfite_results(output, aligned.counts)
        return finish_sample(
            backend,
            genome,
            aligned,
            extra,
            path,
            csi=csi,
            optical_distance=optical_distance,
            scratch=scratch,
            progress=progress,
        )
