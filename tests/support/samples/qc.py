"""Make reads for `pygpu qc`, and run it. A read is (title, bases, qualities)."""

import gzip
import json
import random
from typing import NamedTuple

from support.commands import pygpu
from support.sequences import fastq_text, random_bases, reverse_complement

TRUSEQ = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACCGATGTATCTCG", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTAGATCTCGGTGGT"
NO_FILTERS = "--length-required", 0, "--unqualified-percent-limit", 100, "--n-base-limit", 1000
AS_THEY_ARE = *NO_FILTERS, "--disable-adapter-trimming", "--disable-trim-poly-g"


class QcOutput(NamedTuple):
    mates: list
    unpaired: list
    metrics: dict


def reads_in(path):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return [(title[1:], *rest) for title, *rest in zip(lines[::4], lines[1::4], lines[3::4], strict=True)]


def write_mates(folder, mates):
    paths = [folder / f"R{number}.fq" for number in range(1, len(mates) + 1)]
    for path, reads in zip(paths, mates, strict=True):
        path.write_text(fastq_text(reads))
    return paths


def cleaned_files(folder, paths, *options):
    pygpu("qc", *paths, "-o", folder / "out" / "s", *options)
    mates = [reads_in(path) for path in sorted(folder.glob("out/s*.gz"))]
    unpaired = mates.pop() if "--keep-unpaired" in options else []
    return QcOutput(mates, unpaired, json.loads((folder / "out" / "s.json").read_text()))


def cleaned(folder, mates, *options):
    return cleaned_files(folder, write_mates(folder, mates), *options)


def ragged_reads(count, seed):
    """Reads of every length, some with poor stretches, N, lower case, runs of one base or poly-G tails."""
    rng, reads = random.Random(seed), []
    for number in range(count):
        length = rng.choice([100, 100, rng.randint(0, 20), rng.randint(0, 200), 1000][: 4 + (number % 50 == 0)])
        letters = rng.choice(["ACGT"] * 4 + ["ACGT" * 5 + "N", "ACGTacgtnR", "AAAAAAAC"])
        tail = "".join(rng.choices("G" * 15 + "A", k=rng.choice([0, 0, rng.randint(0, length)])))
        qualities = []
        while len(qualities) < length:
            low, high = rng.choice([(30, 41), (30, 41), (0, 41), (0, 16), (18, 22)])
            qualities += [chr(33 + rng.randint(low, high)) for _ in range(rng.randint(1, 40))]
        bases = "".join(rng.choices(letters, k=length - len(tail))) + tail
        reads.append((f"r{number} a comment", bases, "".join(qualities[:length])))
    return reads


def read_through(inserts, adapters=TRUSEQ, length=100, errors=0.0, seed=0):
    """Return both mates of a fragment of each size. What follows an adapter is random."""
    rng, mates = random.Random(seed), ([], [])
    for number, insert in enumerate(inserts):
        fragment = random_bases(insert, rng.random())
        for reads, strand, adapter in zip(mates, (fragment, reverse_complement(fragment)), adapters, strict=True):
            bases = (strand + adapter + random_bases(length, rng.random()))[:length]
            bases = "".join(rng.choice("ACGT".replace(base, "")) if rng.random() < errors else base for base in bases)
            reads.append((f"r{number}", bases, "F" * length))
    return mates


def lengths(reads):
    return [len(bases) for _, bases, _ in reads]


def mixed_mates():
    """Return both mates of 600 ragged pairs, and of 600 with inserts of 0 to 199 bases."""
    ragged, through = (ragged_reads(600, 3), ragged_reads(600, 4)), read_through([*range(200)] * 3, errors=0.01)
    return [one + other for one, other in zip(ragged, through, strict=True)]


def phred(letters):
    return [ord(letter) - 33 for letter in letters]
