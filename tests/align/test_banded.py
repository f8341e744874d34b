"""The mappers' banded aligner: scores and tracebacks against a naive matrix."""

import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pygpu.align.banded.recurrence import Bands, BandScoring, Ends, Sequences
from pygpu.align.banded.scores import score_bands
from pygpu.align.banded.traceback import record_moves, walk_back
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.device.subwarps import thread_rank
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

BWA = BandScoring(1, 4, 6, 1, 5, 1)
GAP = 400  # between the sequences of a batch


def oracle(query, target, width, scoring, free=None):
    """Return (score, row, column). Target base j is on column j - i of row i. `free` is a pair that matches too."""
    first, lowest = scoring.gap_open + scoring.gap_extend, -(10**6)
    best, deleting, inserting, ends = {}, {}, {}, []
    for i, base in enumerate(query):
        for j in range(i, i + width):
            deleting[i, j] = max(
                best.get((i, j - 1), lowest) - first, deleting.get((i, j - 1), lowest) - scoring.gap_extend
            )
            inserting[i, j] = max(
                best.get((i - 1, j), lowest) - first, inserting.get((i - 1, j), lowest) - scoring.gap_extend
            )
            before = best[i - 1, j - 1] if i else scoring.end_bonus
            penalty = scoring.ambiguous if base == 15 else scoring.mismatch
            step = scoring.match if base == target[j] or (base, target[j]) == free else -penalty
            best[i, j] = max(0, before + step, deleting[i, j], inserting[i, j])
            ends.append((best[i, j] + scoring.end_bonus * (i == len(query) - 1), -i, j - i))
    score, row, column = max(ends)
    return score, -row, column


def pack(backend, sequences):
    codes = np.concatenate(
        [np.pad(np.array(s, np.uint8), (GAP, 0), constant_values=2) for s in [*sequences, [0] * 1100]]
    )
    codes = codes[: len(codes) // 16 * 16]
    words = ((codes[::2] << 4) | codes[1::2]).view(">i8").astype(np.int64)
    starts = np.cumsum([GAP + len(s) for s in sequences]) - [len(s) for s in sequences]
    return backend.to_device(words), backend.to_device(starts)


def lay_out(backend, pairs):
    (queries, query_starts), (targets, lows) = (pack(backend, side) for side in zip(*pairs, strict=True))
    lengths = backend.to_device(np.array([len(query) for query, _ in pairs], np.int32))
    return Sequences(queries, targets), Bands(query_starts, lengths, lows)


def related_pairs(seed, count, width, longest):
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        length, letters = rng.choice([longest, rng.randint(1, longest)]), range(rng.choice([2, 4, 4, 5]))
        target = rng.choices(letters, k=length + width)
        query = [15 if base == 4 else base for base in target[rng.randrange(width) :]]
        for _ in range(rng.randint(0, 6)):
            place = rng.randrange(length)
            query[place : place + rng.choice([0, 1, 1, 7])] = rng.choices(range(4), k=rng.choice([0, 1, 1, 7]))
        pairs.append(((query + [1] * length)[:length], target))
    return pairs


def scored(backend, pairs, width, scoring):
    ends = score_bands(backend, *lay_out(backend, pairs), width, scoring)
    return list(zip(*(backend.to_host(column).tolist() for column in ends), strict=True))


scorings = st.sampled_from(
    [
        BWA,
        BandScoring(2, 3, 5, 2, 0, 3),
        BandScoring(1, 1, 0, 1, 0, 1),
        BandScoring(3, 2, 4, 1, 4, 1),
        BandScoring(1, 2, 6, 1, 100, 1),
    ]
)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 37), st.sampled_from([16, 32, 64]), scorings)
def test_scores_equal_the_oracle(backend, seed, count, width, scoring):
    pairs = related_pairs(seed, count, width, 70)
    assert scored(backend, pairs, width, scoring) == [oracle(*pair, width, scoring) for pair in pairs]


