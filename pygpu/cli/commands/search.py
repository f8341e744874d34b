"""pygpu search"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing, size
from pygpu.cli.options.scoring import scoring, take_scoring
from pygpu.cli.terminal import progress_bars
from pygpu.errors import UsageError, counted

logger = logging.getLogger(__name__)
STANDARD = "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore"
FURTHER = "score qlen slen cigar"


def names(text: str) -> list[str]:
    """Read the names of columns, with spaces or commas between them."""
    chosen = [name for word in text.replace(",", " ").split() for name in (STANDARD if word == "std" else word).split()]
    for name in chosen or [""]:
        if name not in f"{STANDARD} {FURTHER}".split():
            raise ValueError(f"expected some of std {STANDARD} {FURTHER}, found {name!r}")
    return chosen


@click.command()
@click.argument("queries", type=PATH)
@click.argument("database", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Where to write.  [default: standard output]")
@click.option("--top", type=int, metavar="N", help="The most hits for each query.  [default: 10; with --evalue, all]")
@click.option("--evalue", type=float, metavar="E", help="Keep the hits with at most this E-value.  [default: no limit]")
@click.option(
    "--composition/--no-composition",
    default=True,
    show_default=True,
    help="Correct bit scores, E-values and the ranking for biased composition and repeats.",
)
@click.option(
    "--strand",
    type=click.Choice(["both", "plus", "minus"]),
    default="both",
    show_default=True,
    help="Which strands of a DNA query to search with.",
)
@click.option("--columns", type=names, help=f"BLAST's names for them. std is its twelve; others: {FURTHER}.")
@click.option("--view", is_flag=True, help="Show the aligned letters, in place of the table.")
@scoring
@click.option("--batch-size", type=size, help="Letters of the database in one batch.  [default: 256M]")
@computing
def search(
    queries: Path, database: Path, output: Path | None, columns: list[str] | None, view: bool, **options: Any
) -> None:
    """Find each query's best targets by exact Smith-Waterman, and write BLAST's table (-outfmt 6).

    Both files are FASTA or FASTQ, plain or compressed; - is standard input. The database needs no index, and may be
    larger than memory.
    """
    if columns and view:
        raise UsageError("--columns and --view exclude each other")
    started = time.monotonic()
    from pygpu.align import Scoring, search_database
    from pygpu.align.results.tables import write_views
    from pygpu.align.search.table import write_hits
    from pygpu.formats.outputs import check_plain_outputs, open_output

    options["scoring"] = Scoring(**take_scoring(options))
    check_plain_outputs([output], [queries, database, options["scoring"].matrix])
    with open_output(output) as file:
        with progress_bars() as progress:
            hits = search_database(queries, database, progress=progress, **options)
        if view:
            write_views(file, hits)
        else:
            write_hits(file, hits, columns or STANDARD.split(), options["threads"])
    logger.info("%s in %.1f s", counted(len(hits), "hit"), time.monotonic() - started)
