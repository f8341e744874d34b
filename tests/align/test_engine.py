"""The aligner's kernels, against parasail and, within a band, against the recurrence as the textbooks give it."""

from collections import defaultdict

import numpy as np
import parasail
import pytest

from pygpu.align import read_sequences
from pygpu.align.engine import parts
from pygpu.align.engine.api import align_pairs, score_all, score_pairs
from pygpu.align.engine.arrays import Pairs, Paths
from pygpu.align.engine.coding import encode
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE, UNKNOWN, Scheme
from pygpu.errors import InputError
from pygpu.runtime.backends.choice import open_backend

MODES = {"local": parasail.sw, "global": parasail.nw, "semiglobal": parasail.sg}
LETTERS = "ACGTNDEFHIKLMPQRSVWY"


def scheme_of(matrix, gap_open, gap_extend, mode):
    codes = np.full(256, UNKNOWN, np.uint8)
    codes[list(LETTERS[: len(matrix)].encode())] = range(len(matrix))
    return Scheme(codes, np.asarray(matrix, np.int32), gap_open, gap_extend, mode, "a letter")


def bases(match, mismatch):
    return np.where(np.diag([True] * 4 + [False]), match, -mismatch)


def lopsided(rng, size=20):
    return rng.integers(-6, 3, (size, size)) + np.diag(rng.integers(4, 10, size))


def random_pairs(rng, scheme, count, longest, shortest=1):
    """Most are related, with gaps and loose ends."""
    letters = np.array(list(LETTERS[: len(scheme.matrix)]))
    weights = np.where(letters == "N", 0.02, 1)

    def draw(length):
        return "".join(rng.choice(letters, length, p=weights / weights.sum()))

    def vary(text, rate):
        edits = rng.random(len(text)) / rate
        return "".join(
            c if e > 1 else draw(1) if e > 0.5 else "" if e > 0.25 else c + draw(rng.integers(1, 9))
            for c, e in zip(text, edits, strict=True)
        )

    queries = [draw(rng.integers(shortest, longest + 1)) for _ in range(count)]
    targets = [
        draw(rng.choice([0, 0, 9, 70])) + vary(query[rng.choice([0, 0, 5]) :], rng.choice([1e-9, 0.02, 0.2])) + draw(1)
        if rng.random() < 0.8
        else draw(rng.integers(shortest, longest + 1))
        for query in queries
    ]
    return queries, targets


def coded(backend, texts, scheme):
    letters, offsets = np.frombuffer("".join(texts).encode(), np.uint8), np.cumsum([0, *map(len, texts)])
    return encode(backend, letters, offsets, scheme, "record {}".format)


def run(backend, queries, targets, scheme, band=None):
    numbers = backend.xp.arange(len(queries))
    task = coded(backend, queries, scheme), coded(backend, targets, scheme), Pairs(numbers, numbers), scheme, band
    paths = Paths(*map(backend.to_host, align_pairs(backend, *task)))
    assert backend.to_host(score_pairs(backend, *task)).tolist() == paths.score.tolist()
    for pair, texts in enumerate(zip(queries, targets, strict=True)):
        check_path(paths, pair, *texts, scheme, band)
    return paths


def check_path(paths, pair, query, target, scheme, band):
    column, row, score = int(paths.query_start[pair]), int(paths.target_start[pair]), 0
    q, t = (scheme.codes[list(text.encode())] for text in (query, target))
    operations = paths.cigar[paths.cigar_offsets[pair] : paths.cigar_offsets[pair + 1]].tolist()
    start, skew = (row, column), len(t) - len(q)
    for operation in operations:
        length, kind = operation >> 4, "MID"[operation & 15]
        assert length
        if kind == "M":
            score += scheme.matrix[q[column : column + length], t[row : row + length]].sum()
        else:
            score -= scheme.gap_open + length * scheme.gap_extend
        row, column = row + length * (kind != "I"), column + length * (kind != "D")
        assert band is None or min(0, skew) - band <= row - column <= max(0, skew) + band
    assert (score, column, row) == (paths.score[pair], paths.query_end[pair], paths.target_end[pair])
    assert np.diff(np.array(operations, int) & 15).all()
    if scheme.mode == "global":
        assert (start, row, column) == ((0, 0), len(t), len(q))
    if scheme.mode == "semiglobal":
        assert 0 in start
        assert row == len(t) or column == len(q)


def by_parasail(queries, targets, scheme):
    matrix = parasail.matrix_create(LETTERS[: len(scheme.matrix)], 1, -1)
    for (query, target), score in np.ndenumerate(scheme.matrix):
        matrix.set_value(query, target, score)
    first, align = scheme.gap_open + scheme.gap_extend, MODES[scheme.mode]
    return [align(q, t, first, scheme.gap_extend, matrix).score for q, t in zip(queries, targets, strict=True)]


