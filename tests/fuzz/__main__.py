"""In tests/: `python -m fuzz [MODULE...] [--first N] [--trials N]`. A trial's number is its seed."""

import argparse
import faulthandler
import fnmatch
import importlib
import logging
import os
import random
import sys
import tempfile
from pathlib import Path

from pygpu.errors import PygpuError

MODULES = sorted(path.stem for kind in ("read", "run") for path in Path(__file__).parent.glob(f"{kind}_*.py"))
MOST_SECONDS = 600  # a trial may have kernels to compile


def fuzz(module, seeds):
    trial, refused = importlib.import_module(f"fuzz.{module}").trial, 0
    refusals = PygpuError if module.startswith("read_") else ()
    for seed in seeds:
        print(f"\r{module} --first {seed}", end="", flush=True)  # what is left to see after a crash
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                trial(random.Random(seed), Path(folder))
            except refusals:
                refused += 1
    print(f"\r{module}: {len(seeds) - refused} taken, {refused} refused")


def matching(pattern):
    if not (modules := fnmatch.filter(MODULES, pattern)):
        raise argparse.ArgumentTypeError(f"{pattern} is none of {', '.join(MODULES)}")
    return modules


if __name__ == "__main__":
    os.environ["NUMBA_BOUNDSCHECK"] = "1"  # before Numba is imported
    sys.path.append(str(Path(__file__).parents[2]))  # for benchmarks, as under pytest
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", type=matching, default=[MODULES], help="names, or patterns as in 'run_*'")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--trials", type=int, default=300)
    options = parser.parse_args()
    faulthandler.enable()
    logging.disable()
    for modules in options.modules:
        for name in modules:
            fuzz(name, range(options.first, options.first + options.trials))
