"""pygpu graph frequent"""

from pathlib import Path
from typing import Any

import click

from pygpu.cli.networks import load_network, mining, reading_network
from pygpu.cli.options import PATH


@click.command()
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: standard output]")
@click.option("--support", type=int, required=True, metavar="N", help="The fewest images of each pattern vertex.")
@click.option("--max-edges", type=int, metavar="N", help="Stop at patterns of this size.  [default: no limit]")
@reading_network
@mining
def frequent(output: Path | None, support: int, max_edges: int | None, **options: Any) -> None:
    """Find the connected, labelled patterns that are frequent in a network, by their MNI support."""
    from pygpu.formats.outputs import check_plain_outputs
    from pygpu.graph.engine import Options
    from pygpu.graph.frequent.api import check_parameters, write_frequent
    from pygpu.graph.listing.shards import check_shard_output

    check_parameters(support, max_edges)
    checked = Options(**{name: options[name] for name in Options.__annotations__})
    check_plain_outputs([output], [options["path"], options["labels"]])
    check_shard_output(output, checked.shard)
    write_frequent(load_network(options), output, support, max_edges, checked)
