"""pygpu map"""

import logging
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pygpu.cli.options import PATH, computing, quality_scale, sharing, size, spilling
from pygpu.cli.options.alt_contigs import alt_contigs
from pygpu.cli.options.bwa import BwaCommand, aligning, take_alignment_options
from pygpu.cli.options.cleaning import cleaning, take_rules
from pygpu.cli.options.depth import measuring_depth
from pygpu.cli.options.duplicates import optical_distance, tagging
from pygpu.cli.options.insert_size import stated_insert_size
from pygpu.cli.terminal import command_line, percent, progress_bars

if TYPE_CHECKING:
    from pygpu.mapping import MappingSummary

logger = logging.getLogger(__name__)


def size_range(text: str) -> dict[str, int]:
    if not (match := re.fullmatch(r"(\d+)-(\d+)", text)):
        raise ValueError(f"expected a range such as 40-220, found {text!r}")
    return {"shortest": int(match[1]), "longest": int(match[2])}


def log_summary(summary: "MappingSummary", started: float, whole: bool = True) -> None:
    """Only a whole sample has its duplicates."""
    counts = {"mapped": summary.mapped, "properly paired": summary.properly_paired}
    counts |= {"duplicates": summary.duplicates} if whole else {}
    shares = ", ".join(f"{percent(count, summary.reads)} {kind}" for kind, count in counts.items())
    logger.info("%s reads in %.1f s: %s", f"{summary.reads:,}", time.monotonic() - started, shares)


@click.command("map", cls=BwaCommand)
@click.argument("reference", type=PATH)
@click.argument("reads", type=PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    required=True,
    help="A .bam, .cram or .sam file, or with --shard a .shard file.",
)
@click.option("--index", type=PATH, metavar="DIR", help="From `pygpu index`.  [default: build it now]")
@click.option("--single-end", is_flag=True, help="Each FASTQ file is a lane of single reads.")
@click.option("-p", "--interleaved", is_flag=True, help="Each FASTQ file is a lane of interleaved pairs.")
@click.option(
    "--cram-reference", type=PATH, metavar="FASTA", help="The one that CRAM reads were made with.  [default: REFERENCE]"
)
@quality_scale
@click.option(
    "--sample",
    metavar="NAME",
    help="The sample's name.  [default: that in -R or the reads' header, or the output's name]",
)
@click.option(
    "-R",
    "--read-group",
    "read_groups",
    multiple=True,
    metavar="LINE",
    help=r"Such as '@RG\tID:a\tLB:b'; once for each lane.",
)
@click.option(
    "--merge/--no-merge",
    default=True,
    show_default=True,
    help="Whether --sample may merge the samples of one BAM, and -R its read groups.",
)
@click.option(
    "--bisulfite",
    type=click.Choice(["auto", "directional", "pbat", "non-directional"]),
    help="The reads are bisulfite or EM-seq, from this kind of library; auto finds it.",
)
@click.option("--rrbs", is_flag=True, help="Clip the filled-in bases at cut sites, and leave duplicates unmarked.")
@click.option("--rrbs-site", metavar="SITE", help="The enzyme's site, with a dash at the cut.  [default: C-CGG]")
@click.option("--rrbs-sizes", type=size_range, metavar="MIN-MAX", help="The fragments kept.  [default: 40-220]")
@click.option(
    "--multi-mappers",
    type=click.Choice(["best", "unique", "all"]),
    default="best",
    show_default=True,
    help="A read with several best places gets one of them, none, or all as secondary records.",
)
@alt_contigs
@aligning
@stated_insert_size
@click.option("--mark-duplicates/--no-mark-duplicates", default=True, show_default=True, help="By Picard's rule.")
@tagging
@optical_distance
@click.option("--csi", is_flag=True, help="Index as CSI even if BAI would do.")
@measuring_depth
@spilling
@click.option(
    "--host-memory",
    type=size,
    help="Main memory for what --memory cannot hold.  [default: 0; on a GPU half of what is free]",
)
@click.option("--batch-size", type=size, help="FASTQ text in one batch.  [default: 8M; on a GPU up to 256M]")
@sharing("Map one share of the reads, for `pygpu gather`.", "Cards to map on.")
@computing
@click.option("--qc", is_flag=True, help="Trim and filter the reads as `pygpu qc` does, by the options below.")
@cleaning
def map_command(
    reference: Path,
    reads: tuple[Path, ...],
    output: Path,
    single_end: bool,
    interleaved: bool,
    read_groups: tuple[str, ...],
    qc: bool,
    rrbs: bool,
    rrbs_site: str | None,
    rrbs_sizes: dict[str, int] | None,
    **options: Any,
) -> None:
    """Map reads to a sorted, duplicate-marked, indexed BAM.

    READS is one FASTQ or FASTA file, or R1 R2 for one lane after another; or BAM, CRAM or SAM files, each a lane
    of its own. Files may be plain or compressed, and - is standard input.
    """
    if single_end and interleaved:
        raise click.UsageError("--single-end and --interleaved exclude each other")
    if (rules := take_rules(options)) and not qc:
        raise click.UsageError(f"--{next(iter(rules)).replace('_', '-')} needs --qc")
    digest: dict[str, Any] = ({} if rrbs_site is None else {"site": rrbs_site}) | (rrbs_sizes or {})
    if digest and not rrbs:
        raise click.UsageError("--rrbs-site and --rrbs-sizes need --rrbs")

    started = time.monotonic()
    from pygpu.mapping.index.files import comparing_ahead
    from pygpu.runtime.backends.choice import host_threads

    ahead = comparing_ahead(reference, options["index"], host_threads(options["threads"]), bool(options["bisulfite"]))
    click.get_current_context().with_resource(ahead)
    from pygpu.mapping import AlignmentOptions, Lane, Rrbs, map_reads
    from pygpu.qc import QcRules
    from pygpu.reads.lanes import check_reference_first, files_by_lane

    check_reference_first(reference)
    files = files_by_lane(reads, single_end or interleaved)
    if read_groups and len(read_groups) != len(files):
        raise click.UsageError(f"expected one --read-group for each of {len(files)} lanes, found {len(read_groups)}")
    options["alignment"] = AlignmentOptions(**take_alignment_options(options))
    options["qc"] = QcRules(**rules) if qc else None
    options["rrbs"] = Rrbs(**digest) if rrbs else None
    lanes = [
        Lane(*paths, interleaved=interleaved, single_end=single_end, read_group=group)
        for paths, group in zip(files, read_groups or [None] * len(files), strict=True)
    ]
    with progress_bars() as progress:
        summary = map_reads(reference, lanes, output, command=command_line(), progress=progress, **options)
    log_summary(summary, started, whole=not options["shard"])
