"""Make sequences and the files that hold them."""

import random

COMPLEMENT = str.maketrans("ACGTNRYKMSWBDHV", "TGCANYRMKSWVHDB")


def random_bases(count, seed):
    return "".join(random.Random(seed).choices("ACGT", k=count))


def reverse_complement(bases):
    return bases.translate(COMPLEMENT)[::-1]


def substituted(bases, *places):
    changed = list(bases)
    for place in places:
        changed[place] = "CGTA"["ACGT".index(bases[place])]
    return "".join(changed)


def fasta_text(contigs, width=60):
    return "".join(
        f">{name}\n" + "".join(f"{bases[start : start + width]}\n" for start in range(0, len(bases), width))
        for name, bases in contigs.items()
    )


def fastq_text(reads):
    """Take (name, bases) or (name, bases, qualities)."""
    return "".join(f"@{name}\n{bases}\n+\n{rest[0] if rest else 'F' * len(bases)}\n" for name, bases, *rest in reads)


def hard_sample(folder, pairs=1500, seed=1):
    """Write a repetitive reference, and pairs of every length and kind. Return the three paths."""
    rng = random.Random(seed)

    def noisy(bases, rate):
        changed = []
        for base in bases:
            roll = rng.random() / rate if rate else 1
            changed.append(
                base
                if roll >= 1
                else rng.choice("ACGTACGTACGTNR")
                if roll > 0.1
                else ""
                if roll > 0.05
                else base + "TG"
            )
        return "".join(changed)

    family, copy = random_bases(300, seed + 1), random_bases(1200, seed + 2)
    contigs = {
        "repeats": "".join(noisy(family, 0.03).replace("N", "A") + random_bases(60, number) for number in range(150)),
        "plain": random_bases(20000, -seed - 7) + copy + "A" * 700 + random_bases(900, 777) + "CA" * 300 + copy,
        "satellite": random_bases(171, 888) * 40 + "N" * 300 + "GGAAT" * 400 + reverse_complement(copy),
        "tiny": random_bases(180, 999),
    }
    mates = [], []
    for number in range(pairs):
        source = rng.choices(list(contigs.values()), [10, 10, 3, 1])[0]
        if not number or rng.random() > 0.15:
            start = rng.randrange(-40, len(source))
            fragment = (random_bases(40, number) + source + random_bases(1500, -number))[start + 40 :]
            fragment = fragment[: rng.choice([rng.randint(250, 550)] * 8 + [rng.randint(20, 250), 1400])]
            cut = rng.randrange(len(fragment))
            if (roll := rng.random()) < 0.05:
                fragment = fragment[:cut] + reverse_complement(contigs["plain"][number : number + 300])
            elif roll < 0.15:
                fragment = fragment[:cut] + fragment[cut + rng.randint(1, 90) :]
            elif roll < 0.2:
                fragment = fragment[:cut] + random_bases(rng.randint(1, 60), number + 5000) + fragment[cut:]
            if rng.random() < 0.5:
                fragment = reverse_complement(fragment)
        name = f"m:{number}:fc:1:{rng.randint(1, 2)}:{rng.randint(1000, 1250)}:{rng.randint(1000, 1250)}"
        for reads, bases in zip(mates, (fragment, reverse_complement(fragment)), strict=True):
            length = rng.choice([150] * 6 + [rng.randint(1, 60), rng.randint(30, 300), 1000])
            read = noisy(bases, rng.choice([0, 0.01, 0.01, 0.08]))[:length] or "A"
            if rng.random() < 0.03:
                read = random_bases(length, rng.random())
            reads.append((name, read, "".join(chr(33 + rng.randint(2, 41)) for _ in read)))
    paths = [folder / name for name in ("hard.fa", "hard_1.fq", "hard_2.fq")]
    for path, text in zip(paths, (fasta_text(contigs), *map(fastq_text, mates)), strict=True):
        path.write_text(text)
    return paths
