"""Grow a real chromosome into a synthetic genome of human size and repeat load.

Contig 1 is the input. Every further contig is a copy in which high-copy sequence (within
30 bases of a 24-mer seen 8 times or more) is mutated at 5 % and the rest is redrawn at
random. So repeat families grow with the genome while unique sequence stays unique.
44 copies of the 70 Mb piece of human X make 3.08 Gb.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.support.simulate_reads import LETTERS, N, read_contigs

K, MIN_COPIES, MARGIN, LINE = 24, 8, 30, 60


def high_copy_mask(bases: NDArray[Any]) -> NDArray[Any]:
    kmers = np.zeros(len(bases) - K + 1, np.uint64)
    for offset in range(K):
        kmers <<= np.uint64(2)
        kmers |= bases[offset : offset + len(kmers)] & 3
    ordered = np.sort(kmers)
    common = np.unique(ordered[MIN_COPIES - 1 :][ordered[MIN_COPIES - 1 :] == ordered[: 1 - MIN_COPIES]])
    frequent = np.pad(common[np.searchsorted(common[:-1], kmers)] == kmers, K + MARGIN)
    total = np.cumsum(frequent, dtype=np.int32)
    return (total[K + 2 * MARGIN :] - total[: -K - 2 * MARGIN])[: len(bases)] > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chromosome")
    parser.add_argument("output", type=Path)
    parser.add_argument("--copies", type=int, default=44)
    args = parser.parse_args()

    source = read_contigs(args.chromosome)[0]
    source = source[: len(source) // LINE * LINE]
    repeat = high_copy_mask(source)

    def contig(number: int) -> bytes:
        rng = np.random.default_rng(number)
        mutated = rng.integers(0, 256, len(source), dtype=np.uint8) < 17  # 3 in 4 draws differ: 5 %
        keep = (repeat & ~mutated) | (source == N) | (number == 1)
        drawn = np.array([0, 0, 0, 1, 1, 2, 2, 3, 3, 3], np.uint8)[rng.integers(0, 10, len(source), dtype=np.uint8)]
        lines = np.full((len(source) // LINE, LINE + 1), ord("\n"), np.uint8)
        lines[:, :LINE] = LETTERS[np.where(keep, source, drawn)].reshape(-1, LINE)
        return b">x%d\n" % number + lines.tobytes()

    with args.output.open("wb") as fasta, ThreadPoolExecutor(8) as pool:
        fasta.writelines(pool.map(contig, range(1, args.copies + 1)))
    print(f"{args.copies * len(source):,} bases, {100 * repeat[source != N].mean():.0f} % high-copy")


if __name__ == "__main__":
    main()
