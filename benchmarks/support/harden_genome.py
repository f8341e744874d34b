"""Give X or G the parts of a real human genome that they lack: satellite arrays and segmental duplications.

Each contig's centromere gap gets 1.6 Mb of a higher-order alpha satellite, grown from X's own 2 kb unit,
and 0.5 Mb of a five-base satellite: 3 % of the genome. Then pieces of 2 to 200 kb are copied elsewhere at
0.1 to 8 % divergence, until about 5 % of the genome has a second copy. X becomes HX, and G becomes HG.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.support.simulate_reads import LETTERS, N, read_contigs

GAP_START, ALPHA_UNIT = 58_582_012, slice(61_690_000, 61_692_057)
ALPHA_BASES, SIMPLE_BASES, COPIED_SHARE, LINE = 1_600_000, 500_000, 0.025, 60


def mutated(bases: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    copy = bases.copy()
    sites = rng.integers(0, len(copy), rng.binomial(len(copy), rate))
    sites = sites[copy[sites] != N]
    copy[sites] = (copy[sites] + rng.integers(1, 4, len(sites))) % 4
    return copy


def satellite(unit: np.ndarray, size: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Grow an array by copying earlier units, so that near copies share their differences."""
    units = [unit]
    while len(units) * len(unit) < size:
        units.append(mutated(units[rng.integers(len(units))], rate, rng))
    return np.concatenate(units)[:size]


def duplicate(source: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> int:
    """Copy one piece, with a few short deletions, and return its size."""
    size = int(np.exp(rng.uniform(np.log(2_000), np.log(200_000))))
    rate = float(np.exp(rng.uniform(np.log(0.001), np.log(0.08))))
    start, place = rng.integers(0, GAP_START - size, 2)
    piece = mutated(source[start : start + size], rate, rng)
    cuts = rng.integers(0, size - 8, int(size * rate / 10))
    piece = np.delete(piece, np.concatenate([np.zeros(0, int), *(np.arange(c, c + rng.integers(1, 8)) for c in cuts)]))
    if (piece == N).any():
        return 0
    target[place : place + len(piece)] = 3 - piece[::-1] if rng.random() < 0.5 else piece
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genome")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    rng = np.random.default_rng(0)
    contigs = [contig[: len(contig) // LINE * LINE].copy() for contig in read_contigs(args.genome)]
    alpha = contigs[0][ALPHA_UNIT].copy()
    simple = np.tile(np.array([0, 3, 3, 1, 1], np.uint8), 300)
    for number, contig in enumerate(contigs):
        arrays = (
            satellite(mutated(alpha, 0.1 * bool(number), rng), ALPHA_BASES, 0.001, rng),
            satellite(mutated(simple, 0.12, rng), SIMPLE_BASES, 0.005, rng),
        )
        contig[GAP_START : GAP_START + ALPHA_BASES + SIMPLE_BASES] = np.concatenate(arrays)
        copied = 0
        while copied < COPIED_SHARE * len(contig):
            copied += duplicate(contig if rng.random() < 0.6 else contigs[rng.integers(len(contigs))], contig, rng)
    with args.output.open("wb") as fasta:
        for number, contig in enumerate(contigs, 1):
            lines = np.full((len(contig) // LINE, LINE + 1), ord("\n"), np.uint8)
            lines[:, :LINE] = LETTERS[contig].reshape(-1, LINE)
            fasta.write(b">x%d\n" % number + lines.tobytes())


if __name__ == "__main__":
    main()
