"""What a run learns on its way, for its metrics: the findings that its user should hear of, and the files it read."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

logger = logging.getLogger(__name__)


class Finding(NamedTuple):
    level: Literal["warn", "fail"]
    message: str


@dataclass
class RunLog:
    command: str | None = None  # as typed; a call from Python has none
    findings: set[Finding] = field(default_factory=set)
    inputs: list[os.stat_result] = field(default_factory=list)  # which no output may replace
    wording: Callable[[str], str] = str  # of a finding in the metrics; Galaxy has its own


_current: ContextVar[RunLog | None] = ContextVar("run", default=None)


@contextmanager
def logged_run(command: str | None = None) -> Iterator[None]:
    """Keep a log for a block, or for each call of a decorated function. Within another run, use that one's."""
    token = _current.set(_current.get() or RunLog(command))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def own_findings() -> Iterator[None]:
    """Give a step that writes metrics of its own a log of findings that is apart from the rest of the run's."""
    token = _current.set(replace(current_run(), findings=set()))
    try:
        yield
    finally:
        _current.reset(token)


def current_run() -> RunLog:
    return _current.get() or RunLog()


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Put failures first. Threads find things in any order, so the rest is by the text."""
    return sorted(set(findings), key=lambda finding: (finding.level != "fail", finding.message))


def note(finding: Finding) -> None:
    """Log a finding, and keep it for the run's metrics."""
    run = current_run()
    run.findings.add(finding._replace(message=run.wording(finding.message)))
    logger.warning(
        "%s%s", "the sample fails: " * (finding.level == "fail"), finding.message, extra={"finding": finding}
    )


def warn(message: str, *values: object) -> None:
    """Note something that a person should check before using the results. `values` fill it in as in `logging`."""
    note(Finding("warn", message % values if values else message))


def fail(message: str, *values: object) -> None:
    """Note that the results are whole, but that the sample is not fit to use. The run goes on, and exits with 0."""
    note(Finding("fail", message % values if values else message))
