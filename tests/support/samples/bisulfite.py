"""Simulate bisulfite reads. OT and OB are the original top and bottom strands, and CTOT and CTOB their complements."""

import random

from support.sequences import reverse_complement


def treated(strand, rng):
    """Convert a strand's Cs, but for half of those in CpGs."""
    return "".join(
        "T" if base == "C" and (strand[place + 1 : place + 2] != "G" or rng.random() < 0.5) else base
        for place, base in enumerate(strand)
    )


def mates_of(fragment, origin, rng, length=100):
    """Return the reads of a forward fragment's strand OT, OB, CTOT or CTOB."""
    original = treated(reverse_complement(fragment) if origin.endswith("OB") else fragment, rng)
    mates = original[:length], reverse_complement(original)[:length]
    return mates[::-1] if origin.startswith("CT") else mates


def library(genome, origins, count, seed=1):
    """Return two lists of reads that are named number:origin:start:end."""
    rng, reads = random.Random(seed), ([], [])
    for number in range(count):
        origin, size = rng.choice(origins), rng.randint(150, 300)
        start = rng.randrange(len(genome) - size)
        for file, bases in zip(reads, mates_of(genome[start : start + size], origin, rng), strict=True):
            file.append((f"{number}:{origin}:{start}:{start + size}", bases))
    return reads
