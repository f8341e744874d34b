"""`--dedup`, beside a comparison of all pairs."""

import random

import pytest
from commands import pygpu
from qc_samples import AS_THEY_ARE, cleaned, read_through, write_mates
from sequences import random_bases, substituted

from pygpu.qc import duplicates


def are_copies(one, other, prefix, mismatches):
    found = 0
    for (_, bases, _), (_, others, _) in zip(one, other, strict=True):
        if len(bases) != len(others) or bases[:prefix] != others[:prefix]:
            return False
        found += sum(map(str.__ne__, bases, others))
    return found <= mismatches


def naive_dedup(templates, prefix, mismatches):
    def quality(number):
        return sum(ord(letter) - 33 for _, _, qualities in templates[number] for letter in qualities)

    kept = []
    for number in sorted(range(len(templates)), key=quality, reverse=True):
        if not any(are_copies(templates[number], templates[other], prefix, mismatches) for other in kept):
            kept.append(number)
    return [templates[number] for number in sorted(kept)]


def families(mates, seed):
    """Chains of near-copies with many equal qualities, and one amplicon whose hundreds of variants share a prefix."""
    rng, templates = random.Random(seed), []
    for family in range(60):
        sizes = [rng.choice([16, 17, 33, 50, 50, 150]) if family else 50 for _ in range(mates)]
        members = [[random_bases(size, rng.random()) for size in sizes]]
        for _ in range(rng.randint(0, 20) if family else 500):
            member, mate = list(rng.choice(members)), rng.randrange(mates)
            bases = member[mate]
            if rng.random() < 0.05 and family:
                member[mate] = bases[:-1]
            elif "N" not in bases:
                places = rng.sample(range(0 if family else 20, len(bases)), rng.randint(0, 3))
                member[mate] = substituted(bases, *places) if rng.random() < 0.95 else bases[:-1] + "N"
            members.append(member)
        templates += members
    rng.shuffle(templates)
    return [
        tuple((f"r{number}", bases, rng.choice("F:") + "F" * (len(bases) - 1)) for bases in template)
        for number, template in enumerate(templates)
    ]


@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize(("prefix", "mismatches"), [(20, 2), (20, 0), (0, 3), (16, 5), (1000, 2)])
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


@pytest.mark.parametrize(("mismatches", "warnings"), [(2, 1), (0, 0)])
def test_an_amplicon_gets_a_warning_unless_only_exact_copies_are_sought(
    device, tmp_path, monkeypatch, mismatches, warnings
):
    monkeypatch.setattr(duplicates, "SLOW_CLUSTER", 100)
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
