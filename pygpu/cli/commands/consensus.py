"""pygpu consensus"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing, size
from pygpu.cli.terminal import progress_bars
from pygpu.errors import counted

logger = logging.getLogger(__name__)


@click.command()
@click.argument("reads", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="The consensus, as FASTA.  [default: standard output]")
@click.option("--msa", type=PATH, metavar="FILE", help="Also write the multiple alignments, as FASTA with gaps.")
@click.option("--gfa", type=PATH, metavar="FILE", help="Also write the graphs, as GFA 1.0.")
@click.option(
    "--group-by", metavar="MARK", help="Group reads by their names up to the last MARK, such as /, and not by file."
)
@click.option(
    "--mode",
    type=click.Choice(["local", "global", "semiglobal"]),
    default="global",
    show_default=True,
    help="global suits reads with the same ends; in semiglobal all ends are free.",
)
@click.option("--match", default=5, show_default=True, metavar="N", help="The score of equal letters.")
@click.option("--mismatch", default=4, show_default=True, metavar="N", help="The penalty for unequal letters.")
@click.option("--gap-open", default=2, show_default=True, metavar="N", help="A gap of L costs open + L x extend.")
@click.option("--gap-extend", default=6, show_default=True, metavar="N", help="The penalty for each letter of a gap.")
@click.option(
    "--band", type=int, metavar="N", help="A fixed margin, which may miss the best alignment.  [default: as needed]"
)
@click.option("--no-band", is_flag=True, help="Score every cell.")
@click.option("--qualities/--no-qualities", default=True, show_default=True, help="Weigh FASTQ's letters by quality.")
@click.option("--orient/--no-orient", default=True, show_default=True, help="Turn reads of the other strand.")
@click.option(
    "--memory", type=size, help="Working memory, on the device.  [default: 4G; on a GPU a third of what is free]"
)
@computing
def consensus(reads: tuple[Path, ...], band: int | None, no_band: bool, **options: Any) -> None:
    """Find the consensus of each group of reads, by partial order alignment.

    READS are FASTA or FASTQ files, plain or compressed; - is standard input. Each file is a group, unless --group-by is
    given. Reads of the other strand are turned onto that of their group's first.
    """
    if no_band and band is not None:
        raise click.UsageError("--band and --no-band exclude each other")
    started = time.monotonic()
    from pygpu.consensus import write_consensus

    with progress_bars() as progress:
        summary = write_consensus(
            reads, band=None if no_band else "auto" if band is None else band, progress=progress, **options
        )
    found = counted(summary.reads, "read"), counted(summary.groups, "group")
    logger.info("%s in %s, %.1f s", *found, time.monotonic() - started)
