"""The functions behind `pygpu graph match`."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Unpack

from pygpu.errors import UsageError
from pygpu.formats.networks.arguments import check_ordered
from pygpu.formats.networks.edges import Network
from pygpu.formats.outputs import open_output
from pygpu.formats.tables import escape_cell
from pygpu.graph.engine import EngineOptions, Options, open_engine
from pygpu.graph.listing import Listing
from pygpu.graph.listing.shards import Shards, StrPath, write_shard
from pygpu.graph.matching.patterns import as_pattern
from pygpu.graph.matching.search import MatchSearch, count_all

Named = Sequence[tuple[str, Network]]


def find_matches(
    network: Network,
    pattern: Network | str,
    *,
    induced: bool = False,
    distinct: bool = False,
    **options: Unpack[EngineOptions],
) -> Listing:
    """Return the maps of a pattern into a network, each as the images of `pattern.names`.

    A string is a pattern's edges, such as "1-2,2-3". The options are those of `pygpu graph match`.
    """
    search = MatchSearch(network, as_pattern(pattern, network), bool(induced), bool(distinct))
    return Listing(network, search, Options(**options))


def count_matches(
    network: Network,
    patterns: Iterable[Network | str],
    *,
    induced: bool = False,
    distinct: bool = False,
    **options: Unpack[EngineOptions],
) -> list[int]:
    """Count the matches of each of many patterns, in one search."""
    if isinstance(patterns, str | Network):
        raise UsageError("expected a list of patterns, found one. Put it in a list, or use find_matches(...).count()")
    check_ordered("patterns", patterns)
    checked = [as_pattern(pattern, network, f"pattern {number}") for number, pattern in enumerate(patterns, 1)]
    with open_engine(Options(**options)) as engine:
        return count_all(engine, network, checked, induced, distinct)


def _table(names: Sequence[str], counts: Iterable[int]) -> bytes:
    rows = (f"{escape_cell(' '.join(name.splitlines()))}\t{count}\n" for name, count in zip(names, counts, strict=True))
    return "".join(["pattern\tcount\n", *rows]).encode(errors="surrogateescape")


def write_counts(
    network: Network, patterns: Named, output: StrPath | None, induced: bool, distinct: bool, options: Options
) -> None:
    names, checked = [name for name, _ in patterns], [as_pattern(p, network, f"pattern {name}") for name, p in patterns]
    with open_engine(options) as engine:
        if options.shard:
            digest = hashlib.sha256(repr([(pattern.labels, pattern.outs) for pattern in checked]).encode()).hexdigest()
            job = {"command": "match-table", "output": "count", "names": names, "patterns": digest}
            counts = count_all(engine, network, checked, induced, distinct)
            write_shard(output, options.shard, network, job | {"induced": induced, "distinct": distinct}, counts)
        else:
            with open_output(output) as file:
                file.write(_table(names, count_all(engine, network, checked, induced, distinct)))


def merge_counts(shards: Shards, output: StrPath | None, report: StrPath | None) -> None:
    if report:
        raise UsageError("--report is for sets of vertices and motifs, and these shards hold counts of matches")
    with open_output(output) as file:
        file.write(_table(shards.job["names"], map(sum, zip(*shards.contents, strict=True))))
