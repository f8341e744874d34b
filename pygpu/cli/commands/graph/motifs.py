"""pygpu graph motifs"""

from pathlib import Path
from typing import Any

import click

from pygpu.cli.options.networks import (
    engine_options,
    input_files,
    load_network,
    network_name,
    output_option,
    reading_network,
    report_options,
)
from pygpu.cli.terminal import progress_bars


@click.command()
@output_option
@click.option("--size", type=int, default=3, show_default=True, metavar="3|4|5", help="Vertices; directed, 3 or 4.")
@click.option("--shuffles", type=int, default=0, metavar="N", help="Score the counts against N shuffles, such as 1000.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="Chooses the shuffles.")
@report_options
@reading_network
@engine_options
def motifs(output: Path | None, size: int, shuffles: int, seed: int, report: Path | None, **options: Any) -> None:
    """Count the connected subgraphs of a size by their pattern, and score them against shuffles.

    GRAPH is a network in any --format, plain or compressed; - is standard input.
    A list needs --directed for directed motifs.
    """
    from pygpu.graph import count_motifs
    from pygpu.graph.listing import check_table_outputs
    from pygpu.graph.motifs.census import check_job

    check_job(size, bool(options["directed"]), shuffles, seed)
    check_table_outputs(output, inputs=input_files(options), shard=options["shard"], report=report)
    name, network = network_name(options), load_network(options)
    with progress_bars() as progress:
        census = count_motifs(network, size, shuffles=shuffles, seed=seed, progress=progress, **options)
    census.write(output, report=report, name=name)
