"""The function behind `pygpu snpmap`."""

import logging
from functools import partial
from os import PathLike
from pathlib import Path
from typing import get_args

from pygpu.errors import check_choice, check_range
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.outputs import as_prefix, check_apart, staged
from pygpu.formats.streams.inputs import check_standard_input, shown, stored_size
from pygpu.formats.vcf.writing import check_contig_names
from pygpu.mapping.index.alt_split import split_index
from pygpu.mapping.index.files import open_index, opening_reference
from pygpu.report import write_report
from pygpu.report.metrics_files import earlier_extras, write_metrics
from pygpu.run_log import logged_run
from pygpu.runtime.backends.choice import Device, host_threads, open_backend
from pygpu.runtime.kernels import Int64s
from pygpu.runtime.progress import Progress, counter
from pygpu.snps.outcomes import PLACED, TIED
from pygpu.snps.outputs import findings
from pygpu.snps.outputs.files import write_files
from pygpu.snps.outputs.metrics import SnpSummary, summarise
from pygpu.snps.outputs.plink import choose_lists
from pygpu.snps.outputs.variants import marker_variants
from pygpu.snps.placement.alt_pass import place_on_alt_contigs
from pygpu.snps.placement.classify import empty_placements
from pygpu.snps.placement.conflicts import StatedChromosomes, placed_hits
from pygpu.snps.placement.markers import parse_markers
from pygpu.snps.placement.mitochondrion import circularise_mitochondrion
from pygpu.snps.placement.placer import Placer
from pygpu.snps.probes.reading import read_probes
from pygpu.snps.probes.strands import GenotypeStrand

logger = logging.getLogger(__name__)
LARGEST_BATCH = 1 << 27  # bases; more could make more reads than a seed hit has bits to number
_METRICS = ".snpmap.json"


def _run_pass(placer: Placer, probes: Int64s, name: str, progress: Progress | None, sensitive: bool) -> Int64s:
    if not len(probes):
        return probes
    logger.debug("%s: %s probes", name, f"{len(probes):,}")
    with placer.backend.timed(f"{name}, in all"):
        return placer.run(probes, sensitive, counter(progress, name, len(probes)))


def _search(placer: Placer, probes: Int64s, progress: Progress | None, where: str = "") -> None:
    unsure = _run_pass(placer, probes, f"fast pass{where}", progress, sensitive=False)
    _run_pass(placer, unsure, f"sensitive pass{where}", progress, sensitive=True)


def _place(placer: Placer, stated: StatedChromosomes, progress: Progress | None) -> None:
    """Run the fast pass and the sensitive one. Then retry the tied probes whose chromosome those passes identified."""
    backend, markers, placements = placer.backend, placer.markers, placer.placements
    _search(placer, backend.where(markers.bases), progress)
    stated.identify_contigs(placed_hits(backend, markers, placements))
    contigs = backend.to_device(stated.probe_contigs())
    tied = backend.where((placements.outcome == TIED) & (contigs != markers.stated_contig))
    markers.stated_contig[:] = contigs
    _run_pass(placer, tied, "breaking ties", progress, sensitive=True)


def _mark_conflicts(placer: Placer, stated: StatedChromosomes, any_chromosome: bool) -> Int64s:
    """Change the outcome of the probes that lie off their stated chromosome. Return the pseudoautosomal probes."""
    backend, placements = placer.backend, placer.placements
    hits = placed_hits(backend, placer.markers, placements)
    outcomes, pseudoautosomal = stated.classify(backend, hits)
    if not any_chromosome and (conflicts := outcomes != PLACED).any():
        updated = backend.to_host(placements.outcome).copy()
        updated[hits.probe[conflicts]] = outcomes[conflicts]
        placements.outcome[:] = backend.to_device(updated)
    return pseudoautosomal


@logged_run()
def place_snps(
    reference: str | PathLike[str],
    flanks: str | PathLike[str],
    prefix: str | PathLike[str],
    *,
    index: str | PathLike[str] | None = None,
    old_reference: str | PathLike[str] | None = None,
    flank_column: str | None = None,
    genotype_strand: GenotypeStrand | None = None,
    any_chromosome: bool = False,
    alt: str | PathLike[str] | None = None,
    ignore_alt: bool = False,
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
    if genotype_strand is not None:
        check_choice("genotype_strand", genotype_strand, get_args(GenotypeStrand))
    prefix, path, old = as_prefix(prefix), Path(flanks), None if old_reference is None else Path(old_reference)
    check_standard_input(Path(reference), path, old)
    stored_size([Path(reference), *filter(None, [old])])
    advance = counter(progress, "reading", stored_size([path]))
    last = f"{prefix.name}.vcf.gz"
    check_apart([f"{prefix}.vcf.gz", f"{prefix}.tsv"], [path])
    outdated = partial(earlier_extras, prefix, _METRICS)

    with (
        opening_reference(Path(reference), index, host_threads(threads)) as load_reference,
        open_backend(device, threads) as backend,
        staged(prefix.parent, last, outdated) as stage,
    ):
        with backend.timed("reading the probes"):
            probes = read_probes(backend, path, old, flank_column, genotype_strand, advance)
        with backend.timed("reading and indexing the reference"):
            target = load_reference(backend)
            check_contig_names(target)
            is_alt = find_alt_contigs(target, alt, ignore_alt)
            stated = StatedChromosomes(probes, target)
            markers = parse_markers(backend, probes.flanks, probes.outcome, stated.probe_contigs())
            findings.check_rows(shown(path), probes, backend.to_host(markers.outcome))
            seeds, alt_seeds = split_index(backend, target.genome, open_index(backend, target, index), is_alt)
        placements = empty_placements(backend, markers)
        circular = circularise_mitochondrion(backend, target)
        batch_bases = batch_size or backend.batch_bytes // 2
        placer = Placer(backend, target.genome, circular, seeds, markers, placements, batch_bases)
        _place(placer, stated, progress)
        if alt_seeds:
            search = partial(_search, progress=progress, where=" on ALT contigs")
            place_on_alt_contigs(placer, alt_seeds, is_alt, None if any_chromosome else stated, search)
        pseudoautosomal = _mark_conflicts(placer, stated, any_chromosome)
        with backend.timed("writing, in all"):
            variants, stem = marker_variants(backend, target.genome, markers, placements), stage / prefix.name
            lists = choose_lists(backend, probes, placements, variants, pseudoautosomal)
            write_files(backend, stem, target, probes, markers, placements, variants, lists)
            summary, metrics = summarise(backend, markers, placements, variants)
            findings.check_chromosomes(shown(path), probes, stated.probe_contigs(), target)
            findings.check_placement(summary, placed_hits(backend, markers, placements), target)
            findings.check_lists(prefix, lists, outdated())
            name, metrics = prefix.name if sample is None else sample, {**metrics, "plink": lists.metrics}
            written = write_metrics(Path(f"{stem}{_METRICS}"), "snpmap", name, metrics, reference, list(lists.flips))
            write_report([written], f"{stem}.snpmap.html")
    return summary
