"""Tell a caller how far a stage has come."""

import threading
from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]


def counter(progress: Progress | None, stage: str, total: int | None) -> Callable[[int], None]:
    """Return a function that takes each step's size, from any thread."""
    done, lock = 0, threading.Lock()

    def advance(step: int) -> None:
        nonlocal done
        with lock:
            done += step
            if progress:
                progress(stage, done, total)

    return advance
