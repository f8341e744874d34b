"""The options for UMIs, tags in comments and optical duplicates."""

from collections.abc import Callable

import click

_umi = click.option(
    "--umi",
    type=click.Choice(["auto", "name", "comment", "rx", "none"]),
    default="auto",
    show_default=True,
    help="Where the reads have their UMIs.",
)
_comments = click.option(
    "-C", "--copy-comments", is_flag=True, help="Keep all of each FASTQ comment, not only its tags."
)
optical_distance = click.option(
    "--optical-distance",
    type=int,
    metavar="PIXELS",
    help="Between optical duplicates.  [default: 100, or 2500 on a patterned flow cell]",
)


def tagging(command: Callable[..., None]) -> Callable[..., None]:
    return _umi(_comments(command))
