"""pygpu graph frequent"""

from pathlib import Path
from typing import Any

import click

from pygpu.cli.options.networks import engine_options, input_files, load_network, output_option, reading_network


@click.command()
@output_option
@click.option("--support", type=int, required=True, metavar="N", help="The fewest images of each pattern vertex.")
@click.option("--max-edges", type=int, metavar="N", help="Stop at patterns of this size.  [default: no limit]")
@reading_network
@engine_options
def frequent(output: Path | None, support: int, max_edges: int | None, **options: Any) -> None:
    """Find the connected, labelled patterns that are frequent in a network, by their MNI support."""
    from pygpu.graph.engine import Options
    from pygpu.graph.frequent.api import check_parameters, write_frequent
    from pygpu.graph.listing import check_table_outputs

    check_parameters(support, max_edges)
    check_table_outputs(output, inputs=input_files(options), shard=options["shard"])
    network = load_network(options)
    write_frequent(network, output, support, max_edges, Options(**options))
