"""Tell a Galaxy history how a run went, the worst first.

Galaxy shows the start of a job's standard output, and then of its standard error, under each dataset. So this
writes to the first, which no tool uses for results, and the log stays whole in the second.
"""

import logging
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pygpu.cli.terminal import show_log
from pygpu.errors import DeviceError, PygpuError
from pygpu.run_log import current_run

if TYPE_CHECKING:
    from pygpu.cli.galaxy.forms import Form

TOOLS_VARIABLE = "PYGPU_GALAXY_TOOLS"  # the folder of the tools' XML, which they set
SHOWN = 255  # characters of a dataset's info
_WHOLE_LOG = "The whole log, in the command line's words, is this job's standard error."


class _Records(logging.Handler):
    """Keep the run's messages, but not those on devices and the kernel cache, which are the administrator's matter."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("pygpu.") and not record.name.startswith("pygpu.runtime."):
            self.records.append(record)


def _all_options(command: click.Command) -> set[str]:
    own = {name for option in command.params for name in option.opts + option.secondary_opts}
    return own.union(*map(_all_options, getattr(command, "commands", {}).values()))


def _with_letters(commands: click.Command, tool: str, form: "Form") -> "Form":
    """Let a tool's fields also go by their options' short names, such as -R."""
    for word in tool.split()[1:]:
        commands = getattr(commands, "commands", {}).get(word, commands)
    spellings = (option.opts for option in commands.params)
    return {name: form[own] for names in spellings for own in names if own in form for name in names} | dict(form)


def _explained(error: Exception) -> str:
    if isinstance(error, DeviceError):
        return "this job needs a GPU, and the server gave it none that works. Tell Galaxy's administrator"
    if isinstance(error, click.BadParameter) and error.param:
        return f"{error.param.opts[-1]}: {error.message}"
    if isinstance(error, PygpuError | OSError | click.ClickException):
        return str(error)
    if isinstance(error, MemoryError):
        return "the job ran out of memory. Ask Galaxy's administrator to give this tool more"
    return f"a fault in pygpu ({type(error).__name__}). Please report it, with this job's standard error"


def _digest(records: Sequence[logging.LogRecord], error: Exception | None) -> str:
    """Word a run for the history. Its summary is the command's last log line; the other notes follow."""
    run = current_run()
    found = [
        getattr(record, "finding", ("warn", record.getMessage())) for record in records if record.levelno > logging.INFO
    ]
    notes = [record for record in records if record.levelno == logging.INFO]
    summary = [record for record in notes if record.name.startswith("pygpu.cli.")][-1:]
    lines = [f"Error: {run.wording(_explained(error))}"] if error else []
    for wanted, title in ("fail", "FAIL"), ("warn", "Warning"):
        messages = [message for level, message in dict.fromkeys(found) if level == wanted]
        for number, message in enumerate(messages, 1):  # the history may have room for only the first
            place = f" {number} of {len(messages)}" if len(messages) > 1 else ""
            lines.append(f"{title}{place}: {run.wording(message)}")
    lines += [run.wording(record.getMessage()) for record in summary]
    rest = [run.wording(record.getMessage()) for record in notes if record not in summary]
    return "\n".join([("\n".join(lines) or "No findings.").ljust(SHOWN), *rest, _WHOLE_LOG])


@contextmanager
def telling_galaxy(commands: click.Command, arguments: Sequence[str]) -> Iterator[None]:
    """In a Galaxy job, word the block's findings as the tool's form does, and sum it up when it ends."""
    if not (tools := os.environ.get(TOOLS_VARIABLE)):
        yield
        return
    from pygpu.cli.galaxy.forms import read_forms
    from pygpu.cli.galaxy.wording import Wording

    forms = {tool: _with_letters(commands, tool, form) for tool, form in read_forms(Path(tools)).items()}
    run, wording = current_run(), Wording(forms, arguments, _all_options(commands))
    run.wording, run.command = wording, shlex.join(["pygpu", *map(wording.with_names, arguments)])
    show_log(logging.INFO)
    logging.root.addHandler(kept := _Records())
    try:
        yield
    except Exception as error:
        click.echo(_digest(kept.records, error))
        raise
    else:
        click.echo(_digest(kept.records, None))
    finally:
        logging.root.removeHandler(kept)
