"""Trimming, filters and statistics, beside a naive version of the manual's rules and beside fastp."""

import dataclasses
import json
import random
from collections import Counter
from itertools import pairwise

import pytest
from support.commands import run
from support.qc_samples import AS_THEY_ARE, NO_FILTERS, cleaned, lengths, ragged_reads, reads_in, write_mates
from support.sequences import random_bases

from pygpu.cli import main
from pygpu.qc import QcRules, profile

MATES = ragged_reads(1500, 1), ragged_reads(1500, 2)
# From the mildest: a pair is counted under its worse verdict.
VERDICTS = "passed_filter", "low_complexity", "too_long", "too_short", "too_many_N", "low_quality"


def phred(letters):
    return [ord(letter) - 33 for letter in letters]


def is_n(base):
    return base.upper() not in "ACGT"


def poor_start(read, rules):
    """Return how many (base, quality) go: the poor windows that the read starts with, and the N after them."""
    size, window = 0, min(len(read), rules.cut_window_size)
    good = (
        start
        for start in range(len(read) - window + 1)
        if sum(quality for _, quality in read[start : start + window]) >= window * rules.cut_mean_quality
    )
    if (first := next(good, len(read))) > 0:
        size = min(len(read), first + window - 1)
    while size < len(read) and is_n(read[size][0]):
        size += 1
    return size


def naive_trim(title, bases, qualities, mate, rules):
    read = list(zip(bases, phred(qualities), strict=True))
    front, tail = rules.trim_front1, rules.trim_tail1
    if mate and rules.trim_front2 is not None:
        front, tail = rules.trim_front2, rules.trim_tail2
    read = read[: max(0, len(read) - tail)][front:]
    if rules.cut_front:
        read = read[poor_start(read, rules) :]
    window = min(len(read), rules.cut_window_size)
    for start in range(len(read) - window + 1) if rules.cut_right else ():
        if sum(quality for _, quality in read[start : start + window]) < window * rules.cut_mean_quality:
            read = read[: next(at for at in range(start, len(read)) if read[at][1] < rules.cut_mean_quality)]
            break
    if rules.cut_tail:
        read = read[: len(read) - poor_start(read[::-1], rules)]
    changes = sum(one.upper() != other.upper() for (one, _), (other, _) in pairwise(read))
    failures = (
        100 * changes < rules.complexity_threshold * max(len(read) - 1, 1) and len(read) >= rules.length_required,
        0 < rules.length_limit < len(read),
        len(read) < rules.length_required,
        sum(is_n(base) for base, _ in read) > rules.n_base_limit,
        100 * sum(q < rules.qualified_quality_phred for _, q in read) > rules.unqualified_percent_limit * len(read),
    )
    masked = "".join("N" if quality < rules.mask_quality and not is_n(base) else base for base, quality in read)
    verdict = max(number for number, failed in enumerate([True, *failures]) if failed)
    return (title, masked, "".join(chr(33 + quality) for _, quality in read)), verdict


def as_options(rules):
    return [
        part
        for name, value in rules.items()
        for part in ("--" + name.replace("_", "-"), value)[: 1 if value is True else 2]
    ]


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"trim_front1": 3, "trim_tail1": 7, "length_required": 0},
        {"trim_front1": 3, "trim_front2": 0, "trim_tail2": 120, "length_required": 0},
        {"cut_front": True, "cut_tail": True, "length_required": 30, "length_limit": 100},
        {"cut_right": True, "cut_window_size": 9, "cut_mean_quality": 25},
        {"cut_front": True, "cut_right": True, "cut_tail": True, "cut_window_size": 1, "trim_front1": 2},
        {"qualified_quality_phred": 20, "unqualified_percent_limit": 25, "n_base_limit": 0},
        {"complexity_threshold": 30, "mask_quality": 12},
    ],
    ids=lambda rules: "+".join(rules),
)
def test_reads_are_cut_and_judged_by_the_rules(device, tmp_path, rules, paired):
    mates = MATES[: 1 + paired]
    options = "--disable-adapter-trimming", "--disable-trim-poly-g", "--device", device, *["--keep-unpaired"] * paired
    found = cleaned(tmp_path, mates, *as_options(rules), *options)
    kept, unpaired, verdicts = [], [], Counter()
    for template in zip(*mates, strict=True):
        judged = [naive_trim(*read, mate, QcRules(**rules)) for mate, read in enumerate(template)]
        worst = max(verdict for _, verdict in judged)
        verdicts[f"{VERDICTS[worst]}_reads"] += len(template)
        if worst:
            unpaired += [read for read, verdict in judged if not verdict]
        else:
            kept.append(tuple(read for read, _ in judged))
    assert len(kept) > 20
    assert list(zip(*found.mates, strict=True)) == kept
    assert found.unpaired == unpaired
    assert Counter(found.metrics["filtering_result"]) == verdicts


