"""The functions behind `pygpu index` and `pygpu map`."""

import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from pygpu import __version__
from pygpu.errors import UsageError, check_choice, writing
from pygpu.formats.alignment_files import INDEX_SUFFIXES, SUFFIXES, write_alignments
from pygpu.formats.fasta import read_reference
from pygpu.formats.fastq import check_reading
from pygpu.formats.inputs import stored_size
from pygpu.formats.outputs import staged
from pygpu.mapping.bisulfite.figures import REPORT_SUFFIXES, alignment_report, bisulfite_metrics
from pygpu.mapping.bisulfite.libraries import AUTO, LIBRARIES
from pygpu.mapping.bisulfite.rrbs import Rrbs
from pygpu.mapping.index import index_reference
from pygpu.mapping.index_files import open_index, save_index
from pygpu.mapping.lanes import Lane, files_of, read_groups
from pygpu.mapping.metrics import MappingSummary, duplication_metrics, flagstat, mapping_metrics, summarise
from pygpu.mapping.placements import MULTI_MAPPERS
from pygpu.mapping.run import Run, Settings
from pygpu.qc import QcRules
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.metrics import write_qc_metrics
from pygpu.report import write_report
from pygpu.report.metrics_files import write_metrics
from pygpu.runtime.devices import Device, open_backend
from pygpu.runtime.external_sort import check_memory
from pygpu.runtime.progress import Progress, counter

logger = logging.getLogger(__name__)
_DUPLICATES, _FLAGSTAT, _MAPPING, _QC, _REPORT = _FIGURES = (
    ".duplicate_metrics.txt",
    ".flagstat",
    ".mapping.json",
    ".mapping.qc.json",
    ".mapping.html",
)


def build_index(
    reference: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    bisulfite: bool = False,
    device: Device = "auto",
    threads: int | None = None,
) -> None:
    """Index a FASTA reference, and store the index in a folder for `map_reads`."""
    with open_backend(device, threads) as backend:
        genome = read_reference(backend, Path(reference))
        save_index(backend, genome, index_reference(backend, genome, bisulfite), Path(folder))
        logger.info("indexed %s bases in %s contigs", f"{sum(genome.lengths):,}", f"{len(genome.names):,}")


def _header_lines(groups: Sequence[dict[str, str]], command: str | None) -> list[str]:
    lines = ["\t".join(["@RG", *(f"{name}:{value}" for name, value in group.items())]) for group in groups]
    program = f"@PG\tID:pygpu\tPN:pygpu\tVN:{__version__}"
    return [*lines, f"{program}\tCL:{command.encode('unicode_escape').decode()}" if command else program]


def _write_figures(output: Path, run: Run, settings: Settings, sample: str) -> None:
    counts, stem, name = (run.by_flag, run.verdicts), str(output.with_suffix("")), ascii(output.name)[1:-1]
    if settings.mark_duplicates:
        Path(stem + _DUPLICATES).write_text(duplication_metrics(name, run.libraries, *counts))
    Path(stem + _FLAGSTAT).write_text(flagstat(*counts, run.tallies, run.marked))
    metrics = mapping_metrics(*counts, run.tallies, settings.mark_duplicates)
    for paired, conversions in run.conversions.items():
        report = alignment_report(name, paired, conversions, run.bisulfite_libraries)
        Path(stem + REPORT_SUFFIXES[paired]).write_text(report)
    if run.conversions:
        metrics["bisulfite"] = bisulfite_metrics(np.sum([*run.conversions.values()], axis=0), run.bisulfite_libraries)
    files = [write_metrics(Path(stem + _MAPPING), "mapping", sample, metrics)]
    if settings.cleaner:
        files.append(write_qc_metrics(Path(stem + _QC), settings.cleaner, sample))
    write_report(files, stem + _REPORT)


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
    multi_mappers: Literal["best", "unique", "all"] = "best",
    mark_duplicates: bool = True,
    csi: bool = False,
    memory: int | None = None,
    tmp_dir: str | PathLike[str] | None = None,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    command: str | None = None,
    progress: Progress | None = None,
) -> MappingSummary:
    """Map lanes of FASTQ to a FASTA reference, and write a sorted, duplicate-marked, indexed file.

    The options are those of `pygpu map`; `memory` and `batch_size` are in bytes, `qc=QcRules()` is `--qc`, and
    `rrbs=Rrbs()` is `--rrbs`. `command` is recorded in the header. `progress(stage, done, total)` is called from any
    thread, one call at a time; the total is None when it is not known.
    """
    output = Path(output)
    if output.suffix not in SUFFIXES:
        raise UsageError(f"the output's name must end in .bam, .cram or .sam, not {output.name!r}")
    if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        raise UsageError(f"the output {output} is a folder")
    if csi and output.suffix != ".bam":
        raise UsageError("only a BAM file has a CSI index")
    check_choice("multi_mappers", multi_mappers, MULTI_MAPPERS)
    check_choice("bisulfite", bisulfite, (AUTO, *LIBRARIES, None))
    if rrbs and not bisulfite:
        raise UsageError("--rrbs needs --bisulfite")
    check_memory(memory)
    check_reading(batch_size, phred)
    groups = read_groups(lanes, output.stem if sample is None else sample)
    input_bytes = stored_size([path for lane in lanes for path in files_of(lane)])
    companions = [output.name + suffix for suffix in INDEX_SUFFIXES]
    if os.path.exists(output):  # noqa: PTH110 (if it does not, these go with a file of another format)
        companions += [
            output.stem + suffix for suffix in (*_FIGURES, *REPORT_SUFFIXES, *[".bai"] * (output.suffix == ".bam"))
        ]

    with open_backend(device, threads) as backend, staged(output.parent, output.name, companions) as stage:
        scratch = output.parent if tmp_dir is None else Path(tmp_dir)
        with writing(f"temporary files in {scratch}"):
            tempfile.TemporaryFile(dir=scratch).close()
        with backend.timed("reading and indexing the reference"):
            genome = read_reference(backend, Path(reference))
            seeds = open_index(backend, genome, index, bool(bisulfite))
        rule, batch_bytes = MULTI_MAPPERS.index(multi_mappers), batch_size or backend.batch_bytes
        cleaner = None if qc is None else Cleaner(backend, qc)
        marking, memory = mark_duplicates and not rrbs, backend.buffer_bytes(memory)
        settings = Settings(rule, marking, batch_bytes, memory, scratch, phred, cleaner, bisulfite, rrbs)
        with closing(Run(backend, genome, groups, settings)) as run:
            with backend.timed("mapping, in all"):
                run.map_lanes(seeds, lanes, counter(progress, "mapping", input_bytes))
            del seeds
            with backend.timed("writing, in all"):
                records = run.sorted_records(counter(progress, "writing", int(run.by_flag.sum())))
                write_alignments(
                    backend, stage / output.name, genome, _header_lines(groups, command), records, csi, scratch
                )
        _write_figures(stage / output.name, run, settings, groups[0]["SM"] if sample is None else sample)
    return summarise(run.by_flag, run.verdicts)
