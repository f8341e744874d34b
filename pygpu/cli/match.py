"""pygpu graph match"""

from pathlib import Path
from typing import Any

import click

from pygpu.cli.networks import load_network, mining, reading_network
from pygpu.cli.options import PATH
from pygpu.errors import UsageError, check_range


@click.command()
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: standard output]")
@click.option("--induced", is_flag=True, help="What the pattern does not join must not be joined.")
@click.option("--distinct", is_flag=True, help="Take each subgraph once, whatever the pattern's symmetries.")
@click.option("--count", is_flag=True, help="Write only the number of matches; of several patterns, as a table.")
@click.option("--limit", type=int, metavar="N", help="Write only the first N matches.")
@click.option("--pattern-labels", metavar="FILE", help="As --labels, for the patterns' files.")
@click.option("--ignore-labels", is_flag=True, help="Match the patterns' shapes alone.")
@reading_network
@click.argument("arguments", metavar="PATTERN...", nargs=-1, required=True)
@mining
def match(
    arguments: tuple[str, ...], output: Path | None, induced: bool, distinct: bool, count: bool, **options: Any
) -> None:
    """Find a pattern of up to 32 vertices in a network.

    PATTERN is a file in any of GRAPH's formats, a folder of them, or edges such as 1-2,2-3 or 1:A-2:B,2-3:A.
    """
    from pygpu.graph import find_matches
    from pygpu.graph.engine import Options
    from pygpu.graph.listing import check_outputs
    from pygpu.graph.listing.checks import MOST_RESULTS
    from pygpu.graph.listing.shards import check_shard_output
    from pygpu.graph.matching.api import load_patterns, pattern_files, write_counts

    limit, labels, ignore_labels = map(options.pop, ("limit", "pattern_labels", "ignore_labels"))
    check_range("limit", limit, 1, MOST_RESULTS)
    if limit and count:
        raise UsageError("--limit is for a listing, not a count")
    inputs = [options["path"], options["labels"], labels, *pattern_files(arguments)]
    check_outputs(output, inputs=inputs, shard=options["shard"], ordered=True, count=count, top=limit)
    checked = Options(**{name: options[name] for name in Options.__annotations__})
    patterns = load_patterns(arguments, options["directed"], labels, ignore_labels)
    if len(patterns) == 1:
        network = load_network(options)
        matches = find_matches(network, patterns[0][1], induced=induced, distinct=distinct, **options)
        matches.write(output, count=count, top=limit)
    elif count:
        check_shard_output(output, checked.shard)
        write_counts(load_network(options), patterns, output, induced, distinct, checked)
    else:
        raise UsageError(
            f"a listing is of one pattern, and there are {len(patterns):,}. Give --count, or one at a time"
        )
