#!/usr/bin/env python3
"""Simulate Illumina-like read pairs whose names carry their true origin.

Writes PREFIX_1.fq.gz and PREFIX_2.fq.gz, each one ordinary gzip stream (not BGZF).
A name is `serial:contig:start1:start2`: the contig's index in the FASTA and, for each
mate, the 0-based leftmost reference position. score_mapping.py reads these names.

Reads come from a donor with 0.1 % SNPs and 0.015 % indels (1-40 bases). Qualities use
three bins and errors follow them. With --bisulfite, a CpG is 80 % methylated in even
10 kb blocks of a contig and 10 % in odd ones; 0.5 % of other cytosines stay unconverted.
"""

import argparse
import gzip
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

LETTERS = np.frombuffer(b"ACGTN", np.uint8)
COMPLEMENT = np.array([3, 2, 1, 0, 4], np.uint8)
A, C, G, T, N = range(5)
QUALITY_BINS = np.repeat(np.array([37, 25, 11], np.uint8), [232, 15, 9])
ERROR_RATE = (10 ** (-np.arange(64) / 10)).astype(np.float32)
PAIRS_PER_CHUNK = 50_000
LONGEST_FRAGMENT = 800


class Donor(NamedTuple):
    bases: np.ndarray
    breaks: np.ndarray  # donor positions where the offset to the reference changes
    offsets: np.ndarray

    def to_reference(self, positions: np.ndarray) -> np.ndarray:
        return positions + self.offsets[np.searchsorted(self.breaks, positions, "right") - 1]


def read_contigs(path: str) -> list[np.ndarray]:
    """Return each contig as codes 0-3 for ACGT and 4 for anything else."""
    codes = bytes(b"ACGT".find(bytes([byte]).upper()) % 5 for byte in range(256))
    with (gzip.open if path.endswith(".gz") else open)(path, "rb") as fasta:
        records = fasta.read().split(b">")[1:]
    return [np.frombuffer(r.partition(b"\n")[2].translate(codes, b"\r\n"), np.uint8) for r in records]


