"""Let reading, computing and writing go on at once, with a bounded number of batches in flight.

The threads run in their caller's context, so what they find goes into the log of its run.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing, suppress
from contextvars import copy_context
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
SECONDS_TO_STOP = 5


def map_in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Like `pool.map`, but take only `ahead` items before their results are used."""
    return submitted_in_order(lambda item: pool.submit(copy_context().run, function, item), items, ahead)


def submitted_in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Generator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


class ReadAhead(Generic[Item]):
    """Run a generator on its own thread, starting now.

    At most `ahead + 2` of its items are alive: those that wait, the one being made and the one last taken.
    """

    def __init__(self, items: Generator[Item], ahead: int) -> None:
        self._ready: queue.Queue[Item | BaseException] = queue.Queue(ahead)
        self._stop = threading.Event()
        # A daemon, since a read from a stalled pipe cannot be interrupted.
        self._thread = threading.Thread(target=copy_context().run, args=(self._produce, items), daemon=True)
        self._thread.start()

    def _produce(self, items: Generator[Item]) -> None:
        with closing(items):
            while not self._stop.is_set():
                try:
                    self._ready.put(next(items))
                except BaseException as error:  # StopIteration too: the taker raises it
                    self._ready.put(error)
                    return

    def __iter__(self) -> Iterator[Item]:
        return self

    def __next__(self) -> Item:
        item = self._ready.get()
        if isinstance(item, BaseException):
            self._ready.put(item)
            raise item
        return item

    def wait(self, seconds: float) -> bool:
        """Say whether the next item, or the end, is ready within this time."""
        with self._ready.not_empty:
            return bool(self._ready.not_empty.wait_for(lambda: self._ready.queue, seconds))

    def close(self) -> None:
        self._stop.set()
        with suppress(queue.Empty):
            self._ready.get_nowait()
        self._thread.join(SECONDS_TO_STOP)
