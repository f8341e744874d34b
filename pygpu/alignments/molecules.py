"""Divide the copies at one position into molecules, by the directional method of UMI-tools (Smith et al. 2017).

Each distinct UMI of a position and cell is a node. A UMI with at least 2n - 1 copies has an edge to one with n that
differs in one letter. From the commonest down, each UMI that is still free founds a molecule, which takes all the free
UMIs that it can reach. N is a letter like any other. Copies with no UMI join the molecule of the commonest.

Edges are found by looking up the hash of each possible change, so the time is near-linear in the number of UMIs.
"""

from typing import NamedTuple

import numpy as np

from pygpu.alignments.umis import Barcodes, letter_hash
from pygpu.formats.bases import N, letter_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_COUNT_BITS = 31
_FREE = -1


class _Nodes(NamedTuple):
    """The distinct UMIs, sorted by graph and then by hash. A graph is those of one position and cell."""

    umis: Barcodes
    copies: Int64s
    first_row: Int64s
    graph: Int64s
    graph_starts: Int64s  # by graph, and then the number of nodes


def order_by(backend: Backend, *columns: Int64s) -> Int64s:
    """Return the indices that sort rows stably by the first column, then by the second, and so on."""
    order = backend.order(columns[-1])
    for column in columns[-2::-1]:
        order = backend.take(order, backend.order(backend.take(column, order)))
    return order


def number_runs(backend: Backend, starts_run: Bytes) -> tuple[Int64s, Int64s]:
    """From a flag on each run's first row, return each row's run; and each run's start, and then the rows."""
    closed = backend.join([starts_run, backend.full(1, 1, np.uint8)])
    return backend.prefix_sums(closed[1:])[:-1], backend.where(closed)


@kernel()
def _flag_starts(
    item: int, positions: Int64s, rows: Int64s, barcodes: Barcodes, starts_graph: Bytes, starts_node: Bytes
) -> None:
    before = max(item - 1, 0)
    row, other = rows[item], rows[before]
    is_new = item == 0 or positions[item] != positions[before] or barcodes.cell[row] != barcodes.cell[other]
    starts_graph[item], starts_node[item] = is_new, is_new or barcodes.umi[row] != barcodes.umi[other]


@kernel(grain=256)
def _find_edges(
    node: int, data: Bytes, nodes: _Nodes, measuring: bool, starts: Int64s, degrees: Int32s, targets: Int64s
) -> None:
    """Count the edges that leave a node, or write their targets from starts[node]."""
    first, last = nodes.graph_starts[nodes.graph[node]], nodes.graph_starts[nodes.graph[node] + 1]
    hashes, degree = nodes.umis.umi, 0
    if last - first > 1 and (measuring or degrees[node]):
        for place in range(nodes.umis.length[node]):
            rest = hashes[node] ^ letter_hash(place, data[nodes.umis.start[node] + place])
            for code in range(N + 1):
                changed = rest ^ letter_hash(place, letter_of(code))
                other = max(first, upper_bound(hashes, first, last, changed) - 1)
                if other != node and hashes[other] == changed and nodes.copies[node] >= 2 * nodes.copies[other] - 1:
                    if not measuring:
                        targets[starts[node] + degree] = other
                    degree += 1
    degrees[node] = degree


@kernel()
def _rank_node(node: int, nodes: _Nodes, ranks: Int64s) -> None:
    """Order a graph's nodes from the commonest down, with that of no UMI last."""
    ranks[node] = (nodes.graph[node] << _COUNT_BITS) - (nodes.copies[node] if nodes.umis.length[node] else 0)


@portable
def _take(node: int, firsts: Int64s, queue: Int64s, tail: int) -> int:
    """Put a node in the queue, if it is free. Return the queue's new end."""
    if firsts[node] != _FREE:
        return tail
    firsts[node], queue[tail] = 0, node
    return tail + 1


@kernel(grain=1024)
def _search_graph(
    graph: int, nodes: _Nodes, ranked: Int64s, starts: Int64s, targets: Int64s, queue: Int64s, firsts: Int64s
) -> None:
    """Find a graph's molecules by breadth-first search, and give each node the first row of its molecule."""
    tail, last = nodes.graph_starts[graph], nodes.graph_starts[graph + 1]
    for rank in range(nodes.graph_starts[graph], last):
        start, head, first_row = tail, tail, nodes.first_row[ranked[rank]]
        tail = _take(ranked[rank], firsts, queue, tail)
        if not nodes.umis.length[ranked[last - 1]]:
            tail = _take(ranked[last - 1], firsts, queue, tail)
        while head < tail:
            node, head = queue[head], head + 1
            first_row = min(first_row, nodes.first_row[node])
            for edge in range(starts[node], starts[node + 1]):
                tail = _take(targets[edge], firsts, queue, tail)
        for place in range(start, tail):
            firsts[queue[place]] = first_row


def _search(backend: Backend, data: Bytes, nodes: _Nodes) -> Int64s:
    """Return the first row of each node's molecule."""
    count = len(nodes.copies)
    degrees, ranks = backend.empty(count, np.int32), backend.empty(count, np.int64)
    _find_edges(backend, count, data, nodes, True, ranks, degrees, ranks)
    starts, edges = backend.offsets(degrees)
    targets = backend.empty(edges, np.int64)
    _find_edges(backend, count, data, nodes, False, starts, degrees, targets)
    _rank_node(backend, count, nodes, ranks)
    queue, firsts = backend.empty(count, np.int64), backend.full(count, _FREE, np.int64)
    _search_graph(backend, len(nodes.graph_starts) - 1, nodes, backend.order(ranks), starts, targets, queue, firsts)
    return firsts


@kernel()
def _count_copies(node: int, starts: Int64s, copies: Int64s) -> None:
    copies[node] = starts[node + 1] - starts[node]


def first_of_molecule(backend: Backend, data: Bytes, barcodes: Barcodes, rows: Int64s, positions: Int64s) -> Int64s:
    """Return, for each of these ascending rows of `barcodes`, the first that is of its molecule.

    `positions` has the same number for those that may be. Among equally common UMIs, the lower hash goes first.
    """
    take = backend.take
    order = order_by(backend, positions, take(barcodes.cell, rows), take(barcodes.umi, rows))
    rows = take(rows, order)
    starts_graph, starts_node = backend.empty(len(rows), np.uint8), backend.empty(len(rows), np.uint8)
    _flag_starts(backend, len(rows), take(positions, order), rows, barcodes, starts_graph, starts_node)
    node_of_row, starts = number_runs(backend, starts_node)
    first_rows, copies = take(rows, starts[:-1]), backend.empty(len(starts) - 1, np.int64)
    _count_copies(backend, len(copies), starts, copies)
    umis = Barcodes._make(take(column, first_rows) for column in barcodes)
    nodes = _Nodes(umis, copies, first_rows, *number_runs(backend, take(starts_graph, starts[:-1])))
    firsts = backend.empty(len(rows), np.int64)
    backend.put(firsts, order, take(_search(backend, data, nodes), node_of_row))
    return firsts
