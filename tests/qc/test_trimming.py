"""Clipping, quality trimming and filters, beside a naive version of the manual's rules and beside fastp."""

import dataclasses
import json
from collections import Counter
from itertools import pairwise

import pytest
from support.commands import run
from support.samples.qc import NO_FILTERS, cleaned, phred, ragged_reads, reads_in, write_mates
from support.sequences import random_bases

from pygpu.cli import main
from pygpu.qc import QcRules

MATES = ragged_reads(1500, 1), ragged_reads(1500, 2)
# From the mildest: a pair is counted under the worse result of its reads.
FILTER_RESULTS = "passed_filter", "low_complexity", "too_long", "too_short", "too_many_N", "low_quality"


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
    result = max(number for number, failed in enumerate([True, *failures]) if failed)
    return (title, masked, "".join(chr(33 + quality) for _, quality in read)), result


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
def test_reads_are_trimmed_and_filtered_by_the_rules(device, tmp_path, rules, paired):
    mates = MATES[: 1 + paired]
    options = "--disable-adapter-trimming", "--disable-trim-poly-g", "--device", device, *["--keep-unpaired"] * paired
    found = cleaned(tmp_path, mates, *as_options(rules), *options)
    kept, unpaired, results = [], [], Counter()
    for template in zip(*mates, strict=True):
        trimmed = [naive_trim(*read, mate, QcRules(**rules)) for mate, read in enumerate(template)]
        worst = max(result for _, result in trimmed)
        results[f"{FILTER_RESULTS[worst]}_reads"] += len(template)
        if worst:
            unpaired += [read for read, result in trimmed if not result]
        else:
            kept.append(tuple(read for read, _ in trimmed))
    assert len(kept) > 20
    assert list(zip(*found.mates, strict=True)) == kept
    assert found.unpaired == unpaired
    assert Counter(found.metrics["filtering_result"]) == results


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
