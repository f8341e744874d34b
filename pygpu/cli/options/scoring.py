"""The options that say how alignments are scored."""

from collections.abc import Callable
from typing import Any

import click

_NAMES = "match", "mismatch", "matrix", "gap_open", "gap_extend", "alphabet"


def scoring(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            click.option("--match", type=int, metavar="N", help="The score of equal letters.  [default for DNA: 2]"),
            click.option("--mismatch", type=int, metavar="N", help="The penalty for others.  [default for DNA: 3]"),
            click.option(
                "--matrix",
                metavar="NAME|FILE",
                help="BLOSUM45, 50, 62, 80 or 90; PAM30, 70 or 250; or a file.  [default for protein: BLOSUM62]",
            ),
            click.option(
                "--gap-open",
                type=int,
                metavar="N",
                help="A gap of length L costs this + L x --gap-extend; 0 is linear.  [default: DNA 5, BLOSUM62 11]",
            ),
            click.option(
                "--gap-extend", type=int, metavar="N", help="For each letter of a gap.  [default: DNA 2, BLOSUM62 1]"
            ),
            click.option(
                "--alphabet",
                type=click.Choice(["auto", "dna", "protein"]),
                default="auto",
                show_default=True,
                help="auto goes by the matrix if one is given, or else by the letters; if they fit both, it stops.",
            ),
        ]
    ):
        command = option(command)
    return command


def take_scoring(options: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from a command's, and return them."""
    return {name: options.pop(name) for name in _NAMES}
