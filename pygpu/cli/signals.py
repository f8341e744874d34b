"""End soon after a signal, and leave no partial files."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pygpu.formats.outputs import abandon_outputs

ENDINGS = signal.SIGHUP, signal.SIGINT, signal.SIGTERM
SECONDS_TO_UNWIND = 3  # SLURM follows SIGTERM with SIGKILL after 30, and Docker after 10


def _unwind(number: int, frame: Any) -> None:
    for ending in ENDINGS:  # another would interrupt the tidying
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


def _watch(heard: int, over: threading.Event) -> None:
    """Nothing interrupts a kernel, and one may run for minutes. So the process ends without waiting for it."""
    with open(heard, "rb", buffering=0) as numbers:
        while number := numbers.read(1):
            if number[0] in ENDINGS and not over.wait(SECONDS_TO_UNWIND):
                abandon_outputs()
                os._exit(128 + number[0])


@contextmanager
def ending_on_signals() -> Iterator[None]:
    (heard, told), over = os.pipe(), threading.Event()
    os.set_blocking(told, False)
    threading.Thread(target=_watch, args=(heard, over), daemon=True).start()
    with ExitStack() as undo:
        undo.callback(os.close, told)
        undo.callback(over.set)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told))
        for ending in ENDINGS:
            if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
                undo.callback(signal.signal, ending, signal.signal(ending, _unwind))
        yield
