"""The function behind `pygpu depth`."""

from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from pygpu.depth import findings, metrics
from pygpu.depth.coverage import DepthInput, measure_coverage
from pygpu.depth.metrics import DepthSummary
from pygpu.depth.mosdepth_files import write_mosdepth_files
from pygpu.depth.normalisation import LEVELS, make_signal
from pygpu.depth.tracks import write_ratios, write_track, write_windows
from pygpu.depth.weights import ALL, MULTI_MAPPERS, ONE_READ, DepthRules
from pygpu.depth.windows import count_bases, fixed_windows
from pygpu.errors import InputError, UsageError, check_choice, check_range, check_share
from pygpu.formats.bam.reading import LARGEST_BATCH, default_batch_bytes, open_alignments
from pygpu.formats.bed import Intervals, read_bed
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import LONGEST_CONTIG, Reference, read_reference
from pygpu.formats.outputs import as_prefix, staged
from pygpu.formats.streams.inputs import check_standard_input, stored_size
from pygpu.pileup.filters import ReadFilters, warn_of_samples
from pygpu.report import write_report
from pygpu.report.metrics_files import earlier_extras, write_metrics
from pygpu.run_log import logged_run, warn
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.progress import Progress, counter

DEFAULT_WINDOW = 1000


def _windows(
    reference: Reference, samples: list[DepthInput], size: int | None, regions: Path | None
) -> tuple[Intervals, list[str]]:
    """Return the windows, on contigs that every sample lists, and their names if they are regions."""
    names: list[str] = []
    if regions:
        windows, names = read_bed(regions, reference)
    else:
        windows = fixed_windows(reference, samples[0].contigs, size or DEFAULT_WINDOW)
    for sample in samples:
        if len(missing := windows.contig[~np.isin(windows.contig, sample.contigs)]):
            raise InputError(
                f"{sample.name} was made against another reference than {regions or samples[0].name}: "
                f"it lacks the contig {reference.names[missing[0]]}"
            )
    if not regions and (unlisted := len(reference.names) - len(samples[0].contigs)):
        warn("%s does not list %s of the reference's contigs, which are left out", samples[0].name, unlisted)
    return windows, names


@logged_run()
def measure_depth(
    reference: str | PathLike[str],
    alignments: str | PathLike[str],
    prefix: str | PathLike[str],
    *,
    window: int | None = None,
    regions: str | PathLike[str] | None = None,
    min_mapq: int = 0,
    exclude_flags: int = 1796,
    include_flags: int = 0,
    mate_overlaps: Literal["once", "twice"] = "once",
    multi_mappers: Literal["unique", "best", "all"] = "best",
    gc_normalisation: Literal["median", "mean", "none"] = "median",
    max_n: float = 0.1,
    control: str | PathLike[str] | None = None,
    alt: str | PathLike[str] | None = None,
    ignore_alt: bool = False,
    sample: str | None = None,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> DepthSummary:
    """Measure the depth of a coordinate-sorted BAM or CRAM file, and write files whose names start with `prefix`.

    The options are those of `pygpu depth`; `batch_size` is in bytes. With neither `window` nor `regions`, windows
    have 1,000 bases. `progress(stage, done, total)` is called from any thread, one call at a time; the total is None
    when it is not known.
    """
    check_range("window", window, 1, LONGEST_CONTIG)
    check_range("min_mapq", min_mapq, 0, 255)
    check_range("exclude_flags", exclude_flags, 0, 0xFFFF)
    check_range("include_flags", include_flags, 0, 0xFFFF)
    check_range("batch_size", batch_size, 1, LARGEST_BATCH)
    check_choice("mate_overlaps", mate_overlaps, ("once", "twice"))
    check_choice("multi_mappers", multi_mappers, MULTI_MAPPERS)
    check_choice("gc_normalisation", gc_normalisation, tuple(LEVELS))
    check_share("max_n", max_n)
    if window is not None and regions is not None:
        raise UsageError("give a window or regions, not both")
    prefix, bed = as_prefix(prefix), None if regions is None else Path(regions)
    paths = [Path(path) for path in (alignments, control) if path is not None]
    check_standard_input(Path(reference), bed, *paths)
    filters = ReadFilters(min_mapq, exclude_flags, include_flags)
    rules = DepthRules(filters, MULTI_MAPPERS.index(multi_mappers), mate_overlaps == "once")
    stored_size([Path(reference), *filter(None, [bed])])
    advance = counter(progress, "reading", stored_size(paths))
    last, outdated = f"{prefix.name}.windows.bed.gz", partial(earlier_extras, prefix, ".depth.json")

    with open_backend(device, threads) as backend, staged(prefix.parent, last, outdated) as stage:
        with ExitStack() as stack:
            batch_bytes = batch_size or default_batch_bytes(backend)
            files = [stack.enter_context(open_alignments(backend, path, batch_bytes, advance)) for path in paths]
            with backend.timed("reading the reference"):
                genome = read_reference(backend, Path(reference))
            samples = [DepthInput(file.name, *file.read(genome, stage)) for file in files]
            windows, names = _windows(genome, samples, window, bed)
            is_alt = find_alt_contigs(genome, alt, ignore_alt)
            if is_alt[windows.contig].all():  # then they are what the user wants measured
                is_alt[:] = False
            with backend.timed("measuring, in all"):
                coverage, *controls = (
                    measure_coverage(backend, genome, each, rules, windows, bool(bed), is_alt) for each in samples
                )

        for file in files:
            warn_of_samples(file.name, file.header)
        findings.judge_sample(samples[0].name, coverage)
        if controls:
            findings.judge_control(samples[1].name, controls[0])

        with backend.timed("normalising and writing, in all"):
            areas = [each.windows.area for each in (coverage, *controls)]
            bases = count_bases(backend, genome, windows)
            signal = make_signal(windows, *bases, areas, gc_normalisation, max_n, is_alt[windows.contig])
            summary, stem = metrics.summarise(coverage, signal), stage / prefix.name
            if summary.masked_windows == summary.windows:
                warn("every window is masked, for its share of N or for having no depth in the control")
            reads = coverage.windows.reads / ONE_READ
            write_windows(backend, stage / last, genome, windows, reads, rules.multi_mappers == ALL, signal)
            write_ratios(backend, Path(f"{stem}.cnr"), genome, windows, names, signal)
            write_track(Path(f"{stem}.bw"), genome, windows, signal)
            write_mosdepth_files(backend, stem, genome.names, coverage)
            report = {
                "settings": {
                    "window": None if bed else window or DEFAULT_WINDOW,
                    "regions": bed and bed.name,
                    "min_mapq": min_mapq,
                    "multi_mappers": multi_mappers,
                    "gc_normalisation": gc_normalisation,
                    "control": paths[1].name if controls else None,
                },
                "summary": asdict(summary),
                "covered": metrics.covered(coverage.territory),
                "gc_bias": metrics.gc_bias(signal, gc_normalisation),
                "track": metrics.track(genome, windows, signal, is_alt),
            }
            if findings.mostly_duplicates(coverage):
                report["covered_with_duplicates"] = metrics.covered(coverage.with_duplicates)
            name = prefix.name if sample is None else sample
            extras = [".mosdepth.region.dist.txt"] * bool(bed)
            written = write_metrics(Path(f"{stem}.depth.json"), "depth", name, report, reference, extras)
            write_report([written], f"{stem}.depth.html")
    return summary
