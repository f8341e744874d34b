"""Sequences, files and a scorer for the tests of `pygpu align` and `pygpu search`."""

import re

from Bio.Align import substitution_matrices

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
PERCENTAGES = 7.8, 5.1, 4.5, 5.4, 1.9, 4.3, 6.3, 7.4, 2.2, 5.1, 9, 5.7, 2.2, 3.9, 5.2, 7.1, 5.8, 1.3, 3.2, 6.4
BLOSUM62 = substitution_matrices.load("BLOSUM62")


def fasta(path, sequences, prefix="s"):
    named = sequences.items() if isinstance(sequences, dict) else ((f"{prefix}{n}", x) for n, x in enumerate(sequences))
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in named))
    return path


def random_sequences(rng, count, shortest, longest, letters="ACGT"):
    return ["".join(rng.choices(letters, k=rng.randint(shortest, longest))) for _ in range(count)]


def protein(rng, length, rich_in="", share=0.0):
    """Draw amino acids as often as proteins have them, but for a share that is drawn from `rich_in`."""
    usual = rng.choices(AMINO_ACIDS, PERCENTAGES, k=length)
    return "".join(rng.choice(rich_in) if rng.random() < share else letter for letter in usual)


def mutated(rng, sequence, rate, letters="ACGT"):
    changes = [*letters, "", "", letters[:2], letters[1:4]]
    return "".join(rng.choice(changes) if rng.random() < rate else letter for letter in sequence)


def table(text):
    return [line.split("\t") for line in text.splitlines()]


def spelled_out(query, target, cigar):
    """Return two rows with gaps. The CIGAR must use up both sequences."""
    query, target = iter(query), iter(target)
    kinds = "".join(kind * int(size) for size, kind in re.findall(r"(\d+)([MID])", cigar))
    above = "".join("-" if kind == "D" else next(query) for kind in kinds)
    below = "".join("-" if kind == "I" else next(target) for kind in kinds)
    assert [*query, *target] == []
    return above, below


def rescored(above, below, matrix, gap_open, gap_extend):
    gaps = re.findall("-+", f"{above} {below}")
    paired = sum(matrix(x, y) for x, y in zip(above, below, strict=True) if "-" not in (x, y))
    return paired - sum(gap_open + gap_extend * len(gap) for gap in gaps)


def blastn_scores(x, y):
    return 2 if x == y else -3


def blosum62_scores(x, y):
    return BLOSUM62[x, y]
