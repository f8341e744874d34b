"""pygpu report"""

from pathlib import Path

import click

from pygpu.cli.options import PATH


@click.command()
@click.argument("metrics", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="FILE", required=True, help="An .html file.")
def report(metrics: tuple[Path, ...], output: Path) -> None:
    """Make one HTML page from the metrics of any number of samples.

    METRICS are the JSON files that the other commands write.
    """
    from pygpu.report import write_report

    write_report(metrics, output)