def make_donor(contig: np.ndarray, rng: np.random.Generator, divergence: int = 1) -> Donor:
    bases = contig.copy()
    snps = rng.integers(0, len(bases), len(bases) * divergence // 1000)
    snps = snps[bases[snps] != N]
    bases[snps] = (bases[snps] + rng.integers(1, 4, len(snps))) % 4
    pieces, breaks, offsets, copied, written = [], [0], [0], 0, 0
    for site in np.sort(rng.integers(0, len(bases), len(bases) * divergence * 15 // 100_000)):
        if site < copied:
            continue
        size = min(int(rng.zipf(1.8)), 40)
        inserted = size if rng.random() < 0.5 else 0
        pieces += [bases[copied:site], rng.integers(0, 4, inserted, dtype=np.uint8)]
        written += site - copied + inserted
        copied = site + size - inserted
        breaks.append(written)
        offsets.append(copied - written)
    return Donor(np.concatenate([*pieces, bases[copied:]]), np.array(breaks), np.array(offsets))


def convert(window: np.ndarray, top: np.ndarray, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bisulfite-convert the inner bases of forward-strand windows, on the top or bottom strand."""
    before, bases, after = window[:, :-2], window[:, 1:-1], window[:, 2:]
    top = top[:, None]
    block = (start[:, None] + np.arange(bases.shape[1])) // 10_000
    kept = np.where(np.where(top, after == G, before == C), np.where(block % 2, 0.1, 0.8), 0.005)
    converted = (bases == np.where(top, C, G)) & (rng.random(bases.shape) >= kept)
    return np.where(converted, np.where(top, T, A), bases).astype(np.uint8)


def digits(values: np.ndarray, width: int, end: bytes) -> np.ndarray:
    text = np.full((len(values), width + 1), ord(end), np.uint8)
    text[:, :width] = values[:, None] // 10 ** np.arange(width - 1, -1, -1) % 10 + ord("0")
    return text


def to_fastq(names: np.ndarray, bases: np.ndarray, rng: np.random.Generator) -> bytes:
    quality = QUALITY_BINS[rng.integers(0, 256, bases.shape, dtype=np.uint8)]
    wrong = rng.random(bases.shape, dtype=np.float32) < ERROR_RATE[quality]
    bases[wrong] = (bases[wrong] + rng.integers(1, 4, wrong.sum())) % 4
    at, plus, newline = (np.tile(np.frombuffer(t, np.uint8), (len(bases), 1)) for t in (b"@", b"\n+\n", b"\n"))
    return np.hstack([at, names, LETTERS[bases], plus, quality + 33, newline]).tobytes()


def simulate_chunk(donor: Donor, contig: int, first: int, count: int, args: argparse.Namespace) -> list[bytes]:
    rng = np.random.default_rng([args.seed, first])
    windows = np.lib.stride_tricks.sliding_window_view(donor.bases, args.length + 2)
    size = rng.normal(400, 80, count).clip(args.length, LONGEST_FRAGMENT).astype(np.int64)
    left = np.zeros(count, np.int64)
    redraw = np.arange(count)
    while len(redraw):
        left[redraw] = rng.integers(1, len(donor.bases) - LONGEST_FRAGMENT - 1, len(redraw))
        ends = np.hstack([windows[left[redraw] - 1], windows[left[redraw] + size[redraw] - args.length - 1]])
        redraw = redraw[(ends == N).any(axis=1)]
    starts = [left, left + size - args.length]
    origins = [donor.to_reference(start) for start in starts]
    read1_forward = rng.random(count) < 0.5
    if args.bisulfite:
        original_strand_share = {"directional": 1, "pbat": 0, "non-directional": 0.5}[args.bisulfite]
        top = read1_forward == (rng.random(count) < original_strand_share)
        forward, reverse = (convert(windows[s - 1], top, o, rng) for s, o in zip(starts, origins, strict=True))
    else:
        forward, reverse = (windows[start - 1][:, 1:-1] for start in starts)
    reverse = COMPLEMENT[reverse[:, ::-1]]
    names = np.hstack(
        [
            digits(first + np.arange(count), 10, b":"),
            digits(np.full(count, contig), 5, b":"),
            digits(np.where(read1_forward, *origins), 10, b":"),
            digits(np.where(read1_forward, *origins[::-1]), 10, b"\n"),
        ]
    )
    mates = (forward, reverse), (reverse, forward)
    return [to_fastq(names, np.where(read1_forward[:, None], *mate), rng) for mate in mates]


def deflate(text: bytes) -> bytes:
    compressor = zlib.compressobj(2, zlib.DEFLATED, -15)
    return compressor.compress(text) + compressor.flush(zlib.Z_SYNC_FLUSH)


def write_mates(prefix: str, chunks: Iterable[list[tuple[bytes, bytes]]]) -> None:
    """Write one gzip stream for each mate. A chunk has each mate's text, plain and deflated."""
    checksums, sizes = [0, 0], [0, 0]
    with Path(f"{prefix}_1.fq.gz").open("wb") as out1, Path(f"{prefix}_2.fq.gz").open("wb") as out2:
        for out in out1, out2:
            out.write(b"\x1f\x8b\x08\0\0\0\0\0\0\3")
        for mates in chunks:
            for mate, (out, (text, packed)) in enumerate(zip((out1, out2), mates, strict=True)):
                out.write(packed)
                checksums[mate] = zlib.crc32(text, checksums[mate])
                sizes[mate] += len(text)
        for out, checksum, size in zip((out1, out2), checksums, sizes, strict=True):
            out.write(b"\3\0" + checksum.to_bytes(4, "little") + (size % 2**32).to_bytes(4, "little"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference")
    parser.add_argument("prefix")
    parser.add_argument("--pairs", type=int, default=100_000)
    parser.add_argument("--length", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--divergence", type=int, default=1, help="SNPs in 1,000 bases; indels keep in proportion")
    parser.add_argument("--bisulfite", choices=["directional", "pbat", "non-directional"])
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    contigs = read_contigs(args.reference)
    usable = np.array([(c != N).sum() * (len(c) > 4 * LONGEST_FRAGMENT) for c in contigs])
    chunks, first = [], 0
    for index, count in enumerate(rng.multinomial(args.pairs, usable / usable.sum())):
        if not count:
            continue
        donor = make_donor(contigs[index], rng, args.divergence)
        for done in range(0, count, PAIRS_PER_CHUNK):
            chunks.append((donor, index, first + done, min(PAIRS_PER_CHUNK, count - done)))
        first += count

    def produce(chunk: tuple[Donor, int, int, int]) -> list[tuple[bytes, bytes]]:
        return [(text, deflate(text)) for text in simulate_chunk(*chunk, args)]

    with ThreadPoolExecutor() as pool:
        write_mates(args.prefix, pool.map(produce, chunks))


if __name__ == "__main__":
    main()
