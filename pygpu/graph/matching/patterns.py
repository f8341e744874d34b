"""Patterns (query graphs) as adjacency bitmasks, and the notation that writes one on a line, such as `1-2,2-3`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np

from pygpu.errors import InputError, UsageError
from pygpu.formats.networks.edges import Network, check_network, checked_ends
from pygpu.graph.matching.symmetry import MOST_VERTICES

_END = r"([0-9]{1,9})(?::([^\s,:>-]*))?"
_EDGE = re.compile(f"{_END}([->]){_END}")
_ESCAPED = re.compile(r"""[\s\x00-\x1f%,:>"'-]""")


def bits_of(mask: int) -> Iterator[int]:
    """Yield the numbers of a mask's set bits, in ascending order."""
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


@dataclass(frozen=True)
class QueryGraph:
    """Bit w of outs[v] and bit v of ins[w] are an edge from v to w. An undirected edge leads both ways."""

    labels: Sequence[str] | None
    outs: Sequence[int]
    ins: Sequence[int]

    def __len__(self) -> int:
        return len(self.outs)

    @property
    def joined(self) -> list[int]:
        """For each vertex, a mask of its neighbours in either direction."""
        return [outs | ins for outs, ins in zip(self.outs, self.ins, strict=True)]

    def reordered(self, order: Sequence[int]) -> "QueryGraph":
        """Return the pattern in which vertex i is the old order[i]."""
        places = {vertex: place for place, vertex in enumerate(order)}
        outs, ins = ([sum(1 << places[w] for w in bits_of(rows[v])) for v in order] for rows in (self.outs, self.ins))
        return QueryGraph(self.labels and [self.labels[vertex] for vertex in order], outs, ins)


def check_pattern(pattern: Network, name: str) -> None:
    size = len(pattern.names)
    if not 1 <= size <= MOST_VERTICES:
        raise InputError(f"{name} has {size:,} vertices, and a pattern may have 1 to {MOST_VERTICES}")
    sources, targets = checked_ends(pattern, name)
    for loop in np.flatnonzero(sources == targets)[:1]:
        vertex = pattern.names[sources[loop]]
        raise InputError(f"{name} joins {vertex} to itself, and loops are not matched. Remove that edge")


def as_pattern(pattern: Network | str, network: Network, name: str = "the pattern") -> QueryGraph:
    """Check that a pattern can be sought in the network, and convert it."""
    check_network(network)
    pattern = parse_pattern(pattern) if isinstance(pattern, str) else pattern
    if not isinstance(pattern, Network):
        raise UsageError(
            f"{name} must be a Network or edges such as '1-2,2-3', not a {type(pattern).__name__}. "
            "read_patterns(path) gives each pattern of a file as a pair: its name and its Network"
        )
    check_pattern(pattern, name)
    if pattern.directed != network.directed:
        directed, other = (name, "the network") if pattern.directed else ("the network", name)
        raise InputError(f"{directed} is directed and {other} is not. Give --directed or --undirected")
    if pattern.labels is not None and network.labels is None:
        raise InputError(f"{name} has labels and the network has none. Give --labels or --ignore-labels")
    outs, ins = [0] * len(pattern.names), [0] * len(pattern.names)
    edges = np.column_stack([pattern.sources, pattern.targets]).astype(int)[np.not_equal(pattern.weights, np.inf)]
    for source, target in edges.tolist() + ([] if pattern.directed else edges[:, ::-1].tolist()):
        outs[source] |= 1 << target
        ins[target] |= 1 << source
    return QueryGraph(pattern.labels, outs, ins)


def escaped(label: str) -> str:
    """Percent-encode the characters of a label that the notation, a shell or a table would misread."""
    return _ESCAPED.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), label)


def is_notation(text: str) -> bool:
    return bool(_EDGE.fullmatch(text.split(",", maxsplit=1)[0].strip()))


def parse_pattern(text: str) -> Network:
    """Read edges such as `1-2,2-3`, `1>2,1>3` or `1:kinase-2:ligase,2-3:kinase`."""
    edges, signs, labels = [], set(), dict[int, str]()
    for part in text.split(","):
        if not (edge := _EDGE.fullmatch(part.strip())):
            raise InputError(f"pattern {text!r}: expected an edge such as 1-2, 1>2 or 1:A-2:B, found {part!r}")
        edges.append((int(edge[1]), int(edge[4])))
        signs.add(edge[3])
        for vertex, label in zip(edges[-1], (edge[2], edge[5]), strict=True):
            if label is not None and labels.setdefault(vertex, unquote(label)) != unquote(label):
                raise InputError(f"pattern {text!r}: vertex {vertex} has two labels")
    names, ends = np.unique(np.ravel(edges), return_inverse=True)
    if len(signs) > 1:
        raise InputError(f"pattern {text!r}: expected either - or > in all its edges, found both")
    if labels and (bare := set(names.tolist()) - set(labels)):
        raise InputError(f"pattern {text!r}: vertex {min(bare)} has no label. Label all vertices, or none")
    ordered = [labels[name] for name in sorted(labels)] or None
    return Network(names.tolist(), ends[::2], ends[1::2], np.ones(len(edges), np.int64), ">" in signs, ordered)
