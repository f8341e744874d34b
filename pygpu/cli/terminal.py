"""Logs and progress bars, on standard error."""

import logging
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        kind = "warning: " if record.levelno >= logging.WARNING else ""
        print(f"pygpu: {kind}{record.getMessage()}", file=sys.stderr)  # looked up now: a progress bar replaces it


def show_log(level: int) -> None:
    logger = logging.getLogger("pygpu")
    logger.handlers = [_Handler()]
    logger.setLevel(level)


def command_line() -> str:
    return shlex.join(["pygpu", *sys.argv[1:]])


def percent(count: int, total: int) -> str:
    return f"{100 * count / max(total, 1):.2f} %"


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int | None], None] | None]:
    """Yield a function that draws a bar for each stage, or None when standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, TaskID] = {}

        def update(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        yield update
