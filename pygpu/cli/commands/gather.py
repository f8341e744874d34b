"""pygpu gather"""

import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.commands.map import log_summary
from pygpu.cli.options import PATH, computing, spilling
from pygpu.cli.options.depth import measuring_depth
from pygpu.cli.options.duplicates import optical_distance
from pygpu.cli.terminal import command_line, progress_bars


@click.command()
@click.argument("reference", type=PATH)
@click.argument("shards", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="FILE", required=True, help="A .bam, .cram or .sam file.")
@optical_distance
@click.option("--csi", is_flag=True, help="Index as CSI even if BAI would do.")
@measuring_depth
@spilling
@computing
def gather(reference: Path, shards: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Join the shards of `pygpu map --shard` into what a single run would write.

    SHARDS are all the shards of one sample, in any order.
    """
    started = time.monotonic()
    from pygpu.mapping import gather_shards

    with progress_bars() as progress:
        summary = gather_shards(reference, shards, output, command=command_line(), progress=progress, **options)
    log_summary(summary, started)
