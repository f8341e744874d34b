"""Store one shard of a sample's alignments, and join a sample's shards. docs/commands/gather.md gives the format."""

import io
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from pygpu.alignments.duplicate_keys import PLAIN_WORDS
from pygpu.alignments.flow_cells import widen_y
from pygpu.alignments.sample import AlignedSample
from pygpu.alignments.stats.counts import SampleCounts
from pygpu.alignments.stats.outcomes import OUTCOMES
from pygpu.errors import InputError
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import Blocks
from pygpu.run_log import Finding, current_run, in_order, note
from pygpu.runtime.backends.base import Backend
from pygpu.sorting.buffer import Records
from pygpu.sorting.manifests import PYGPU_VERSION, Manifest, ShardFormat
from pygpu.sorting.runs import SortedRun, merge_runs, write_run

SUFFIX, MOST_SHARDS = ".shard", 1000
_FORMAT = ShardFormat(
    version=2,
    command="pygpu map --shard",
    member_order={"common": 1, PYGPU_VERSION: 1},
    corrupt="({error}). Copy or map it again",
    different="are not shards of one run: they differ in {subject}",
    repeated="Give each shard once",
    missing="Missing: {all}",
)
_FIRST_FORMAT = 1  # which differs only in its duplicate keys: they have no barcodes, and one bit less for y
_MAGIC = b"pygpu shard, format "
_RUNS = "signatures", "records"  # the stored names of the duplicate keys and the BAM records
_COUNTS = "by_flag", "outcomes", "tallies"  # the last is the stored name of the histograms
_OFFSET_BYTES = 8


@dataclass(frozen=True)
class _Shard(Manifest):
    members: dict[str, Any]  # the rest of the manifest
    counts: dict[str, Any]  # arrays by name: _COUNTS, and the mapper's extra ones
    runs: dict[str, SortedRun]
    format_version: int

    def identity(self) -> dict[str, Any]:
        """The read groups come last: other reads give them another PU, and a message should name the reads."""
        common = dict(self.common)
        if isinstance(common.get("options"), dict):  # in format 1 they are one string
            common |= {f"options: {name}": value for name, value in common.pop("options").items()}
        return dict(sorted(common.items(), key=lambda member: member[0] == "read groups"))


def _identify(reference: Reference, checksum: str) -> dict[str, Any]:
    return {"sequence": checksum, "names": f"{zlib.crc32(' '.join(reference.names).encode()):08x}"}


def write_shard(
    backend: Backend,
    reference: Reference,
    checksum: str,
    sample: AlignedSample,
    path: Path,
    shard: tuple[int, int],
    options: Mapping[str, str],
) -> None:
    """`checksum` is of the reference's bases. `options` are the mapper's settings by name, which shards must share."""
    counts = sample.counts
    common = {
        "reference": _identify(reference, checksum),
        "sample name": sample.name,
        "read groups": sample.read_groups,
        "duplicate marking": sample.mark_duplicates,
        "number of reads": counts.templates,
        "read names or order": counts.names_checksum,
        "options": options,
    }
    findings = in_order(current_run().findings)
    members = {"programs": sample.programs, **counts.notes, "qc": counts.qc, "findings": findings}
    tables: dict[str, Any] = {"manifest": np.frombuffer(_FORMAT.encode_manifest(shard, common, members), np.uint8)}
    tables |= zip(_COUNTS, (counts.by_flag, counts.outcomes, counts.histograms), strict=True)
    tables |= counts.extra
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
    if (version := int(line.removeprefix(_MAGIC))) != _FIRST_FORMAT:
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
    return _Shard(path, members.pop("number"), members.pop("common"), members, tables, runs, version)


@contextmanager
def open_shards(paths: Sequence[Path]) -> Iterator[list[_Shard]]:
    """Check that the shards make one whole sample, and give them in order of number."""
    with ExitStack() as stack:
        shards = []
        for path in paths:
            with _FORMAT.reading(path):
                shards.append(_read(path, stack.enter_context(path.open("rb"))))
        yield _FORMAT.whole_run(shards)


def _from_first_format(keys: Records) -> Records:
    words = keys.data.view(np.int64)
    words[1::PLAIN_WORDS] = widen_y(words[1::PLAIN_WORDS])
    return keys


def join_shards(
    backend: Backend, reference: Reference, checksum: str, shards: Sequence[_Shard], memory: int, program: str
) -> AlignedSample:
    """Return the whole sample, with the @PG line `program` added. `checksum` is as for `write_shard`."""
    common, notes = shards[0].common, dict(shards[0].members)
    if common["reference"] != _identify(reference, checksum):
        raise InputError(f"the shards were mapped to another reference: {reference.path} has other bases or names")
    name, groups, marking = (common[subject] for subject in ("sample name", "read groups", "duplicate marking"))
    programs, qc = notes.pop("programs"), notes.pop("qc")
    # The earliest shards have neither findings nor outcomes.
    for finding in notes.pop("findings", []):  # every shard has read all the reads, and found the same
        note(Finding(*finding))
    totals = {"outcomes": np.zeros((len(groups), OUTCOMES), np.int64)}
    for shard in shards:
        totals |= {table: totals.get(table, 0) + values for table, values in shard.counts.items()}
    by_flag, outcomes, histograms = map(totals.pop, _COUNTS)
    counts = SampleCounts(by_flag, outcomes, histograms, totals, common["number of reads"], notes=notes, qc=qc)
    keys, records = (merge_runs(backend, [shard.runs[run] for shard in shards], memory) for run in _RUNS)
    if shards[0].format_version == _FIRST_FORMAT:  # then all are: shards of one run have one version of pygpu
        keys = map(_from_first_format, keys)
    return AlignedSample(name, groups, [*programs, program], marking, counts, keys, records)
