"""The function behind `pygpu graph motifs`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

from pygpu.errors import UsageError, check_choice, check_range
from pygpu.formats.networks.edges import Network, check_network
from pygpu.formats.outputs import outputs_together
from pygpu.graph.engine import EngineOptions, Options, build_graph, open_engine
from pygpu.graph.listing import check_table_outputs
from pygpu.graph.listing.reports import network_report
from pygpu.graph.listing.shards import Shards, StrPath, write_shard
from pygpu.graph.motifs.counting import COUNT_SCALE, count_patterns
from pygpu.graph.motifs.graphlets import Graphlet, catalogue
from pygpu.run_log import logged_run
from pygpu.runtime.progress import Progress

MOST_SHUFFLES = 100_000


@dataclass(frozen=True)
class Motif:
    """A row of the table. Without shuffles, the last four are None."""

    id: int
    name: str
    pattern: str
    count: int
    mean: float | None = None
    sd: float | None = None
    z: float | None = None
    p: float | None = None


def check_job(size: int, directed: bool, shuffles: int, seed: int) -> None:
    check_choice("--size", size, (3, 4, 5))
    check_range("shuffles", shuffles, 0, MOST_SHUFFLES)
    check_range("seed", seed, 0, 2**63 - 1)
    if directed and size == 5:
        raise UsageError("directed motifs have 3 or 4 vertices, not 5. Give a smaller --size, or --undirected")


def _spelled(pattern: Graphlet, directed: bool) -> str:
    """Write a graphlet in the notation of `pygpu graph match`."""
    return ",".join(f"{a + 1}{'->'[directed]}{b + 1}" for a, b in pattern.arcs if directed or a < b)


def _scored(pattern: Graphlet, directed: bool, count: int, others: list[int]) -> Motif:
    """Score a count against those of the shuffles, by z-score and empirical p-value.

    The sums are exact integers, so that the floats do not depend on the order of the shuffles.
    """
    motif = Motif(pattern.id, pattern.name, _spelled(pattern, directed), count)
    if not (shuffles := len(others)):
        return motif
    total = sum(others)
    spread = shuffles * sum(other * other for other in others) - total * total
    sd = math.sqrt(spread / (shuffles * (shuffles - 1))) if shuffles > 1 else math.nan
    z = (count * shuffles - total) / shuffles / sd if sd else math.nan
    p = (1 + sum(other >= count for other in others)) / (1 + shuffles)
    return replace(motif, mean=total / shuffles, sd=sd, z=z, p=p)


def _line(motif: Motif) -> str:
    cells = [str(motif.id), motif.name, motif.pattern, str(motif.count)]
    if motif.p is not None:
        cells += [f"{value:z.3f}".replace("nan", "NaN") for value in (motif.mean, motif.sd, motif.z)]
        cells.append(f"{motif.p:.4g}")
    return "\t".join(cells) + "\n"


def _motif_metrics(motif: Motif, pattern: Graphlet) -> dict[str, Any]:
    scores = {"mean": motif.mean, "sd": motif.sd, "z": motif.z, "p": motif.p}
    scores = {key: None if value is None or math.isnan(value) else value for key, value in scores.items()}
    return {"name": motif.name or f"id {motif.id}", "edges": pattern.arcs, "count": motif.count, **scores}


class Census:
    """What `count_motifs` returns."""

    def __init__(
        self, network: Network, job: dict[str, Any], shard: tuple[int, int] | None, rows: list[list[int]]
    ) -> None:
        self._network, self._job, self._shard, self._rows = network, job, shard, rows
        self._patterns = catalogue(job["size"], job["directed"]).patterns

    @cached_property
    def motifs(self) -> list[Motif]:
        """Every connected pattern of the size, by id."""
        if self._shard:
            raise UsageError("a shard holds only a share of the census: write it, and merge it with the others")
        columns = ([scaled // COUNT_SCALE for scaled in column] for column in zip(*self._rows, strict=True))
        return [
            _scored(pattern, self._job["directed"], count, others)
            for pattern, (count, *others) in zip(self._patterns, columns, strict=True)
        ]

    @logged_run()
    def write(self, output: StrPath | None = None, *, report: StrPath | None = None, name: str = "network") -> None:
        """Write the table, by default to standard output, or the shard. `name` titles the report."""
        check_table_outputs(output, shard=self._shard, report=report)
        if self._shard:
            return write_shard(output, self._shard, self._network, self._job, self._rows, name)
        titles = "id\tname\tpattern\tcount" + "\tmean\tsd\tz\tp" * bool(self._job["shuffles"]) + "\n"
        with outputs_together() as open_one:
            if report is not None:
                metrics = {key: self._job[key] for key in ("size", "directed", "shuffles")}
                metrics["motifs"] = list(map(_motif_metrics, self.motifs, self._patterns))
                page = network_report(report, name, self._network, "motifs", metrics)
                (file := open_one(report)).write(page)
                file.flush()  # so that a failure leaves nothing on standard output
            open_one(output).write("".join([titles, *map(_line, self.motifs)]).encode())


def count_motifs(
    network: Network,
    size: int = 3,
    *,
    shuffles: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[EngineOptions],
) -> Census:
    """Count the connected induced subgraphs of `size` vertices. The options are those of `pygpu graph motifs`."""
    check_network(network)
    check_job(size, directed := bool(network.directed), shuffles, seed)
    job = {"command": "motifs", "size": int(size), "directed": directed, "shuffles": int(shuffles), "seed": int(seed)}
    with open_engine(chosen := Options(**options)) as engine:
        graph = build_graph(engine.backend, network, directed)
        rows = count_patterns(engine, graph, catalogue(int(size), directed), int(shuffles), int(seed), progress)
    return Census(network, job, chosen.shard, rows)


def merge_census(shards: Shards, output: StrPath | None, report: StrPath | None) -> None:
    check_job(*(shards.job[key] for key in ("size", "directed", "shuffles", "seed")))
    counts = [sum(scaled) for scaled in zip(*(rows[0] for rows in shards.contents), strict=True)]
    rows = [counts, *(row for rows in shards.contents for row in rows[1:])]
    Census(shards.network, shards.job, None, rows).write(output, report=report, name=shards.name)
