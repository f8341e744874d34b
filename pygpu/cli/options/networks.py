"""Options that the commands on networks share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pygpu.cli.options import PATH, computing, sharing, size

if TYPE_CHECKING:
    from pygpu.graph import Network

READING = "format", "directed", "columns", "header", "min_score", "labels", "organism", "physical", "keep_missing"
output_option = click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: standard output]")
tmp_dir_option = click.option(
    "--tmp-dir", type=PATH, metavar="DIR", help="For what --memory cannot hold.  [default: the output's folder]"
)
top_option = click.option("--top", type=int, metavar="N", help="Write only the first N lines.")


def reading_network(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument GRAPH, and the options that READING names."""
    for option in (
        click.option(
            "--keep-missing/--drop-missing",
            default=None,
            help="Whether names such as NA and - are vertices.  [default: drop their edges, but refuse NA and nan]",
        ),
        click.option("--physical", is_flag=True, help="Leave out BioGRID's genetic interactions."),
        click.option("--organism", type=int, metavar="TAXON", help="Keep BioGRID's interactions within this one."),
        click.option("--min-score", type=int, metavar="N", help="Leave out STRING's links below this, of 1000."),
        click.option("--header/--no-header", default=None, help="Whether titles head a list.  [default: by its look]"),
        click.option(
            "--columns",
            type=lambda text: [column.strip() for column in text.split(",")],
            metavar="SOURCE,TARGET[,WEIGHT]",
            help="A list's columns, by title or by number from 1.",
        ),
        click.option(
            "--labels", metavar="FILE", help="For match and frequent: vertices' labels, or a GraphML attribute."
        ),
        click.option(
            "--directed/--undirected",
            default=None,
            help="Whether edges lead one way.  [default: undirected, but a matrix or GraphML is as it stands]",
        ),
        click.option(
            "--format",
            type=click.Choice(["auto", "edges", "sif", "mtx", "npy", "graphml", "biogrid", "tve", "adj"]),
            default="auto",
            show_default=True,
            help="STRING's links are edges.",
        ),
        click.argument("path", metavar="GRAPH", type=PATH),
    ):
        command = option(command)
    return command


def device_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add device, threads and memory."""
    memory = "For the search's tasks, and again for sorting; what does not fit is spilled.  [default: by the device]"
    return click.option("--memory", type=size, help=memory)(computing(command))


def engine_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of the engine: device, threads, gpus, shard and memory."""
    return sharing("Do one share of the search, for `pygpu graph merge`.", "Cards to search on.")(
        device_options(command)
    )


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --report and --name."""
    report = "Draw the first results: an .html page, or .json for `pygpu report`."
    name = "The report's name for the network.  [default: GRAPH's, less its suffixes]"
    command = click.option("--name", "--sample", "name", metavar="NAME", help=name)(command)
    return click.option("--report", type=PATH, metavar="FILE", help=report)(command)


def listing_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say what to write of a listing of sets."""
    for option in (
        report_options,
        click.option("--gmt", is_flag=True, help="Write GMT.  [default: if -o ends in .gmt]"),
        click.option(
            "--merge-overlaps",
            type=float,
            metavar="SHARE",
            help="Merge sets that overlap this much, such as 0.5, into complexes; before --top.",
        ),
        tmp_dir_option,
        top_option,
        output_option,
    ):
        command = option(command)
    return command


def network_name(options: dict[str, Any]) -> str:
    """Remove --name from the options, and return it, or else a name made from GRAPH's."""
    from pygpu.formats.streams.inputs import uncompressed_name

    path = options["path"]
    return options.pop("name") or ("network" if path == Path("-") else uncompressed_name(path).stem)


def input_files(options: dict[str, Any]) -> list[Path | str | None]:
    return [options["path"], options["labels"]]


def load_network(options: dict[str, Any]) -> "Network":
    """Check the engine's options, and then read GRAPH without its weights. Remove the options for reading it."""
    from pygpu.graph import read_network
    from pygpu.graph.engine import Options
    from pygpu.sorting.external import check_memory

    check_memory(options["memory"])
    Options(**{name: options[name] for name in options.keys() & Options.__annotations__})
    return read_network(options.pop("path"), unweighted=True, **{name: options.pop(name) for name in READING})
