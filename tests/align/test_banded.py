"""The mappers' banded aligner: scores and tracebacks against a naive matrix."""

import random
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pygpu.align.banded import traceback
from pygpu.align.banded.recurrence import Bands, BandScoring, Ends, Sequences
from pygpu.align.banded.scores import score_bands
from pygpu.align.banded.trace_queue import Paths, TraceQueue, enqueue, new_queue
from pygpu.align.banded.traceback import trace_bands
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import kernel

BWA = BandScoring(1, 4, 6, 1, 5, 1)
GAP = 400  # between the sequences of a batch


def fill(query, target, width, scoring, free):
    """Return (score, row, column), and Gotoh's three matrices. Target base j is on column j - i of row i."""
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
    return (score, -row, column), best, deleting, inserting


def oracle(query, target, width, scoring, free=None):
    """`free` is a pair of bases that matches too."""
    return fill(query, target, width, scoring, free)[0]


def oracle_path(query, target, width, scoring, free=None):
    """Return the starts in query and target, and the CIGAR; or None if the best alignment is empty."""
    (_, i, column), best, deleting, inserting = fill(query, target, width, scoring, free)
    j, moves, first = i + column, [], scoring.gap_open + scoring.gap_extend
    while i >= 0 and best[i, j]:
        penalty = scoring.ambiguous if query[i] == 15 else scoring.mismatch
        step = scoring.match if query[i] == target[j] or (query[i], target[j]) == free else -penalty
        if best[i, j] == step + (best[i - 1, j - 1] if i else scoring.end_bonus):
            i, j, moves = i - 1, j - 1, [*moves, "M"]
            continue
        kind, gaps, down, right = ("D", deleting, 0, 1) if best[i, j] == deleting[i, j] else ("I", inserting, 1, 0)
        opened = False
        while not opened:
            opened = gaps[i, j] == best[i - down, j - right] - first
            i, j, moves = i - down, j - right, [*moves, kind]
    return (i + 1, j + 1, "".join(f"{len(list(run))}{kind}" for kind, run in groupby(moves[::-1]))) if moves else None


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


@pytest.mark.parametrize("scoring", [BWA, BandScoring(1, 1, 300, 200, 6, 1), BandScoring(1, 9, 2, 1, 2, 1)], ids=str)
def test_scores_on_either_side_of_what_a_byte_holds(backend, scoring):
    target = random.Random(1).choices(range(4), k=300)
    for length in range(241, 258):
        (found,) = scored(backend, [(target[5 : 5 + length], target[: length + 16])], 16, scoring)
        assert found == (length + 2 * scoring.end_bonus, length - 1, 5)


@pytest.mark.parametrize("width", [128, 256])
def test_longest_queries_in_wide_bands(backend, width):
    pairs = related_pairs(width, 3, width, 1000)
    assert scored(backend, pairs, width, BWA) == [oracle(*pair, width, BWA) for pair in pairs]


@pytest.mark.gpu
@pytest.mark.parametrize("dpx", [True, False])
@pytest.mark.parametrize("width", [16, 32, 64, 128, 256])
@pytest.mark.parametrize(
    "scoring", [BWA, BandScoring(1, 2, 6, 1, 500, 1), BandScoring(5, 100, 500, 500, 9, 1)], ids=str
)
def test_both_gpu_paths_equal_the_cpu(dpx, width, scoring):
    from pygpu.runtime.backends.cuda import CudaBackend

    pairs = related_pairs(width, 2001, width, 300)
    for run in scored, traced:
        assert run(CudaBackend(1, dpx), pairs, width, scoring) == run(CpuBackend(2), pairs, width, scoring)


@kernel()
def queue_bands(band: int, bands: Bands, ends: Ends, width: int, scoring: BandScoring, queue: TraceQueue) -> None:
    rows = ends.row[band] + 1
    bonus = scoring.end_bonus * (rows == bands.length[band])
    lost = scoring.match * rows + scoring.end_bonus + bonus - ends.score[band]
    queue.paths.start[band] = -1
    if ends.score[band] > bonus:
        enqueue(queue, band, bands.query[band], rows, bands.low[band], width, ends.column[band], scoring, lost)


def traced(backend, pairs, width, scoring, first_g_to_a=None):
    """Return what `oracle_path` does, for each pair."""
    sequences, bands = lay_out(backend, pairs)
    lows = backend.to_host(bands.low).tolist()
    sequences = sequences._replace(ga_start=0 if first_g_to_a is None else lows[first_g_to_a] - GAP // 2)
    ends, queue = (
        score_bands(backend, sequences, bands, width, scoring),
        new_queue(backend, backend.table(Paths, len(pairs))),
    )
    queue_bands(backend, len(pairs), bands, ends, width, scoring, queue)
    cigar = backend.to_host(trace_bands(backend, sequences, queue, scoring))
    paths = zip(lows, *(backend.to_host(column).tolist() for column in queue.paths), strict=True)
    return [
        (start, position - low, "".join(f"{op >> 4}{'MID'[op & 15]}" for op in cigar[first:last]))
        if start >= 0
        else None
        for low, position, start, first, last in paths
    ]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 37), st.sampled_from([16, 32, 64]), scorings)
def test_paths_equal_the_oracle(backend, seed, count, width, scoring):
    pairs = related_pairs(seed, count, width, 70)
    assert traced(backend, pairs, width, scoring) == [oracle_path(*pair, width, scoring) for pair in pairs]


def test_paths_through_converted_bases(backend):
    pairs = related_pairs(1, 41, 32, 70)
    expected = [oracle_path(*pair, 32, BWA, (3, 1) if number < 21 else (0, 2)) for number, pair in enumerate(pairs)]
    assert traced(backend, pairs, 32, BWA, first_g_to_a=21) == expected


def test_bands_of_every_width_take_turns_in_one_matrix(backend, monkeypatch):
    monkeypatch.setattr(traceback, "MOST_CELLS", 120 * 256 * 32)
    pairs = related_pairs(2, 20, 256, 120)
    assert traced(backend, pairs * 9, 256, BWA) == [oracle_path(*pair, 256, BWA) for pair in pairs] * 9


@pytest.mark.parametrize(("copies", "expected"), [(4, "30M2D38M"), (6, "30M2I40M")])
def test_gaps_are_left_aligned(backend, copies, expected):
    rng = random.Random(3)
    left, right = [*rng.choices(range(4), k=29), 3], [3, *rng.choices(range(4), k=29)]
    target = [2] * 8 + left + [0, 1] * 5 + right + [2] * 12
    assert traced(backend, [(left + [0, 1] * copies + right, target)], 16, BWA) == [(0, 8, expected)]
