"""The options that ask for depth from the pass that writes the alignments."""

from collections.abc import Callable

import click

from pygpu.cli.options import PATH

_depth = click.option("--depth", is_flag=True, help="Also write the files of `pygpu depth`, beside the output.")
_window = click.option("--depth-window", type=int, metavar="N", help="Bases in a window of depth.  [default: 1000]")
_regions = click.option("--depth-regions", type=PATH, metavar="BED", help="Measure these in place of windows.")


def measuring_depth(command: Callable[..., None]) -> Callable[..., None]:
    return _depth(_window(_regions(command)))
