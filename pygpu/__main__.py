"""The `pygpu` program: the command line, in a process that starts and ends quickly."""

import atexit
import gc
import os
import signal
import sys
import threading
from contextlib import suppress

SECONDS_OF_IMPORTS = 2  # which make many objects and no garbage, so that collecting would only cost time


def _leave(status: list[int]) -> None:
    """Skip freeing each object, array and kernel. The threads have ended by now, and the files are closed."""
    with suppress(AttributeError, OSError, ValueError):  # Python's own exit deals with a stream that is closed or full
        sys.stdout.flush()
        sys.stderr.flush()
        if status:
            os._exit(status[0])


def run() -> None:
    status: list[int] = []
    atexit.register(_leave, status)  # the first to be registered runs last
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core, which only spins
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # before a command starts, Ctrl-C needs no traceback
    gc.disable()
    collecting = threading.Timer(SECONDS_OF_IMPORTS, gc.enable)
    collecting.daemon = True
    collecting.start()

    from pygpu.cli import main

    try:
        main(prog_name="pygpu")
    except SystemExit as ending:
        if isinstance(ending.code, int):
            status.append(ending.code)
        raise


if __name__ == "__main__":
    run()
