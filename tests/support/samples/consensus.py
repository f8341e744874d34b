"""Simulated groups of reads, and options to try, for the tests of `consensus`."""

import numpy as np

MODES = ["local", "global", "semiglobal"]
SCORES = [(5, 4, 2, 6), (2, 4, 4, 2), (3, 3, 0, 2), (1, 0, 3, 1), (63, 63, 63, 1), (1, 63, 63, 63)]
HARD_KINDS = "shifted", "alleles", "partial", "tandem", "duplicated", "simple", "junk", "tiled"


def named(scores):
    return dict(zip(["match", "mismatch", "gap_open", "gap_extend"], scores, strict=True))


def path_of(row):
    """A node is a letter in a column."""
    return [(column, letter) for column, letter in enumerate(row) if letter != "-"]


def random_letters(rng, length, alphabet="ACGT"):
    return "".join(rng.choice(list(alphabet), length))


def noisy(rng, sequence, error):
    """With equal shares of deletions, substitutions and insertions."""
    letters = list(sequence)
    for at in np.flatnonzero(rng.random(len(letters)) < error):
        other = "ACGT"[rng.integers(4)]
        letters[at] = ("", other, letters[at] + other)[rng.integers(3)]
    return "".join(letters)


def reverse_complement(read):
    return read.translate(str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB"))[::-1]


def _with_gap(rng, sequence, size):
    at = rng.integers(len(sequence) + 1)
    return sequence[:at] + random_letters(rng, max(size, 0)) + sequence[at - min(size, 0) :]


def _versions(rng, kind, length):
    """Return some forms of one sequence."""
    truth, size = random_letters(rng, length), int(rng.integers(10, length // 4))
    if kind == "shifted":  # an insertion and a deletion that cancel
        return [truth, *(_with_gap(rng, _with_gap(rng, truth, size), -size) for _ in range(2))]
    if kind == "alleles":
        return [truth, *(_with_gap(rng, truth, rng.integers(-size, size)) for _ in range(3))]
    if kind == "tiled":
        return [truth[start : start + length // 2] for start in rng.integers(0, length // 2, 8)]
    if kind == "junk":
        return [truth, truth, random_letters(rng, length), random_letters(rng, size) + truth[size:], truth[::-1]]
    left, right = truth[: rng.integers(length // 3)], truth[length - rng.integers(length // 3) :]
    if kind == "tandem":
        unit, drift = truth[-rng.integers(2, size) :], rng.choice([0, 0.01, 0.05])
        copies = [noisy(rng, unit, drift) for _ in range(length // 2 // len(unit))]
        cuts = rng.integers(0, len(copies) // 2 + 1, (4, 2))
        return [left + "".join(copies[first : len(copies) - last]) + right for first, last in cuts]
    if kind == "duplicated":
        truth = left + truth[-size:] + truth[len(left) :]
    elif kind == "simple":
        truth = left + random_letters(rng, length // 2, ["A", "AT", "AAAAAAC"][rng.integers(3)]) + right
    a, b = sorted(rng.integers(0, len(truth), 2))
    return [truth, truth, truth[a:], truth[:b], truth[a:b], _with_gap(rng, truth, -size)]


def hard_group(rng, kind, longest, deepest):
    """Reads whose best alignments stray from the diagonal."""
    versions, error = _versions(rng, kind, rng.integers(100, longest)), rng.choice([0, 0.01, 0.05, 0.1, 0.2])
    return [noisy(rng, versions[rng.integers(len(versions))], error) for _ in range(rng.integers(2, deepest))]
