"""pygpu graph merge"""

from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH
from pygpu.cli.options.networks import device_options, listing_options


@click.command()
@click.argument("shards", type=PATH, nargs=-1, required=True)
@listing_options
@device_options
def merge(shards: tuple[Path, ...], **options: Any) -> None:
    """Join the shards of a search into what one run would have written.

    SHARDS are all the files from `--shard I/N -o I.shard`, in any order.
    """
    from pygpu.graph import merge_shards
    from pygpu.sorting.external import check_memory

    check_memory(options["memory"])
    merge_shards(shards, **options)