def by_textbook(query, target, scheme, band):
    """Return the score, and where the alignment ends in the target and the query."""
    q, t = (scheme.codes[list(text.encode())] for text in (query, target))
    best, down, across = np.full((3, len(t) + 1, len(q) + 1), -np.inf)
    skew, first = len(t) - len(q), scheme.gap_open + scheme.gap_extend
    for i, j in np.ndindex(best.shape):
        if not min(0, skew) - band <= i - j <= max(0, skew) + band:
            continue
        if not (i and j):
            best[i, j] = -(scheme.gap_open + scheme.gap_extend * (i + j)) if scheme.mode == "global" and i + j else 0
            continue
        down[i, j] = max(down[i - 1, j] - scheme.gap_extend, best[i - 1, j] - first)
        across[i, j] = max(across[i, j - 1] - scheme.gap_extend, best[i, j - 1] - first)
        diagonal = best[i - 1, j - 1] + scheme.matrix[q[j - 1], t[i - 1]]
        best[i, j] = max(diagonal, down[i, j], across[i, j], 0 if scheme.mode == "local" else -np.inf)
    ends = {
        "local": list(np.ndindex(best.shape)),
        "global": [(len(t), len(q))],
        "semiglobal": [(i, j) for i, j in np.ndindex(best.shape) if i and j and (i == len(t) or j == len(q))],
    }[scheme.mode]
    end = max(ends, key=best.__getitem__)
    return best[end], *end


