"""pygpu index"""

from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing


@click.command()
@click.argument("reference", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="The folder to store the index in.")
@click.option("--bisulfite", is_flag=True, help="For `pygpu map --bisulfite`.")
@computing
def index(reference: Path, output: Path, **options: Any) -> None:
    """Index a FASTA reference for `pygpu map --index`.

    This is optional: without it, `pygpu map` builds the index each time.
    """
    from pygpu.mapping import build_index

    build_index(reference, output, **options)
