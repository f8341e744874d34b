"""Gather the metrics that a report shows of a network and of a listing."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from pygpu.formats.networks.edges import Network
from pygpu.graph.engine import ResultRows
from pygpu.graph.listing.rows import on_host, row_count, sizes_of, slice_rows
from pygpu.graph.listing.shards import StrPath
from pygpu.report.metrics_files import metrics_text
from pygpu.report.page import page_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s

DRAWN_SETS, DRAWN_MEMBERS = 12, 100


def _distinct_edges(network: Network, kept: Any, directed: bool) -> tuple[Int64s, Int64s]:
    """Return the distinct edges among those that the mask `kept` selects, without loops and closed edges."""
    kept = kept & np.not_equal(network.sources, network.targets) & np.not_equal(network.weights, np.inf)
    ends = np.array([np.asarray(network.sources)[kept], np.asarray(network.targets)[kept]], np.int64)
    sources, targets = ends if directed else (ends.min(axis=0), ends.max(axis=0))
    keys = np.sort((sources << 32) | targets)
    return np.divmod(keys[np.diff(keys, prepend=-1) != 0], 1 << 32)


def _network_metrics(network: Network) -> dict[str, Any]:
    closed = np.equal(network.weights, np.inf)
    loops = int(np.count_nonzero(np.equal(network.sources, network.targets) & ~closed))
    sources, targets = _distinct_edges(network, True, network.directed)
    degrees, vertices = np.unique(
        np.bincount(np.concatenate([sources, targets]), minlength=len(network.names)), return_counts=True
    )
    return {
        "vertices": len(network.names),
        "edges": len(sources),
        "directed": bool(network.directed),
        "loops": loops,
        "repeats": int(np.count_nonzero(~closed)) - loops - len(sources),
        "closed": int(np.count_nonzero(closed)),
        "degrees": {"degree": degrees.tolist(), "vertices": vertices.tolist()},
    }


def _complex_metrics(network: Network, members: Int32s) -> dict[str, Any]:
    """Describe one set for drawing.

    `drawn` has indices into `members`, by descending degree within the set. `drawn_edges` joins indices into `drawn`.
    """
    inside = np.zeros(len(network.names), bool)
    inside[members] = True
    ends = members.searchsorted(_distinct_edges(network, inside[network.sources] & inside[network.targets], False))
    degrees = np.bincount(ends.ravel(), minlength=len(members))
    order = np.argsort(-degrees, kind="stable")
    ranks = np.sort(order.argsort()[ends], axis=0)
    pairs = sorted(ranks[:, ranks[1] < DRAWN_MEMBERS].T.tolist())
    return {
        "members": [str(network.names[member]) for member in members.tolist()],
        "edges": ends.shape[1],
        "drawn": order[:DRAWN_MEMBERS].tolist(),
        "drawn_edges": " ".join(f"{a}-{b}" for a, b in pairs),
    }


class ListingSummary:
    """Watches a listing pass, and keeps its first sets and how many it has of each size."""

    def __init__(self) -> None:
        self.found = 0  # the number of sets before overlaps were merged
        self._sizes: Counter[int] = Counter()
        self._first: list[Int32s] = []

    @property
    def listed(self) -> int:
        return self._sizes.total()

    def add(self, backend: Backend, rows: ResultRows) -> ResultRows:
        counts = np.bincount(backend.to_host(sizes_of(rows)))
        self._sizes.update({size: int(counts[size]) for size in np.flatnonzero(counts).tolist()})
        if room := min(DRAWN_SETS - len(self._first), row_count(rows)):
            offsets, vertices = on_host(backend, slice_rows(rows, 0, room))
            self._first += np.split(vertices.copy(), offsets[1:-1])
        return rows

    def metrics(self, network: Network, job: dict[str, Any], top: int | None, overlap: float | None) -> dict[str, Any]:
        sizes = sorted(self._sizes)
        return {
            "search": job,
            "top": top and int(top),
            "merged": overlap and {"overlap": float(overlap), "sets": self.found},
            "sizes": {"size": sizes, "sets": [self._sizes[size] for size in sizes]},
            "first": [_complex_metrics(network, members) for members in self._first],
        }


def network_report(report: StrPath, name: str, network: Network, kind: str, metrics: dict[str, Any]) -> bytes:
    """Return a page or, for a name that ends in .json, the metrics that `pygpu report` makes it from."""
    text = metrics_text(kind, name, {"network": _network_metrics(network), **metrics})
    return text.encode() if Path(report).suffix.lower() == ".json" else page_of(Path(report), text)
