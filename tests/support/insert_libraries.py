"""Libraries of known insert sizes: as fragments, as what the mapper measures of them, and as FASTQ.

A library is an array of rows (start, size): the forward mate starts there, and the reverse mate ends `size` further on.
"""

import numpy as np

from pygpu.mapping.inserts.sample import InsertSample
from support.sequences import fastq_text, reverse_complement


def _mixture(rng, count, *modes):
    shares, means, deviations = np.array(modes).T
    chosen = rng.choice(len(modes), count, p=shares / shares.sum())
    return rng.normal(means[chosen], deviations[chosen])


SIZES = {
    "plain": lambda rng, count: rng.normal(400, 50, count),
    "skewed": lambda rng, count: rng.lognormal(np.log(250), 0.35, count),
    "cfDNA": lambda rng, count: _mixture(rng, count, (87, 167, 12), (10, 334, 25), (2.5, 510, 35), (0.5, 690, 45)),
    "ATAC": lambda rng, count: np.where(
        rng.random(count) < 0.5,
        40 + rng.exponential(45, count),
        _mixture(rng, count, (30, 200, 30), (13, 390, 40), (5, 580, 50), (2, 770, 60)),
    ),
    "mate-pair": lambda rng, count: _mixture(rng, count, (75, -3000, 300), (25, 300, 50)),
    "gel-free mate-pair": lambda rng, count: -rng.lognormal(np.log(4000), 0.45, count),
    "fosmid": lambda rng, count: _mixture(rng, count, (60, -38_000, 3500), (40, 350, 60)),
}


def scattered(rng, sizes, length):
    """Put fragments of these sizes anywhere in a reference of this length."""
    sizes = np.rint(sizes).astype(np.int64)
    return np.column_stack([rng.integers(100, length - 100 - np.abs(sizes)) + np.maximum(-sizes, 0), sizes])


def library(kind, count, length, seed=1):
    rng = np.random.default_rng(seed)
    return scattered(rng, SIZES[kind](rng, count), length)


def normal_library(mean, deviation, count, length, seed=1):
    rng = np.random.default_rng(seed)
    return scattered(rng, rng.normal(mean, deviation, count), length)


def with_variant(fragments, position, change, every=1):
    """Give one in `every` of the fragments across a position a deletion; or, if `change` is negative, a duplication."""
    starts, sizes = fragments.T
    across = (starts + 50 < position) & (starts + sizes - 50 > position) & (np.arange(len(starts)) % every == 0)
    return np.column_stack([starts, sizes + change * across]), across


def measured(fragments, same_strand=()):
    """Return the sample that the mapper would measure, with further pairs at these distances on one strand."""
    starts, sizes = np.pad(fragments, ((0, len(same_strand)), (0, 0))).T
    distances = np.concatenate([np.zeros(len(fragments)), same_strand]).astype(np.int64)
    return InsertSample(np.ones_like(sizes), sizes * (np.abs(sizes) <= 100_000), starts, distances)


def write_pairs(folder, genome, fragments, length=50):
    """Write two FASTQ files, in which a pair is named by its row and every other one has its reverse mate first."""
    mates = [], []
    for row, (start, size) in enumerate(fragments.tolist()):
        reads = genome[start : start + length], reverse_complement(genome[start + size - length : start + size])
        for mate, read in enumerate(reads):
            mates[mate ^ (row & 1)].append((row, read))
    paths = [folder / "r1.fq", folder / "r2.fq"]
    for path, reads in zip(paths, mates, strict=True):
        path.write_text(fastq_text(reads))
    return paths
