"""Spiked-in controls, and the findings on conversion."""

import json
import random

import pytest
from support.commands import pygpu
from support.samples.methylation import context_of, counts, findings, sam_line, write_sample
from support.sequences import random_bases

from pygpu.formats.bam.header import Header
from pygpu.methylation import call_methylation
from pygpu.methylation.controls import find_controls

# The chance that a cytosine is methylated: at CpG, CHG and CHH, and at CpC if that differs.
MAMMAL, PLANT, NEURON = (0.75, 0, 0), (0.5, 0.3, 0.06), (0.8, 0.06, 0.06, 0.005)
BARE, METHYLATED, EVERY_C = (0, 0, 0), (0.98, 0, 0), (1, 1, 1)


def library(folder, levels, unconverted=0.003, reads=12):
    """Cover a contig for each entry of `levels` with reads of 2,000 bases. One of None gets no read."""
    rng, contigs, lines = random.Random(1), {}, []
    for name, level in levels.items():
        genome = contigs[name] = random_bases(2002, len(contigs))
        chances = {}
        for at in range(2000):
            if level and genome[at] == "C":
                context = ("CpG", "CHG", "CHH").index(context_of(genome[at + 1 : at + 3]))
                chances[at] = level[3 if len(level) > 3 and genome[at + 1] == "C" else context]
        for number in range(reads * bool(level)):
            converted = {at for at, chance in chances.items() if rng.random() < (1 - chance) * (1 - unconverted)}
            bases = "".join("T" if at in converted else genome[at] for at in range(2000))
            lines.append(sam_line(number, 0, name, 0, "2000M", bases))
    return write_sample(folder, contigs, lines)


def kinds(*contigs):
    names, lengths = map(list, zip(("chr1", 10**6), *contigs, strict=True))
    return [control.kind for control in find_controls("in.bam", Header("", names, lengths), [])]


@pytest.mark.parametrize(
    ("name", "length", "kind"),
    [
        *((name, 48_000, "unmethylated") for name in ("Lambda_NEB", "phage_lambda", "chrL", "gi|215104|gb|J02459.1|")),
        *((name, 2_000, "methylated") for name in ("pUC19", "plasmid_puc19c", "L09137.2", "M77789.2")),
        *((name, 5_000, "other") for name in ("phage_T4", "phage_Xp12", "phiX174", "NC_001422.1")),
        ("spike", 48_502, "unmethylated"),
        ("spike", 2_686, "methylated"),
        ("lambda_methylated", 48_502, "methylated"),
        ("unmethylated_pUC19", 2_686, "unmethylated"),
    ],
)
def test_a_spike_in_is_recognised(name, length, kind):
    assert kinds((name, length)) == [kind]


def test_the_samples_own_contigs_are_not_taken_for_controls():
    assert kinds(("chrL", 5_000_000), ("Ig_lambda", 900_000), ("scaffold_7", 48_502), ("chrUn_x", 2_686)) == []
    assert kinds(("JH1", 2_686), ("JH2", 2_701)) == []
    assert find_controls("in.bam", Header("", ["lambda"], [48_502]), []) == []


@pytest.mark.parametrize(
    ("bare", "methylated", "named"),
    [("lambda", "pUC19", []), ("pUC19", "lambda", []), ("x", "y", ["x", "y"]), ("x", "pUC19", ["x", "x"])],
)
def test_controls_are_measured_apart_from_the_sample(tmp_path, device, bare, methylated, named):
    inputs = library(tmp_path, {"a": MAMMAL, bare: BARE, methylated: METHYLATED})
    options = [word for name in named for word in ("--control-contig", name)]
    pygpu("methylation", *inputs, "-o", tmp_path / "s", *options, "--context", "all", "--device", device)
    metrics, sites = json.loads((tmp_path / "s.methylation.json").read_text()), counts(tmp_path / "s.bismark.cov.gz")
    summary, on_bare = metrics["summary"], [calls for (contig, _), calls in sites.items() if contig == bare]
    assert summary["cpg_methylation"] == pytest.approx(0.75, abs=0.03)
    assert summary["control_cpg_methylation"] == pytest.approx(0.98, abs=0.01)
    rate = sum(converted for _, converted in on_bare) / sum(map(sum, on_bare))
    assert summary["control_conversion_rate"] == pytest.approx(rate, abs=1e-6)
    assert {each["name"]: each["kind"] for each in metrics["controls"]} == {
        bare: "unmethylated",
        methylated: "methylated",
    }
    assert metrics["findings"] == []
    assert f"on {methylated}" in (tmp_path / "s.methylation.html").read_text()


@pytest.mark.parametrize(
    ("levels", "unconverted", "expected"),
    [
        ({"a": MAMMAL}, 0.012, None),
        ({"a": MAMMAL}, 0.05, "warn: conversion may be incomplete"),
        ({"a": MAMMAL}, 0.15, "fail: conversion failed"),
        ({"a": MAMMAL, "lambda": None, "pUC19": None}, 0.003, None),
        ({"a": MAMMAL, "lambda": None}, 0.15, "fail: conversion failed"),
        ({"a": PLANT}, 0.003, None),
        ({"a": PLANT}, 0.1, "warn: conversion may be incomplete"),
        ({"a": PLANT}, 0.35, "fail: conversion failed"),
        ({"a": NEURON}, 0.003, None),
        ({"a": NEURON}, 0.15, "fail: conversion failed"),
        ({"a": (0.8, 0.2, 0.2), "lambda": BARE}, 0.003, None),
        ({"a": (0.8, 0.2, 0.2), "pUC19": METHYLATED}, 0.003, None),
        ({"a": PLANT, "lambda": BARE}, 0.035, "warn: conversion is marginal"),
        ({"a": PLANT, "lambda": BARE, "pUC19": METHYLATED}, 0.08, "fail: conversion failed"),
        ({"a": EVERY_C, "lambda": BARE}, 0.003, "fail: the reads look untreated"),
        ({"a": MAMMAL, "lambda": BARE, "phiX": EVERY_C}, 0.003, None),
        ({"a": (0.65, 0, 0), "lambda": BARE, "pUC19": (0.84, 0, 0)}, 0.003, "warn: some methylation was lost"),
        ({"a": (0.3, 0, 0), "lambda": BARE, "pUC19": (0.4, 0, 0)}, 0.003, "fail: methylation was lost"),
        ({"a": BARE, "lambda": BARE, "pUC19": BARE}, 0.003, "fail: methylation was lost"),
        ({"a": MAMMAL, "pUC19": BARE}, 0.003, "warn: only 0."),
        ({"a": MAMMAL, "lambda": (0.5, 0, 0)}, 0.003, "warn: the control lambda is partly methylated"),
        ({"a": None, "lambda": BARE}, 0.003, "fail: 12 records give no site to report outside the controls"),
        ({"lambda": BARE, "pUC19": METHYLATED}, 0.003, None),
    ],
)
def test_conversion_is_judged(tmp_path, levels, unconverted, expected):
    call_methylation(*library(tmp_path, levels, unconverted), tmp_path / "s", device="cpu")
    assert [text[: len(expected or "")] for text in findings(tmp_path / "s")] == [expected] * bool(expected)


def test_a_named_control_that_is_methylated_throughout_is_not_judged(tmp_path):
    inputs = library(tmp_path, {"a": MAMMAL, "x": BARE, "y": EVERY_C})
    summary = call_methylation(*inputs, tmp_path / "s", control_contig=("x", "y"), device="cpu")
    assert (summary.control_conversion_rate, findings(tmp_path / "s")) == (pytest.approx(0.997, abs=0.002), [])
