"""The command line. Commands import their work only when they run, so `--help` and `--version` are quick."""

import signal
from typing import Any

import click

from pygpu import __version__
from pygpu.cli.commands.align import align
from pygpu.cli.commands.consensus import consensus
from pygpu.cli.commands.depth import depth
from pygpu.cli.commands.doctor import doctor
from pygpu.cli.commands.example import example
from pygpu.cli.commands.gather import gather
from pygpu.cli.commands.graph import graph
from pygpu.cli.commands.index import index
from pygpu.cli.commands.map import map_command
from pygpu.cli.commands.methylation import methylation
from pygpu.cli.commands.qc import qc
from pygpu.cli.commands.report import report
from pygpu.cli.commands.search import search
from pygpu.cli.commands.site import site
from pygpu.cli.commands.snpmap import snpmap
from pygpu.cli.galaxy.history import telling_galaxy
from pygpu.cli.signals import ending_on_signals
from pygpu.cli.terminal import command_line
from pygpu.errors import OUT_OF_MEMORY_EXIT_CODE, PygpuError
from pygpu.run_log import logged_run


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with ending_on_signals(), logged_run(command_line()), telling_galaxy(self, ctx.meta["arguments"]):
                return super().invoke(ctx)
        except (PygpuError, OSError) as error:
            if BrokenPipeError in (type(error), type(error.__cause__)):  # after `| head`, other programs die quietly
                ctx.exit(128 + signal.SIGPIPE)
            message, code = str(error), getattr(error, "exit_code", 1)
        except MemoryError as error:
            advice = "Allow more, or lower --memory or --batch-size if the command has them"
            message, code = f"out of memory ({error}). {advice}", OUT_OF_MEMORY_EXIT_CODE
        click.echo(f"pygpu: error: {message}", err=True)
        ctx.exit(code)


@click.group(
    cls=_Commands,
    commands=[
        align,
        consensus,
        depth,
        doctor,
        example,
        gather,
        graph,
        index,
        map_command,
        methylation,
        qc,
        report,
        search,
        site,
        snpmap,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="pygpu %(version)s")
def main() -> None:
    """GPU genomics, with the same results on the CPU."""
