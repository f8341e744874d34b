"""Options that several commands share."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pygpu.cli.terminal import show_log
from pygpu.runtime.backends.driver import wake_driver

# Files are checked by the code that opens them, so that a missing one is bad input and not bad usage.
PATH = click.Path(path_type=Path, readable=False, allow_dash=True)


def size(text: str) -> int:
    """Read a number of bytes such as 500M or 1.5G."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)I?B?", text.upper())
    if not match:
        raise ValueError(f"expected a size such as 500M or 4G, found {text!r}")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


def flags(text: str) -> int:
    """Read SAM flags as a decimal number, or a hexadecimal one such as 0x704."""
    try:
        return int(str(text), 0)
    except ValueError:
        raise ValueError(f"expected a number such as 1796 or 0x704, found {text!r}") from None


def shard_of(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise ValueError(f"expected a shard such as 2/8, found {text!r}")
    return int(match[1]), int(match[2])


def sharing(shard: str, gpus: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add --shard and --gpus, with these lines of help."""
    shard_option = click.option("--shard", type=shard_of, metavar="I/N", help=shard)
    gpus_option = click.option("--gpus", type=int, default=1, show_default=True, metavar="N", help=gpus)
    return lambda command: shard_option(gpus_option(command))


def quality_scale(command: Callable[..., None]) -> Callable[..., None]:
    meanings = {64: "Convert qualities from Phred+64.", 33: "Qualities are Phred+33, even if they look like Phred+64."}
    for offset, meaning in meanings.items():
        command = click.option(f"--phred{offset}", "phred", flag_value=offset, type=int, help=meaning)(command)
    return command


def spilling(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of a command that sorts."""
    folder = "For what --memory cannot hold.  [default: the output's folder]"
    memory = "For sorting, on the device.  [default: 4G; on a GPU at least a third of what is free]"
    command = click.option("--tmp-dir", type=PATH, metavar="DIR", help=folder)(command)
    return click.option("--memory", type=size, help=memory)(command)


def computing(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of every command that runs kernels."""

    def set_verbosity(context: click.Context, option: Any, verbose: bool) -> None:
        show_log(logging.DEBUG if verbose else logging.INFO)

    def wake(context: click.Context, option: Any, device: str) -> str:
        if device != "cpu":
            wake_driver()
        return device

    for option in (
        click.option(
            "-v",
            "--verbose",
            is_flag=True,
            expose_value=False,
            callback=set_verbosity,
            help="Log the time of each stage.",
        ),
        click.option(
            "-t",
            "--threads",
            type=click.IntRange(min=1),
            metavar="N",
            help="Host threads.  [default: every usable core]",
        ),
        click.option(
            "--device",
            type=click.Choice(["auto", "cpu", "cuda"]),
            default="auto",
            show_default=True,
            callback=wake,
            help="cuda never falls back to the CPU.",
        ),
    ):
        command = option(command)
    return command
