"""The errors that pygpu raises, each with its exit code, and the checks and words that messages share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

OUT_OF_MEMORY_EXIT_CODE = 104  # nf-core pipelines retry it with more memory
# What Python raises when a stored file lacks a value, or has one of the wrong kind.
DAMAGE = ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError


class PygpuError(Exception):
    """The base of all pygpu's errors. Its text is a complete message for the user."""

    exit_code = 1


class InputError(PygpuError):
    """An input file is missing, damaged or not what was expected."""


class OutputError(PygpuError):
    """An output or temporary file could not be written."""


class UsageError(PygpuError):
    """The arguments are wrong, whatever the files hold."""

    exit_code = 2


class DeviceError(PygpuError):
    """A GPU was asked for and none is usable."""

    exit_code = 3


class TooLargeError(PygpuError, MemoryError):
    """The work cannot fit, which was foreseen. Unlike a plain MemoryError, it says what to change."""

    exit_code = OUT_OF_MEMORY_EXIT_CODE


def counted(count: Any, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def check_range(name: str, value: int | None, low: int, high: int) -> None:
    if value is not None and not (isinstance(value, Integral) and low <= value <= high):
        option = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        raise UsageError(f"{option} must be a whole number from {low} to {high}, not {value!r}")


def check_share(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise UsageError(f"--{name.replace('_', '-')} must be a share from 0 to 1, not {value!r}")


def check_choice(name: str, choice: object, allowed: Sequence[object]) -> None:
    if choice not in allowed:
        raise UsageError(f"{name} must be {', '.join(map(str, allowed[:-1]))} or {allowed[-1]}, not {choice!r}")


def as_path(role: str, given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise UsageError(f"{role} must be a file's path, not {given!r:.60}")
    return Path(given)


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Turn the system's errors inside the block into one that names what was being read."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {what}: {error.strerror or error}") from error


@contextmanager
def writing(what: object) -> Iterator[None]:
    """Turn the system's errors inside the block into one that names what was being written."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {what}: {error.strerror or error}") from error
