"""Store one shard of a sample's alignments, and join a sample's shards. docs/commands/gather.md gives the format."""

import io
import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from pygpu.alignments.duplicate_keys import PLAIN_WORDS
from pygpu.alignments.flow_cells import widen_y
from pygpu.alignments.sample import AlignedSample, LaneReads
from pygpu.alignments.shard_plan import ShardPlan, close_gaps
from pygpu.alignments.stats.counts import SampleCounts
from pygpu.alignments.stats.outcomes import OUTCOMES
from pygpu.errors import InputError
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import Blocks
from pygpu.reads.read_groups import ReadGroup
from pygpu.run_log import Finding, current_run, in_order, note
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.sorting.buffer import Records
from pygpu.sorting.manifests import PYGPU_VERSION, Manifest, ShardFormat
from pygpu.sorting.runs import SortedRun, merge_runs, write_run

SUFFIX, MOST_SHARDS = ".shard", 1000
_FORMAT = ShardFormat(
    version=3,
    command="pygpu map --shard",
    member_order={"common": 1, PYGPU_VERSION: 1},
    corrupt="({error}). Copy or map it again",
    different="are not shards of one run: they differ in {subject}",
    repeated="Give each shard once",
    missing="Missing: {all}",
)
# A shard of the earlier formats has read all the lanes, so its numbers, notes and findings are the whole sample's.
# The first format's duplicate keys have no barcodes, and one bit less for y.
_FIRST_FORMAT, _SECOND_FORMAT = 1, 2
_MAGIC = b"pygpu shard, format "
_RUNS = "signatures", "records"  # the stored names of the duplicate keys and the BAM records
_COUNTS = "by_flag", "outcomes", "tallies"  # the last is the stored name of the histograms
_LANE_TABLE = "lanes_"  # starts the stored name of each table of `LaneResults`
_OFFSET_BYTES = 8
_COUNT, _NAMES = "number of reads", "read names or order"


class LaneResults(NamedTuple):
    """What the mapper has learnt of the lanes that a shard leads, and wants back after `gather`."""

    values: dict[str, Any]  # for JSON
    tables: dict[str, Int64s]


class ShardPart(NamedTuple):
    """A shard's part in its run."""

    plan: ShardPlan
    options: Mapping[str, str]  # the mapper's settings by name, which shards must share
    given_groups: Sequence[ReadGroup]  # before their reads gave them a PU
    lanes_read: Mapping[int, LaneReads]
    results: LaneResults


@dataclass(frozen=True)
class _Shard(Manifest):
    members: dict[str, Any]  # the rest of the manifest
    counts: dict[str, Any]  # arrays by name: _COUNTS, and the mapper's extra ones
    runs: dict[str, SortedRun]
    format_version: int
    results: LaneResults | None  # the earlier formats have none

    def identity(self) -> dict[str, Any]:
        """The read groups come last: their PU may come from the reads, and then a message should name the reads."""
        common = {"format": self.format_version, **self.common}
        if isinstance(common.get("options"), dict):  # in format 1 they are one string
            common |= {f"options: {name}": value for name, value in common.pop("options").items()}
        return dict(sorted(common.items(), key=lambda member: member[0] == "read groups"))


def _identify(reference: Reference, checksum: str) -> dict[str, Any]:
    return {"sequence": checksum, "names": f"{zlib.crc32(' '.join(reference.names).encode()):08x}"}


def write_shard(
    backend: Backend, reference: Reference, checksum: str, sample: AlignedSample, path: Path, part: ShardPart
) -> None:
    """`checksum` is of the reference's bases."""
    counts, plan = sample.counts, part.plan
    common = {
        "reference": _identify(reference, checksum),
        "sample name": sample.name,
        "read groups": part.given_groups,
        "duplicate marking": sample.mark_duplicates,
        "options": part.options,
        f"{_NAMES}, or in how their files are stored": plan.stored_files,
        "lanes": plan.first_templates,
    }
    members = {
        "programs": sample.programs,
        "notes": counts.notes,
        "findings": in_order(current_run().findings),
        "files": [str(reference.path), *(file for lane in plan.files for file in lane)],
        "platform units": [group.get("PU") for group in sample.read_groups],
        "lanes read": [[lane, *reads] for lane, reads in part.lanes_read.items()],
        "lane results": part.results.values,
    }
    manifest = _FORMAT.encode_manifest((plan.number, plan.total), common, members)
    tables: dict[str, Any] = {"manifest": np.frombuffer(manifest, np.uint8)}
    tables |= zip(_COUNTS, (counts.by_flag, counts.outcomes, counts.histograms), strict=True)
    tables |= counts.extra | {_LANE_TABLE + name: table for name, table in part.results.tables.items()}
    with path.open("wb") as file:
        file.write(b"%s%d\n" % (_MAGIC, _FORMAT.version))
        for name, pieces in zip(_RUNS, (sample.duplicate_keys, sample.records), strict=True):
            run = write_run(backend, path.name, file, pieces)
            tables |= {f"{name}_frames": run.frames, f"{name}_blocks": np.array(run.blocks)}
        np.savez_compressed(archive := io.BytesIO(), **tables)
        file.write(archive.getvalue() + file.tell().to_bytes(_OFFSET_BYTES, "little"))


