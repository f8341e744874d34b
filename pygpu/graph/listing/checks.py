"""Check a search's output options, so that a mistake is refused before any work."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pygpu.errors import OutputError, UsageError, check_range, writing
from pygpu.formats.outputs import check_plain_outputs
from pygpu.graph.listing.shards import StrPath, is_shard

MOST_RESULTS = (1 << 62) - 1
_REPORT_SUFFIXES = ".html", ".htm", ".json"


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


def _check_shard(output: StrPath | None, shard: tuple[int, int] | None) -> None:
    if shard and not is_shard(output):
        raise UsageError("--shard needs -o with a name that ends in .shard, for `pygpu graph merge`")
    if is_shard(output) and not shard:
        raise UsageError(f"{output} is a shard's name: give --shard I/N, or another name")


def _check_files(output: StrPath | None, report: StrPath | None, inputs: Sequence[StrPath | None]) -> None:
    check_plain_outputs([output, report], inputs)
    if report is not None and Path(report).suffix.lower() not in _REPORT_SUFFIXES:
        raise UsageError(f"{report}: expected a report's name to end in .html, or in .json for `pygpu report`")
    if output is not None and report is not None and os.path.realpath(output) == os.path.realpath(report):
        raise UsageError("-o and --report need a file each")
    if output is not None and Path(output).suffix.lower() in _REPORT_SUFFIXES:
        raise UsageError(f"{output} is a report's name, and -o writes text with tabs. Give another, or see --report")
    for path in (Path(file) for file in (output, report) if file is not None and Path(file) != Path("-")):
        with writing(path):
            if path.is_dir():
                raise OutputError(f"cannot write {path}: it is a folder")
            if not (path.is_char_device() or path.is_fifo()):
                tempfile.TemporaryFile(dir=next(filter(Path.exists, path.absolute().parents))).close()


def check_table_outputs(
    output: StrPath | None,
    *,
    inputs: Sequence[StrPath | None] = (),
    shard: tuple[int, int] | None = None,
    report: StrPath | None = None,
) -> None:
    """Check the outputs of a command that writes a table. Unlike a listing's, its shard cannot be text."""
    _check_files(output, report, inputs)
    _check_shard(output, shard)
    if is_gmt(output, False):
        raise UsageError(f"{output}: GMT is for sets of vertices, and this is a table")
    if report is not None and shard:
        raise UsageError("a shard has no report: give --report to `pygpu graph merge`")


def check_outputs(
    output: StrPath | None = None,
    *,
    inputs: Sequence[StrPath | None] = (),
    shard: tuple[int, int] | None = None,
    ordered: bool = False,
    count: bool = False,
    top: int | None = None,
    merge_overlaps: float | None = None,
    gmt: bool = False,
    report: StrPath | None = None,
) -> None:
    """Check the arguments of `Listing.write`. `inputs` are the files that will be read."""
    _check_files(output, report, inputs)
    check_selection(top, merge_overlaps, ordered, bool(shard))
    if is_shard(output):
        _check_shard(output, shard)
    for_sets = {"GMT": is_gmt(output, gmt), "--report": report}
    for option, given in (for_sets | {"--top": top, "--merge-overlaps": merge_overlaps}).items():
        if given and count:
            raise UsageError(f"{option} is for a listing, not a count")
        if given and option in for_sets:
            _check_whole_sets(option, ordered, bool(shard))
