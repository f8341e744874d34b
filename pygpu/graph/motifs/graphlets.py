"""The catalogue of graphlets, the connected patterns of a size: their ids, names, and copies within each other."""

import functools
from collections import Counter
from collections.abc import Sequence
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.graph.engine import BOTH, IN, OUT
from pygpu.runtime.kernels import Int16s, portable

LETTERS = "ABCDE"
PAIRS = [(first, second) for second in range(len(LETTERS)) for first in range(second)]
SIGNS = {"-": BOTH, ">": OUT, "<>": BOTH}
NAMES = {
    "path": ["A-B B-C", "A-B B-C C-D", "A-B B-C C-D D-E"],
    "triangle": ["A-B A-C B-C"],
    "star": ["A-B A-C A-D", "A-B A-C A-D A-E"],
    "tailed triangle": ["A-B A-C B-C A-D"],
    "cycle": ["A-B B-C C-D A-D", "A-B B-C C-D D-E A-E"],
    "diamond": ["A-B A-C B-C A-D B-D"],
    "clique": ["A-B A-C B-C A-D B-D C-D", "A-B A-C B-C A-D B-D C-D A-E B-E C-E D-E"],
    "fork": ["A-B A-C A-D D-E"],
    "cricket": ["A-B A-C B-C A-D A-E"],
    "tadpole": ["A-B A-C B-C A-D D-E"],
    "bull": ["A-B A-C B-C A-D B-E"],
    "banner": ["A-B B-C C-D A-D A-E"],
    "bow tie": ["A-B A-C B-C A-D A-E D-E"],
    "dart": ["A-B A-C B-C A-D B-D A-E"],
    "kite": ["A-B A-C B-C A-D B-D C-E"],
    "house": ["A-B B-C C-D A-D A-E B-E"],
    "biclique": ["A-C A-D A-E B-C B-D B-E"],
    "book": ["A-B A-C A-D A-E B-C B-D B-E"],
    "tailed clique": ["A-B A-C B-C A-D B-D C-D A-E"],
    "gem": ["A-B A-C A-D A-E B-C C-D D-E"],
    "broken wheel": ["A-C A-D A-E B-C B-D B-E C-D"],
    "hatted clique": ["A-B A-C B-C A-D B-D C-D A-E B-E"],
    "wheel": ["A-B A-C A-D A-E B-C C-D D-E B-E"],
    "clique less an edge": ["A-B A-C B-C A-D B-D C-D A-E B-E C-E"],
}
DIRECTED_NAMES = {
    "fan-out": ["A>B A>C", "A>B A>C A>D"],
    "fan-in": ["B>A C>A", "B>A C>A D>A"],
    "chain": ["A>B B>C", "A>B B>C C>D"],
    "feed-forward loop": ["A>B B>C A>C"],
    "feedback loop": ["A>B B>C C>A", "A>B B>C C>D D>A"],
    "regulated mutual pair": ["A>B A>C B<>C"],
    "regulating mutual pair": ["A<>B A>C B>C"],
    "semi-clique": ["A<>B A<>C B>C"],
    "clique": ["A<>B A<>C B<>C", "A<>B A<>C B<>C A<>D B<>D C<>D"],
    "bi-fan": ["A>C A>D B>C B>D"],
    "bi-parallel": ["A>B A>C B>D C>D"],
    "two-output feed-forward loop": ["A>B A>C B>C A>D B>D"],
}


class Graphlet(NamedTuple):
    id: int  # as in mfinder: the adjacency matrix as a binary number, in the vertex order that makes it least
    name: str
    arcs: list[tuple[int, int]]  # an edge that leads both ways has two
    undirected_name: str  # its name when directions are ignored
    contains: dict[
        int, int
    ]  # by index: the copies of each other graphlet that come of removing all edges of some pairs


class Catalogue(NamedTuple):
    """The graphlets of one size, and a table that classifies any graph of that size by its code.

    A code has two bits for each of PAIRS, from the lowest: the pair's ways, as the first of the two vertices sees them.
    """

    size: int
    directed: bool
    patterns: list[Graphlet]  # by id
    indices: Int16s  # by code: its index in `patterns`, or -1 if it is not connected


