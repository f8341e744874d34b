"""Time `pygpu map` on 2,000 reads, where nearly all is start-up: as a first run, and with a warm kernel cache."""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import pygpu
from benchmarks.support.timing import flawed_library, parser_for, pygpu_map, stored_index, timed

RUNS = 5


def main() -> None:
    parser = parser_for(__doc__, pairs=1000)
    parser.add_argument("--image", action="store_true", help="first precompile a copy of pygpu, which takes minutes")
    args = parser.parse_args()
    args.reference, args.work = args.reference.resolve(), args.work.resolve()
    reads, index = flawed_library(args, args.pairs), stored_index(args)
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        shutil.copytree(
            Path(pygpu.__file__).parent, Path(folder, "pygpu"), ignore=shutil.ignore_patterns("__kernels__")
        )
        os.chdir(folder)  # where `python -m` finds the copy
        os.environ["PYGPU_CACHE_DIR"] = str(Path(folder, "cache"))
        timed(sys.executable, "-m", "compileall", "pygpu")  # as pip does
        if args.image:
            print(f"precompiling: {timed(sys.executable, '-m', 'pygpu.precompile'):.0f} s")
        first, *warm = (pygpu_map(args, reads, Path("o.bam"), "--index", index) for _ in range(1 + RUNS))
    kernels = "the image's kernels" if args.image else "no kernels"
    print(
        f"{2 * args.pairs:,} reads: {first:.2f} s as a first run with {kernels}; warm {statistics.median(warm):.2f} s"
    )


if __name__ == "__main__":
    main()
