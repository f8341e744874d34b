"""The function behind `pygpu graph merge`."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from typing import Any

from pygpu.errors import InputError, UsageError
from pygpu.formats.outputs import open_output
from pygpu.graph.engine import Engine, Options, ResultRows
from pygpu.graph.frequent.api import merge_frequent
from pygpu.graph.listing import Listing, check_outputs
from pygpu.graph.listing.checks import is_gmt
from pygpu.graph.listing.rows import on_device, row_count
from pygpu.graph.listing.shards import Shards, StrPath, blaming
from pygpu.graph.matching.api import merge_counts
from pygpu.graph.motifs.census import merge_census
from pygpu.runtime.backends.choice import Device

# For each command that writes a table, the function that writes it, and its report, from shards.
TABLES: dict[str, Callable[[Shards, StrPath | None, StrPath | None], None]] = {
    "motifs": merge_census,
    "frequent": merge_frequent,
    "match-table": merge_counts,
}


class _StoredSearch:
    """Stands in for a search, with the results that its shards hold."""

    def __init__(self, shards: Shards) -> None:
        self._shards, self.ordered = shards, shards.job["output"] == "matches"
        self.job = {key: value for key, value in shards.job.items() if key not in ("output", "top")}

    def count(self, engine: Engine) -> int:
        return sum(map(row_count, self._shards.pieces(None)))

    def found(self, engine: Engine, wanted: int | None) -> Iterator[ResultRows]:
        return (on_device(engine.backend, rows) for rows in self._shards.pieces(wanted))


def merge_shards(
    shards: Iterable[StrPath],
    output: StrPath | None = None,
    *,
    top: int | None = None,
    merge_overlaps: float | None = None,
    gmt: bool = False,
    report: StrPath | None = None,
    name: str | None = None,
    device: Device = "auto",
    threads: int | None = None,
    memory: int | None = None,
    tmp_dir: StrPath | None = None,
) -> None:
    """Write what one run would have, from all its shards. The options are those of `pygpu graph merge`."""
    if isinstance(shards, str | PathLike) or not (shards := list(shards)):
        raise UsageError(f"expected a list of shards, found {shards!r}")
    options = Options(device=device, threads=threads, memory=memory, tmp_dir=tmp_dir)
    choices: dict[str, Any] = {"top": top, "merge_overlaps": merge_overlaps, "gmt": gmt, "report": report}
    check_outputs(output, inputs=shards, **choices)
    parts = Shards(shards)
    parts.name, any_shard = name or parts.name, f"{shards[0]}{' or another shard' * (len(shards) > 1)}"
    if merge_table := TABLES.get(parts.job["command"]):
        if top or merge_overlaps or is_gmt(output, gmt):
            raise UsageError("--top, --merge-overlaps and GMT are for listings, and these shards hold a table")
        with blaming(any_shard):
            merge_table(parts, output, report)
    elif "output" not in parts.job:
        raise InputError(f"{shards[0]}: this pygpu cannot merge shards of {parts.job['command']!r}. Upgrade pygpu")
    elif parts.job["output"] == "count":
        check_outputs(output, count=True, **choices)
        with blaming(any_shard), open_output(output) as file:
            file.write(b"%d\n" % sum(parts.contents))
    else:
        if kept := parts.job.get("top"):
            if merge_overlaps or (top or kept) > kept:
                option = "--merge-overlaps" if merge_overlaps else f"--top {top}"
                raise UsageError(f"{option} needs more than each shard's first {kept}. Run the shards without a limit")
            choices["top"] = top or kept
        Listing(parts.network, _StoredSearch(parts), options).write(output, name=parts.name, **choices)