def test_every_base_is_accounted_for(device, tmp_path):
    options = "--trim-poly-g", "--trim-front1", 2, "--cut-tail", "--adapter-sequence", "ACGTAC", "--device", device
    metrics = cleaned(tmp_path, MATES, *NO_FILTERS, *options).metrics
    removed = [metrics["trimming"][f"{step}_bases"] for step in ("poly_g", "quality", "clipped")]
    removed.append(metrics["adapter_cutting"]["adapter_trimmed_bases"])
    before, after = (metrics["summary"][f"{stage}_filtering"]["total_bases"] for stage in ("before", "after"))
    assert min(removed) > 0
    assert before - after == sum(removed)


@pytest.mark.parametrize("end", ["--cut-front", "--cut-tail", "--cut-right"])
def test_a_read_shorter_than_the_window_is_one_window(device, tmp_path, end):
    good, poor = (("r", random_bases(22, 1), quality * 22) for quality in "I3")
    assert cleaned(tmp_path, [[good, poor]], end, "--cut-window-size", 25, "--device", device).mates == [[good]]


def histogram(values):
    counts = Counter(values)
    return [counts[value] for value in range(max(counts) + 1)]


def gc_percent(bases, more):
    return int(100 * (bases.count("G") + bases.count("C") + more) / len(bases) + 0.5)


