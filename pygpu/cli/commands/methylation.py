"""pygpu methylation"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing, flags, size
from pygpu.cli.terminal import progress_bars

logger = logging.getLogger(__name__)


@click.command(context_settings={"show_default": True})
@click.argument("reference", type=PATH)
@click.argument("alignments", type=PATH)
@click.option("-o", "--output", metavar="PREFIX", required=True, help="What the files' names start with.")
@click.option("--context", type=click.Choice(["CpG", "CHG", "CHH", "all"]), default="CpG", help="The sites to write.")
@click.option("--merge-cpg", is_flag=True, help="Write the two strands of a CpG as one site.")
@click.option("--cytosine-report", is_flag=True, help="Also write Bismark's report of every cytosine, covered or not.")
@click.option("--methylkit", is_flag=True, help="Also write methylKit's table.")
@click.option("-Q", "--min-mapq", default=10, metavar="N", help="Leave out records of lower MAPQ.")
@click.option("--min-base-quality", default=5, metavar="N", help="Leave out bases of lower quality.")
@click.option("-F", "--exclude-flags", type=flags, default=3840, help="Leave out records with any of these.")
@click.option(
    "--mate-overlaps",
    type=click.Choice(["once", "twice"]),
    default="once",
    help="How often a cytosine counts that both mates cover.",
)
@click.option("--ignore", default=0, metavar="N", help="Leave out the first bases of read 1, or of a single read.")
@click.option("--ignore-r2", default=0, metavar="N", help="Leave out the first bases of read 2.")
@click.option(
    "--ignore-3prime", default=0, metavar="N", help="Leave out the last bases of read 1, or of a single read."
)
@click.option("--ignore-3prime-r2", default=0, metavar="N", help="Leave out the last bases of read 2.")
@click.option("--min-depth", default=1, metavar="N", help="Leave out sites with fewer calls.")
@click.option(
    "--min-opposite-depth",
    default=0,
    metavar="N",
    help="Leave out C>T variants, at sites with so many reads of the opposite strand. 0 keeps them.",
)
@click.option(
    "--max-variant-fraction",
    type=float,
    metavar="FRACTION",
    help="A site is a variant if more of those reads show one.  [default: 0.2]",
)
@click.option(
    "--control-contig",
    metavar="NAME",
    multiple=True,
    help="A spiked-in control; repeat it for each. Lambda and pUC19 are found without it.",
)
@click.option("--sample", metavar="NAME", help="The report's name for the sample.  [default: the prefix's last part]")
@click.option("--batch-size", type=size, help="Inflated BAM in one batch.  [default: 16M to 128M; on a GPU up to 512M]")
@computing
def methylation(reference: Path, alignments: Path, output: str, **options: Any) -> None:
    """Call cytosine methylation from bisulfite or enzymatic alignments.

    ALIGNMENTS is a coordinate-sorted BAM or CRAM file from `pygpu map --bisulfite`, Bismark or bwa-meth; - is BAM on
    standard input.
    """
    started = time.monotonic()
    from pygpu.methylation import call_methylation
    from pygpu.report.numbers import percent, shown

    with progress_bars() as progress:
        summary = call_methylation(reference, alignments, output, progress=progress, **options)
    on_control = summary.control_conversion_rate
    logger.info(
        "%s records in %.1f s: %s reads counted, %s sites, CpG methylation %s, conversion %s%s",
        f"{summary.records:,}",
        time.monotonic() - started,
        f"{summary.counted_reads:,}",
        f"{summary.sites:,}",
        shown(summary.cpg_methylation, percent),
        shown(summary.conversion_rate, percent),
        "" if on_control is None else f" outside CpG and {percent(on_control)} on the control",
    )
