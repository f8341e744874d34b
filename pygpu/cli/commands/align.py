"""pygpu align"""

import logging
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing
from pygpu.cli.options.scoring import scoring, take_scoring
from pygpu.cli.terminal import progress_bars
from pygpu.errors import UsageError, counted

logger = logging.getLogger(__name__)


@click.command()
@click.argument("queries", type=PATH)
@click.argument("targets", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Where to write.  [default: standard output]")
@click.option(
    "--mode",
    type=click.Choice(["local", "global", "semiglobal"]),
    default="local",
    show_default=True,
    help="Smith-Waterman, Needleman-Wunsch, or global with free gaps at all four ends.",
)
@click.option("--all-pairs", is_flag=True, help="Align every query with every target.")
@click.option("--band", type=int, metavar="N", help="Keep within N diagonals of those between the two corners.")
@click.option("--score-only", is_flag=True, help="Write only the first three columns, which is faster.")
@click.option("--view", is_flag=True, help="Show the aligned letters, in place of the table.")
@scoring
@computing
def align(queries: Path, targets: Path, output: Path | None, score_only: bool, view: bool, **options: Any) -> None:
    """Align DNA or protein sequences exactly: the first query with the first target, and so on.

    Both files are FASTA or FASTQ, plain or compressed; - is standard input. The table gives the score,
    0-based half-open coordinates and the CIGAR.
    """
    if score_only and view:
        raise UsageError("--score-only and --view exclude each other")
    started = time.monotonic()
    from pygpu.align import Scoring
    from pygpu.align.pairwise.api import write_alignments

    options["scoring"] = Scoring(**take_scoring(options))
    options["form"] = "scores" if score_only else "view" if view else "table"
    on_screen = output in (None, Path("-")) and sys.stdout.isatty()  # where a bar would overwrite the rows
    with nullcontext() if on_screen else progress_bars() as progress:
        pairs = write_alignments(queries, targets, output, progress=progress, **options)
    logger.info("%s in %.1f s", counted(pairs, "pair"), time.monotonic() - started)
