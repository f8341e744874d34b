"""Store a seed index in a folder, and load it again. docs/index.md gives the format."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError
from pygpu.formats.fasta import Reference
from pygpu.formats.outputs import staged
from pygpu.mapping.index import SeedIndex, blank_index, index_reference
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import scramble
from pygpu.runtime.kernels import Int64s, kernel

FORMATS, VERSION = ("pygpu seed index", "pygpu bisulfite seed index"), 1
MANIFEST = "index.json"
_COMMANDS = "pygpu index", "pygpu index --bisulfite"
_TILE_WORDS = 512
_COPY_BYTES = 64 << 20


@kernel(grain=1024)
def _sum_tile(tile: int, words: Int64s, size: int, sums: Int64s) -> None:
    total = 0
    for word in range(tile * _TILE_WORDS, min((tile + 1) * _TILE_WORDS, size)):
        total += scramble(words[word] ^ scramble(word + 1))
    sums[tile] = total


def _checksum(backend: Backend, array: NDArray[Any]) -> str:
    words = array.view(np.int64)
    sums = backend.empty(-(-len(words) // _TILE_WORDS), np.int64)
    _sum_tile(backend, len(sums), words, len(words), sums)
    return f"{backend.to_host(sums).view(np.uint64).sum():016x}"


def _stored(index: SeedIndex) -> dict[str, NDArray[Any]]:
    return {"buckets.bin": index.buckets[:-1], "entries.bin": index.entries}


def save_index(backend: Backend, reference: Reference, index: SeedIndex, folder: Path) -> None:
    manifest = {
        "format": FORMATS[index.bottom > 0],
        "version": VERSION,
        "reference": {
            "file": reference.path.name,
            "contigs": len(reference.names),
            "bases": sum(reference.lengths),
            "checksum": _checksum(backend, reference.genome.words),
        },
        "checksums": {name: _checksum(backend, array) for name, array in _stored(index).items()},
    }
    buffer = backend.host_buffer(_COPY_BYTES)
    with staged(folder, MANIFEST) as stage:
        for name, array in _stored(index).items():
            with (stage / name).open("wb") as file:
                for start in range(0, array.nbytes, _COPY_BYTES):
                    part = array.view(np.uint8)[start : start + _COPY_BYTES]
                    backend.copy_out(buffer[: len(part)], part)
                    file.write(buffer.data[: len(part)])
        (stage / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def _load(backend: Backend, reference: Reference, folder: Path, bisulfite: bool) -> SeedIndex:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] not in FORMATS:
        raise ValueError(f"{MANIFEST} is not pygpu's")
    if manifest["format"] != FORMATS[bisulfite]:
        kind = "untreated" if bisulfite else "bisulfite"
        raise InputError(f"{folder} is an index for {kind} reads. Run `{_COMMANDS[bisulfite]}`, or give no index")
    if manifest["version"] != VERSION:
        raise InputError(
            f"{folder}: the index has format {manifest['version']}, and this pygpu reads {VERSION}. Upgrade pygpu"
        )
    source, words = manifest["reference"], reference.genome.words
    if source["checksum"] != _checksum(backend, words):
        raise InputError(
            f"{folder} is the index of another reference: {source['file']} ({source['contigs']:,} contigs, "
            f"{source['bases']:,} bases), whose sequence differs from {reference.path} ({len(reference.names):,} "
            f"contigs, {sum(reference.lengths):,} bases). "
            f"Run `{_COMMANDS[bisulfite]}` on this reference, or give no index"
        )
    index = blank_index(backend, reference.genome, bisulfite, (folder / "entries.bin").stat().st_size // 8)
    buffer = backend.host_buffer(_COPY_BYTES)
    for name, array in _stored(index).items():
        with (folder / name).open("rb") as file:
            for start in range(0, array.nbytes, _COPY_BYTES):
                size = file.readinto(buffer.data[: array.nbytes - start])
                backend.copy_in(array.view(np.uint8)[start : start + size], buffer[:size])
            if file.tell() != array.nbytes or _checksum(backend, array) != manifest["checksums"][name]:
                raise ValueError(f"{name} is truncated or corrupt")
    return index


def open_index(
    backend: Backend, reference: Reference, stored: str | PathLike[str] | None, bisulfite: bool = False
) -> SeedIndex:
    """Build the index, unless one is stored. Check that that is whole and of this reference: kernels trust it."""
    if stored is None:
        return index_reference(backend, reference, bisulfite)
    folder = Path(stored)
    try:
        return _load(backend, reference, folder, bisulfite)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a whole pygpu index ({error}). Make it with `{_COMMANDS[bisulfite]}`"
        ) from error