@pytest.mark.parametrize("width", [16, 64])
def test_converted_bases_match_one_way_in_each_copy(backend, width):
    pairs = related_pairs(width, 41, width, 70)
    sequences, bands = lay_out(backend, pairs)
    ends = score_bands(backend, sequences._replace(ga_start=int(bands.low[21])), bands, width, BWA)
    expected = [oracle(*pair, width, BWA, (3, 1) if number < 21 else (0, 2)) for number, pair in enumerate(pairs)]
    assert list(zip(*(backend.to_host(column).tolist() for column in ends), strict=True)) == expected


@pytest.mark.parametrize("width", [128, 256])
def test_longest_queries_in_wide_bands(backend, width):
    pairs = related_pairs(width, 3, width, 1000)
    assert scored(backend, pairs, width, BWA) == [oracle(*pair, width, BWA) for pair in pairs]


@pytest.mark.gpu
@pytest.mark.parametrize("dpx", [True, False])
@pytest.mark.parametrize("width", [16, 64, 128, 256])
@pytest.mark.parametrize(
    "scoring", [BWA, BandScoring(1, 2, 6, 1, 500, 1), BandScoring(5, 100, 500, 500, 9, 1)], ids=str
)
def test_both_gpu_paths_equal_the_cpu(dpx, width, scoring):
    from pygpu.runtime.backends.cuda import CudaBackend

    pairs = related_pairs(width, 2001, width, 300)
    assert scored(CudaBackend(1, dpx), pairs, width, scoring) == scored(CpuBackend(2), pairs, width, scoring)


@kernel(subwarp=8)
def trace(
    _: int, sequences: Sequences, bands: Bands, ends: Ends, width: int, moves: Bytes, cigar: Int32s, found: Int64s
) -> None:
    record_moves(sequences, bands.query[0], ends.row[0] + 1, bands.low[0], width, BWA, moves, 0)
    if not thread_rank():
        found[0], found[1], found[2] = walk_back(moves, 0, width, ends.row[0], ends.column[0], cigar, 100)


def traced(backend, query, target, width):
    """Return the score, the starts in query and target, and the CIGAR."""
    sequences, bands = lay_out(backend, [(query, target)])
    ends = score_bands(backend, sequences, bands, width, BWA)
    cigar, found = backend.zeros(100, np.int32), backend.zeros(3, np.int64)
    trace(backend, 1, sequences, bands, ends, width, backend.empty(width * len(query), np.uint8), cigar, found)
    first, row, column = backend.to_host(found).tolist()
    return (
        int(ends.score[0]),
        row,
        row + column,
        "".join(f"{op >> 4}{'MID'[op & 15]}" for op in backend.to_host(cigar)[first:]),
    )


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_a_traceback_earns_its_score(backend, seed):
    ((query, target),) = related_pairs(seed, 1, 32, 150)
    score, i, j, cigar = traced(backend, query, target, 32)
    earned = BWA.end_bonus * (i == 0)
    for size, kind in ((int(size), kind) for size, kind in re.findall(r"(\d+)(\D)", cigar)):
        if kind == "M":
            earned += sum(1 if query[i + k] == target[j + k] else -1 if query[i + k] == 15 else -4 for k in range(size))
        else:
            earned -= 6 + size
        i, j = i + size * (kind != "D"), j + size * (kind != "I")
    assert score <= BWA.end_bonus or earned + BWA.end_bonus * (i == len(query)) == score


@pytest.mark.parametrize(("copies", "expected"), [(4, "30M2D38M"), (6, "30M2I40M")])
def test_gaps_are_left_aligned(backend, copies, expected):
    rng = random.Random(3)
    left, right = [*rng.choices(range(4), k=29), 3], [3, *rng.choices(range(4), k=29)]
    target = [2] * 8 + left + [0, 1] * 5 + right + [2] * 12
    assert traced(backend, left + [0, 1] * copies + right, target, 16)[1:] == (0, 8, expected)
