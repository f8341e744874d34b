"""An input's uncompressed bytes on the device, piece by piece. Text and BAM are both parsed from here.

A thread reads and inflates ahead of the parser. A GPU inflates gzip and BGZF itself, on a stream of that thread's own,
so only compressed bytes cross the bus. The host inflates small files, gzip whose blocks cannot be
shared out, and the other compressions.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing
from typing import Any, Literal, NamedTuple

from pygpu.errors import reading
from pygpu.formats.gzip.bgzf_reading import LARGEST_BLOCK, inflate_blocks, read_blocks
from pygpu.formats.gzip.device_inflate import DeviceInflater, has_many_blocks
from pygpu.formats.gzip.host_inflate import CORRUPT
from pygpu.formats.streams.inputs import (
    BYTE_ORDER_MARK,
    check_is_text,
    check_last_member,
    explaining_damage,
    is_gzip,
    uncompressed,
)
from pygpu.formats.streams.stored import StoredInput
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.side_streams import side_stream
from pygpu.runtime.kernels import Bytes
from pygpu.runtime.overlap import ReadAhead
from pygpu.runtime.recycling import Recycler

WORTH_KERNELS = 1 << 20  # bytes: of a file as it is stored, and of a piece
# Gzip is inflated several pieces at a time, since a GPU needs thousands of blocks. That takes six times their size.
_PIECES_AT_ONCE, _MOST_AT_ONCE, _INFLATIONS_IN_BATCH_MEMORY = 8, 1 << 29, 32
_PINNED_BYTES, _USUAL_RATIO = 8 << 20, 5
_WORTH_MORE_PINNED = 1 << 29  # bytes of a file, whose copies then wait for the card less often
_HEAD_BYTES = 512  # which tell a tar archive
_ROOM_BEFORE = 1 << 16  # a piece, for what is carried
_POLLING_SECONDS = 0.1


class _Inflated(NamedTuple):
    """The bytes are array[start:]."""

    array: Bytes
    start: int


def _uploader(backend: Backend, stream: Any, stored: StoredInput, most: int = _PINNED_BYTES) -> Callable[[Bytes], int]:
    """Return a function that fills a device array from the stream, unless that ends, and returns the count."""
    if backend.name != "cuda":
        return lambda target: stream.readinto(target.data)
    pinned = backend.host_buffer(min(most, _USUAL_RATIO * stored.size or _PINNED_BYTES))

    def fill(target: Bytes) -> int:
        filled = 0
        while filled < len(target) and (size := stream.readinto(pinned[: len(target) - filled].data)):
            backend.copy_in(target[filled : filled + size], pinned[:size])
            filled += size
        return filled

    return fill


def _text_by_host(backend: Backend, stored: StoredInput, piece_bytes: int) -> Generator[_Inflated]:
    with uncompressed(stored) as stream:
        fill = _uploader(backend, stream, stored, _PINNED_BYTES * (4 if stored.size > _WORTH_MORE_PINNED else 1))
        arrays = Recycler(backend, _ROOM_BEFORE + piece_bytes)
        while stream.peek(1):
            array = arrays.empty()
            yield _Inflated(array[: _ROOM_BEFORE + fill(array[_ROOM_BEFORE:])], _ROOM_BEFORE)


def _text_by_kernels(backend: Backend, stored: StoredInput, piece_bytes: int) -> Generator[_Inflated]:
    def at_once() -> int:
        """The back end may learn that it has less room, once an index is loaded."""
        return min(_PIECES_AT_ONCE * piece_bytes, _MOST_AT_ONCE, backend.batch_memory // _INFLATIONS_IN_BATCH_MEMORY)

    inflater = DeviceInflater(backend, _uploader(backend, stored, stored), at_once())
    with explaining_damage(stored.name, "gzip", CORRUPT):
        for number, data in enumerate(inflater):
            head = b"" if number else backend.to_host(data[:_HEAD_BYTES]).tobytes()
            check_is_text(stored.name, head.removeprefix(BYTE_ORDER_MARK))
            yield _Inflated(data, len(BYTE_ORDER_MARK) * head.startswith(BYTE_ORDER_MARK))
            inflater.piece_bytes = at_once()
    check_last_member(stored, inflater.ends_empty)


def _suits_kernels(backend: Backend, stored: StoredInput, piece_bytes: int) -> bool:
    if backend.name != "cuda" or not is_gzip(stored) or piece_bytes < WORTH_KERNELS:
        return False
    head = stored.ahead(0, WORTH_KERNELS)
    return len(head) == WORTH_KERNELS and has_many_blocks(backend, head)


def _text(backend: Backend, stored: StoredInput, piece_bytes: int) -> Generator[_Inflated]:
    read = _text_by_kernels if _suits_kernels(backend, stored, piece_bytes) else _text_by_host
    return read(backend, stored, piece_bytes)


def _bam(backend: Backend, stored: StoredInput, piece_bytes: int) -> Generator[_Inflated]:
    """The file is read on a thread of its own, into a ring with room for the one piece that waits."""
    arrays = Recycler(backend, _ROOM_BEFORE + max(piece_bytes, LARGEST_BLOCK))
    with closing(ReadAhead(read_blocks(backend, stored.name, stored, stored.size, piece_bytes, 3), 1)) as pieces:
        for blocks in pieces:
            array, size = arrays.empty(), _ROOM_BEFORE + int(blocks.in_data[-1])
            inflate_blocks(backend, stored.name, blocks, array[_ROOM_BEFORE:])
            yield _Inflated(array[:size], _ROOM_BEFORE)


class DeviceStream:
    """Starts to read at once, or once the stream that it `follows` has read all. It must be closed.

    `opening` is entered on the reading thread, because opening a named pipe waits for its writer.
    """

    def __init__(
        self,
        backend: Backend,
        opening: AbstractContextManager[StoredInput],
        content: Literal["text", "bam"],
        piece_bytes: int,
        follows: "DeviceStream | None" = None,
    ) -> None:
        self._backend, self._content, self.piece_bytes = backend, content, piece_bytes
        self._inflated: _Inflated | None = None  # what is left of the last that was taken
        self._is_closed, self._has_read_all = False, threading.Event()
        self._ahead = ReadAhead(self._read(opening, follows._has_read_all if follows else None), 1)

    def _read(self, opening: AbstractContextManager[StoredInput], turn: threading.Event | None) -> Generator[_Inflated]:
        backend, piece_bytes = self._backend, self.piece_bytes
        try:
            while turn and not turn.wait(_POLLING_SECONDS) and not self._is_closed:
                pass
            if self._is_closed:
                return
            with (
                side_stream(backend),
                opening as stored,
                reading(stored.name),
                closing((_bam if self._content == "bam" else _text)(backend, stored, piece_bytes)) as pieces,
            ):
                for inflated in pieces:
                    backend.wait()
                    if inflated.start < len(inflated.array):
                        yield inflated
        finally:
            self._has_read_all.set()

    def read(self, carried: Bytes | None = None, most: int | None = None) -> Bytes | None:
        """Return up to `most` more bytes, or `piece_bytes`, after `carried`, such as the start of an unfinished record.

        The array is the caller's to keep and to change. None is the end.
        """
        backend, is_fresh = self._backend, self._inflated is None
        with backend.timed("waiting for input"):
            self._inflated = self._inflated or next(self._ahead, None)
        if self._inflated is None:
            return None
        array, start = self._inflated
        end, carried = start + (most or self.piece_bytes), array[:0] if carried is None else carried
        if backend.name != "cuda" and len(carried) <= start * is_fresh:
            piece = array[start - len(carried) : end]
            piece[: len(carried)] = carried
        else:
            piece = backend.join([carried, array[start:end]])
        self._inflated = _Inflated(array, end)
        if end >= len(array):
            self._let_go()
        return piece

    def _let_go(self) -> None:
        self._backend.wait()
        self._inflated = None

    def __iter__(self) -> Iterator[Bytes]:
        while (piece := self.read()) is not None:
            yield piece

    def wait(self, seconds: float) -> bool:
        """Say whether the next piece, or the end, is ready within this time."""
        return self._inflated is not None or self._ahead.wait(seconds)

    def close(self) -> None:
        self._is_closed = True
        self._let_go()
        self._ahead.close()
