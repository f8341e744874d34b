"""The read statistics and the duplication rate, beside naive counts."""

import random
from collections import Counter

import pytest
from support.samples.qc import AS_THEY_ARE, cleaned, lengths, phred, ragged_reads
from support.sequences import random_bases

from pygpu.qc import read_stats

MATES = ragged_reads(1500, 1), ragged_reads(1500, 2)


def histogram(values):
    counts = Counter(values)
    return [counts[value] for value in range(max(counts) + 1)]


def gc_percent(bases, more):
    return int(100 * (bases.count("G") + bases.count("C") + more) / len(bases) + 0.5)


def test_statistics_before_and_after_equal_a_naive_count(device, tmp_path):
    found = cleaned(tmp_path, MATES, "--cut-tail", "--batch-size", "100K", "--device", device)
    for stage, mates in ("before", MATES), ("after", found.mates):
        for mate, reads in enumerate(mates, 1):
            metrics = found.metrics[f"read{mate}_{stage}_filtering"]
            filled = [(bases.upper(), phred(qualities)) for _, bases, qualities in reads if bases]
            cycles = [[(b[at], q[at]) for b, q in filled if at < len(b)] for at in range(max(lengths(reads)))]
            assert metrics["total_reads"] == len(reads)
            for name, least in ("total", 0), ("q20", 20), ("q30", 30):
                assert metrics[f"{name}_bases"] == sum(q >= least for cycle in cycles for _, q in cycle)
            means = [sum(q for _, q in cycle) / len(cycle) for cycle in cycles]
            assert metrics["quality_curves"]["mean"] == pytest.approx(means, abs=1e-6)
            for name, curve in metrics["content_curves"].items():
                shares = [sum(b in name.replace("N", "NR") for b, _ in cycle) / len(cycle) for cycle in cycles]
                assert curve == pytest.approx(shares, abs=1e-6)
            assert metrics["length_histogram"] == histogram(lengths(reads))
            assert metrics["mean_quality_histogram"] == histogram(sum(q) // len(q) for _, q in filled)
            percents = [percent for percent, count in enumerate(metrics["gc_histogram"]) for _ in range(count)]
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
    monkeypatch.setattr(read_stats, "SKETCH_SIZE", 1000)
    small, large = (cleaned(tmp_path, [reads], "--batch-size", size).metrics["duplication"] for size in ("9K", "9M"))
    assert small == large
    assert small["rate"] == pytest.approx(1 / 3, abs=0.03)
    assert sum(small["histogram"]) < 2000
