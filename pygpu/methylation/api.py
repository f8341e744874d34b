"""The function behind `pygpu methylation`."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from pygpu.errors import UsageError, check_choice, check_range, check_share
from pygpu.formats.bam.reading import LARGEST_BATCH, default_batch_bytes, open_alignments
from pygpu.formats.contexts import CHG, CHH, CPG
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.outputs import as_prefix, staged
from pygpu.formats.streams.inputs import check_standard_input, shown, stored_size
from pygpu.methylation.bismark_reports import write_bismark_reports
from pygpu.methylation.calls import MethylationCaller
from pygpu.methylation.controls import control_numbers, find_controls
from pygpu.methylation.cytosines import CallRules
from pygpu.methylation.findings import log_findings
from pygpu.methylation.metrics import MethylationSummary, metrics_of, summarise
from pygpu.methylation.reference_check import ReferenceCheck
from pygpu.methylation.site_files import BEDGRAPH, COVERAGE, CYTOSINE_REPORT, METHYLKIT, write_sites
from pygpu.methylation.sites import MILLION, SiteMarker, SiteSelection
from pygpu.methylation.strands import describe_reads, flag_dialect
from pygpu.pileup.axis import reference_axis
from pygpu.pileup.counts import window_for
from pygpu.pileup.filters import FATES, ReadFilters, warn_of_samples
from pygpu.report import write_report
from pygpu.report.metrics_files import earlier_extras, write_metrics
from pygpu.run_log import logged_run
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.progress import Progress, counter

_CONTEXT_BITS = {"CpG": 1 << CPG, "CHG": 1 << CHG, "CHH": 1 << CHH, "all": (1 << CPG) | (1 << CHG) | (1 << CHH)}
_COVERAGE, _BEDGRAPH, _METHYLKIT = ".bismark.cov.gz", ".bedGraph.gz", ".methylKit.txt.gz"
_CPG_REPORT, _CX_REPORT = ".CpG_report.txt.gz", ".CX_report.txt.gz"
_LARGEST = (1 << 31) - 1


@logged_run()
def call_methylation(
    reference: str | PathLike[str],
    alignments: str | PathLike[str],
    prefix: str | PathLike[str],
    *,
    context: Literal["CpG", "CHG", "CHH", "all"] = "CpG",
    merge_cpg: bool = False,
    cytosine_report: bool = False,
    methylkit: bool = False,
    min_mapq: int = 10,
    min_base_quality: int = 5,
    exclude_flags: int = 3840,
    mate_overlaps: Literal["once", "twice"] = "once",
    ignore: int = 0,
    ignore_r2: int = 0,
    ignore_3prime: int = 0,
    ignore_3prime_r2: int = 0,
    min_depth: int = 1,
    min_opposite_depth: int = 0,
    max_variant_fraction: float | None = None,
    control_contig: str | Iterable[str] | None = None,
    sample: str | None = None,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> MethylationSummary:
    """Call methylation from a coordinate-sorted BAM or CRAM file, and write files whose names start with `prefix`.

    The options are those of `pygpu methylation`; `batch_size` is in bytes. `progress(stage, done, total)` is called
    from any thread, one call at a time; the total is None when it is not known.
    """
    numbers = {
        "min_mapq": (min_mapq, 0, 255),
        "min_base_quality": (min_base_quality, 0, 93),
        "exclude_flags": (exclude_flags, 0, 0xFFFF),
        "ignore": (ignore, 0, _LARGEST),
        "ignore_r2": (ignore_r2, 0, _LARGEST),
        "ignore_3prime": (ignore_3prime, 0, _LARGEST),
        "ignore_3prime_r2": (ignore_3prime_r2, 0, _LARGEST),
        "min_depth": (min_depth, 1, _LARGEST),
        "min_opposite_depth": (min_opposite_depth, 0, _LARGEST),
    }
    for option, limits in numbers.items():
        check_range(option, *limits)
    check_range("batch_size", batch_size, 1, LARGEST_BATCH)
    check_choice("context", context, tuple(_CONTEXT_BITS))
    check_choice("mate_overlaps", mate_overlaps, ("once", "twice"))
    if max_variant_fraction is None:
        max_variant_fraction = 0.2
    elif not min_opposite_depth:
        raise UsageError("--max-variant-fraction needs --min-opposite-depth, which turns the search for variants on")
    check_share("max_variant_fraction", max_variant_fraction)
    if merge_cpg and not (_CONTEXT_BITS[context] >> CPG) & 1:
        raise UsageError(f"--merge-cpg has nothing to merge with --context {context}")
    prefix, fasta, path = as_prefix(prefix), Path(reference), Path(alignments)
    check_standard_input(fasta, path)
    named = [control_contig] if isinstance(control_contig, str) else list(dict.fromkeys(control_contig or ()))
    ends = ignore, ignore_r2, ignore_3prime, ignore_3prime_r2
    filters = ReadFilters(min_mapq, exclude_flags)
    rules = CallRules(min_base_quality, *ends, mate_overlaps == "once", min_opposite_depth > 0)
    contexts, millionths = _CONTEXT_BITS[context], round(max_variant_fraction * MILLION)
    selection = SiteSelection(contexts, min_depth, merge_cpg, min_opposite_depth, millionths, cytosine_report)
    suffixes = {COVERAGE: _COVERAGE, BEDGRAPH: _BEDGRAPH}
    suffixes |= {METHYLKIT: _METHYLKIT} if methylkit else {}
    suffixes |= {CYTOSINE_REPORT: _CPG_REPORT if context == "CpG" else _CX_REPORT} if cytosine_report else {}
    outdated = partial(earlier_extras, prefix, ".methylation.json")
    stored_size([fasta])
    advance = counter(progress, "reading", stored_size([path]))

    with open_backend(device, threads) as backend, staged(prefix.parent, prefix.name + _COVERAGE, outdated) as stage:
        stem, batch_bytes = stage / prefix.name, batch_size or default_batch_bytes(backend)
        with open_alignments(backend, path, batch_bytes, advance) as file:
            with backend.timed("reading the reference"):
                genome = read_reference(backend, fasta)
            names, dialect = file.header.names, flag_dialect(file.name, file.header.text)
            controls = find_controls(file.name, file.header, named)
            warn_of_samples(file.name, file.header)
            contigs, batches = file.read(genome, stage)
            axis = reference_axis(backend, file.header, genome.genome, contigs)
            by_contig = backend.to_device(control_numbers(controls, axis.contigs))
            caller = MethylationCaller(backend, axis, by_contig, rules, selection)
            marker, check = SiteMarker(backend, axis, by_contig, selection), ReferenceCheck(backend, rules, axis)
            fates = np.zeros(len(FATES), np.int64)
            reads = check.watch(describe_reads(backend, file.name, batches, filters, dialect, fates))
            paths = {form: Path(f"{stem}{suffix}") for form, suffix in suffixes.items()}
            pileup = caller.pile_up(reads, window_for(batch_bytes))
            with backend.timed("calling and writing, in all"), closing(pileup):
                write_sites(backend, paths, pileup, marker, names)

        check.conclude(file.name, shown(fasta), names)
        calls, sites = caller.total(), marker.total()
        summary = summarise(fates, calls, sites, controls)
        settings = {
            "context": context,
            "merge_cpg": merge_cpg,
            "mate_overlaps": mate_overlaps,
            "control_contig": ", ".join(named) or None,
            "max_variant_fraction": float(max_variant_fraction),
            **{option: int(value) for option, (value, *_) in numbers.items()},
        }
        metrics = {"settings": settings, **metrics_of(summary, fates, calls, sites, names, controls)}
        log_findings(metrics, len(names))
        write_bismark_reports(stem, metrics)
        name = prefix.name if sample is None else sample
        extras = [suffix for suffix in suffixes.values() if suffix not in (_COVERAGE, _BEDGRAPH)]
        written = write_metrics(Path(f"{stem}.methylation.json"), "methylation", name, metrics, reference, extras)
        write_report([written], f"{stem}.methylation.html")
    return summary
