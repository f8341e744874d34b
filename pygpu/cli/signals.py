"""End soon after a signal, and leave no partial files."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pygpu.formats.outputs import abandon_outputs

# Each signal that comes from outside, ends a process and can be caught. Schedulers warn with USR1, USR2 and XCPU.
_NAMES = "HUP INT QUIT TERM USR1 USR2 XCPU ALRM VTALRM PROF IO PWR"
ENDINGS = [signal.Signals[f"SIG{name}"] for name in _NAMES.split()]
SECONDS_TO_UNWIND = 3  # SLURM follows SIGTERM with SIGKILL after 30, and Docker after 10


def _unwind(number: int, frame: Any) -> None:
    for ending in ENDINGS:  # another would interrupt the tidying
        if signal.getsignal(ending) is _unwind:
            signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


def _watch(heard: int, endings: list[signal.Signals], over: threading.Event) -> None:
    """End the process if it has not unwound soon after a signal: nothing interrupts a kernel, which may run long."""
    with open(heard, "rb", buffering=0) as numbers:
        while number := numbers.read(1):
            if number[0] in endings and not over.wait(SECONDS_TO_UNWIND):
                abandon_outputs()
                os._exit(128 + number[0])


@contextmanager
def ending_on_signals() -> Iterator[None]:
    (heard, told), over = os.pipe(), threading.Event()
    os.set_blocking(told, False)
    # Leave alone one that is ignored, as under nohup, or that has a handler, as under a profiler.
    endings = [one for one in ENDINGS if signal.getsignal(one) in (signal.SIG_DFL, signal.default_int_handler)]
    threading.Thread(target=_watch, args=(heard, endings, over), daemon=True).start()
    with ExitStack() as undo:
        undo.callback(os.close, told)
        undo.callback(over.set)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told))
        for ending in endings:
            undo.callback(signal.signal, ending, signal.signal(ending, _unwind))
        yield
