"""The default band gives the alignments of no band."""

import numpy as np
import pytest
from support.samples.consensus import HARD_KINDS, MODES, hard_group, named, noisy, random_letters

from benchmarks.align.consensus import edit_distance
from pygpu.consensus import find_consensus


def rows(groups, **options):
    return list(find_consensus(groups, msa=True, **options).msa)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", HARD_KINDS)
def test_hard_groups_are_aligned_as_without_a_band(device, kind, mode):
    rng = np.random.default_rng(HARD_KINDS.index(kind))
    groups = [hard_group(rng, kind, *limits) for limits in [(400, 30), (1200, 10)] * 10 + [(6000, 5)]]
    assert rows(groups, mode=mode, device=device) == rows(groups, mode=mode, band=None, device="cpu")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scores", [(2, 4, 4, 2), (1, 0, 3, 1), (63, 63, 63, 1), (1, 63, 63, 63)], ids=str)
def test_other_scores_give_the_alignments_of_no_band(device, scores, mode):
    rng, options = np.random.default_rng(sum(scores)), {"mode": mode, **named(scores)}
    groups = [hard_group(rng, kind, 800, 8) for kind in HARD_KINDS * 3]
    assert rows(groups, device=device, **options) == rows(groups, band=None, device="cpu", **options)


def test_an_insertion_and_a_deletion_that_cancel_leave_the_consensus_whole(device):
    rng = np.random.default_rng(1)
    truth = random_letters(rng, 3000)
    shifted = truth[:800] + random_letters(rng, 200) + truth[800:2000] + truth[2200:]
    group = [noisy(rng, read, 0.01) for read in (shifted, truth, shifted, *[truth] * 5)]
    assert find_consensus([group], device=device).sequences[0] == truth
    assert (
        rows([group], device=device) == rows([group], band=None, device="cpu") != rows([group], band=46, device="cpu")
    )


def test_a_long_read_with_long_gaps_needs_little_of_its_matrix(device):
    rng = np.random.default_rng(2)
    truth = random_letters(rng, 30_000)
    shifted = truth[:9000] + random_letters(rng, 500) + truth[9000:13_000] + truth[13_500:]
    first, second, _ = rows([[truth, shifted]], memory=256 << 20, device=device)  # every cell would take 3.6 GB
    assert sum(a == b for a, b in zip(first, second, strict=True)) >= 29_500


@pytest.mark.parametrize("band", ["auto", None])
@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_a_short_overlap_beats_a_long_chance_alignment_in_a_deep_graph(device, mode, band):
    rng = np.random.default_rng(3)
    truth = random_letters(rng, 2500)
    reads = [noisy(rng, truth[start : start + 1500], 0.15) for start in [0] * 25 + [1000] * 15]
    assert edit_distance(find_consensus([reads], mode=mode, band=band, device=device).sequences[0], truth) < 25


def test_a_chance_kmer_does_not_vouch_for_a_poor_window(device):
    rng = np.random.default_rng(22)
    groups = [group for group in (hard_group(rng, "shifted", 7000, 8) for _ in range(15)) if len(group[0]) < 300]
    assert groups
    assert rows(groups, mode="local", device=device) == rows(groups, mode="local", band=None, device="cpu")
