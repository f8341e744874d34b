"""Refuse a listing's outputs before any work."""

import os
from collections.abc import Sequence
from pathlib import Path

from pygpu.errors import UsageError, check_range
from pygpu.formats.outputs import check_plain_outputs
from pygpu.graph.listing.reports import check_report
from pygpu.graph.listing.shards import StrPath, check_shard_output, is_shard

MOST_RESULTS = (1 << 62) - 1


def is_gmt(output: StrPath | None, gmt: bool) -> bool:
    return gmt or (output is not None and Path(output).suffix.lower() == ".gmt")


def check_selection(top: int | None, merge_overlaps: float | None, ordered: bool, sharded: bool) -> None:
    check_range("top", top, 1, MOST_RESULTS)
    if merge_overlaps is not None:
        if not 0 < merge_overlaps <= 1:
            raise UsageError(f"--merge-overlaps must be above 0 and at most 1, such as 0.5, not {merge_overlaps!r}")
        _check_whole_sets("--merge-overlaps", ordered, sharded)


def _check_whole_sets(option: str, ordered: bool, sharded: bool) -> None:
    if ordered:
        raise UsageError(f"{option} is for sets of vertices, and these are matches")
    if sharded:
        raise UsageError(f"{option} needs all the shards: give it to `pygpu graph merge`")


def check_outputs(
    output: StrPath | None = None,
    *,
    inputs: Sequence[StrPath] = (),
    shard: tuple[int, int] | None = None,
    ordered: bool = False,
    count: bool = False,
    top: int | None = None,
    merge_overlaps: float | None = None,
    gmt: bool = False,
    report: StrPath | None = None,
) -> None:
    """Take the arguments of `Listing.write`, with the files that will be read."""
    check_plain_outputs([output, report], inputs)
    check_selection(top, merge_overlaps, ordered, bool(shard))
    check_report(report)
    if is_shard(output):
        check_shard_output(output, shard)
    for_sets = {"GMT": is_gmt(output, gmt), "--report": report}
    for option, given in (for_sets | {"--top": top, "--merge-overlaps": merge_overlaps}).items():
        if given and count:
            raise UsageError(f"{option} is for a listing, not a count")
        if given and option in for_sets:
            _check_whole_sets(option, ordered, bool(shard))
    if output is not None and report is not None and os.path.realpath(output) == os.path.realpath(report):
        raise UsageError("the listing and --report need a file each")
