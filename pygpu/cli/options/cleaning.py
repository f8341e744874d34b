"""The trimming and filter options, which `pygpu qc` and `pygpu map --qc` share."""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

# The defaults are those of QcRules, whose import would slow `--help`. Here they are only shown.
_OPTIONS: list[tuple[str, dict[str, Any], str]] = [
    ("--adapter-sequence", {"multiple": True, "metavar": "BASES"}, "Any number of times.  [default: detected]"),
    ("--adapter-sequence-r2", {"multiple": True, "metavar": "BASES"}, "Read 2's.  [default: as read 1's]"),
    ("--disable-adapter-trimming", {"is_flag": True}, "Leave adapters in."),
    ("--trim-poly-g/--disable-trim-poly-g", {"default": None}, "[default: if the reads have such tails]"),
    ("--poly-g-min-len", {"default": 10}, "The shortest tail to cut."),
    ("--trim-front1", {"default": 0}, "Cycles to clip from read 1's start."),
    ("--trim-tail1", {"default": 0}, "Cycles to clip from read 1's end."),
    ("--trim-front2", {"type": int, "metavar": "N"}, "[default: as read 1]"),
    ("--trim-tail2", {"type": int, "metavar": "N"}, "[default: as read 1]"),
    ("--cut-front", {"is_flag": True}, "Cut poor windows from the start."),
    ("--cut-tail", {"is_flag": True}, "Cut poor windows from the end."),
    ("--cut-right", {"is_flag": True}, "Cut from the first poor window on."),
    ("--cut-window-size", {"default": 4}, "Bases in a window."),
    ("--cut-mean-quality", {"default": 20}, "A window of lower mean quality is poor."),
    ("--qualified-quality-phred", {"default": 15}, "A base of lower quality is poor."),
    ("--unqualified-percent-limit", {"default": 40}, "Fail reads with a greater share of poor bases."),
    ("--n-base-limit", {"default": 5}, "Fail reads with more N."),
    ("--length-required", {"default": 15}, "Fail shorter reads."),
    ("--length-limit", {"default": 0}, "Fail longer reads; 0 is no limit."),
    ("--complexity-threshold", {"default": 0}, "Fail reads in which a lower percentage of bases differ from the next."),
    ("--mask-quality", {"default": 0}, "Turn bases of lower quality into N."),
]
_NAMES = [flags[2:].partition("/")[0].replace("-", "_") for flags, _, _ in _OPTIONS]


def cleaning(command: Callable[..., None]) -> Callable[..., None]:
    for flags, settings, meaning in reversed(_OPTIONS):
        number: dict[str, Any] = {"show_default": True, "metavar": "N"} if settings.get("default") is not None else {}
        command = click.option(flags, help=meaning, **settings, **number)(command)
    return command


def take_rules(options: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from a command's, and return those that the user gave."""
    rules, source = {name: options.pop(name) for name in _NAMES}, click.get_current_context().get_parameter_source
    return {name: value for name, value in rules.items() if source(name) != ParameterSource.DEFAULT}
