"""`Listing`, and the protocol by which it runs a search."""

from collections.abc import Generator, Hashable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

from pygpu.errors import writing
from pygpu.formats.networks.edges import Network, check_network
from pygpu.formats.outputs import is_stream, outputs_together
from pygpu.formats.transfers import write_pieces
from pygpu.graph.engine import Engine, Options, ResultRows, open_engine
from pygpu.graph.listing.checks import check_outputs, check_selection, is_gmt
from pygpu.graph.listing.overlaps import merge_sets
from pygpu.graph.listing.reports import ListingSummary, network_report
from pygpu.graph.listing.rows import on_device, on_host, row_count
from pygpu.graph.listing.shards import StrPath, is_shard, write_shard
from pygpu.graph.listing.sorting import ResultSorter
from pygpu.graph.listing.text import as_lines
from pygpu.run_log import logged_run
from pygpu.runtime.backends.base import Backend


class ListingSearch(Protocol):
    @property
    def ordered(self) -> bool:
        """Whether the order of a result's vertices matters, as in a match. If not, a result is a set."""

    @property
    def job(self) -> dict[str, Any]:
        """The "command", and each parameter that decides the answer, as JSON. The shards of a run agree in it."""

    def count(self, engine: Engine) -> int: ...

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        """Yield results in any order, with the network's vertex numbers. Only the first `wanted` need be there."""


class Listing:
    """The results of a search, which runs anew for each use.

    Sets come by falling size, and then by their members in the network's order. Matches come by their vertices.
    """

    def __init__(self, network: Network, search: ListingSearch, options: Options) -> None:
        check_network(network)
        self._network, self._search, self._options = network, search, options

    def count(self) -> int:
        """Count the results without storing them."""
        with open_engine(self._options) as engine:
            return self._search.count(engine)

    def __iter__(self) -> Iterator[tuple[Hashable, ...]]:
        return self._named(None, None)

    def top(self, n: int, *, merge_overlaps: float | None = None) -> list[tuple[Hashable, ...]]:
        """Return the first n results; or with `merge_overlaps`, the first n complexes that all of them merge into."""
        check_selection(n, merge_overlaps, self._search.ordered, bool(self._options.shard))
        return list(self._named(n, merge_overlaps))

    @logged_run()
    def write(
        self,
        output: StrPath | None = None,
        *,
        count: bool = False,
        top: int | None = None,
        merge_overlaps: float | None = None,
        gmt: bool = False,
        report: StrPath | None = None,
        name: str = "network",
    ) -> int:
        """Write a result a line, to standard output by default. Return how many were written or counted.

        The options are those of `pygpu graph cliques`. `name` is the network's, for the report.
        """
        shard, ordered = self._options.shard, self._search.ordered
        choices: dict[str, Any] = {"count": count, "top": top, "merge_overlaps": merge_overlaps, "gmt": gmt}
        check_outputs(output, shard=shard, ordered=ordered, report=report, **choices)
        if shard and is_shard(output):
            return self._write_shard(output, shard, count, top, name)
        with outputs_together() as open_one:
            file = open_one(output)
            if count:
                file.write(b"%d\n" % (found := self.count()))
                return found
            report_file, summary = open_one(report) if report else None, ListingSummary()
            with writing(output or "standard output"):
                with self._pieces(top, merge_overlaps, output, summary) as (backend, pieces):
                    lines = as_lines(backend, self._network.names, pieces, is_gmt(output, gmt))
                    write_pieces(backend, ((file, text) for text in lines))
                file.flush()
            if report and report_file:
                network, job = replace(self._network, directed=False), self._search.job  # as the search saw it
                metrics = summary.metrics(network, job, top, merge_overlaps)
                report_file.write(network_report(report, name, network, job["command"], metrics))
            return summary.listed

    def _write_shard(
        self, output: StrPath | None, shard: tuple[int, int], count: bool, top: int | None, name: str
    ) -> int:
        kind = "count" if count else "matches" if self._search.ordered else "sets"
        job = self._search.job | {"output": kind, "top": top and int(top)}
        if count:
            write_shard(output, shard, self._network, job, found := int(self.count()), name)
            return found
        with self._pieces(top, None, output, summary := ListingSummary()) as (backend, pieces):
            write_shard(output, shard, self._network, job, None, name, (on_host(backend, rows) for rows in pieces))
        return summary.listed

    def _named(self, top: int | None, merge_overlaps: float | None) -> Iterator[tuple[Hashable, ...]]:
        name_of = self._network.names.__getitem__
        with self._pieces(top, merge_overlaps, None, ListingSummary()) as (backend, pieces):
            for offsets, vertices in (on_host(backend, rows) for rows in pieces):
                for start, end in pairwise(offsets.tolist()):
                    yield tuple(map(name_of, vertices[start:end].tolist()))

    @contextmanager
    def _pieces(
        self, top: int | None, merge_overlaps: float | None, output: StrPath | None, summary: ListingSummary
    ) -> Iterator[tuple[Backend, Iterable[ResultRows]]]:
        """Give the back end, and the results in order, in pieces on the device. Each piece is added to `summary`."""
        vertices, wanted = len(self._network.names), None if merge_overlaps else top

        def pieces(engine: Engine) -> Generator[ResultRows]:
            backend = engine.backend
            sorter = ResultSorter(backend, vertices, self._options.memory, _spill_folder(output, self._options.tmp_dir))
            with closing(sorter.sorted(self._search.found(engine, wanted), self._search.ordered, wanted)) as results:
                if not merge_overlaps:
                    yield from results
                    return
                sets = (on_host(backend, rows) for rows in results)
                complexes, summary.found = merge_sets(sets, vertices, merge_overlaps, top)
            if row_count(complexes):
                yield on_device(backend, complexes)

        with open_engine(self._options) as engine, closing(pieces(engine)) as results:
            yield engine.backend, (summary.add(engine.backend, rows) for rows in results)


def _spill_folder(output: StrPath | None, tmp_dir: StrPath | None) -> Path | None:
    """By default, spill beside the output file, as the other commands do. A stream has no folder: return None."""
    if tmp_dir is not None:
        return Path(tmp_dir)
    return None if output is None or is_stream(Path(output)) else Path(output).parent
