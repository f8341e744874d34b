"""pygpu snpmap"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing, size
from pygpu.cli.options.alt_contigs import alt_contigs
from pygpu.cli.terminal import percent, progress_bars

logger = logging.getLogger(__name__)


@click.command()
@click.argument("reference", type=PATH)
@click.argument("flanks", type=PATH)
@click.option("-o", "--output", metavar="PREFIX", required=True, help="What the files' names start with.")
@click.option("--index", type=PATH, metavar="DIR", help="From `pygpu index`.  [default: built now]")
@click.option("--old-reference", type=PATH, metavar="FASTA", help="The reference of a VCF that is given as FLANKS.")
@click.option("--flank-column", metavar="TITLE", help="A table's column of flanks, such as TopGenomicSeq.")
@click.option(
    "--genotype-strand",
    type=click.Choice(["top", "plus", "flanks"]),
    help="The strand of the genotypes that PREFIX.flip.txt is for.  [default: a list for each that FLANKS tells]",
)
@click.option("--any-chromosome", is_flag=True, help="Place a marker even against its stated chromosome.")
@alt_contigs
@click.option("--sample", metavar="NAME", help="The report's name for the chip.  [default: the prefix's last part]")
@click.option("--batch-size", type=size, help="Bases in one batch.  [default: 1M; on a GPU up to 64M]")
@computing
def snpmap(reference: Path, flanks: Path, output: str, **options: Any) -> None:
    """Place a genotyping chip's markers on a genome build.

    FLANKS is an Illumina manifest, Affymetrix annotation, dbSNP FASTA, a table of name and LEFT[A/G]RIGHT, or a VCF.
    It may be compressed; - is standard input.
    """
    started = time.monotonic()
    from pygpu.snps import place_snps

    with progress_bars() as progress:
        summary = place_snps(reference, flanks, output, progress=progress, **options)
    others = summary.ambiguous, summary.uncertain, summary.conflict, summary.unmapped, summary.malformed
    logger.info(
        "%s probes in %.1f s: %s placed; %s ambiguous, %s uncertain, %s in conflict, %s unmapped, %s malformed",
        f"{summary.probes:,}",
        time.monotonic() - started,
        percent(summary.placed, summary.probes),
        *(f"{count:,}" for count in others),
    )
