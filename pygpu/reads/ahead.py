"""Start to read each lane of text before its turn: the first at once, and each other as the one before it ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import stored_size
from pygpu.reads.fastq import open_streams
from pygpu.reads.lanes import OpenLane, files_of
from pygpu.runtime.backends.base import Backend


@contextmanager
def reading_ahead(
    backend: Backend, lanes: Sequence[OpenLane], batch_bytes: int, advance: Callable[[int], None]
) -> Iterator[list[OpenLane]]:
    """Give the same lanes, to be read in order. A pipe is not touched early: its writer may not be ready."""
    early: dict[int, list[DeviceStream]] = {}

    def start(number: int, follows: Sequence[DeviceStream] = ()) -> list[DeviceStream]:
        return open_streams(backend, files_of(lanes[number].lane), batch_bytes, advance, lanes[number].opening, follows)

    def start_early(number: int, follows: Sequence[DeviceStream] = ()) -> None:
        for opened in lanes[number : number + 1]:
            if opened.alignments is None and stored_size(files_of(opened.lane)) is not None:
                early[number] = start(number, follows)

    def take(number: int) -> list[DeviceStream]:
        early[number] = early.get(number) or start(number)
        start_early(number + 1, early[number])
        return early.pop(number)

    try:
        start_early(0)
        yield [opened._replace(streams=partial(take, number)) for number, opened in enumerate(lanes)]
    finally:
        for streams in early.values():
            for stream in streams:
                stream.close()
