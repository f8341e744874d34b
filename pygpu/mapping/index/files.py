"""Store a seed index and its packed reference in a folder, and load them. docs/commands/index.md gives the format.

Kernels trust both, so all that is loaded is checked: that it is whole, and that it is of the given FASTA file.
"""

import json
import logging
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import DAMAGE, InputError, OutputError, counted, writing
from pygpu.formats.fasta.reference import Reference, empty_genome, read_reference
from pygpu.formats.fasta.stored_bytes import StoredBytes, summing_bytes
from pygpu.formats.outputs import staged
from pygpu.formats.transfers import write_pieces
from pygpu.mapping.index.seed_index import SeedIndex, allocate_index, index_reference
from pygpu.runtime import file_space
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import scramble, wrapped_sum
from pygpu.runtime.device.subwarps import strided_range, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int64s, kernel

FORMATS, VERSION = ("pygpu seed index", "pygpu bisulfite seed index"), 2  # FORMATS and _COMMANDS are by `bisulfite`
MANIFEST, _BUCKETS, _ENTRIES, _GENOME, _CONTIGS = (
    "index.json",
    "buckets.bin",
    "entries.bin",
    "genome.bin",
    "contigs.json",
)
_COMMANDS = "pygpu index", "pygpu index --bisulfite"
_TILE_WORDS = 8192
logger = logging.getLogger(__name__)


@kernel(grain=64, subwarp=WARP)
def _sum_tile(tile: int, words: Int64s, size: int, sums: Int64s) -> None:
    total = 0
    for word in strided_range(tile * _TILE_WORDS, min((tile + 1) * _TILE_WORDS, size)):
        total = wrapped_sum(total, scramble(words[word] ^ scramble(word + 1)))
    atomic_add(sums, thread_rank(), total)


