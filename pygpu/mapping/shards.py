"""Store a shard of a sample, and join a sample's shards. docs/commands/gather.md gives the format."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from pygpu.errors import DAMAGE, InputError
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf import Blocks
from pygpu.mapping.counts import Counts
from pygpu.mapping.index.files import reference_checksum
from pygpu.mapping.outcomes import OUTCOMES
from pygpu.mapping.results import Sample
from pygpu.run_log import Finding, current_run, in_order, note
from pygpu.runtime.backends.base import Backend
from pygpu.sorting.runs import SortedRun, merged, write_run

SUFFIX, MOST_SHARDS = ".shard", 1000
_MAGIC, VERSION = b"pygpu shard, format ", 1
_PARTS = "signatures", "records"
_OFFSET_BYTES = 8


class _Shard(NamedTuple):
    path: Path
    manifest: dict[str, Any]
    tables: dict[str, Any]
    runs: dict[str, SortedRun]


def _describe(backend: Backend, reference: Reference) -> dict[str, Any]:
    names = f"{zlib.crc32(' '.join(reference.names).encode()):08x}"
    return {"sequence": reference_checksum(backend, reference), "names": names}


def write_shard(
    backend: Backend, reference: Reference, sample: Sample, path: Path, shard: tuple[int, int], origin: dict[str, Any]
) -> None:
    """`origin` is whatever else the shards of one sample must agree on."""
    counts = sample.counts
    manifest = {
        "number": int(shard[0]),
        "programs": sample.programs,
        "bisulfite_libraries": sorted(map(int, counts.bisulfite_libraries)),
        "qc": counts.qc,
        "findings": in_order(current_run().findings),
        "common": {
            "number of shards": int(shard[1]),
            "reference": _describe(backend, reference),
            "sample name": sample.name,
            "read groups": sample.groups,
            "duplicate marking": sample.mark_duplicates,
            "number of reads": counts.templates,
            **origin,
        },
    }
    tables: dict[str, Any] = {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)}
    tables |= {"by_flag": counts.by_flag, "outcomes": counts.outcomes, "tallies": counts.tallies}
    tables |= {f"conversions_{paired:d}": values for paired, values in counts.conversions.items()}
    with path.open("wb") as file:
        file.write(b"%s%d\n" % (_MAGIC, VERSION))
        for part, pieces in zip(_PARTS, (sample.signatures, sample.records), strict=True):
            run = write_run(backend, path.name, file, pieces)
            tables |= {f"{part}_frames": run.frames, f"{part}_blocks": np.array(run.blocks)}
        np.savez_compressed(archive := io.BytesIO(), **tables)
        file.write(archive.getvalue() + file.tell().to_bytes(_OFFSET_BYTES, "little"))


def _read(path: Path, file: IO[bytes]) -> _Shard:
    line = file.readline(64)
    if not line.startswith(_MAGIC):
        raise InputError(f"{path} is not a shard. Shards come from `pygpu map --shard`")
    if (version := int(line.removeprefix(_MAGIC))) != VERSION:
        raise InputError(f"{path}: the shard has format {version}, and this pygpu reads {VERSION}. Upgrade pygpu")
    end = file.seek(-_OFFSET_BYTES, os.SEEK_END)
    start = file.seek(min(int.from_bytes(file.read(), "little"), end))
    if start == end or file.read(2) != b"PK":
        raise ValueError("it does not end in its tables")
    file.seek(start)
    tables = dict(np.load(io.BytesIO(file.read(end - start))))
    runs = {
        part: SortedRun(str(path), file, tables[f"{part}_frames"], Blocks(*tables[f"{part}_blocks"])) for part in _PARTS
    }
    return _Shard(path, json.loads(tables["manifest"].tobytes()), tables, runs)


def _check_whole(shards: Sequence[_Shard]) -> None:
    first, by_number = shards[0], dict[int, Path]()
    for shard in shards:
        for subject, value in first.manifest["common"].items():
            if shard.manifest["common"].get(subject) != value:
                raise InputError(f"{first.path} and {shard.path} are not shards of one run: they differ in {subject}")
        if (number := shard.manifest["number"]) in by_number:
            raise InputError(f"{by_number[number]} and {shard.path} are both shard {number}. Give each shard once")
        by_number[number] = shard.path
    total = first.manifest["common"]["number of shards"]
    if missing := [str(number) for number in range(1, total + 1) if number not in by_number]:
        raise InputError(f"expected {total} shards, found {len(shards)}. Missing: {', '.join(missing)}")


@contextmanager
def open_shards(paths: Sequence[Path]) -> Iterator[list[_Shard]]:
    """Check that they make one whole sample, and give them in their order."""
    with ExitStack() as stack:
        shards = []
        for path in paths:
            try:
                shards.append(_read(path, stack.enter_context(path.open("rb"))))
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror or error}") from error
            except (*DAMAGE, zipfile.BadZipFile, zlib.error) as error:
                raise InputError(f"{path} is truncated or corrupt ({error}). Copy or map it again") from error
        _check_whole(shards)
        yield sorted(shards, key=lambda shard: shard.manifest["number"])


def joined(backend: Backend, reference: Reference, shards: Sequence[_Shard], memory: int, program: str) -> Sample:
    manifest, common = shards[0].manifest, shards[0].manifest["common"]
    if common["reference"] != _describe(backend, reference):
        raise InputError(f"the shards were mapped to another reference: {reference.path} has other bases or names")

    def total(table: str) -> Any:
        return np.sum([shard.tables[table] for shard in shards], axis=0)

    conversions = {name.endswith("1"): total(name) for name in shards[0].tables if name.startswith("conversions_")}
    libraries, templates = set(manifest["bisulfite_libraries"]), common["number of reads"]
    no_outcomes = np.zeros((len(common["read groups"]), OUTCOMES), np.int64)
    outcomes = sum((shard.tables.get("outcomes", 0) for shard in shards), no_outcomes)
    for finding in manifest.get("findings", []):  # every shard has read all the reads, and found the same
        note(Finding(*finding))
    counts = Counts(total("by_flag"), outcomes, total("tallies"), conversions, templates, libraries, manifest["qc"])
    signatures, records = (merged(backend, [shard.runs[part] for shard in shards], memory) for part in _PARTS)
    name, groups, marking = (common[subject] for subject in ("sample name", "read groups", "duplicate marking"))
    return Sample(name, groups, [*manifest["programs"], program], marking, counts, signatures, records)
