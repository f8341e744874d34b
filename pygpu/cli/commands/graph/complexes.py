"""pygpu graph cliques, quasi-cliques and plexes"""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from pygpu.cli.options.networks import (
    engine_options,
    input_files,
    listing_options,
    load_network,
    network_name,
    reading_network,
)
from pygpu.errors import counted

if TYPE_CHECKING:
    from pygpu.graph import Listing

logger = logging.getLogger(__name__)
_CHOICES = "count", "top", "merge_overlaps", "gmt", "report"


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    counting = click.option("--count", is_flag=True, help="Write only how many there are.")
    return counting(listing_options(reading_network(engine_options(command))))


def _write_sets(find: Callable[..., "Listing"], options: dict[str, Any]) -> None:
    """Read the network, search it and write the sets. `find` gets the options that are for neither file."""
    from pygpu.graph.listing import check_outputs

    started, name, output = time.monotonic(), network_name(options), options.pop("output")
    choices = {choice: options.pop(choice) for choice in _CHOICES}
    check_outputs(output, inputs=input_files(options), shard=options["shard"], **choices)
    written = find(load_network(options), **options).write(output, name=name, **choices)
    logger.info("%s in %.1f s", counted(written, "set"), time.monotonic() - started)


@click.command()
@click.option("--min-size", type=int, default=2, show_default=True, metavar="N", help="1 lists isolated vertices.")
@click.option("--size", type=int, metavar="K", help="All cliques of exactly K vertices, maximal or not.")
@_shared_options
def cliques(**options: Any) -> None:
    """List maximal cliques: sets in which every two vertices are joined.

    Each line is a set's names, the largest first. GRAPH may be compressed, and - is standard input.
    Directions are ignored.
    """
    from pygpu.graph.dense import check_cliques, find_cliques

    check_cliques(options["min_size"], options["size"])
    _write_sets(find_cliques, options)


@click.command()
@click.option("--gamma", required=True, metavar="G", help="From 0.5 to 1.")
@click.option("--min-size", type=int, required=True, metavar="N", help="The fewest vertices.")
@_shared_options
def quasi_cliques(**options: Any) -> None:
    """List maximal quasi-cliques: sets in which each vertex is joined to a share G of the others, or more.

    Each line is a set's names, the largest first. GRAPH may be compressed, and - is standard input.
    Directions are ignored.
    """
    from pygpu.graph.dense import check_quasi_cliques, find_quasi_cliques

    check_quasi_cliques(options["gamma"], options["min_size"])
    _write_sets(find_quasi_cliques, options)


@click.command()
@click.option("-k", type=int, required=True, metavar="K", help="1 gives cliques.")
@click.option("--min-size", type=int, required=True, metavar="N", help="The fewest vertices: at least 2K - 1.")
@_shared_options
def plexes(**options: Any) -> None:
    """List maximal k-plexes: sets in which each vertex is joined to all but K of them, itself included.

    Each line is a set's names, the largest first. GRAPH may be compressed, and - is standard input.
    Directions are ignored.
    """
    from pygpu.graph.dense import check_plexes, find_plexes

    check_plexes(options["k"], options["min_size"])
    _write_sets(find_plexes, options)