def test_statistics_before_and_after_equal_a_naive_count(device, tmp_path):
    found = cleaned(tmp_path, MATES, "--cut-tail", "--batch-size", "100K", "--device", device)
    for stage, mates in ("before", MATES), ("after", found.mates):
        for mate, reads in enumerate(mates, 1):
            figures = found.metrics[f"read{mate}_{stage}_filtering"]
            filled = [(bases.upper(), phred(qualities)) for _, bases, qualities in reads if bases]
            cycles = [[(b[at], q[at]) for b, q in filled if at < len(b)] for at in range(max(lengths(reads)))]
            assert figures["total_reads"] == len(reads)
            for name, least in ("total", 0), ("q20", 20), ("q30", 30):
                assert figures[f"{name}_bases"] == sum(q >= least for cycle in cycles for _, q in cycle)
            means = [sum(q for _, q in cycle) / len(cycle) for cycle in cycles]
            assert figures["quality_curves"]["mean"] == pytest.approx(means, abs=1e-6)
            for name, curve in figures["content_curves"].items():
                shares = [sum(b in name.replace("N", "NR") for b, _ in cycle) / len(cycle) for cycle in cycles]
                assert curve == pytest.approx(shares, abs=1e-6)
            assert figures["length_histogram"] == histogram(lengths(reads))
            assert figures["mean_quality_histogram"] == histogram(sum(q) // len(q) for _, q in filled)
            percents = [percent for percent, count in enumerate(figures["gc_histogram"]) for _ in range(count)]
            lowest, highest = (sorted(gc_percent(bases, half) for bases, _ in filled) for half in (-0.5, 0.5))
            assert all(low <= found <= high for low, found, high in zip(lowest, percents, highest, strict=True))


@pytest.mark.parametrize("length", [36, 100, 101, 150])
def test_evenly_spread_gc_gives_a_level_histogram_at_any_length(tmp_path, length):
    rng = random.Random(length)
    draws = ([rng.choice("GC" if at < gc else "AT") for at in range(length)] for gc in [*range(length + 1)] * 300)
    reads = [("r", "".join(rng.sample(bases, length)), "F" * length) for bases in draws]
    inner = cleaned(tmp_path, [reads], *AS_THEY_ARE).metrics["read1_before_filtering"]["gc_histogram"][2:-2]
    assert inner == pytest.approx([3 * length] * 97, rel=0.01 if length == 100 else 0.3)


def test_duplication_is_counted_or_estimated(tmp_path, monkeypatch):
    reads = [("r", random_bases(40, number), "F" * 40) for number in [*range(6000), *range(2000), *range(1000)]]
    assert cleaned(tmp_path, [reads]).metrics["duplication"] == {
        "rate": 0.333333,
        "rate_after_filtering": 0.333333,
        "histogram": [4000, 2000, 3000] + [0] * 17,
        "estimated": False,
    }
    monkeypatch.setattr(profile, "SEQUENCES_KEPT", 1000)
    small, large = (cleaned(tmp_path, [reads], "--batch-size", size).metrics["duplication"] for size in ("9K", "9M"))
    assert small == large
    assert small["rate"] == pytest.approx(1 / 3, abs=0.03)
    assert sum(small["histogram"]) < 2000


@pytest.mark.parametrize(
    ("tail", "left"),
    [("G" * 10, ""), ("G" * 9, "G" * 9), ("GGGGGGAGGGGGGGG", ""), ("GGAGGGGGGGGGGG", "GGA"), ("g" * 30 + "A", "")],
)
def test_a_poly_g_tail_may_hold_errors(device, tmp_path, tail, left):
    read = "r", "ACTTCATCACT" * 3 + tail, "F" * (33 + len(tail))
    assert cleaned(tmp_path, [[read]], "--trim-poly-g", "--device", device).mates[0][0][1][33:] == left


@pytest.mark.parametrize(("g_tails", "c_tails", "cut"), [(0, 0, False), (40, 0, True), (40, 35, False)])
def test_poly_g_trimming_is_switched_on_by_the_data(tmp_path, g_tails, c_tails, cut):
    tails = ["G" * 20] * g_tails + ["C" * 20] * c_tails + ["AT" * 10] * 2000
    reads = [("r", random_bases(77, number) + "ATA" + tail, "F" * 100) for number, tail in enumerate(tails)]
    found = cleaned(tmp_path, [reads])
    assert found.metrics["trimming"]["poly_g"] == cut
    assert lengths(found.mates[0]).count(80) == g_tails * cut
    assert cleaned(tmp_path, [reads], *AS_THEY_ARE).mates == [reads]


@pytest.mark.usefixtures("outside_tools")
@pytest.mark.parametrize(
    "rules",
    [{}, {"trim_front1": 4, "trim_tail1": 3}, {"n_base_limit": 1, "length_limit": 100}, {"complexity_threshold": 40}],
    ids=lambda rules: "+".join(rules),
)
def test_filters_and_clipping_equal_fastps(tmp_path, rules):
    mates = [
        [(title, bases.upper().replace("R", "N"), qualities) for title, bases, qualities in reads] for reads in MATES
    ]
    found = cleaned(tmp_path, mates, "--disable-adapter-trimming", "--disable-trim-poly-g", *as_options(rules))
    (first, second), theirs = write_mates(tmp_path, mates), [tmp_path / f"{mate}.fq.gz" for mate in (1, 2)]
    options = [f"--{name}={value}" for name, value in rules.items()] + ["-y"] * ("complexity_threshold" in rules)
    run("fastp", "-AG", "-w", 1, "-i", first, "-I", second, "-o", theirs[0], "-O", theirs[1], *options, cwd=tmp_path)
    assert found.mates == list(map(reads_in, theirs))
    summary = json.loads((tmp_path / "fastp.json").read_text())["summary"]
    for stage in "before_filtering", "after_filtering":
        assert found.metrics["summary"][stage] == pytest.approx(summary[stage], abs=2e-6)


@pytest.mark.parametrize("command", ["qc", "map"])
def test_the_defaults_shown_are_those_of_the_rules(command):
    shown = {option.name: option.default for option in main.commands[command].params}
    numbers = {field.name: field.default for field in dataclasses.fields(QcRules) if type(field.default) is int}
    assert {name: shown[name] for name in numbers} == numbers
