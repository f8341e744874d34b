"""An input's uncompressed bytes on the device, piece by piece. FASTQ and BAM are both parsed from here.

A thread reads ahead of the parser. Text is inflated on the host and copied. BAM's BGZF blocks are inflated by the
back end: on a GPU only their compressed bytes cross the bus.
"""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager
from typing import Literal

import numpy as np

from pygpu.errors import reading
from pygpu.formats.gzip.bgzf_reading import StoredBlocks, inflate_blocks, read_blocks
from pygpu.formats.streams.inputs import uncompressed
from pygpu.formats.streams.stored import StoredInput
from pygpu.formats.transfers import CHUNKS_AHEAD, host_chunks
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.overlap import ReadAhead

_BLOCKS_AHEAD = 1  # piece, since those of BAM are large


class DeviceStream:
    """Starts to read at once, and must be closed. No piece is larger than `piece_bytes`.

    `opening` is entered on the reading thread, because opening a named pipe waits for its writer.
    """

    def __init__(
        self,
        backend: Backend,
        opening: AbstractContextManager[StoredInput],
        content: Literal["text", "bam"],
        piece_bytes: int,
    ) -> None:
        self._backend, self._content, self.piece_bytes = backend, content, piece_bytes
        self._name, self._inflated = "", backend.empty(0, np.uint8)  # what is left of blocks larger than a piece
        self._ahead = ReadAhead(self._read(opening), CHUNKS_AHEAD if content == "text" else _BLOCKS_AHEAD)

    def _read(self, opening: AbstractContextManager[StoredInput]) -> Generator[Bytes | StoredBlocks]:
        backend = self._backend
        with opening as stored, reading(stored.name):
            self._name = stored.name
            if self._content == "text":
                yield from host_chunks(backend, uncompressed(stored), self.piece_bytes)
                return
            for blocks in read_blocks(backend, stored.name, stored, stored.size, self.piece_bytes, _BLOCKS_AHEAD + 2):
                # A GPU's kernels belong on the stream of the thread that uses their results.
                yield blocks if backend.name == "cuda" else inflate_blocks(backend, stored.name, blocks)

    def read(self, carried: Bytes | None = None) -> Bytes | None:
        """Return the next piece, after `carried`, such as the start of an unfinished record. None is the end."""
        backend = self._backend
        while not len(self._inflated):
            with backend.timed("waiting for input"):
                item = next(self._ahead, None)
            if item is None:
                return None
            if isinstance(item, StoredBlocks):
                self._inflated = inflate_blocks(backend, self._name, item)
            elif self._content == "bam":
                self._inflated = item
            else:
                joined, room = self._with_room(carried, len(item))
                backend.copy_in(room, item)
                return joined
        piece, self._inflated = self._inflated[: self.piece_bytes], self._inflated[self.piece_bytes :]
        return piece if carried is None else backend.xp.concatenate([carried, piece])

    def _with_room(self, carried: Bytes | None, size: int) -> tuple[Bytes, Bytes]:
        start = 0 if carried is None else len(carried)
        joined = self._backend.empty(start + size, np.uint8)
        if carried is not None:
            joined[:start] = carried
        return joined, joined[start:]

    def __iter__(self) -> Iterator[Bytes]:
        while (piece := self.read()) is not None:
            yield piece

    def wait(self, seconds: float) -> bool:
        """Say whether the next piece, or the end, is ready within this time."""
        return bool(len(self._inflated)) or self._ahead.wait(seconds)

    def close(self) -> None:
        self._ahead.close()