SCORINGS = {
    "affine": (bases(1, 4), 6, 1),
    "linear": (bases(3, 3), 0, 2),
    "free extension": (bases(2, 1), 3, 0),
    "no mismatch": (bases(1, 0), 0, 1),
    "matrix": (lopsided(np.random.default_rng(1)), 10, 1),
    "largest": (bases(127, 127), 1000, 127),
    "large matrix": (lopsided(np.random.default_rng(2)) * 11, 50, 9),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scoring", SCORINGS)
def test_pairs_score_as_in_parasail(backend, mode, scoring):
    rng, scheme = np.random.default_rng(3), scheme_of(*SCORINGS[scoring], mode)
    short, long = random_pairs(rng, scheme, 90, 170), random_pairs(rng, scheme, 9, 1300)
    queries, targets = short[0] + long[0], short[1] + long[1]
    paths = run(backend, queries, targets, scheme)
    assert paths.score.tolist() == by_parasail(queries, targets, scheme)
    in_32_bits = run(backend, queries, targets, scheme, band=10**9)
    assert all(map(np.array_equal, paths, in_32_bits))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("band", [0, 1, 5, 17, 1000])
def test_a_band_keeps_the_best_path_inside_it_and_the_first_of_equal_ends(backend, mode, band):
    scheme = scheme_of(bases(2, 3), 2, 1, mode)
    queries, targets = random_pairs(np.random.default_rng(band), scheme, 14, 50)
    longer = random_pairs(np.random.default_rng(band), scheme, band < 10, 600, 530)
    queries, targets = queries + longer[0], targets + longer[1]
    paths = run(backend, queries, targets, scheme, band)
    expected = [by_textbook(*texts, scheme, band) for texts in zip(queries, targets, strict=True)]
    assert list(zip(paths.score, paths.target_end, paths.query_end, strict=True)) == expected


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("band", [None, 3])
def test_empty_sequences_and_no_pairs(backend, mode, band):
    scheme = scheme_of(bases(1, 4), 6, 1, mode)
    paths = run(backend, ["", "", "ACG", "A" * 600], ["", "AC", "", ""], scheme, band)
    assert paths.score.tolist() == ([0, -8, -9, -606] if mode == "global" else [0] * 4)
    assert run(backend, [], [], scheme, band).cigar_offsets.tolist() == [0]


def test_a_gap_in_a_repeat_lies_leftmost(backend):
    paths = run(backend, ["CGTCGAAAAATGCCT"], ["CGTCGAAAATGCCT"], scheme_of(bases(2, 4), 1, 1, "local"))
    assert paths.cigar.tolist() == [5 << 4, (1 << 4) | 1, 9 << 4]


@pytest.mark.parametrize(
    ("mode", "scoring", "shape"),
    [
        ("local", "matrix", (7, 150)),
        ("local", "matrix", (150, 7)),
        ("local", "affine", (1, 1)),
        ("local", "largest", (12, 12)),
        ("global", "matrix", (5, 9)),
        ("semiglobal", "linear", (9, 5)),
    ],
)
def test_all_pairs_score_as_in_parasail(backend, mode, scoring, shape):
    scheme = scheme_of(*SCORINGS[scoring], mode)
    queries, targets = random_pairs(np.random.default_rng(4), scheme, max(shape), 700)
    queries, targets = queries[: shape[0]], targets[: shape[1]]
    sets = coded(backend, [*queries, ""], scheme), coded(backend, ["", *targets], scheme)
    scores = backend.to_host(score_all(backend, *sets, scheme))
    assert scores[:-1, 1:].tolist() == [by_parasail([query] * shape[1], targets, scheme) for query in queries]
    assert mode == "global" or not (scores[-1].any() or scores[:, 0].any())


@pytest.mark.parametrize("matrix", [bases(100, 4), bases(100, 4) - np.eye(5, k=1, dtype=int)])
def test_scores_on_both_sides_of_16_bits_leave_their_neighbours_alone(backend, matrix):
    scheme = scheme_of(matrix, 6, 1, "local")
    texts = [text for length in (*range(320, 335), 700) for text in (("ACGT" * 200)[:length], "ACGT" * 5 + "N" * 310)]
    expected = [100 * len(text.strip("N")) for text in texts]
    assert run(backend, texts, texts, scheme).score.tolist() == expected
    both = coded(backend, texts, scheme)
    assert backend.to_host(score_all(backend, both, both, scheme)).diagonal().tolist() == expected


@pytest.mark.parametrize("mode", MODES)
def test_a_short_sequence_against_one_of_more_than_16_bits(backend, mode):
    scheme = scheme_of(bases(2, 3), 5, 1, mode)
    long = random_pairs(np.random.default_rng(5), scheme, 1, 70_000, 70_000)[0][0]
    short = long[69_000:69_060] + long[69_065:69_130]
    paths = run(backend, [short, long], [long, short], scheme)
    assert paths.score.tolist() == by_parasail([short, long], [long, short], scheme)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shift", [0, 128, 129, 300])
def test_a_long_pair_leaves_the_first_narrow_band_for_a_better_path(backend, mode, shift):
    scheme = scheme_of(bases(40, 40), 5, 1, mode)
    shared = "".join(np.random.default_rng(8).choice(list("ACGT"), 1000))
    texts = ["N" * shift + shared, shared + "N" * shift]
    paths = run(backend, texts, texts[::-1], scheme)
    assert paths.score.tolist() == by_parasail(texts, texts[::-1], scheme)


@pytest.mark.parametrize("mode", MODES)
def test_real_pairs_score_as_in_parasail(backend, real_sequences, mode):
    scheme = scheme_of(bases(3, 4), 6, 1, mode)
    for name, count in ("gasal2_{}", 300), ("hifi.{}", 1):
        files = (read_sequences(real_sequences / f"{name.format(side)}.fasta.gz") for side in ("query", "target"))
        queries, targets = ([batch[number] for number in range(count)] for batch in files)
        assert run(backend, queries, targets, scheme).score.tolist() == by_parasail(queries, targets, scheme)


def test_a_wide_pair_and_a_tall_one_are_not_padded_to_each_other(backend, monkeypatch):
    scheme, seconds = scheme_of(bases(2, 3), 5, 1, "local"), defaultdict(float)
    monkeypatch.setattr(backend, "seconds", seconds)
    assert run(backend, ["AC" * 10_000, "ACG"], ["CAC", "G" * 20_000], scheme).score.tolist() == [6, 2]
    assert [name for name in seconds if "inter_sequence" in name] == []


def test_a_band_takes_pairs_of_100_kb(backend):
    scheme = scheme_of(bases(1, 4), 6, 1, "global")
    query = "".join(np.random.default_rng(6).choice(list("ACGT"), 100_000))
    target = query[:30_000] + query[30_040:70_000] + "N" * 45 + query[70_000:]
    assert run(backend, [query], [target], scheme, 50).score.tolist() == [99_960 - 46 - 51]


def all_results(backend, queries, targets, scheme):
    scores = score_all(backend, coded(backend, queries, scheme), coded(backend, targets, scheme), scheme)
    return *run(backend, queries, targets, scheme), backend.to_host(scores)


def test_results_are_the_same_in_small_parts_and_on_the_cpu(backend, monkeypatch):
    scheme = scheme_of(*SCORINGS["linear"], "local")
    queries, targets = random_pairs(np.random.default_rng(7), scheme, 100, 600)
    with open_backend("cpu", 1) as cpu:
        expected = all_results(cpu, queries, targets, scheme)
    for limit in "GPU_SCRATCH", "CPU_SCRATCH":
        monkeypatch.setattr(parts, limit, 50_000)
    assert all(map(np.array_equal, all_results(backend, queries, targets, scheme), expected))


def test_the_first_unknown_letter_and_a_long_sequence_are_refused_by_name(backend):
    scheme = scheme_of(bases(1, 4), 6, 1, "local")
    with pytest.raises(InputError, match=r"record 2 has '\?' at position 3,001: expected a letter"):
        coded(backend, ["ACGT", "", "A" * 3000 + "?", "!" * 5000], scheme)
    with pytest.raises(InputError, match="record 1 has 250,001 letters, and the limit is 250,000"):
        coded(backend, ["A" * LONGEST_SEQUENCE, "A" * (LONGEST_SEQUENCE + 1)], scheme)


@pytest.mark.gpu
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scoring", ["affine", "linear", "matrix", "large matrix"])
def test_older_cards_give_the_same_as_the_cpu(mode, scoring):
    from pygpu.runtime.backends.cuda import CudaBackend

    scheme = scheme_of(*SCORINGS[scoring], mode)
    pairs = random_pairs(np.random.default_rng(9), scheme, 60, 600)
    with open_backend("cpu", 2) as cpu:
        expected = all_results(cpu, *pairs, scheme)
    assert all(map(np.array_equal, all_results(CudaBackend(4, dpx=False), *pairs, scheme), expected))
