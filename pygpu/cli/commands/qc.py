"""pygpu qc"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing, quality_scale, size, spilling
from pygpu.cli.options.cleaning import cleaning, take_rules
from pygpu.cli.terminal import percent, progress_bars

logger = logging.getLogger(__name__)


@click.command()
@click.argument("reads", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", metavar="PREFIX", required=True, help="What the files' names start with.")
@click.option("-p", "--interleaved", is_flag=True, help="The one file holds pairs, mate after mate.")
@quality_scale
@click.option("--sample", metavar="NAME", help="The report's name for the sample.  [default: the prefix's last part]")
@cleaning
@click.option("--keep-unpaired", is_flag=True, help="Write reads whose mates fail to PREFIX_unpaired.fastq.gz.")
@click.option("--dedup", is_flag=True, help="Keep only the best of a sequence's copies.")
@click.option("--dedup-prefix", default=20, show_default=True, metavar="N", help="Bases in which copies must agree.")
@click.option(
    "--dedup-mismatches", default=2, show_default=True, metavar="N", help="Those allowed after it, below Q20."
)
@spilling
@click.option("--batch-size", type=size, help="FASTQ text in one batch.  [default: 4M; on a GPU up to 256M]")
@computing
def qc(reads: tuple[Path, ...], output: str, **options: Any) -> None:
    """Trim adapters, filter reads, and report on them before and after.

    READS is R1 alone, or R1 R2. Files may be plain or compressed, and - is standard input.
    """
    started = time.monotonic()
    from pygpu.qc import QcRules, clean_reads

    rules = QcRules(**take_rules(options))
    with progress_bars() as progress:
        summary = clean_reads(reads, output, rules, progress=progress, **options)
    counts = {"kept": summary.kept, "had an adapter": summary.adapter_trimmed}
    counts |= {"removed as duplicates": summary.duplicates} if options["dedup"] else {}
    shares = ", ".join(f"{percent(count, summary.reads)} {what}" for what, count in counts.items())
    logger.info("%s reads in %.1f s: %s", f"{summary.reads:,}", time.monotonic() - started, shares)
