"""pygpu example"""

from pathlib import Path

import click

from pygpu.cli.options import PATH


@click.command()
@click.argument("folder", type=PATH)
def example(folder: Path) -> None:
    """Write a small simulated reference, reads, sample sheets, markers, proteins and networks into FOLDER."""
    from pygpu.example import write_example

    write_example(folder)
    click.echo(f"pygpu: wrote reference.fa, the reads and samplesheet.csv to {folder}", err=True)
