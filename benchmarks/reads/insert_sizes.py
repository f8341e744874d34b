"""Score `pygpu map` and `bwa mem` on 2x50 libraries whose insert sizes are not one bell curve."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pysam
from numpy.typing import NDArray

from benchmarks.support.simulate_reads import COMPLEMENT, N, digits, read_contigs, to_fastq
from benchmarks.support.timing import bwa_mem, parser_for, pygpu_map, scored

LENGTH, MARGIN = 50, 10_000
Sizes = NDArray[np.float64]


def modes(rng: np.random.Generator, count: int, *peaks: tuple[float, int, int]) -> Sizes:
    """Return the sizes of one peak after another. Each is a share, a mean and a standard deviation."""
    return np.concatenate([rng.normal(mean, spread, round(share * count)) for share, mean, spread in peaks])


# A negative size is of a pair that faces outwards.
LIBRARIES: dict[str, Callable[[np.random.Generator, int], Sizes]] = {
    "cfDNA": lambda rng, count: rng.permutation(modes(rng, count, (0.87, 167, 15), (0.1, 335, 30), (0.03, 520, 45))),
    "ATAC-seq": lambda rng, count: LENGTH + rng.exponential(45, count) + 170 * (rng.geometric(0.55, count) - 1),
    "mate pairs": lambda rng, count: rng.permutation(modes(rng, count, (0.75, -3000, 300), (0.25, 300, 50))),
    "joined": lambda rng, count: modes(rng, count, (0.7, 300, 30), (0.02, -3000, 300), (0.28, 700, 60)),
}


def write_pairs(contig: NDArray[np.uint8], sizes: Sizes, rng: np.random.Generator, paths: list[Path]) -> int:
    """Write a pair of each size, less those that fall on N, and return their number."""
    left = rng.integers(MARGIN, len(contig) - MARGIN, len(sizes))
    starts = np.array([left, left + sizes.astype(np.int64) - LENGTH])
    windows = np.lib.stride_tricks.sliding_window_view(contig, LENGTH)
    starts = starts[:, (windows[starts] != N).all(axis=(0, 2))]
    serials = np.arange(starts.shape[1])
    fields = (serials, 10, b":"), (0 * serials, 1, b":"), (starts[0], 10, b":"), (starts[1], 10, b"\n")
    names = np.hstack([digits(*field) for field in fields])
    for path, bases in zip(paths, (windows[starts[0]], COMPLEMENT[windows[starts[1]][:, ::-1]]), strict=True):
        path.write_bytes(to_fastq(names, bases, rng))
    return len(serials)


def proper_share(path: Path) -> float:
    with pysam.AlignmentFile(str(path)) as file:
        return float(np.mean([record.is_proper_pair for record in file if not record.is_supplementary]))


def main() -> None:
    parser = parser_for(__doc__, pairs=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    contig, rng = read_contigs(str(args.reference))[0], np.random.default_rng(args.seed)
    *reads, bam, sam = (args.work / f"inserts{ending}" for ending in ("_1.fq", "_2.fq", ".bam", ".sam"))
    for name, sizes in LIBRARIES.items():
        pairs = write_pairs(contig, sizes(rng, args.pairs), rng, reads)
        pygpu_map(args, reads, bam, "--device", args.device)
        bwa_mem(args, reads, sam)
        for mapper, path in ("pygpu", bam), ("bwa mem", sam):
            print(f"{name}, {mapper}: {proper_share(path):.2%} proper", scored(path, 2 * pairs), flush=True)


if __name__ == "__main__":
    main()
