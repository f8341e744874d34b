"""In tests/: `python -m fuzz [READER...] [--first N] [--trials N]`. A trial's number is its seed."""

import argparse
import faulthandler
import importlib
import logging
import os
import random
import tempfile
from pathlib import Path

from pygpu.errors import PygpuError

READERS = sorted(path.stem.removeprefix("read_") for path in Path(__file__).parent.glob("read_*.py"))
MOST_SECONDS = 600  # a trial may have kernels to compile


def fuzz(reader, seeds):
    trial, refused = importlib.import_module(f"fuzz.read_{reader}").trial, 0
    for seed in seeds:
        print(f"\r{reader} --first {seed}", end="", flush=True)  # what is left to see after a crash
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                trial(random.Random(seed), Path(folder))
            except PygpuError:
                refused += 1
    print(f"\r{reader}: {len(seeds) - refused} read, {refused} refused")


if __name__ == "__main__":
    os.environ["NUMBA_BOUNDSCHECK"] = "1"  # before Numba is imported
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", default=READERS, help=", ".join(READERS))
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--trials", type=int, default=300)
    options = parser.parse_args()
    faulthandler.enable()
    logging.disable()
    for name in options.readers:
        fuzz(name, range(options.first, options.first + options.trials))
