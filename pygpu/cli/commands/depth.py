"""pygpu depth"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing, flags, size
from pygpu.cli.options.alt_contigs import alt_contigs
from pygpu.cli.terminal import progress_bars

logger = logging.getLogger(__name__)


@click.command()
@click.argument("reference", type=PATH)
@click.argument("alignments", type=PATH)
@click.option("-o", "--output", metavar="PREFIX", required=True, help="What the files' names start with.")
@click.option("--window", type=int, metavar="N", help="Bases in a window.  [default: 1000]")
@click.option("--regions", type=PATH, metavar="BED", help="Measure these in place of windows.")
@click.option("-Q", "--min-mapq", default=0, show_default=True, metavar="N", help="Leave out records of lower MAPQ.")
@click.option(
    "-F", "--exclude-flags", type=flags, default=1796, show_default=True, help="Leave out records with any of these."
)
@click.option("-i", "--include-flags", type=flags, default=0, help="Count only records with one of these or more.")
@click.option(
    "--mate-overlaps",
    type=click.Choice(["once", "twice"]),
    default="once",
    show_default=True,
    help="How often a base counts that both mates of a pair cover.",
)
@click.option(
    "--multi-mappers",
    type=click.Choice(["unique", "best", "all"]),
    default="best",
    show_default=True,
    help="A read with n best places counts nowhere, at its primary record, or 1/n at each.",
)
@click.option(
    "--gc-normalisation",
    type=click.Choice(["median", "mean", "none"]),
    default="median",
    show_default=True,
    help="How the level of depth at each GC percentage is taken.",
)
@click.option(
    "--max-n", default=0.1, show_default=True, metavar="FRACTION", help="Mask windows with a greater share of N."
)
@click.option("--control", type=PATH, metavar="BAM", help="A BAM or CRAM file to take the .cnr's ratios against.")
@alt_contigs
@click.option("--sample", metavar="NAME", help="The report's name for the sample.  [default: the prefix's last part]")
@click.option("--batch-size", type=size, help="Inflated BAM in one batch.  [default: 16M to 128M; on a GPU up to 512M]")
@computing
def depth(reference: Path, alignments: Path, output: str, **options: Any) -> None:
    """Measure read depth in windows or regions, and normalise it for GC.

    ALIGNMENTS is a coordinate-sorted BAM or CRAM file, with or without an index; - is BAM on standard input.
    """
    started = time.monotonic()
    from pygpu.depth import measure_depth

    with progress_bars() as progress:
        summary = measure_depth(reference, alignments, output, progress=progress, **options)
    full = summary.mean_depth_with_duplicates
    logger.info(
        "%s records in %.1f s: %s reads counted, mean depth %.2f%s, %.1f %% of bases at 20x, %s of %s windows masked",
        f"{summary.records:,}",
        time.monotonic() - started,
        f"{summary.counted_reads:,.0f}",
        summary.mean_depth,
        f" ({full:.2f} with duplicates)" if full > summary.mean_depth else "",
        100 * summary.covered_20x,
        f"{summary.masked_windows:,}",
        f"{summary.windows:,}",
    )
