"""Work through batches on several streams and cards.

CuPy gives freed memory straight back to the stream that allocated it. So an array crosses between threads only when
the giver's stream is idle, and is let go only when the taker's is.
"""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import cupy

from pygpu.runtime.backends.base import Item, Result, Shared, Streams
from pygpu.runtime.overlap import submitted_in_order

WORKERS_PER_CARD = 3  # the others' kernels run while one is in Python, or in a kernel too small to fill the card


def _finish() -> None:
    cupy.cuda.get_current_stream().synchronize()


def _brought(value: Any, copies: dict[int, Any], afresh: bool) -> Any:
    """Copy the device arrays in nested tuples and lists to this thread's card: all if `afresh`, or those elsewhere.

    `copies` has those that are there already, by the `id` of the original, and gains the others.
    """
    if isinstance(value, cupy.ndarray) and (afresh or value.device.id != cupy.cuda.runtime.getDevice()):
        if id(value) not in copies:
            copies[id(value)] = cupy.empty(len(value), value.dtype)
            copies[id(value)].data.copy_from_device_async(value.data, value.nbytes)
        return copies[id(value)]
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))([_brought(member, copies, afresh) for member in value])
    return value


def _taken(result: Result) -> Result:
    copy: Result = _brought(result, {}, afresh=True)
    _finish()
    return copy


class Workers:
    def __init__(self, cards: Sequence[int]) -> None:
        self._cards = cards
        self._streams = []
        for card in [*cards] * WORKERS_PER_CARD:
            with cupy.cuda.Device(card):
                self._streams.append(cupy.cuda.Stream(non_blocking=True))

    @contextmanager
    def streams(self, function: Callable[[Shared, Item], Result], shared: Shared) -> Iterator[Streams]:
        _finish()
        copies: list[dict[int, Any]] = [{} for _ in self._cards]
        for number, card in enumerate(self._cards):
            with cupy.cuda.Device(card):
                _brought(shared, copies[number], afresh=number > 0)
                _finish()
        places: queue.SimpleQueue[int] = queue.SimpleQueue()
        for place in range(len(self._streams)):
            places.put(place)
        worker = threading.local()

        def settle() -> None:
            place = places.get()
            worker.number = place % len(self._cards)
            cupy.cuda.Device(self._cards[worker.number]).use()
            self._streams[place].use()

        def work(batch: Item) -> Result:
            try:
                return function(*_brought((shared, batch), dict(copies[worker.number]), afresh=worker.number > 0))
            finally:
                _finish()

        def submit(batch: Item) -> Future[Result]:
            _finish()
            return pool.submit(work, batch)

        with ThreadPoolExecutor(len(self._streams), initializer=settle) as pool:
            yield Streams(len(self._streams), submit, _taken)

    def share(
        self, function: Callable[[Shared, Item], Result], shared: Shared, batches: Iterable[Item]
    ) -> Iterator[Result]:
        with (
            self.streams(function, shared) as streams,
            closing(submitted_in_order(streams.submit, batches, streams.size + 1)) as results,
        ):
            yield from map(streams.bring, results)
