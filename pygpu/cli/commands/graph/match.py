"""pygpu graph match"""

import logging
import time
from pathlib import Path
from typing import Any

import click

from pygpu.cli.options.networks import (
    engine_options,
    input_files,
    load_network,
    output_option,
    reading_network,
    tmp_dir_option,
    top_option,
)
from pygpu.errors import UsageError, counted
from pygpu.run_log import warn

logger = logging.getLogger(__name__)


@click.command()
@output_option
@click.option("--induced", is_flag=True, help="What the pattern does not join must not be joined.")
@click.option("--distinct", is_flag=True, help="Take each subgraph once, whatever the pattern's symmetries.")
@click.option("--count", is_flag=True, help="Write only the number of matches; of several patterns, as a table.")
@top_option
@tmp_dir_option
@click.option("--pattern-labels", metavar="FILE", help="As --labels, for the patterns' files.")
@click.option("--ignore-labels", is_flag=True, help="Match the patterns' shapes alone.")
@reading_network
@click.argument("arguments", metavar="PATTERN...", nargs=-1, required=True)
@engine_options
def match(
    arguments: tuple[str, ...], output: Path | None, induced: bool, distinct: bool, count: bool, **options: Any
) -> None:
    """Find a pattern of up to 32 vertices in a network.

    PATTERN is a file in any of GRAPH's formats, a folder of them, or edges such as 1-2,2-3 or 1:A-2:B,2-3:A.
    """
    from pygpu.formats.streams.inputs import check_standard_input
    from pygpu.graph import find_matches
    from pygpu.graph.engine import Options
    from pygpu.graph.listing import check_outputs, check_table_outputs
    from pygpu.graph.matching.api import write_counts
    from pygpu.graph.matching.arguments import load_patterns, pattern_files

    started, shard = time.monotonic(), options["shard"]
    top, labels, ignore_labels = map(options.pop, ("top", "pattern_labels", "ignore_labels"))
    inputs = [Path(file) for file in (*input_files(options), labels, *pattern_files(arguments)) if file is not None]
    check_standard_input(*inputs)
    check_outputs(output, inputs=inputs, shard=shard, ordered=True, count=count, top=top)
    patterns = load_patterns(arguments, options["directed"], labels, ignore_labels)
    if options["labels"] and not ignore_labels and not any(pattern.labels for _, pattern in patterns):
        warn("no pattern has labels, so --labels plays no part. For a pattern's file, see --pattern-labels")
    if len(patterns) == 1:
        network, pattern = load_network(options), patterns[0][1]
        matches = find_matches(network, pattern, induced=induced, distinct=distinct, **options)
        if not count:
            logger.info("the columns are the pattern's vertices %s", ", ".join(map(str, pattern.names)))
        written = matches.write(output, count=count, top=top)
        logger.info("%s in %.1f s", counted(written, "match", "matches"), time.monotonic() - started)
    elif count:
        check_table_outputs(output, shard=shard)
        network = load_network(options)
        write_counts(network, patterns, output, induced, distinct, Options(**options))
    else:
        raise UsageError(
            f"a listing is of one pattern, and there are {len(patterns):,}. Give --count, or one at a time"
        )
