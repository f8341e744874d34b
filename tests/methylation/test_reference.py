"""A reference with the right names and lengths, but other bases, is refused. The right one never is."""

import random

import pytest
from support.commands import pygpu
from support.samples.methylation import sam_line, write_sample
from support.sequences import fasta_text, random_bases

from pygpu.errors import InputError
from pygpu.methylation import call_methylation

GENOME = {"long": random_bases(20_000, 1), "short": random_bases(600, 2)}
LONG, SHORT = GENOME.values()


def mutated(bases, rate, seed=0):
    rng = random.Random(seed)
    return "".join(rng.choice("ACGT".replace(base, "")) if rng.random() < rate else base for base in bases)


def md_tag(reference, bases):
    marks = "".join("." if base == shown else f" {base} " for base, shown in zip(reference, bases, strict=True))
    return "MD:Z:" + "".join(part if part.isalpha() else str(len(part)) for part in marks.split(" "))


def mapped(folder, step=10, length=100, divergence=0.005, md=None):
    """`md` says what the tags compare: the bases themselves, or as with bwa-meth the converted ones."""
    lines = []
    for name, genome in GENOME.items():
        for number, start in enumerate(range(0, len(genome) - length, step)):
            strand, reference = ("CT", "GA")[number % 3 == 0], genome[start : start + length]
            bases = mutated(reference, divergence, start).replace(*strand)
            tags = [f"XG:Z:{strand}"]
            tags += [md_tag(reference.replace(*strand) if md == "converted" else reference, bases)] * bool(md)
            lines.append(sam_line(number, 0, name, start, f"{length}M", bases, "\t".join(tags)))
    return write_sample(folder, GENOME, lines)


@pytest.mark.parametrize(
    ("changes", "reads", "words"),
    [
        ({"long": LONG[::-1], "short": SHORT[::-1]}, {}, "reads that were checked differ from it at over a third"),
        ({"long": LONG[::-1], "short": SHORT[::-1]}, {"step": 30_000}, "2 of 2 reads"),
        ({"long": LONG[::-1], "short": SHORT[::-1]}, {"length": 36}, "differ from it"),
        ({"short": SHORT[2:] + "AA"}, {}, "on short, 50 of 50 reads"),
        ({"long": LONG[:18_000] + LONG[18_001:] + "A"}, {}, "from long:1"),
        ({"long": LONG[:9_000] + "N" * 4_000 + LONG[13_000:]}, {}, "lie where it has N"),
        ({"long": mutated(LONG, 0.01)}, {"md": "bases"}, "have an MD tag that names other bases"),
        ({"long": LONG.replace("C", "T")}, {"md": "bases"}, "have an MD tag that names other bases"),
    ],
)
def test_other_bases_are_refused(tmp_path, device, changes, reads, words):
    (reference, bam), messages = mapped(tmp_path, **reads), set()
    reference.write_text(fasta_text(GENOME | changes))
    for size in None, 3000:
        with pytest.raises(InputError, match=f"made against another reference.*{words}") as error:
            call_methylation(reference, bam, tmp_path / "out" / "s", batch_size=size, device=device)
        messages.add(str(error.value))
    assert len(messages) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("md", [None, "bases", "converted"])
@pytest.mark.parametrize(("step", "length"), [(10, 36), (40, 150), (30_000, 50)])
def test_a_divergent_sample_is_called(tmp_path, device, md, step, length):
    inputs = mapped(tmp_path, step, length, divergence=0.25, md=md)
    assert call_methylation(*inputs, tmp_path / "s", device=device).sites


def test_poor_reads_and_stale_tags_do_not_count_against_the_reference(tmp_path):
    """The tags are those of the reads before they were clipped."""
    lines = [sam_line(number, 0, "long", 0, "100M", SHORT[:100], qualities="#" * 100) for number in range(20)]
    for start in range(20):
        tags = f"XG:Z:CT\t{md_tag(SHORT[start:][:100], bases := SHORT[start:][:100].replace('C', 'T'))}"
        lines.append(sam_line(start, 0, "short", start + 7, "7S93M", bases, tags))
    pygpu("methylation", *write_sample(tmp_path, GENOME, lines), "-o", tmp_path / "s", "--device", "cpu")
    assert "short" in (tmp_path / "s.methylation.json").read_text()
