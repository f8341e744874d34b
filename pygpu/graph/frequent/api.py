"""The functions behind `pygpu graph frequent`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Unpack

import numpy as np

from pygpu.errors import InputError, UsageError, check_range
from pygpu.formats.networks.edges import MOST_VERTICES as MOST_SUPPORT
from pygpu.formats.networks.edges import Network, check_network
from pygpu.formats.outputs import open_output
from pygpu.graph.engine import Engine, EngineOptions, Options, open_engine
from pygpu.graph.frequent.application import MOST_NETWORK_VERTICES
from pygpu.graph.frequent.levels import FrequentLevel, LevelMiner
from pygpu.graph.listing.shards import Shards, StrPath, write_shard
from pygpu.graph.matching.data_graph import prepare_graph
from pygpu.graph.matching.patterns import escaped
from pygpu.graph.matching.symmetry import MOST_VERTICES
from pygpu.runtime.backends.base import Backend

logger = logging.getLogger(__name__)
_PIECE = 1 << 14  # patterns that are spelled out at once


class FrequentPattern(NamedTuple):
    pattern: str
    vertices: int
    edges: int
    support: int


def check_parameters(support: int, max_edges: int | None) -> None:
    check_range("support", support or 0, 1, MOST_SUPPORT)
    check_range("max_edges", max_edges, 1, MOST_VERTICES * (MOST_VERTICES - 1))


def _rows(backend: Backend, level: FrequentLevel, labels: Sequence[str], directed: bool) -> Iterator[FrequentPattern]:
    """Spell out a level's patterns. Edges are written in the order of their later vertex, then of their earlier."""
    patterns, width = level.patterns, level.patterns.width
    pairs = [(a, b)[::way] for b in range(width) for a in range(b) for way in (1, -1)[: 1 + directed]]
    sources, targets = np.array(pairs, np.uint32).T
    sizes, supports = backend.to_host(patterns.sizes), backend.to_host(level.supports)
    outs, kinds = (backend.to_host(column).reshape(-1, width) for column in (patterns.outs, patterns.labels))
    for first in range(0, len(sizes), _PIECE):
        piece = slice(first, first + _PIECE)
        rows, edges = np.nonzero((outs[piece, sources] >> targets) & 1)
        codes = edges
        for ends in sources, targets:
            codes = codes * len(labels) + kinds[piece][rows, ends[edges]]
        codes, places = np.unique(codes, return_inverse=True)
        words = [
            f"{pairs[edge][0] + 1}{labels[one]}{'->'[directed]}{pairs[edge][1] + 1}{labels[other]}"
            for edge, one, other in zip(*np.unravel_index(codes, (len(pairs), len(labels), len(labels))), strict=True)
        ]
        texts = map(",".join, np.array(words, object)[places].reshape(-1, level.edges).tolist())
        yield from map(FrequentPattern, texts, sizes[piece].tolist(), [level.edges] * _PIECE, supports[piece].tolist())


def _in_order(rows: Iterable[FrequentPattern]) -> list[FrequentPattern]:
    return sorted(rows, key=lambda row: (row.edges, -row.support, row.pattern))


def mine(
    engine: Engine, network: Network, support: int, max_edges: int | None, cards: int = 1
) -> list[FrequentPattern]:
    """Return this shard's frequent patterns, in the table's order. `cards` is the number of GPUs in use."""
    if len(network.names) > MOST_NETWORK_VERTICES:
        raise InputError(f"the network has {len(network.names):,} vertices, and the most is {MOST_NETWORK_VERTICES:,}")
    if network.labels is None:
        logger.info("the network has no labels, so all its vertices are alike")
    prepared = prepare_graph(engine, network, labelled=True, by_degree=True)
    labels = [f":{escaped(label)}" for label in prepared.labels] or [""]
    levels = LevelMiner(engine, prepared, support, cards).levels(max_edges)
    return _in_order(row for level in levels for row in _rows(engine.backend, level, labels, bool(network.directed)))


def find_frequent_patterns(
    network: Network, support: int, *, max_edges: int | None = None, **options: Unpack[EngineOptions]
) -> list[FrequentPattern]:
    """Return the connected patterns in which every vertex has at least `support` different images.

    The options and the order are those of `pygpu graph frequent`.
    """
    check_network(network)
    check_parameters(support, max_edges)
    with open_engine(checked := Options(**options)) as engine:
        return mine(engine, network, support, max_edges, checked.gpus)


def _lines(rows: Iterable[FrequentPattern]) -> Iterator[bytes]:
    return (("\t".join(map(str, row)) + "\n").encode() for row in (FrequentPattern._fields, *rows))


def write_frequent(
    network: Network, output: StrPath | None, support: int, max_edges: int | None, options: Options
) -> None:
    with open_engine(options) as engine:
        if options.shard:
            job = {"command": "frequent", "output": "count", "support": support, "max_edges": max_edges}
            write_shard(output, options.shard, network, job, mine(engine, network, support, max_edges, options.gpus))
        else:
            with open_output(output) as file:
                file.writelines(_lines(mine(engine, network, support, max_edges, options.gpus)))


def merge_frequent(shards: Shards, output: StrPath | None, report: StrPath | None) -> None:
    if report:
        raise UsageError("--report is for sets of vertices and motifs, and these shards hold frequent patterns")
    with open_output(output) as file:
        file.writelines(_lines(_in_order(FrequentPattern(*row) for rows in shards.contents for row in rows)))
