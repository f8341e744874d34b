"""Sequences and networks that are valid, but as short, empty, uniform or repetitive as they can be."""

from itertools import combinations, pairwise

from support.sequences import reverse_complement

# Around the sizes of words, seeds, warps and tiles.
LENGTHS = sorted({0, 1, 2, 3} | {size + step for size in (8, 16, 20, 30, 32, 64, 128, 256, 512) for step in (-1, 0, 1)})


def length(rng, shortest, longest):
    edges = [size for size in (*LENGTHS, shortest, longest) if shortest <= size <= longest]
    return rng.choice([rng.choice(edges), rng.randint(shortest, longest)])


def sequence(rng, size, letters="ACGT", unknown="N"):
    """Return a tandem repeat or, as often, a random sequence. A run of `unknown` may replace any part of it."""
    unit = "".join(rng.choices(letters, k=rng.choice([1, 2, 3, 40, size, size, size, size]) or 1))
    text = (unit * (size // len(unit) + 1))[:size]
    low, high = sorted(rng.choice([0, size, rng.randint(0, size)]) for _ in "lh")
    return text[:low] + unknown * (high - low) + text[high:] if unknown and rng.random() < 0.15 else text


def edited(rng, text, letters="ACGT"):
    """Apply a few substitutions and indels, often at the very ends."""
    for _ in range(rng.choice([0, 0, 1, 2, 6])):
        at = rng.choice([0, max(len(text) - 1, 0), len(text), *[rng.randint(0, len(text))] * 3])
        lost, gained = rng.choice([(1, 1), (1, 1), (1, 0), (0, 1), (length(rng, 0, 100), 0), (0, length(rng, 0, 100))])
        text = text[:at] + sequence(rng, gained, letters, "") + text[at + lost :]
    return text


def genome(rng):
    contigs = {}
    for name in rng.sample(["chr1", "chr2", "chrX", "chrM"], rng.randint(1, 4)):
        parts = [sequence(rng, length(rng, 1, 1500)) for _ in range(rng.choice([1, 1, 3]))]
        whole = rng.choice(["", "CCGG"]).join(parts)
        contigs[name] = rng.choice([whole] * 6 + [whole + reverse_complement(whole), *contigs.values()])
    return contigs


def fragment(rng, contigs, size):
    """Return bases of either strand, which may end with a contig, run into the next, or wrap round to the first."""
    chosen = rng.randrange(len(contigs))
    circle = "".join((list(contigs.values()) * 2)[chosen : chosen + len(contigs)])
    own = len(list(contigs.values())[chosen])
    start = rng.choice([0, own - size, rng.randrange(own), rng.randrange(own)]) + rng.choice([0, 0, 0, -1, 1, -25, 25])
    text = (circle * (size // len(circle) + 2))[start % len(circle) :][:size]
    return rng.choice([text, reverse_complement(text)])


def qualities(rng, size):
    """The first quality is too low for Phred+64, so the scale is never in doubt."""
    return ("5" + "".join(rng.choices(rng.choice(["!", "~", "I", "!#5I~"]), k=size)))[:size]


def edges(rng, vertices):
    """Vertices at either end of the numbering may have no edge. Loops and repeats are left in."""
    used = range(rng.choice([0, 0, 1]), vertices - rng.choice([0, 0, 1]))
    used, pairs = rng.choice([list(used), rng.sample(used, len(used))]), list(combinations(used, 2))
    density = rng.choice([0.1, 0.4, 0.9])
    shape = rng.choice(
        [
            [],
            pairs,
            pairs[: len(used) - 1],
            list(pairwise(used)),
            list(pairwise(used + used[:1])),
            list(zip(used[::2], used[1::2], strict=False)),
            [(a, b) for a, b in pairs if (a + b) % 2],
            *[[pair for pair in pairs if rng.random() < density]] * 4,
        ]
    )
    loops = [(vertex, vertex) for vertex in range(vertices) if rng.random() < 0.05]
    return [pair[:: rng.choice([1, 1, -1])] for pair in shape + shape[: rng.choice([0, 0, len(shape)])]] + loops