def _read(path: Path, file: IO[bytes]) -> _Shard:
    line = file.readline(64)
    _FORMAT.check_magic(path, line, _MAGIC)
    if (version := int(line.removeprefix(_MAGIC))) not in (_FIRST_FORMAT, _SECOND_FORMAT):
        _FORMAT.check_version(path, version)
    end = file.seek(-_OFFSET_BYTES, os.SEEK_END)
    start = file.seek(min(int.from_bytes(file.read(), "little"), end))
    if start == end or file.read(2) != b"PK":
        raise ValueError("it does not end in its tables")
    file.seek(start)
    tables = dict(np.load(io.BytesIO(file.read(end - start))))
    runs = {
        name: SortedRun(str(path), file, tables.pop(f"{name}_frames"), Blocks(*tables.pop(f"{name}_blocks")))
        for name in _RUNS
    }
    members = json.loads(tables.pop("manifest").tobytes())
    own = {name.removeprefix(_LANE_TABLE): tables.pop(name) for name in [*tables] if name.startswith(_LANE_TABLE)}
    results = LaneResults(members.pop("lane results"), own) if version > _SECOND_FORMAT else None
    return _Shard(path, members.pop("number"), members.pop("common"), members, tables, runs, version, results)


def _templates_by_lane(shards: Sequence[_Shard]) -> list[int]:
    """Check that those that share a lane have read the same, and count each lane's templates."""
    found: dict[int, tuple[_Shard, LaneReads]] = {}
    for shard in shards:
        for lane, *reads in shard.members["lanes read"]:
            first, expected = found.setdefault(lane, (shard, LaneReads(*reads)))
            for subject, ours, theirs in zip((_COUNT, _NAMES), expected, reads, strict=True):
                if ours != theirs:
                    raise _FORMAT.mismatch(first, shard, subject)
    return [found[lane][1].templates for lane in range(len(shards[0].common["lanes"]) - 1)]


@contextmanager
def open_shards(paths: Sequence[Path]) -> Iterator[list[_Shard]]:
    """Check that the shards make one whole sample, and give them in order of number."""
    with ExitStack() as stack:
        shards = []
        for path in paths:
            with _FORMAT.reading(path):
                shards.append(_read(path, stack.enter_context(path.open("rb"))))
        shards = _FORMAT.whole_run(shards)
        if shards[0].results:
            _templates_by_lane(shards)
        yield shards


def _from_first_format(keys: Records) -> Records:
    words = keys.data.view(np.int64)
    words[1::PLAIN_WORDS] = widen_y(words[1::PLAIN_WORDS])
    return keys


def _findings(shard: _Shard, first: _Shard) -> Iterator[Finding]:
    """Name the files as the first shard does, so that what several shards found is told once."""
    names = dict(zip(shard.members["files"], first.members["files"], strict=False))
    any_name = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, sorted(names, key=len)[::-1]))})(?=[:,.]?(?:\s|$))")
    for level, message in shard.members["findings"]:
        yield Finding(level, any_name.sub(lambda found: names[found[0]], message))


def _read_groups(shards: Sequence[_Shard]) -> list[ReadGroup]:
    """A group has the PU of its first reads that give one."""
    groups = [dict(group) for group in shards[0].common["read groups"]]
    for shard in shards:
        for group, unit in zip(groups, shard.members.get("platform units", ()), strict=False):
            if unit:
                group.setdefault("PU", unit)
    return groups


def join_shards(
    backend: Backend, reference: Reference, checksum: str, shards: Sequence[_Shard], memory: int, program: str
) -> AlignedSample:
    """Return the whole sample, with the @PG line `program` added. `checksum` is as for `write_shard`.

    The caller adds what the shards' `results` hold.
    """
    first, common, members = shards[0], shards[0].common, dict(shards[0].members)
    if common["reference"] != _identify(reference, checksum):
        raise InputError(f"the shards were mapped to another reference: {reference.path} has other bases or names")
    groups, programs = _read_groups(shards), [*members.pop("programs"), program]
    totals = {"outcomes": np.zeros((len(groups), OUTCOMES), np.int64)}  # the earliest shards have none, nor findings
    for shard in shards:
        totals |= {table: totals.get(table, 0) + values for table, values in shard.counts.items()}
    by_flag, outcomes, histograms = map(totals.pop, _COUNTS)
    counts = SampleCounts(by_flag, outcomes, histograms, totals)
    keys, records = (merge_runs(backend, [shard.runs[run] for shard in shards], memory) for run in _RUNS)
    if first.results:
        templates = _templates_by_lane(shards)
        findings = [finding for shard in shards for finding in _findings(shard, first)]
        counts.templates, counts.notes = sum(templates), members["notes"]
        keys, records = (close_gaps(backend, pieces, common["lanes"], templates) for pieces in (keys, records))
    else:
        findings = [Finding(*finding) for finding in members.pop("findings", [])]
        counts.templates, counts.qc, counts.notes = common[_COUNT], members.pop("qc"), members
        keys = map(_from_first_format, keys) if first.format_version == _FIRST_FORMAT else keys
    for finding in in_order(findings):
        note(finding)
    return AlignedSample(common["sample name"], groups, programs, common["duplicate marking"], counts, keys, records)
