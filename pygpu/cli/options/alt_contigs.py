"""The options that say which contigs are alternative (ALT) haplotypes."""

from collections.abc import Callable

import click

from pygpu.cli.options import PATH

_alt = click.option(
    "--alt", type=PATH, metavar="FILE", help="Lists the ALT contigs.  [default: REFERENCE.alt, or else by their names]"
)
_ignore = click.option("-j", "--ignore-alt", is_flag=True, help="Treat ALT contigs as any others.")


def alt_contigs(command: Callable[..., None]) -> Callable[..., None]:
    return _alt(_ignore(command))
