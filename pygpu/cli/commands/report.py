"""pygpu report"""

import logging
from pathlib import Path

import click

from pygpu.cli.options import PATH
from pygpu.cli.terminal import show_log
from pygpu.run_log import Finding, note


@click.command()
@click.argument("metrics", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="FILE", required=True, help="An .html file.")
def report(metrics: tuple[Path, ...], output: Path) -> None:
    """Make one HTML page from the metrics of any number of samples.

    METRICS are the JSON files that the other commands write.
    """
    from pygpu.report import write_report

    show_log(logging.INFO)
    found = write_report(metrics, output)
    named = (Finding(level, f"{sample}: {message}") for sample in found for level, message in found[sample])
    for finding in sorted(named, key=lambda finding: finding.level != "fail"):
        note(finding)