def _checksum(backend: Backend, array: NDArray[Any]) -> str:
    """Add up, modulo 2^64, a hash of each 64-bit word with its number. Tiles can so be summed in any order."""
    words, sums = array.view(np.int64), backend.zeros(WARP, np.int64)
    _sum_tile(backend, -(-len(words) // _TILE_WORDS), words, len(words), sums)
    return f"{backend.to_host(sums).view(np.uint64).sum():016x}"


def _seeds_by_file(index: SeedIndex) -> dict[str, NDArray[Any]]:
    """The last element of `buckets` is the number of entries, and is not stored."""
    return {_BUCKETS: index.buckets[:-1], _ENTRIES: index.entries}


def reference_checksum(backend: Backend, reference: Reference) -> str:
    return _checksum(backend, reference.genome.words)


def check_index_folder(folder: Path) -> None:
    """Refuse a folder in which an index would replace files of another program's."""
    ours = []
    with suppress(OSError, *DAMAGE):
        if (manifest := json.loads((folder / MANIFEST).read_bytes()))["format"] in FORMATS:
            ours = [MANIFEST, _BUCKETS, _ENTRIES] + [_GENOME, _CONTIGS] * (manifest.get("version") != 1)
    for name in MANIFEST, _BUCKETS, _ENTRIES, _GENOME, _CONTIGS:
        if name not in ours and (folder / name).is_file():
            raise OutputError(f"the index would replace {folder / name}, which is not pygpu's. Give another folder")


def save_index(
    backend: Backend, reference: Reference, fasta: StoredBytes | None, index: SeedIndex, folder: Path
) -> None:
    """The packed bases cannot stand in for a file that has U or full stops, whose CRAM checksums are of those."""
    arrays, described = _seeds_by_file(index) | {_GENOME: reference.genome.words}, sorted(reference.described_as_alt)
    contigs = json.dumps({"names": reference.names, "lengths": reference.lengths, "described_as_alt": described})
    checksums = {name: _checksum(backend, array) for name, array in arrays.items()}
    manifest = {
        "format": FORMATS[index.ga_start > 0],
        "version": VERSION,
        "reference": {
            "file": reference.path.name,
            "contigs": len(reference.names),
            "bases": sum(reference.lengths),
            "checksum": checksums[_GENOME],
            "stored_bytes": fasta._asdict() if fasta and reference.respelled is None else None,
        },
        "checksums": checksums | {_CONTIGS: f"{zlib.crc32(contigs.encode()):08x}"},
    }
    with staged(folder, MANIFEST) as stage:
        for name, array in arrays.items():
            with writing(stage / name), (stage / name).open("wb") as file:
                write_pieces(backend, [(file, array.view(np.uint8))])
        (stage / _CONTIGS).write_text(contigs)
        (stage / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


class _StoredIndex:
    def __init__(self, folder: Path, bisulfite: bool) -> None:
        self.folder, self.bisulfite = folder, bisulfite
        with self._whole():
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] not in FORMATS:
                raise ValueError(f"{MANIFEST} is not pygpu's")
            if manifest["format"] != FORMATS[bisulfite]:
                kind = "untreated" if bisulfite else "bisulfite"
                raise InputError(
                    f"{folder} is an index for {kind} reads. Run `{_COMMANDS[bisulfite]}`, or give no index"
                )
            if (version := manifest["version"]) not in (1, VERSION):
                raise InputError(
                    f"{folder}: the index has format {version}, and this pygpu reads up to {VERSION}. Upgrade pygpu"
                )
            self._source, self._checksums = manifest["reference"], manifest["checksums"]
            fasta = self._source["stored_bytes"] if version > 1 else None
            self.fasta = StoredBytes(**fasta) if fasta else None

    @contextmanager
    def _whole(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, RecursionError, TypeError, ValueError) as error:  # CUDA's errors are not damage
            cause = str(error)
            if isinstance(error, FileNotFoundError | NotADirectoryError):
                cause = f"it has no {Path(error.filename).name}" if self.folder.is_dir() else "there is no such folder"
            raise InputError(
                f"{self.folder} is not a whole pygpu index ({cause}). Make it with `{_COMMANDS[self.bisulfite]}`"
            ) from error

    def _load(self, backend: Backend, name: str, array: NDArray[Any]) -> None:
        damage = ValueError(f"{name} is truncated or corrupt")

        def read(piece: Bytes, start: int) -> None:
            if not file_space.read(file.fileno(), start, piece):
                raise damage

        with (self.folder / name).open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size != array.nbytes:
                raise damage
            backend.fill(array.view(np.uint8), read)
        if _checksum(backend, array) != self._checksums[name]:
            raise damage

    def reference(self, backend: Backend, path: Path) -> Reference:
        with self._whole():
            text = (self.folder / _CONTIGS).read_bytes()
            if f"{zlib.crc32(text):08x}" != self._checksums[_CONTIGS]:
                raise ValueError(f"{_CONTIGS} is truncated or corrupt")
            contigs = json.loads(text)
            genome = empty_genome(backend, contigs["lengths"])
            self._load(backend, _GENOME, genome.words)
            described = frozenset(contigs["described_as_alt"])
            return Reference(path, contigs["names"], contigs["lengths"], genome, None, described)

    def seeds(self, backend: Backend, reference: Reference) -> SeedIndex:
        with self._whole():
            if (source := self._source)["checksum"] != reference_checksum(backend, reference):
                raise InputError(
                    f"{self.folder} is the index of another reference: {source['file']} "
                    f"({counted(source['contigs'], 'contig')}, {source['bases']:,} bases), "
                    f"whose sequence differs from {reference.path} "
                    f"({counted(len(reference.names), 'contig')}, {sum(reference.lengths):,} bases). "
                    f"Run `{_COMMANDS[self.bisulfite]}` on this reference, or give no index"
                )
            seeds = (self.folder / _ENTRIES).stat().st_size // 8
            index = allocate_index(backend, reference.genome, self.bisulfite, seeds)
            for name, array in _seeds_by_file(index).items():
                self._load(backend, name, array)
            return index


@contextmanager
def comparing_ahead(path: Path, stored: Path | None, threads: int, bisulfite: bool) -> Iterator[None]:
    """Begin the comparison that a later `opening_reference` needs. That one reports whatever is wrong."""
    with ExitStack() as stack:
        with suppress(InputError):
            stack.enter_context(opening_reference(path, stored, threads, bisulfite))
        yield


@contextmanager
def opening_reference(
    path: Path, stored: str | PathLike[str] | None, threads: int, bisulfite: bool = False
) -> Iterator[Callable[[Backend], Reference]]:
    """Yield a function that loads the reference: from the stored index if this is the very file that was indexed.

    The comparison starts now, so that it runs while the device opens.
    """
    index = None if stored is None else _StoredIndex(Path(stored), bisulfite)
    if index is None or index.fasta is None:
        yield lambda backend: read_reference(backend, path)
        return
    with summing_bytes(path, threads, index.fasta.size) as summed:

        def load(backend: Backend) -> Reference:
            if summed() == index.fasta:
                return index.reference(backend, path)
            logger.debug("%s is not byte for byte the file that was indexed, so it is parsed", path)
            return read_reference(backend, path)

        yield load


def open_index(
    backend: Backend, reference: Reference, stored: str | PathLike[str] | None, bisulfite: bool = False
) -> SeedIndex:
    """Load the stored index, or build one if none is given."""
    if stored is None:
        return index_reference(backend, reference, bisulfite)
    return _StoredIndex(Path(stored), bisulfite).seeds(backend, reference)
