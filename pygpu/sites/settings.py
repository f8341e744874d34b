"""What a profile says of a cluster, and how each setting is read from text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ENGINES = ("apptainer", "singularity", "podman", "docker", "none")
_MEGABYTES = {"m": 1, "g": 1024, "t": 1024**2}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
}


@dataclass(frozen=True)
class Limits:
    """The most that one job can have."""

    cpus: int | None = None
    memory: int | None = None  # MB
    time: int | None = None  # seconds


@dataclass(frozen=True)
class Site:
    description: str | None = None
    source: str | None = None
    engine: str = "none"
    container: str | None = None
    cpu_queue: str | None = None
    gpu_queue: str | None = None
    gpu_type: str | None = None
    gpu_request: str = "gres"
    account: str | None = None
    account_required: bool = False
    qos: str | None = None
    options: tuple[str, ...] = ()
    gpu_options: tuple[str, ...] = ()
    before_script: str | None = None
    cpu_limits: Limits = Limits()
    gpu_limits: Limits = Limits()
    queue_size: int | None = None
    submit_rate: str | None = None
    poll_interval: int | None = None  # seconds


def _match(pattern: str, text: str, expected: str) -> re.Match[str]:
    if not (match := re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE)):
        raise ValueError(f"expected {expected}, found {text!r}")
    return match


def _name(expected: str, extra: str = "") -> Callable[[str], str]:
    """These go into job scripts. The characters are those that nextflow_schema.json allows."""
    return lambda text: _match(rf"[\w.@+{extra}-]+", text, expected)[0]


def _choice(*allowed: str) -> Callable[[str], str]:
    return lambda text: _match("|".join(allowed), text, f"{', '.join(allowed[:-1])} or {allowed[-1]}")[0].lower()


def _queues(text: str) -> str:
    return _name("partitions' names with commas between, such as batch,long", ",")(re.sub(" *, *", ",", text))


def _options(text: str) -> tuple[str, ...]:
    expected = "options of sbatch in their long form and with no space, such as --constraint=avx2"
    return tuple(_match(r"--[a-z-]+(=[^\s'\"#\\]+)?", word, expected)[0] for word in text.split())


def _count(text: str) -> int:
    return int(_match(r"[1-9]\d{0,8}", text, "a whole number from 1 up")[0])


def _megabytes(text: str) -> int:
    number, unit = _match(r"(\d{1,9}(?:\.\d{1,2})?)[ .]?([MGT])(?:i?B)?", text, "a size such as 240 GB").groups()
    if not (total := int(float(number) * _MEGABYTES[unit.lower()])):
        raise ValueError(f"expected a size of 1 MB or more, found {text!r}")
    return total


def seconds(text: str) -> int:
    """Read `72 h`, or SLURM's `3-00:00:00`, `3-12` and `72:00:00`. Its `30:00` could be taken for hours."""
    expected = "a time such as 72 h or 3-00:00:00"
    if "-" in text or text.count(":") == 2:
        clock = r"(?:(\d{1,5})-)?(\d{1,5})(?::(\d\d))?(?::(\d\d))?"
        days, hours, minutes, rest = _match(clock, text, expected).groups("0")
        total = ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + int(rest)
    else:
        number, unit = _match(
            rf"(\d{{1,6}}(?:\.\d{{1,2}})?)[ .]?(?!ms)({'|'.join(_SECONDS)})s?", text, expected
        ).groups()
        total = int(float(number) * _SECONDS[unit.lower()])
    if not total:
        raise ValueError(f"expected a time above zero, found {text!r}")
    return total


def _rate(text: str) -> str:
    jobs, period = _match(r"(\d+) */ *(\d.*)", text, "jobs per time, such as 50/1min").groups()
    return f"{_count(jobs)}/{seconds(period)}sec"


LIMIT_READERS: dict[str, Callable[[str], Any]] = {"cpus": _count, "memory": _megabytes, "time": seconds}
READERS: dict[str, Any] = {
    "description": str,
    "source": str,
    "engine": _choice(*ENGINES),
    "container": _name("an image's name or a .sif file, with no space", "/:"),
    "cpu_queue": _queues,
    "gpu_queue": _queues,
    "gpu_type": _name("a type of GPU, such as a100"),
    "gpu_request": _choice("gres", "gpus"),
    "account": _name("an account's name", "/"),
    "account_required": lambda text: _choice("true", "false", "yes", "no")(text) in ("true", "yes"),
    "qos": _name("a quality of service, such as normal"),
    "options": _options,
    "gpu_options": _options,
    "before_script": str,
    "cpu_limits": LIMIT_READERS,
    "gpu_limits": LIMIT_READERS,
    "queue_size": _count,
    "submit_rate": _rate,
    "poll_interval": seconds,
}
