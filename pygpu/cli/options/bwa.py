"""The options of `pygpu map` that have the letters and meanings of `bwa mem`'s."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import click


def penalty(text: str) -> int:
    """bwa takes two numbers, for deletions and insertions or for the two ends. Here they must be equal."""
    first, *others = map(int, text.split(",", 1))
    if others not in ([], [first]):
        raise ValueError(f"expected one penalty, or the same one twice, found {text!r}. Give one number")
    return first


_PENALTY: dict[str, Any] = {"type": penalty, "metavar": "N"}
_FLAG: dict[str, Any] = {"is_flag": True}
_OPTIONS: list[tuple[str, str, dict[str, Any], str]] = [
    ("-A", "--match", {"default": 1, "metavar": "N"}, "A match's score, which scales the next five.  [default: 1]"),
    ("-B", "--mismatch", {"type": int, "metavar": "N"}, "The penalty for a mismatch.  [default: 4]"),
    ("-O", "--gap-open", _PENALTY, "The penalty for a gap.  [default: 6]"),
    ("-E", "--gap-extend", _PENALTY, "The penalty for each base of a gap.  [default: 1]"),
    ("-L", "--clip-penalty", _PENALTY, "The penalty for clipping an end.  [default: 5]"),
    ("-T", "--min-score", {"type": int, "metavar": "N"}, "To be mapped.  [default: 30; less for short reads]"),
    ("-Y", "--soft-clip-supplementary", _FLAG, "Keep all bases in supplementary records."),
    ("-M", "--split-as-secondary", _FLAG, "Flag the further parts of a chimeric read as secondary."),
    ("-5", "--five-prime-primary", _FLAG, "A chimeric read's first part is its primary record."),
    ("-S", "--skip-rescue", _FLAG, "Do not seek a mate near its partner."),
    ("-P", "--skip-pairing", _FLAG, "Place each mate on its own."),
]
_NAMES = [flag[2:].replace("-", "_") for _, flag, _, _ in _OPTIONS]
_LEAVE_OUT = "Leave it out"
_LACKING = dict.fromkeys("cdDGhkmNQrsuUVwWXyz", _LEAVE_OUT) | {  # by bwa's letter: what to do
    "a": "--multi-mappers all writes the placements that tie with the best",
    "H": "Add header lines afterwards, with `samtools reheader`",
    "q": "With -5, every part of a chimeric read keeps its own MAPQ",
    "v": "pygpu's -v takes no number",
    "x": "pygpu maps short reads only; set their scores with -A, -B, -O, -E and -L",
}


class BwaCommand(click.Command):
    """A command that knows the options of bwa's that it lacks."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def lacking(option: str, letter: str) -> click.UsageError:
            return click.UsageError(f"{option} is an option of bwa mem that pygpu lacks. {_LACKING[letter]}", ctx)

        for flag, value in pairwise(args):  # pygpu has flags with these letters, so the number would pass for a file
            if flag in ("-v", "-h") and re.fullmatch(r"\d{1,9}(,\d{1,9})?", value) and not Path(value).exists():
                raise lacking(f"{flag} {value}", flag[1])
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if error.option_name[1:] in _LACKING:
                raise lacking(error.option_name, error.option_name[1:]) from None
            raise


def aligning(command: Callable[..., None]) -> Callable[..., None]:
    ignored = "Ignored: the records never depend on batches."
    command = click.option("-K", type=int, metavar="N", expose_value=False, help=ignored)(command)
    for letter, flag, settings, meaning in reversed(_OPTIONS):
        command = click.option(letter, flag, help=meaning, **settings)(command)
    return command


def take_alignment_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from a command's, and return them as the keywords of `AlignmentOptions`."""
    return {name: options.pop(name) for name in _NAMES}
