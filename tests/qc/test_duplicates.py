"""`--dedup`, beside a comparison of all pairs."""

import random

import pytest
from support.commands import pygpu
from support.samples.qc import AS_THEY_ARE, cleaned, read_through, write_mates
from support.sequences import random_bases, substituted

from pygpu.qc.dedup import near_duplicates


def is_duplicate(copy, original, prefix, mismatches):
    found = 0
    for (_, bases, qualities), (_, others, _) in zip(copy, original, strict=True):
        if len(bases) != len(others) or bases[:prefix] != others[:prefix]:
            return False
        for base, other, quality in zip(bases, others, qualities, strict=True):
            if base != other:
                found += 1
                if found > mismatches or other not in "ACGT" or (ord(quality) - 33 >= 20 and base != "N"):
                    return False
    return True


def naive_dedup(templates, prefix, mismatches):
    def quality(number):
        return sum(ord(letter) - 33 for _, _, qualities in templates[number] for letter in qualities)

    kept = []
    for number in sorted(range(len(templates)), key=quality, reverse=True):
        if not any(is_duplicate(templates[number], templates[other], prefix, mismatches) for other in kept):
            kept.append(number)
    return [templates[number] for number in sorted(kept)]


def families(mates, seed):
    """Chains of near-copies with many equal qualities, and one amplicon whose hundreds of variants share a prefix.

    A family varies in a few places, where a quality is Q19 or Q20.
    """
    rng, templates = random.Random(seed), []
    for family in range(60):
        sizes = [rng.choice([16, 17, 33, 50, 50, 150]) if family else 83 for _ in range(mates)]
        members = [[random_bases(size, rng.random()) for size in sizes]]
        varied = [rng.sample(range(0 if family else 20, size), 8 // mates) for size in sizes]
        for _ in range(rng.randint(0, 20) if family else 500):
            member, mate = list(rng.choice(members)), rng.randrange(mates)
            bases = list(member[mate])
            for place in rng.sample(varied[mate], rng.randint(0, 3)):
                bases[place : place + 1] = rng.choice("ACGT" * 5 + "NR")
            member[mate] = "".join(bases[:-1] if rng.random() < 0.05 and family else bases)
            members.append(member)
        for member in members:
            qualities = [
                "".join(rng.choice("445") if place in places else "F" for place in range(len(bases)))
                for bases, places in zip(member, varied, strict=True)
            ]
            templates.append(list(zip(member, qualities, strict=True)))
    rng.shuffle(templates)
    return [tuple((f"r{number}", *read) for read in template) for number, template in enumerate(templates)]


@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize(("prefix", "mismatches"), [(20, 2), (20, 1), (20, 0), (0, 3), (16, 5), (1000, 2)])
def test_dedup_equals_all_pairs_in_memory_and_beyond_it(device, tmp_path, mates, prefix, mismatches):
    templates = families(mates, seed=prefix)
    expected = naive_dedup(templates, prefix, mismatches)
    options = *AS_THEY_ARE, "--dedup", "--dedup-prefix", prefix, "--dedup-mismatches", mismatches, "--device", device
    assert 100 < len(expected) < len(templates) - 100
    for memory in (), ("--memory", "64K", "--batch-size", "8K"):
        found = cleaned(tmp_path, list(zip(*templates, strict=True)), *options, *memory)
        assert list(zip(*found.mates, strict=True)) == expected
        assert found.metrics["filtering_result"]["duplicate_reads"] == mates * (len(templates) - len(expected))
        assert found.metrics["summary"]["after_filtering"]["total_reads"] == mates * len(expected)
    assert not list(tmp_path.glob("**/.pygpu*"))


AMPLICON = random_bases(150, "amplicon")
ALLELE = substituted(AMPLICON, 80)


def with_quality(bases, at_the_allele, elsewhere="I"):
    return "r", bases, elsewhere * 80 + at_the_allele + elsewhere * 69


@pytest.mark.parametrize(("quality", "kept"), [("I", [AMPLICON, ALLELE]), ("5", [AMPLICON, ALLELE]), ("4", [AMPLICON])])
def test_a_difference_is_an_error_only_below_q20(device, tmp_path, quality, kept):
    reads = [with_quality(AMPLICON, "I")] * 700 + [with_quality(ALLELE, quality)] * 300
    assert [bases for _, bases, _ in cleaned(tmp_path, [reads], "--dedup", "--device", device).mates[0]] == kept


def test_a_poor_base_in_the_best_read_erases_no_allele(device, tmp_path):
    reads = [with_quality(AMPLICON, "#"), with_quality(AMPLICON, "F", "F"), with_quality(ALLELE, "F", "F")]
    assert cleaned(tmp_path, [reads], "--dedup", "--device", device).mates == [[reads[0], reads[2]]]


@pytest.mark.parametrize(("mismatches", "warnings"), [(3, 1), (2, 0)])
def test_an_amplicon_gets_a_warning_only_with_more_mismatches_than_are_looked_up(
    device, tmp_path, monkeypatch, mismatches, warnings
):
    monkeypatch.setattr(near_duplicates, "SLOW_CLUSTER", 100)
    paths = write_mates(
        tmp_path, [[(number, random_bases(20, -1000) + random_bases(30, number)) for number in range(400)]]
    )
    options = "--dedup", "--dedup-mismatches", mismatches, "--device", device
    assert pygpu("qc", *paths, "-o", tmp_path / "s", *options).stderr.count("over 100 reads start alike") == warnings


def test_copies_are_compared_without_adapters_but_with_their_poor_ends(device, tmp_path):
    title, bases, qualities = read_through([60])[0][0]
    reads = [
        ("poor", bases, "F" * 50 + "#" * 10 + "F" * 40),
        ("other index", bases[:93] + "TTTTTTT", qualities[:-1] + "I"),
        (title, bases, qualities),
    ]
    found = cleaned(tmp_path, [reads], "--dedup", "--cut-tail", "--device", device)
    assert found.mates == [[("other index", bases[:60], qualities[:60])]]


def test_a_copy_that_fails_a_filter_removes_no_other(tmp_path):
    bases = random_bases(50, 1)
    reads = [("fails", bases, "~" * 25 + "#" * 25), ("passes", bases, "5" * 50)]
    assert cleaned(tmp_path, [reads], "--dedup").mates == [reads[1:]]


@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize(
    "title",
    [
        "A:1:F:1:1101:{n}:5:{umi}+{cell} 1:N:0:ACGT",
        "r{n}_{cell}_{umi}",
        "r{n}\tRX:Z:{umi}\tCB:Z:{cell}",
        "r{n} CB:Z:{cell}{umi}-1 XY:i:{n}",
    ],
    ids=["BCL Convert", "UMI-tools", "tags", "cells alone"],
)
def test_only_reads_of_one_umi_and_cell_are_duplicates(device, tmp_path, title, mates):
    """Each molecule has a copy with an error. Reads with no barcodes come first, in batches of their own, and last."""
    molecules = [(random_bases(8, number // 2), "AACCGGT" + "AC"[number % 2]) for number in range(100)]
    titles = [title.format(n=n, umi=umi, cell=cell) for n, (umi, cell) in enumerate(molecules * 2)]
    best, copy = with_quality(AMPLICON, "I")[1:], with_quality(ALLELE, "#")[1:]
    reads = [("plain", *best)] * 40 + [(own, *(copy if n < 100 else best)) for n, own in enumerate(titles)]
    for memory in (), ("--memory", "64K", "--batch-size", "8K"):
        files = [[*reads, reads[0]], [(own, AMPLICON[::-1]) for own, _, _ in [*reads, reads[0]]]][:mates]
        found = cleaned(tmp_path, files, "--dedup", "--device", device, *AS_THEY_ARE, *memory)
        assert found.mates[0] == [reads[0], *reads[140:]]


def test_each_mate_may_have_its_own_umi(device, tmp_path):
    halves = [("AAA", "CCC"), ("AAA", "GGG"), ("CCC", "AAA"), ("AAA", "CCC")]
    mates = [[(f"r{n} RX:Z:{both[mate]}", random_bases(50, mate)) for n, both in enumerate(halves)] for mate in (0, 1)]
    found = cleaned(tmp_path, mates, "--dedup", "--device", device)
    assert [title.split()[0] for title, _, _ in found.mates[0]] == ["r0", "r1", "r2"]


def test_a_samples_index_in_the_names_is_no_umi(device, tmp_path):
    reads = [(f"r{number}:ACGTAC", random_bases(50, number)) for number in range(100)]
    assert (
        len(cleaned(tmp_path, [[*reads, ("copy:ACGTAA", reads[0][1])]], "--dedup", "--device", device).mates[0]) == 100
    )
