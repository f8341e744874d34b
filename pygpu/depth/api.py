"""The function behind `pygpu depth`."""

from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal

from pygpu.depth.coverage import CoverageCounter
from pygpu.depth.results.metrics import DepthSummary
from pygpu.depth.results.writer import METRICS, WINDOWS, DepthWriter
from pygpu.depth.settings import DepthSettings
from pygpu.errors import check_range
from pygpu.formats.bam.reading import LARGEST_BATCH, default_batch_bytes, open_alignments
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import read_reference
from pygpu.formats.outputs import as_prefix, staged
from pygpu.formats.streams.inputs import check_standard_input, stored_size
from pygpu.pileup.filters import warn_of_samples
from pygpu.report.metrics_files import earlier_extras
from pygpu.run_log import logged_run
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.progress import Progress, counter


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
    bed, normal = (None if path is None else Path(path) for path in (regions, control))
    rules = min_mapq, exclude_flags, include_flags, mate_overlaps, multi_mappers, gc_normalisation, max_n
    settings = DepthSettings(window, bed, *rules, normal)
    check_range("batch_size", batch_size, 1, LARGEST_BATCH)
    prefix, paths = as_prefix(prefix), [Path(alignments), *filter(None, [normal])]
    check_standard_input(Path(reference), bed, *paths)
    stored_size([Path(reference), *filter(None, [bed])])
    advance = counter(progress, "reading", stored_size(paths))
    staging = staged(prefix.parent, prefix.name + WINDOWS, partial(earlier_extras, prefix, METRICS))

    with open_backend(device, threads) as backend, staging as stage, ExitStack() as writing:
        with ExitStack() as reading:
            batch_bytes = batch_size or default_batch_bytes(backend)
            files = [reading.enter_context(open_alignments(backend, path, batch_bytes, advance)) for path in paths]
            with backend.timed("reading the reference"):
                genome = read_reference(backend, Path(reference))
            opened = [(file.name, *file.read(genome, stage)) for file in files]
            windows, names = settings.windows(genome, [(name, contigs) for name, contigs, _ in opened])
            scope = settings.scope(genome, windows, find_alt_contigs(genome, alt, ignore_alt))
            writer = writing.enter_context(closing(DepthWriter(backend, settings, scope, names)))
            coverages = []
            with backend.timed("measuring, in all"):
                for name, contigs, batches in opened:
                    coverage = CoverageCounter(backend, scope, settings.rules(), name, contigs)
                    coverage.add_all(batches)
                    coverages.append(coverage.total())

        for file in files:
            warn_of_samples(file.name, file.header)
        with backend.timed("normalising and writing, in all"):
            return writer.write(stage / prefix.name, prefix.name if sample is None else sample, *coverages)