@portable
def code(ab: int, ac: int, bc: int, ad: int, bd: int, cd: int) -> int:
    """Return the code of a graph on A, B, C and D, from the ways of each pair."""
    return ab | (ac << 2) | (bc << 4) | (ad << 6) | (bd << 8) | (cd << 10)


@portable
def opposite(way: int) -> int:
    """Return an edge's way as its other end sees it: OUT and IN swap."""
    return (way >> 1) | ((way & 1) << 1)


def _arcs(edges: str) -> list[tuple[int, int]]:
    """Read a pattern's edges. One that leads both ways gives two arcs."""
    ends = [(LETTERS.index(edge[0]), LETTERS.index(edge[-1]), SIGNS[edge[1:-1]]) for edge in edges.split()]
    return [arc for a, b, way in ends for arc in [(a, b), (b, a)][: 1 + (way == BOTH)]]


def _code_of(joined: Sequence[tuple[int, int]]) -> int:
    return sum((OUT * ((a, b) in joined) + IN * ((b, a) in joined)) << (2 * pair) for pair, (a, b) in enumerate(PAIRS))


def _subgraph_codes(whole: int) -> list[int]:
    """Return the codes that come of removing the edges of one or more pairs."""
    ways = [way for pair in range(len(PAIRS)) if (way := whole & (BOTH << (2 * pair)))]
    return [sum(kept) for kept in product(*((0, way) for way in ways))][:-1]


def _classify(size: int, directed: bool) -> tuple[list[int], Int16s]:
    """Return the ids of the isomorphism classes, and each code's index among them. Every vertex order is tried."""
    first, second = np.array(PAIRS[: size * (size - 1) // 2]).T
    ways = np.array(list(product((0, OUT, IN, BOTH) if directed else (0, BOTH), repeat=len(first))))
    matrices = np.zeros((len(ways), size, size), np.int64)
    matrices[:, first, second], matrices[:, second, first] = ways & 1, ways >> 1
    joined = matrices + matrices.transpose(0, 2, 1) + np.eye(size, dtype=np.int64)
    connected = np.linalg.matrix_power(joined, size - 1).all((1, 2))
    orders = np.array(list(permutations(range(size))))
    bits = 1 << (orders[:, :, None] * size + orders[:, None, :])
    ids, kinds = np.unique(np.tensordot(matrices[connected], bits, ((1, 2), (1, 2))).min(1), return_inverse=True)
    indices = np.full(4 ** len(first), -1, np.int16)
    indices[ways[connected] @ 4 ** np.arange(len(first))] = kinds
    return ids.tolist(), indices


@functools.cache
def catalogue(size: int, directed: bool) -> Catalogue:
    def by_place(names: dict[str, list[str]]) -> dict[int, str]:
        named = [(name, _arcs(edges)) for name, versions in names.items() for edges in versions]
        return {indices[_code_of(joined)]: name for name, joined in named if max(map(max, joined)) == size - 1}

    ids, indices = _classify(size, directed)
    names, undirected_names, patterns = by_place(DIRECTED_NAMES if directed else NAMES), by_place(NAMES), []
    for index, number in enumerate(ids):
        joined = [divmod(bit, size) for bit in range(size * size) if (number >> bit) & 1]
        undirected_name = undirected_names[indices[_code_of(joined + [(b, a) for a, b in joined])]]
        contains = Counter(part for part in indices[_subgraph_codes(_code_of(joined))].tolist() if part >= 0)
        patterns.append(Graphlet(number, names.get(index, ""), joined, undirected_name, contains))
    return Catalogue(size, directed, patterns, indices)


def induced_counts(patterns: Sequence[Graphlet], copies: NDArray[Any]) -> NDArray[Any]:
    """Turn counts of copies into counts of induced subgraphs. Each graphlet has a column.

    From the densest graphlet down, subtract the copies of others that its induced subgraphs contain.
    """
    counts = copies.copy()
    for index in sorted(range(len(patterns)), key=lambda index: -len(patterns[index].arcs)):
        for part, times in patterns[index].contains.items():
            counts[:, part] -= times * counts[:, index]
    return counts
