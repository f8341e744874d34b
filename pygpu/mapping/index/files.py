"""Store a seed index in a folder, and load it again. docs/commands/index.md gives the format."""

import json
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import DAMAGE, InputError, OutputError
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.outputs import staged
from pygpu.formats.streams.inputs import open_binary
from pygpu.formats.transfers import read_chunks, write_pieces
from pygpu.mapping.index.seed_index import SeedIndex, allocate_index, index_reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, wrapped_sum
from pygpu.runtime.kernels import Int64s, kernel

FORMATS, VERSION = ("pygpu seed index", "pygpu bisulfite seed index"), 1  # FORMATS and _COMMANDS are by `bisulfite`
MANIFEST, _ARRAYS = "index.json", ("buckets.bin", "entries.bin")
_COMMANDS = "pygpu index", "pygpu index --bisulfite"
_TILE_WORDS = 512


@kernel(grain=1024)
def _sum_tile(tile: int, words: Int64s, size: int, sums: Int64s) -> None:
    total = 0
    for word in range(tile * _TILE_WORDS, min((tile + 1) * _TILE_WORDS, size)):
        total = wrapped_sum(total, scramble(words[word] ^ scramble(word + 1)))
    sums[tile] = total


def _checksum(backend: Backend, array: NDArray[Any]) -> str:
    """Add up, modulo 2^64, a hash of each 64-bit word with its number. Tiles can so be summed in any order."""
    words = array.view(np.int64)
    sums = backend.empty(-(-len(words) // _TILE_WORDS), np.int64)
    _sum_tile(backend, len(sums), words, len(words), sums)
    return f"{backend.to_host(sums).view(np.uint64).sum():016x}"


def _arrays_by_file(index: SeedIndex) -> dict[str, NDArray[Any]]:
    """The last element of `buckets` is the number of entries, and is not stored."""
    return dict(zip(_ARRAYS, (index.buckets[:-1], index.entries), strict=True))


def reference_checksum(backend: Backend, reference: Reference) -> str:
    return _checksum(backend, reference.genome.words)


def check_index_folder(folder: Path) -> None:
    """Refuse a folder in which an index would replace files of another program's."""
    existing = [name for name in (MANIFEST, *_ARRAYS) if (folder / name).is_file()]
    with suppress(OSError, *DAMAGE):
        if json.loads((folder / MANIFEST).read_bytes())["format"] in FORMATS:
            return
    if existing:
        raise OutputError(f"the index would replace {folder / existing[0]}, which is not pygpu's. Give another folder")


def save_index(backend: Backend, reference: Reference, index: SeedIndex, folder: Path) -> None:
    manifest = {
        "format": FORMATS[index.ga_start > 0],
        "version": VERSION,
        "reference": {
            "file": reference.path.name,
            "contigs": len(reference.names),
            "bases": sum(reference.lengths),
            "checksum": reference_checksum(backend, reference),
        },
        "checksums": {name: _checksum(backend, array) for name, array in _arrays_by_file(index).items()},
    }
    with staged(folder, MANIFEST) as stage:
        for name, array in _arrays_by_file(index).items():
            with (stage / name).open("wb") as file:
                write_pieces(backend, [(file, array.view(np.uint8))])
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
    source = manifest["reference"]
    if source["checksum"] != reference_checksum(backend, reference):
        raise InputError(
            f"{folder} is the index of another reference: {source['file']} ({source['contigs']:,} contigs, "
            f"{source['bases']:,} bases), whose sequence differs from {reference.path} ({len(reference.names):,} "
            f"contigs, {sum(reference.lengths):,} bases). "
            f"Run `{_COMMANDS[bisulfite]}` on this reference, or give no index"
        )
    index = allocate_index(backend, reference.genome, bisulfite, (folder / "entries.bin").stat().st_size // 8)
    for name, array in _arrays_by_file(index).items():
        unfilled = array.view(np.uint8)
        with closing(read_chunks(backend, open_binary(folder / name, backend.threads))) as chunks:
            for chunk in chunks:
                backend.copy_in(unfilled[: len(chunk)], chunk[: len(unfilled)])
                unfilled = unfilled[len(chunk) :]
        if len(unfilled) or _checksum(backend, array) != manifest["checksums"][name]:
            raise ValueError(f"{name} is truncated or corrupt")
    return index


def open_index(
    backend: Backend, reference: Reference, stored: str | PathLike[str] | None, bisulfite: bool = False
) -> SeedIndex:
    """Load the stored index, or build one if none is given.

    Kernels trust an index, so a stored one is checked: that it is whole, and that it is of this reference.
    """
    if stored is None:
        return index_reference(backend, reference, bisulfite)
    folder = Path(stored)
    try:
        return _load(backend, reference, folder, bisulfite)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a whole pygpu index ({error}). Make it with `{_COMMANDS[bisulfite]}`"
        ) from error
