"""The function behind `pygpu qc`."""

import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal

from pygpu.errors import InputError, UsageError, check_range, writing
from pygpu.formats.outputs import as_prefix, check_apart, staged
from pygpu.formats.streams.inputs import check_distinct, shown, stored_size
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.dedup.keys import DuplicateCriteria
from pygpu.qc.fastq_files import DedupSettings, OutputFiles, write_cleaned, write_deduplicated
from pygpu.qc.metrics import QcSummary, qc_metrics, summarise
from pygpu.qc.rules import QcRules
from pygpu.reads.batch import LONGEST_SHORT_READ
from pygpu.reads.collating import SINGLETON_MEMORY, Sorting
from pygpu.reads.fastq import ONLY_MAP, check_reading
from pygpu.reads.lanes import Lane, open_lanes
from pygpu.reads.sources import Reading, text_runs
from pygpu.report import write_report
from pygpu.report.metrics_files import earlier_extras, of_earlier_run, write_metrics
from pygpu.run_log import fail, logged_run
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.progress import Progress, counter
from pygpu.sorting.external import check_memory

DEFAULT_CRITERIA = DuplicateCriteria(prefix=20, mismatches=2)
CPU_BATCH_BYTES = 4 << 20
_PAIRED, _SINGLE, _UNPAIRED = ["_1.fastq.gz", "_2.fastq.gz"], [".fastq.gz"], ["_unpaired.fastq.gz"]


def _check_files(paths: list[Path], interleaved: bool, outputs: list[Path]) -> None:
    if not 0 < len(paths) <= 2 - interleaved:
        expected = "one file of interleaved pairs" if interleaved else "R1, or R1 and R2"
        raise UsageError(f"expected {expected}, found {len(paths)} files. Give one lane at a time")
    check_distinct(paths)
    check_apart(outputs, paths)


def _check_pipe(prefix: Path, names: list[str], metrics: str) -> None:
    """Refuse to replace any FASTQ but an earlier run's output: it may be the file that feeds the input pipe."""
    for path in (prefix.with_name(name) for name in names):
        if path.is_file() and not of_earlier_run(path, prefix.with_name(metrics)):
            raise UsageError(f"the output would replace {path}, which may be what the pipe reads. Give another prefix")


@logged_run()
def clean_reads(
    reads: Sequence[str | PathLike[str]],
    prefix: str | PathLike[str],
    rules: QcRules | None = None,
    *,
    interleaved: bool = False,
    phred: Literal[33, 64] | None = None,
    keep_unpaired: bool = False,
    dedup: bool = False,
    dedup_prefix: int = DEFAULT_CRITERIA.prefix,
    dedup_mismatches: int = DEFAULT_CRITERIA.mismatches,
    sample: str | None = None,
    memory: int | None = None,
    tmp_dir: str | PathLike[str] | None = None,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> QcSummary:
    """Trim and filter one lane, `[R1]` or `[R1, R2]`, and write files whose names start with `prefix`.

    The options are those of `pygpu qc`; `memory` and `batch_size` are in bytes. `progress` is as in `map_reads`.
    """
    if isinstance(reads, str | PathLike):
        raise UsageError(f"expected a list of FASTQ files, such as [{os.fspath(reads)!r}]")
    paths, prefix = [Path(path) for path in reads], as_prefix(prefix)
    criteria = DuplicateCriteria(dedup_prefix, dedup_mismatches)
    paired, rules = interleaved or len(paths) == 2, rules or QcRules()
    check_reading(batch_size, phred)
    check_memory(memory)
    check_range("dedup_prefix", dedup_prefix, 0, LONGEST_SHORT_READ)
    check_range("dedup_mismatches", dedup_mismatches, 0, LONGEST_SHORT_READ)
    if criteria != DEFAULT_CRITERIA and not dedup:
        raise UsageError("--dedup-prefix and --dedup-mismatches need --dedup")
    if keep_unpaired and not paired:
        raise UsageError("--keep-unpaired needs paired reads")
    mates, unpaired = ([prefix.name + end for end in ends] for ends in (_PAIRED if paired else _SINGLE, _UNPAIRED))
    metrics_name, report_name = f"{prefix.name}.json", f"{prefix.name}.html"
    has_unpaired = keep_unpaired or interleaved  # in which a read may come without its mate
    names = [*mates, *unpaired * paired, metrics_name, report_name]
    _check_files(paths, interleaved, [prefix.with_name(name) for name in names])
    if (input_bytes := stored_size(paths)) is None:
        _check_pipe(prefix, [*mates, *unpaired * has_unpaired], metrics_name)
    advance = counter(progress, "cleaning", input_bytes)
    outdated = partial(earlier_extras, prefix, ".json")
    given = Lane(*paths, interleaved=interleaved, single_end=not paired)
    scratch = prefix.parent if tmp_dir is None else Path(tmp_dir)

    with (
        open_lanes([given], advance) as (opened,),
        open_backend(device, threads) as backend,
        staged(prefix.parent, metrics_name, outdated) as stage,
    ):
        cleaner, lane = Cleaner(backend, rules), shown(paths[0])
        if opened.alignments:
            found = f"{opened.alignments.format}, whose tags and read groups FASTQ would lose"
            raise InputError(f"{lane}: expected FASTQ, found {found}. {ONLY_MAP}")
        mate_files, unpaired_files = ([stage / name for name in own] for own in (mates, unpaired * has_unpaired))
        files = OutputFiles(mate_files, unpaired_files, keep_unpaired)
        batch_bytes = batch_size or max(backend.batch_bytes, CPU_BATCH_BYTES)
        reading = Reading(Sorting(SINGLETON_MEMORY, scratch, batch_bytes), phred, advance, needs_qualities=True)
        with (
            writing(" and ".join(str(prefix.with_name(name)) for name in [*mates, *unpaired * keep_unpaired])),
            closing(text_runs(backend, opened, 0, reading)) as runs,
        ):
            if dedup:
                settings = DedupSettings(criteria, backend.buffer_bytes(memory), scratch, batch_bytes, progress)
                write_deduplicated(backend, cleaner, runs, lane, files, settings)
            else:
                write_cleaned(backend, cleaner, runs, lane, files)
        summary = summarise(cleaner)
        if not summary.reads:
            fail("%s holds no reads", lane)
        name = prefix.name if sample is None else sample
        extras = _UNPAIRED * (keep_unpaired or cleaner.has_orphans)
        if has_unpaired and not extras:
            files.unpaired[0].unlink()
        metrics = write_metrics(stage / metrics_name, "qc", name, qc_metrics(cleaner, name), extras=extras)
        write_report([metrics], stage / report_name)
    return summary
