"""Reads of the other strand are turned, and no others."""

import numpy as np
import pytest
from support.commands import pygpu
from support.samples.consensus import noisy, random_letters, reverse_complement

from pygpu.consensus import find_consensus, write_consensus
from pygpu.formats.fasta.sequences import SequenceBatch, read_sequences


def mixed(rng, groups):
    """Return the groups with some reads turned, though no first one, and which those are."""
    flags = [[at > 0 and rng.random() < 0.5 for at in range(len(reads))] for reads in groups]
    pairs = [zip(reads, own, strict=True) for reads, own in zip(groups, flags, strict=True)]
    turned = [[reverse_complement(read) if flag else read for read, flag in own] for own in pairs]
    return turned, [flag for own in flags for flag in own]


def inverted_repeat(rng, arm, loop):
    return (left := random_letters(rng, arm)) + random_letters(rng, loop) + reverse_complement(left)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        *(
            (lambda rng, n=n: random_letters(rng, n), error)
            for n, error in [(16, 0), (60, 0.1), (400, 0.2), (5000, 0.2)]
        ),
        (lambda rng: inverted_repeat(rng, 300, 200), 0.1),
        (lambda rng: inverted_repeat(rng, 300, 12), 0),
        (lambda rng: random_letters(rng, 200, "AT"), 0.05),
        (lambda rng: "CAG" * 60, 0.05),
        (lambda rng: "A" * 80 + random_letters(rng, 100) + "T" * 80, 0.05),
        (lambda rng: "".join(random_letters(rng, 20) + letter for letter in "NRYSWKMBDHV"), 0.02),
    ],
)
def test_mixed_strands_give_the_alignments_of_one(device, make, error):
    rng = np.random.default_rng(1)
    groups = [[noisy(rng, truth, error) for _ in range(8)] for truth in (make(rng) for _ in range(6))]
    turned, flags = mixed(rng, groups)
    found = find_consensus(turned, msa=True, device=device)
    assert found.reversed.tolist() == flags
    assert list(found.msa) == list(find_consensus(groups, msa=True, orient=False, device="cpu").msa)


def test_reads_of_one_strand_are_left_alone():
    rng = np.random.default_rng(2)
    truths = [inverted_repeat(rng, arm, loop) for arm in (8, 40, 400) for loop in (0, 1, 3, 30)]
    truths += [random_letters(rng, length) for length in range(1, 40)] + ["AT" * 99, "A" * 99, "ACGT" * 50, "N" * 50]
    groups = [[noisy(rng, truth, 0.08) for _ in range(10)] for truth in truths]
    groups += [[random_letters(rng, length) for _ in range(30)] for length in (15, 100, 600)]
    groups += [["AAAA", "TTTT"], ["MKVGSTAHDRWYNCMKVG", "MKVGSTAHDRWYNCMKVG", "CBMKGNRWYHDTASCBMK"]]
    assert not find_consensus(groups, device="cpu").reversed.any()


def test_reads_that_miss_the_first_follow_those_that_meet_it():
    rng = np.random.default_rng(3)
    truth = random_letters(rng, 5000)
    tiles = [noisy(rng, truth[start : start + 1000], 0.1) for start in (0, 3000, 1200, 600, 2400, 1800, 3600)]
    after_junk = [random_letters(rng, 500), *(noisy(rng, truth[:500], 0.1) for _ in range(6))]
    turned, flags = mixed(rng, [tiles])
    turned.append([reverse_complement(read) if at in (2, 5) else read for at, read in enumerate(after_junk)])
    assert find_consensus(turned, device="cpu").reversed.tolist() == flags + [at in (2, 5) for at in range(7)]


def test_qualities_turn_with_their_letters_and_the_callers_arrays_stay():
    truth = random_letters(np.random.default_rng(4), 60).replace("T", "U")
    wrong = truth[:5] + "N" + truth[6:]
    text = (wrong * 2 + reverse_complement(truth.replace("U", "T")).replace("T", "U").lower()).encode()
    qualities = b"+" * 120 + b"!" * 50 + b"I" * 10
    batch = SequenceBatch(np.frombuffer(text, np.uint8).copy(), [0, 60, 120, 180], None, qualities)
    found = find_consensus(batch, msa=True, device="cpu")
    assert found.sequences[0] == found.msa[2] == truth
    assert (batch.letters.tobytes(), batch.qualities.tobytes()) == (text, qualities)


def test_the_files_show_which_reads_were_turned(tmp_path):
    truth = random_letters(np.random.default_rng(5), 50)
    reads = [truth, reverse_complement(truth[:20] + truth[21:]), truth]
    (path := tmp_path / "a.fa").write_text("".join(f">r{at}\n{read}\n" for at, read in enumerate(reads)))
    done = pygpu("consensus", path, "--msa", tmp_path / "m.fa", "--gfa", tmp_path / "g.gfa")
    assert done.stdout == f">a\n{truth}\n"
    assert "turned 1 read onto the strand of a group's first read, such as r1" in done.stderr
    assert (tmp_path / "m.fa").read_text().splitlines()[::2] == [">r0", ">r1 reversed", ">r2", ">a consensus"]
    lines = [line.split("\t") for line in (tmp_path / "g.gfa").read_text().splitlines()]
    letters = {line[1] + "+": line[2] for line in lines if line[0] == "S"}
    letters |= {step[:-1] + "-": reverse_complement(letter) for step, letter in letters.items()}
    assert len(letters) == 100
    assert ["".join(map(letters.get, line[2].split(","))) for line in lines if line[0] == "P"] == [*reads, truth]
    assert write_consensus(path, tmp_path / "c.fa").reversed == 1
    assert "turned" not in pygpu("consensus", path, "--no-orient").stderr


def test_real_reads_of_both_strands(real_sequences):
    reads = list(read_sequences(real_sequences / "spoa_sample.fastq.gz"))
    turned, flags = mixed(np.random.default_rng(6), [reads])
    found = find_consensus(turned)
    assert found.reversed.tolist() == flags
    assert found.sequences[0] == find_consensus([reads], orient=False).sequences[0]
