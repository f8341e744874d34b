"""pygpu graph paths"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options import PATH, computing
from pygpu.cli.options.networks import READING, reading_network
from pygpu.cli.terminal import progress_bars
from pygpu.errors import counted

logger = logging.getLogger(__name__)


@click.command()
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="For distances: TSV, or .npy.  [default: standard output]"
)
@click.option("--routes", is_flag=True, help="Add a column with each route's vertices.")
@click.option("--from", "sources", multiple=True, metavar="NAME", help="Write only distances from here. Repeatable.")
@click.option("--to", "targets", multiple=True, metavar="NAME", help="Write only distances to here. Repeatable.")
@click.option("--closeness", type=PATH, metavar="FILE", help="Write each vertex's closeness; distances then need -o.")
@click.option("--unweighted", is_flag=True, help="Every edge weighs 1.")
@click.option("--decimals", type=int, metavar="N", help="Round weights to N places.  [default: all that fit]")
@reading_network
@computing
def paths(path: Path, unweighted: bool, sources: tuple[str, ...], targets: tuple[str, ...], **options: Any) -> None:
    """Find the shortest paths between all pairs of vertices.

    GRAPH is a network in any --format, plain or compressed; - is standard input.
    """
    started = time.monotonic()
    from pygpu.formats.outputs import check_plain_outputs
    from pygpu.graph import read_network, write_paths
    from pygpu.graph.paths.api import check_outputs

    outputs = options["output"], options["closeness"]
    check_outputs(*outputs, options["routes"], bool(sources or targets))
    check_plain_outputs(outputs, [path, options["labels"]])
    network = read_network(path, unweighted=unweighted, **{name: options.pop(name) for name in READING})
    with progress_bars() as progress:
        summary = write_paths(network, sources=sources or None, targets=targets or None, progress=progress, **options)
    logger.info(
        "%s and %s in %.1f s: %s of %s pairs have a route",
        counted(summary.vertices, "vertex", "vertices"),
        counted(summary.edges, "directed edge" if network.directed else "undirected edge"),
        time.monotonic() - started,
        f"{summary.connected_pairs:,}",
        f"{summary.vertices * (summary.vertices - 1):,}",
    )
