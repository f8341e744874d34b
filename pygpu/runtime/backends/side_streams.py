"""Let a thread that works ahead of the others, such as a reader, launch kernels beside theirs.

Its arrays cross by the rule in cuda_workers.py: it waits before it gives one, and the taker before it lets one go.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pygpu.runtime.backends.base import Backend

_URGENT = -1  # so that its short kernels do not queue behind others' long ones
_idle: list[Any] = []  # streams are used again, since the memory pool keeps each one's freed arrays for it alone


@contextmanager
def side_stream(backend: Backend) -> Iterator[None]:
    """Give the calling thread a CUDA stream of its own, on the first card."""
    if backend.name != "cuda":
        yield
        return
    try:
        stream = _idle.pop()
    except IndexError:
        stream = backend.xp.cuda.Stream(non_blocking=True, priority=_URGENT)
    with stream:
        try:
            yield
        finally:
            backend.wait()
            _idle.append(stream)
