"""Store one shard's part of an answer, and read all the parts back.

A shard is a ZIP archive, which checks each member. Numbers are little-endian.

- `shard.json`: the format's version, the shard's number, what all shards of a run share, and the command's `content`.
- `N.sizes` and `N.vertices`, for N from 0: a listing's pieces in its order, as int32.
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

from pygpu import __version__
from pygpu.errors import DAMAGE, InputError
from pygpu.formats.fasta.sequence_batch import prefix_sum
from pygpu.formats.networks.edges import Network, checked_ends
from pygpu.formats.outputs import open_output
from pygpu.graph.engine import Found
from pygpu.graph.listing.rows import sizes_of

StrPath = str | PathLike[str]
VERSION = 1
_MANIFEST = "shard.json"
_NUMBER = np.dtype("<i4")


def is_shard(output: StrPath | None) -> bool:
    return output is not None and Path(output).suffix.lower() == ".shard"


def _network_members(network: Network) -> dict[str, Any]:
    words = {"names": list(map(str, network.names)), "labels": network.labels, "directed": bool(network.directed)}
    return {
        "network.json": json.dumps(words).encode(),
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
    pieces: Iterable[Found] = (),
) -> None:
    """`job` names the command and all that decides its answer. `content` is any JSON. `pieces` are on the host."""
    members, digest = _network_members(network), hashlib.sha256()
    for data in members.values():
        digest.update(data)
    common = {"version of pygpu": __version__, "number of shards": int(shard[1]), "network": digest.hexdigest()}
    with open_output(output) as file, zipfile.ZipFile(file, "w") as archive:

        def add(member: str, data: Any) -> None:
            archive.writestr(zipfile.ZipInfo(member), bytes(data))  # its date is a fixed one

        count = 0
        for count, rows in enumerate(pieces, 1):
            add(f"{count - 1}.sizes", sizes_of(rows).astype(_NUMBER))
            add(f"{count - 1}.vertices", rows.vertices.astype(_NUMBER, copy=False))
        if shard[0] == 1 and job.get("output") != "count":
            for member, data in members.items():
                add(member, data)
        manifest = {"format": VERSION, "number": int(shard[0]), "common": common, "job": job, "name": name}
        add(_MANIFEST, json.dumps(manifest | {"pieces": count, "content": content}).encode())


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Inside the block, what comes of a value that is missing or of the wrong kind is the fault of this shard."""
    try:
        yield
    except (*DAMAGE, zipfile.BadZipFile) as error:
        cause = str(error)[:80]
        raise InputError(f"{path} is truncated or corrupt ({cause}). Copy it again, or run that shard again") from error


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with path.open("rb") as file, blaming(path):
            if file.read(2) != b"PK":
                raise InputError(f"{path} is not a shard. Shards come from `pygpu graph ... --shard I/N -o I.shard`")
            with zipfile.ZipFile(file) as archive:
                if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                    raise ValueError("it is compressed")  # and so could fill any memory
                yield archive
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


@dataclass(frozen=True)
class _Shard:
    path: Path
    number: int
    common: dict[str, Any]
    job: dict[str, Any]
    name: str
    pieces: int
    content: Any

    def __post_init__(self) -> None:
        total, top = self.common["number of shards"], self.job.get("top") or 1
        kinds = list(map(type, (self.number, total, top, self.job["command"], self.name)))
        if kinds != [int, int, int, str, str] or not 1 <= self.number <= total or top < 1:
            raise ValueError("its numbers or names are not a shard's")
        json.dumps(self.job, allow_nan=False)


def _read(path: Path) -> _Shard:
    with _opened(path) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if (version := manifest.pop("format")) != VERSION:
            raise InputError(f"{path}: the shard has format {version}, and this pygpu reads {VERSION}. Upgrade pygpu")
        return _Shard(path, **manifest)


def _check_whole(shards: Sequence[_Shard]) -> None:
    first, paths = shards[0], dict[int, Path]()
    for shard in shards:
        ours, theirs = first.common | first.job, shard.common | shard.job
        for subject in ours | theirs:
            if ours.get(subject) != theirs.get(subject):
                subject = subject.replace("_", " ")
                raise InputError(f"{first.path} and {shard.path} are not of one run: they differ in their {subject}")
        if shard.number in paths:
            raise InputError(f"{paths[shard.number]} and {shard.path} are both shard {shard.number}. Give each once")
        paths[shard.number] = shard.path
    if len(paths) < (total := first.common["number of shards"]):
        missing = next(number for number in range(1, total + 1) if number not in paths)
        raise InputError(f"expected {total} shards, found {len(paths)}. The first that is missing is {missing}/{total}")


class Shards:
    """All the shards of one run. `job`, `name` and each of `contents` are what `write_shard` was given."""

    def __init__(self, paths: Sequence[StrPath]) -> None:
        shards = [_read(Path(path)) for path in paths]
        _check_whole(shards)
        self._shards = sorted(shards, key=lambda shard: shard.number)
        self.job, self.name = self._shards[0].job, self._shards[0].name
        self.contents = [shard.content for shard in self._shards]

    @cached_property
    def network(self) -> Network:
        with _opened(self._shards[0].path) as archive:
            sources, targets = (np.frombuffer(archive.read(ends), _NUMBER) for ends in ("sources", "targets"))
            weights = np.where(np.frombuffer(archive.read("closed"), bool), np.inf, 1.0)
            words = json.loads(archive.read("network.json"))
            network = Network(sources=sources, targets=targets, weights=weights, **words)
            checked_ends(network, f"the network in {self._shards[0].path}")
            "".join(words["names"][:]).encode()  # which fails unless they are a list of text
            return network

    def pieces(self, wanted: int | None) -> Iterator[Found]:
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
                    # A set's vertices are placed by their ranks, so two equal ones would leave a gap.
                    rising = vertices[1:] > vertices[:-1]
                    rising[offsets[1:-1] - 1] = True
                    if self.job["output"] != "matches" and not rising.all():
                        raise ValueError("a set's vertices are out of order")
                    yield Found(offsets, vertices)
                    if (count := count + len(sizes)) >= (wanted or np.inf):
                        break
