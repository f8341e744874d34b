"""Store one shard's part of a graph command's result, and read all the parts back.

A shard is an uncompressed ZIP archive, so each member has a CRC. Numbers are little-endian.

- `shard.json`: the manifest (see `sorting/manifests.py`), with the format's version and the command's `content`.
- `N.sizes` and `N.vertices`, for N from 0: the results' sizes and vertices as int32, in the listing's order.
- In shard 1, unless it holds only a count, the network: `network.json`, and `sources`, `targets` and `closed` as int32,
  int32 and bytes.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pygpu.formats.fasta.sequence_batch import prefix_sum
from pygpu.formats.networks.edges import Network, checked_ends
from pygpu.formats.outputs import open_output
from pygpu.graph.engine import ResultRows
from pygpu.graph.listing.rows import sizes_of
from pygpu.sorting.manifests import Manifest, ShardFormat

StrPath = str | PathLike[str]
_FORMAT = ShardFormat(
    version=1,
    command="pygpu graph ... --shard I/N -o I.shard",
    member_order={"format": -1},
    corrupt="({error!s:.80}). Copy it again, or run that shard again",
    different="are not of one run: they differ in their {subject}",
    repeated="Give each once",
    missing="The first that is missing is {first}/{total}",
)
blaming = _FORMAT.blaming
_MANIFEST = "shard.json"
_NUMBER = np.dtype("<i4")


def is_shard(output: StrPath | None) -> bool:
    return output is not None and Path(output).suffix.lower() == ".shard"


def _network_members(network: Network) -> dict[str, Any]:
    description = {"names": list(map(str, network.names)), "labels": network.labels, "directed": bool(network.directed)}
    return {
        "network.json": json.dumps(description).encode(),
        "sources": np.ascontiguousarray(network.sources, _NUMBER),
        "targets": np.ascontiguousarray(network.targets, _NUMBER),
        "closed": np.equal(network.weights, np.inf),
    }


def write_shard(
    output: StrPath | None,
    shard: tuple[int, int],
    network: Network,
    job: dict[str, Any],
    content: Any,
    name: str = "network",
    pieces: Iterable[ResultRows] = (),
) -> None:
    """`job` names the command and all that decides its answer. `content` is any JSON. `pieces` are on the host."""
    members, digest = _network_members(network), hashlib.sha256()
    for data in members.values():
        digest.update(data)
    with open_output(output) as file, zipfile.ZipFile(file, "w") as archive:

        def add(member: str, data: Any) -> None:
            archive.writestr(zipfile.ZipInfo(member), bytes(data))  # with a fixed date, for equal bytes

        count = 0
        for count, rows in enumerate(pieces, 1):
            add(f"{count - 1}.sizes", sizes_of(rows).astype(_NUMBER))
            add(f"{count - 1}.vertices", rows.vertices.astype(_NUMBER, copy=False))
        if shard[0] == 1 and job.get("output") != "count":
            for member, data in members.items():
                add(member, data)
        own = {"format": _FORMAT.version, "job": job, "name": name, "pieces": count, "content": content}
        add(_MANIFEST, _FORMAT.encode_manifest(shard, {"network": digest.hexdigest()}, own))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with _FORMAT.reading(path), path.open("rb") as file:
        _FORMAT.check_magic(path, file.read(2), b"PK")
        with zipfile.ZipFile(file) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")  # and so could fill any memory
            yield archive


@dataclass(frozen=True)
class _Shard(Manifest):
    job: dict[str, Any]
    name: str
    pieces: int
    content: Any

    def is_valid(self) -> bool:
        top = self.job.get("top") or 1
        types = list(map(type, (top, self.job["command"], self.name)))
        json.dumps(self.job, allow_nan=False)  # which refuses NaN, a value that would differ from itself
        return super().is_valid() and types == [int, str, str] and top >= 1

    def identity(self) -> dict[str, Any]:
        return self.common | self.job


def _read(path: Path) -> _Shard:
    with _opened(path) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        _FORMAT.check_version(path, manifest.pop("format"))
        return _Shard(path, **manifest)


class Shards:
    """All the shards of one run. `job`, `name` and each of `contents` are what `write_shard` was given."""

    def __init__(self, paths: Sequence[StrPath]) -> None:
        self._shards = _FORMAT.whole_run([_read(Path(path)) for path in paths])
        self.job, self.name = self._shards[0].job, self._shards[0].name
        self.contents = [shard.content for shard in self._shards]

    @cached_property
    def network(self) -> Network:
        with _opened(self._shards[0].path) as archive:
            sources, targets = (np.frombuffer(archive.read(ends), _NUMBER) for ends in ("sources", "targets"))
            weights = np.where(np.frombuffer(archive.read("closed"), bool), np.inf, 1.0)
            description = json.loads(archive.read("network.json"))
            network = Network(sources=sources, targets=targets, weights=weights, **description)
            checked_ends(network, f"the network in {self._shards[0].path}")
            "".join(description["names"][:]).encode()  # which fails unless they are a list of text
            return network

    def pieces(self, wanted: int | None) -> Iterator[ResultRows]:
        """Yield each shard's first results, on the host: `wanted` of them at least, or all."""
        for shard in self._shards:
            with _opened(shard.path) as archive:
                count = 0
                for piece in range(shard.pieces):
                    sizes, vertices = (
                        np.frombuffer(archive.read(f"{piece}.{part}"), _NUMBER) for part in ("sizes", "vertices")
                    )
                    if sizes.min() < 1 or sizes.sum() != len(vertices):
                        raise ValueError("its sizes do not add up")
                    if vertices.min() < 0 or vertices.max() >= len(self.network.names):
                        raise ValueError("it has vertices that the network lacks")
                    offsets = prefix_sum(sizes)
                    # The writer places a set's vertices by their ranks, so two equal ones would leave a gap.
                    rising = vertices[1:] > vertices[:-1]
                    rising[offsets[1:-1] - 1] = True
                    if self.job["output"] != "matches" and not rising.all():
                        raise ValueError("a set's vertices are out of order")
                    yield ResultRows(offsets, vertices)
                    if (count := count + len(sizes)) >= (wanted or np.inf):
                        break
