"""The function behind `pygpu snpmap`."""

import logging
from os import PathLike
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, check_range
from pygpu.formats.fasta import Reference, read_reference
from pygpu.formats.inputs import check_standard_input, shown, stored_size
from pygpu.formats.outputs import as_prefix, check_apart, staged
from pygpu.mapping.index_files import open_index
from pygpu.report import write_report
from pygpu.report.metrics_files import write_metrics
from pygpu.run_log import logged_run, warn
from pygpu.runtime.devices import Device, open_backend
from pygpu.runtime.kernels import Bytes, Int32s
from pygpu.runtime.progress import Progress, counter
from pygpu.snps.contigs import close_circle, contig_finder
from pygpu.snps.figures import SnpSummary, summarise
from pygpu.snps.files import check_contigs, write_files
from pygpu.snps.markers import parse_markers
from pygpu.snps.outcomes import FIRST_MALFORMED, OUTCOMES
from pygpu.snps.placer import Placer
from pygpu.snps.probes import Probes, read_probes
from pygpu.snps.variants import Placed, normalise
from pygpu.snps.verdicts import no_verdicts

logger = logging.getLogger(__name__)
LARGEST_BATCH = 1 << 27  # a hit has bits for no more reads than this can hold
_SHOWN_ROWS = 5


def _report_rows(file: str, probes: Probes, outcomes: Bytes) -> None:
    bad = np.flatnonzero(outcomes >= FIRST_MALFORMED)
    problems = [f"{file}: line {probes.line[probe]}: {OUTCOMES[outcomes[probe]][1]}" for probe in bad[:_SHOWN_ROWS]]
    if len(bad) == len(outcomes):
        raise InputError(f"{problems[0]}. No probe in the file can be read")
    for problem in problems:
        warn("%s", problem)
    if len(bad) > _SHOWN_ROWS:
        warn("%s has %s malformed probes in all. The table gives each one's line", file, f"{len(bad):,}")
    if len(repeated := probes.line[probes.repeated != 0]):
        warn(
            "%s: %s probes share their name with another, the first on line %s. PLINK's lists exclude them",
            *(file, f"{len(repeated):,}", repeated[0]),
        )


def _homes(file: str, probes: Probes, target: Reference) -> Int32s:
    """Return the contig of each probe's stated chromosome, or -1."""
    homes = np.array(list(map(contig_finder(target.names), probes.chromosomes)), np.int32)
    if homes.max() < 0 and (stated := [name for name in probes.chromosomes if name.strip("-.0")]):
        warn(
            "%s: none of its chromosomes, such as %r, is a contig of %s, such as %r. So they break no tie",
            *(file, stated[0][:80], shown(target.path), target.names[0]),
        )
    return homes[probes.stated]


@logged_run()
def place_snps(
    reference: str | PathLike[str],
    flanks: str | PathLike[str],
    prefix: str | PathLike[str],
    *,
    index: str | PathLike[str] | None = None,
    old_reference: str | PathLike[str] | None = None,
    flank_column: str | None = None,
    sample: str | None = None,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> SnpSummary:
    """Place a chip's markers on a FASTA reference by their flanks, and write files whose names start with `prefix`.

    The options are those of `pygpu snpmap`; `batch_size` is in bases. `progress(stage, done, total)` is called from any
    thread, one call at a time; the total is None when it is not known.
    """
    check_range("batch_size", batch_size, 1, LARGEST_BATCH)
    prefix, path, old = as_prefix(prefix), Path(flanks), None if old_reference is None else Path(old_reference)
    check_standard_input(Path(reference), path, old)
    stored_size([Path(reference), *filter(None, [old])])
    advance = counter(progress, "reading", stored_size([path]))
    last = f"{prefix.name}.vcf.gz"
    check_apart([f"{prefix}.vcf.gz", f"{prefix}.tsv"], [path])

    with open_backend(device, threads) as backend, staged(prefix.parent, last) as stage:
        with backend.timed("reading the probes"):
            probes = read_probes(backend, path, old, flank_column, advance)
        with backend.timed("reading and indexing the reference"):
            target = read_reference(backend, Path(reference))
            check_contigs(target)
            markers = parse_markers(backend, probes.flanks, probes.outcome, _homes(shown(path), probes, target))
            _report_rows(shown(path), probes, backend.to_host(markers.outcome))
            seeds = open_index(backend, target, index)
        verdicts, waiting = no_verdicts(backend, markers), backend.where(markers.bases)
        circled, batch_bases = close_circle(backend, target), batch_size or backend.batch_bytes // 2
        placer = Placer(backend, target.genome, circled, seeds, markers, verdicts, batch_bases)
        for name, sensitive in ("fast pass", False), ("sensitive pass", True):
            if len(waiting):
                logger.debug("%s: %s probes", name, f"{len(waiting):,}")
                with backend.timed(f"{name}, in all"):
                    waiting = placer.run(waiting, sensitive, counter(progress, name, len(waiting)))
        with backend.timed("writing, in all"):
            placed, stem = Placed(target.genome, markers, verdicts), stage / prefix.name
            variants = normalise(backend, placed)
            write_files(backend, stem, target, probes, placed, variants)
            summary, metrics = summarise(backend, placed, variants)
            if 2 * summary.unmapped > summary.probes:
                warn("most probes are unmapped. Is %s the whole genome of the chip's species?", shown(target.path))
            name = prefix.name if sample is None else sample
            written = write_metrics(Path(f"{stem}.snpmap.json"), "snpmap", name, metrics, reference)
            write_report([written], f"{stem}.snpmap.html")
    return summary
