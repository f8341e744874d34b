"""Runs of depth from blocks whose fragments' keys are alike but for their last bits, as two names' seldom are."""

import random

import numpy as np
import pytest

from pygpu.depth.results.normalisation import median
from pygpu.depth.runs import depth_runs
from pygpu.pileup.blocks import DUPLICATE, SECOND_MATE, AlignedBlocks, FinishedBlocks, RecordStarts

BEGIN, END = 10, 90


@pytest.mark.parametrize("seed", range(5))
def test_fragments_that_share_a_label_take_back_only_their_own_overlaps(backend, seed):
    rng, rows = random.Random(seed), []
    for _ in range(60):
        start, fragment = rng.randrange(END), (rng.randrange(1, 12) << 40) | rng.choice([1, 3, 5])
        rows.append((start, max(start, BEGIN) + rng.randint(1, 40), rng.randint(1, 3), rng.randrange(4), fragment))
    kinds = np.int64, np.int64, np.int32, np.uint8, np.int64
    blocks = AlignedBlocks(*map(backend.to_device, map(np.array, zip(*rows, strict=True), kinds)))
    runs = depth_runs(backend, FinishedBlocks(BEGIN, END, blocks, backend.table(RecordStarts, 0)))

    def naive(left_out):
        mates = {fragment: np.zeros((2, 200), np.int64) for *_, fragment in rows}
        for start, end, weight, traits, fragment in rows:
            mates[fragment][traits & SECOND_MATE, start:end] += 0 if traits & left_out else weight
        return sum(depths.max(axis=0) for depths in mates.values())[BEGIN:END].tolist()

    edges, depths, duplicates = map(backend.to_host, runs[:3])
    assert np.repeat(depths, np.diff(edges)).tolist() == naive(DUPLICATE)
    assert np.repeat(depths + duplicates, np.diff(edges)).tolist() == naive(0)


@pytest.mark.parametrize("size", [1, 2, 3, 1000, 1001])
def test_the_median_is_numpys(size):
    values = np.random.default_rng(size).random(size).round(2)
    assert median(values) == np.median(values)
