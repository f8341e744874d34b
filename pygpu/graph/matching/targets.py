"""The graph that patterns are sought in, numbered so that each label is a range of vertices."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pygpu.formats.networks.edges import Network
from pygpu.graph.engine import Engine, Graph, build_graph, renumbered
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

MATRIX_WORDS = 8 << 20
ROW_DEGREE = 4  # a shorter list is as quick to search
SIGNED_REPEATS = 4  # how many neighbours of one label a signature tells apart


class Target(NamedTuple):
    graph: Graph
    directed: bool
    signatures: Int64s
    rows: Int32s  # where each vertex's row starts in the matrix; -1 for those of low degree, which have none
    matrix: Int64s  # two bits for each vertex, as in graph.ways


@dataclass(frozen=True)
class Prepared:
    target: Target
    originals: Int32s  # on the device: each vertex's number in the network
    degrees: Int64s  # on the host
    labels: dict[str, int]
    label_starts: Int64s  # on the host: each label's first vertex, and then the number of vertices


@portable
def signature_bit(label: int, repeat: int) -> int:
    """Stand for having more than `repeat` neighbours with this label."""
    return 1 << ((label * 5 + repeat * 32) % 63) if repeat < SIGNED_REPEATS else 0


@kernel(grain=1024)
def _describe(vertex: int, target: Target) -> None:
    graph, row, signature, label, repeat = target.graph, target.rows[vertex], 0, -1, 0
    for place in range(graph.offsets[vertex], graph.offsets[vertex + 1]):
        other = graph.neighbours[place]
        label, repeat = graph.labels[other], repeat + 1 if graph.labels[other] == label else 0
        signature |= signature_bit(label, repeat)
        if row >= 0:
            target.matrix[row + (other >> 5)] |= graph.ways[place] << (2 * (other & 31))
    target.signatures[vertex] = signature


def prepare(engine: Engine, network: Network, labelled: bool, by_degree: bool) -> Prepared:
    """Within a label, vertices keep their order, or with `by_degree` go from the fewest neighbours to the most."""
    backend = engine.backend
    graph = build_graph(backend, network, network.directed)
    names = sorted(set(network.labels)) if labelled and network.labels is not None else []
    degrees, labels = np.diff(backend.to_host(graph.offsets)), backend.to_host(graph.labels) * bool(names)
    order = np.argsort((labels.astype(np.int64) << 32) | (degrees * by_degree), kind="stable").astype(np.int32)
    if names or by_degree:
        graph, degrees = renumbered(backend, graph, order, network.directed), degrees[order]
    width = graph.vertices // 32 + 1
    hubs = np.flatnonzero(degrees >= ROW_DEGREE)
    hubs = hubs[np.argsort(-degrees[hubs])[: MATRIX_WORDS // width]]
    rows = np.full(graph.vertices, -1, np.int32)
    rows[hubs] = np.arange(len(hubs)) * width
    signatures, matrix = backend.empty(graph.vertices, np.int64), backend.zeros(len(hubs) * width, np.int64)
    target = Target(graph, network.directed, signatures, backend.to_device(rows), matrix)
    _describe(backend, graph.vertices, target)
    starts = np.searchsorted(labels[order], np.arange(max(len(names), 1) + 1))
    return Prepared(target, backend.to_device(order), degrees, {name: i for i, name in enumerate(names)}, starts)
