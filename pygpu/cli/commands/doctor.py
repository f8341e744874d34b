"""pygpu doctor"""

from typing import Any

import click

from pygpu.cli.options import computing


@click.command()
@computing
def doctor(**options: Any) -> None:
    """Show the driver, GPUs, back end and kernel cache, and run a self-test.

    The test maps simulated reads, and with a GPU checks that it writes the same records as the CPU.
    """
    from pygpu.doctor import examine

    for subject, finding in examine(**options):
        click.echo(f"{subject + ':':<14}{finding}")
