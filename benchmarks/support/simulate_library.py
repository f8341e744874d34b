"""Simulate what a sequencer really delivers, for timing: 2x151 reads with a library's usual flaws.

Writes PREFIX_1.fq.gz and PREFIX_2.fq.gz, each one gzip stream at level 4. Unlike simulate_reads.py, the
reads come in no order and have Illumina's names, so they carry no truth. Of the pairs, 10 % are duplicates,
4 % read into adapters, 1 % are chimeric and 1 % foreign. Of the reads, 12 % are mediocre, 3 % have a bad
tail, and 0.3 % end in poly-G.
"""

import argparse
import multiprocessing
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.support.simulate_reads import COMPLEMENT, LETTERS, G, N, digits, make_donor, read_contigs, write_mates

LENGTH, LONGEST_FRAGMENT, PAIRS_PER_CHUNK = 151, 1200, 50_000
ADAPTERS = (
    "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATTACTCGATCTCGTATGCCGTCTTCTGCTTGAAAAGGGGG",
    ("AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTAGGCTATAGTGTAGATCTCGGTGGTCGCCGTATCATTAAAAGGGGG"),
)
CYCLES = np.arange(LENGTH)
donor = np.zeros(0, np.uint8)  # the workers inherit it


def constant(text: bytes, rows: int) -> np.ndarray:
    return np.tile(np.frombuffer(text, np.uint8), (rows, 1))


def draw_starts(count: int, rng: np.random.Generator) -> np.ndarray:
    starts, redraw = np.zeros(count, np.int64), np.arange(count)
    while len(redraw):
        starts[redraw] = rng.integers(LENGTH, len(donor) - LONGEST_FRAGMENT, len(redraw))
        redraw = redraw[(donor[starts[redraw]] == N) | (donor[starts[redraw] + LONGEST_FRAGMENT] == N)]
    return starts


def sequence(bases: np.ndarray, sizes: np.ndarray, mate: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the letters and qualities that the instrument reports."""
    count = len(bases)
    adapter = np.array(["ACGT".index(base) for base in ADAPTERS[mate].ljust(LENGTH, "G")], np.uint8)
    short = np.flatnonzero(sizes < LENGTH)
    beyond = CYCLES - sizes[short, None]
    bases[short] = np.where(beyond >= 0, adapter[beyond.clip(0)], bases[short])
    kind, tail = rng.random((count, 1)), rng.integers(30, LENGTH, (count, 1)) <= CYCLES
    poor = np.where(tail & (kind < 0.03), 180, np.where(kind < 0.15, 40, 7)).astype(np.uint8)
    draw = rng.integers(0, 256, bases.shape, dtype=np.uint8)
    quality = np.where(draw < poor // 2, 11, np.where(draw < poor, 25, 37)).astype(np.uint8)
    error_rate = np.zeros(38, np.float32)
    error_rate[[11, 25, 37]] = 0.12, 0.003, 0.0002
    wrong = rng.random(bases.shape, dtype=np.float32) < error_rate[quality]
    bases[wrong] = (bases[wrong] + rng.integers(1, 4, wrong.sum())) % 4
    bases[tail & (kind > 0.997)] = G
    return [LETTERS[bases], constant(b"\n+\n", count), quality + 33, constant(b"\n", count)]


def simulate_chunk(job: tuple[int, int, int]) -> list[tuple[bytes, bytes]]:
    seed, first, count = job
    rng = np.random.default_rng([seed, first])
    windows = np.lib.stride_tricks.sliding_window_view(donor, LENGTH)
    sizes = rng.lognormal(np.log(400), 0.28, count).clip(LENGTH, LONGEST_FRAGMENT).astype(np.int64)
    sizes = np.where(rng.random(count) < 0.04, rng.integers(35, LENGTH, count), sizes)
    starts, flipped = draw_starts(count, rng), rng.random(count) < 0.5
    original = np.where(rng.random(count) < 0.11, rng.integers(0, count, count), np.arange(count))
    starts, sizes, flipped = starts[original], sizes[original], flipped[original]
    forward, reverse = windows[starts], COMPLEMENT[windows[starts + sizes - LENGTH][:, ::-1]]
    kind = rng.random(count)
    chimeric, foreign = np.flatnonzero(kind < 0.01), np.flatnonzero(kind > 0.99)
    before_junction = rng.integers(20, LENGTH + 50, (len(chimeric), 1)) > CYCLES
    reverse[chimeric] = np.where(before_junction, windows[draw_starts(len(chimeric), rng)], reverse[chimeric])
    forward[foreign], reverse[foreign] = rng.integers(0, 4, (2, len(foreign), LENGTH), dtype=np.uint8)
    serial = first + np.arange(count)
    name = [
        constant(b"@A00123:45:HT5KWDSXY:1:", count),
        digits(1101 + serial // 4_000_000, 4, b":"),
        digits(10_000 + serial % 150 * 150 + rng.integers(0, 150, count), 5, b":"),
        digits(10_000 + serial % 4_000_000 // 150, 5, b" "),
    ]
    chunks = []
    for mate, pair in enumerate(((reverse, forward), (forward, reverse))):
        comment = constant(b"%d:N:0:ATTACTCG+AGGCTATA\n" % (mate + 1), count)
        text = np.hstack([*name, comment, *sequence(np.where(flipped[:, None], *pair), sizes, mate, rng)]).tobytes()
        compressor = zlib.compressobj(4, zlib.DEFLATED, -15)
        chunks.append((text, compressor.compress(text) + compressor.flush(zlib.Z_SYNC_FLUSH)))
    return chunks


def main() -> None:
    global donor
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference")
    parser.add_argument("prefix")
    parser.add_argument("--pairs", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    def vary(numbered: tuple[int, np.ndarray]) -> np.ndarray:
        return make_donor(numbered[1], np.random.default_rng([args.seed, numbered[0]])).bases

    with ThreadPoolExecutor() as threads:
        donor = np.concatenate(list(threads.map(vary, enumerate(read_contigs(args.reference)))))
    jobs = [(args.seed, at, min(PAIRS_PER_CHUNK, args.pairs - at)) for at in range(0, args.pairs, PAIRS_PER_CHUNK)]
    with multiprocessing.get_context("fork").Pool() as pool:
        write_mates(args.prefix, pool.imap(simulate_chunk, jobs))


if __name__ == "__main__":
    main()
