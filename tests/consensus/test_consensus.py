"""Partial order alignment against a naive oracle, the truth, and spoa."""

from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from support.samples.consensus import MODES, SCORES, named, noisy, path_of, random_letters

from benchmarks.align.consensus import edit_distance, simulate
from pygpu.consensus import find_consensus, schedule
from pygpu.consensus.groups import Groups
from pygpu.consensus.poa.params import poa_params
from pygpu.formats.fasta.sequences import SequenceBatch, read_sequences

NEVER = -(10**9)


def ragged_groups(seed, count, longest):
    """Reads are cut, have stretches replaced, or are unrelated."""
    rng, groups = np.random.default_rng(seed), []
    for _ in range(count):
        truth = random_letters(rng, rng.integers(1, longest), ["ACGT", "AC", "ACGTN"][rng.integers(3)])
        groups.append([])
        for _ in range(rng.integers(1, 7)):
            a, b = sorted(rng.integers(0, len(truth) + 1, 2))
            other = random_letters(rng, rng.integers(0, longest // 3))
            kinds = [truth, truth, truth[a:], truth[:b], truth[:a] + other + truth[b:], other]
            groups[-1].append(noisy(rng, kinds[rng.integers(6)], rng.random() / 4))
    return groups


def alignments(found, groups):
    """Yield the paths of each group's reads, and that of its consensus."""
    rows = iter(found.msa)
    for reads, consensus in zip(groups, found.sequences, strict=True):
        own = [next(rows) for _ in range(len(reads) + 1)]
        assert [row.replace("-", "") for row in own] == [*reads, consensus]
        assert all(set(column) != {"-"} for column in zip(*own, strict=True))
        yield list(map(path_of, own[:-1])), path_of(own[-1])


def best_score(earlier, path, mode, scores, keep_columns):
    """Align a read to the graph of earlier paths. With `keep_columns`, a letter may pair only in its own column."""
    match, mismatch, opening, extension = scores
    parents = defaultdict(set)
    for other in earlier:
        for a, b in pairwise([None] * (mode == "global") + other):
            parents[b].add(a)
    width, nodes = len(path) + 1, sorted({node for other in earlier for node in other})
    best = {None: [-(opening + j * extension) if j and mode == "global" else 0 for j in range(width)]}
    deleting = {None: [NEVER] * width}
    for node in nodes:
        before = parents[node] or {None}
        deleting[node] = [
            max(max(best[p][j] - opening, deleting[p][j]) for p in before) - extension for j in range(width)
        ]
        row, inserting = [deleting[node][0] if mode == "global" else 0], NEVER
        for j, (column, letter) in enumerate(path, 1):
            pair = max(best[p][j - 1] for p in before) + (match if letter == node[1] else -mismatch)
            inserting = max(inserting, row[-1] - opening) - extension
            pair = NEVER if keep_columns and column != node[0] else pair
            row.append(max(pair, inserting, deleting[node][j], 0 if mode == "local" else NEVER))
        best[node] = row
    if mode == "global":
        return max(best[other[-1]][-1] for other in earlier)
    last = nodes if mode == "local" else set(nodes) - set().union(*parents.values())
    return max([best[node][-1] for node in nodes] + [max(best[node]) for node in last])


@pytest.mark.parametrize("scores", SCORES, ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_each_read_has_a_best_alignment_to_the_graph_before_it(device, mode, scores):
    groups = ragged_groups(sum(scores), 14, 20) + ragged_groups(sum(scores), 2, 150)
    found = find_consensus(groups, msa=True, mode=mode, band=None, device=device, **named(scores))
    for paths, _ in alignments(found, groups):
        paths = [path for path in paths if path]
        for number in range(1, len(paths)):
            problem = paths[:number], paths[number], mode, scores
            assert best_score(*problem, keep_columns=True) == best_score(*problem, keep_columns=False)


def test_global_consensus_takes_the_heaviest_end_and_edges(device):
    rng, groups = np.random.default_rng(1), ragged_groups(1, 60, 90)
    weights = [[rng.integers(0, 60, len(read)) for read in reads] for reads in groups]
    batches = []
    for reads, own in zip(groups, weights, strict=True):
        plain = SequenceBatch.of(reads)
        batches.append(SequenceBatch(plain.letters, plain.offsets, None, (np.concatenate(own) + 33).astype(np.uint8)))
    found = find_consensus(batches, msa=True, device=device)
    for (paths, consensus), own in zip(alignments(found, groups), weights, strict=True):
        into = defaultdict(Counter)
        for path, values in zip(paths, own, strict=True):
            if path:
                values = np.maximum(values, 1)[[0, *range(len(path)), -1]]
                for (a, b), pair in zip(pairwise(["start", *path, "end"]), pairwise(values), strict=True):
                    into[b][a] += sum(pair)
        for a, b in pairwise(["start", *consensus, "end"]):
            assert into[b][a] == max(into[b].values(), default=0)


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_with_free_ends_the_consensus_runs_from_a_first_node_to_a_last(device, mode):
    groups = ragged_groups(2, 100, 90)
    for paths, consensus in alignments(find_consensus(groups, msa=True, mode=mode, device=device), groups):
        edges = {edge for path in paths for edge in pairwise(path)}
        assert set(pairwise(consensus)) <= edges
        assert bool(consensus) == any(paths)
        assert not any(b == consensus[0] or a == consensus[-1] for a, b in edges)


@cache
def simulated():
    truths, batch = simulate(12, 30, 500, 0.1)
    return truths, [list(batch[first : first + 30]) for first in range(0, len(batch), 30)]


def test_no_more_errors_than_spoa():
    import spoa

    truths, groups = simulated()
    ours = find_consensus(groups).sequences
    theirs = [spoa.poa(reads, algorithm=1, genmsa=False, g=-8, e=-6, q=-8, c=-6)[0] for reads in groups]
    assert sum(map(edit_distance, ours, truths)) <= min(sum(map(edit_distance, theirs, truths)), 3)


@pytest.mark.parametrize("band", ["auto", None])
@pytest.mark.parametrize("qualities", [False, True])
@pytest.mark.parametrize("gaps", ["", "Affine"])
@pytest.mark.parametrize("mode", ["Local", "Global", "SemiGlobal"])
def test_spoas_sample_is_within_1_percent_of_its_consensus(device, real_sequences, mode, gaps, qualities, band):
    published = read_sequences(real_sequences / "spoa_expected_consensus.fasta.gz")
    expected = published[list(published.names).index(mode + gaps + "WithQualities" * qualities)]
    reads, scores = read_sequences(real_sequences / "spoa_sample.fastq.gz"), (5, 4, 2, 6) if gaps else (5, 4, 0, 8)
    found = find_consensus(reads, mode=mode.lower(), qualities=qualities, band=band, device=device, **named(scores))
    found = found.sequences[0]
    if mode != "SemiGlobal":
        assert edit_distance(found, expected) <= len(expected) / 100
        return
    # spoa's end rule is another, so the two hang other reads' ends on what they share: its global consensus.
    shared = published[list(published.names).index("Global")]
    assert shared in expected
    head, tail = found.split(shared)
    assert len(head) <= 3
    assert any(read.endswith(tail) for read in reads)


@pytest.mark.parametrize("mode", MODES)
def test_the_band_follows_long_gaps_and_partial_reads(device, mode):
    rng = np.random.default_rng(3)
    truth, extra = random_letters(rng, 3000), random_letters(rng, 200)
    odd = [truth[:1000] + truth[1200:], truth[:2000] + extra + truth[2000:], truth[900:], truth[:2100], truth[800:2300]]
    groups = [[truth, read] for read in odd] + [[read, truth] for read in odd]
    found = find_consensus(groups, msa=True, mode=mode, device=device, **named((2, 4, 6, 1)))
    for (paths, _), read in zip(alignments(found, groups), odd * 2, strict=True):
        assert len(set(paths[0]) & set(paths[1])) >= min(len(read), len(truth)) - 15


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_overlapping_reads_in_any_order_give_the_whole_sequence(device, mode):
    rng = np.random.default_rng(4)
    truth = random_letters(rng, 9000)
    starts = [3000, 1500, 4500, 0, 6000, *rng.permutation(np.arange(-2500, 8600, 250))]
    reads = [noisy(rng, truth[max(start, 0) : start + 3000], 0.06) for start in starts]
    found = find_consensus([reads], mode=mode, memory=24 << 20, device=device)
    assert edit_distance(found.sequences[0], truth) < 25


@pytest.mark.parametrize("mode", MODES)
def test_the_band_holds_in_a_satellite(device, mode):
    rng = np.random.default_rng(1)
    truth = random_letters(rng, 171) * 32
    found = find_consensus([[noisy(rng, truth, 0.03) for _ in range(8)]], mode=mode, device=device)
    assert edit_distance(found.sequences[0], truth) < 8


@pytest.mark.parametrize("mode", MODES)
def test_reads_of_100_kb(device, mode):
    rng = np.random.default_rng(5)
    truth = random_letters(rng, 100_000)
    reads = [noisy(rng, truth, 0.1)[:100_000], truth, truth]
    assert find_consensus([reads], mode=mode, memory=1 << 30, device=device).sequences[0][20:-20] in truth


def test_the_largest_penalties_do_not_overflow(device):
    groups = [["A" * 100_000, "C" * 100_000], ["A" * 100_000, "C"], ["C", "A" * 100_000]]
    found = find_consensus(groups, msa=True, band=8, device=device, **named((63, 63, 63, 63)))
    assert [len({column for path in paths for column, _ in path}) for paths, _ in alignments(found, groups)] == [
        10**5
    ] * 3


def test_semiglobal_reads_may_end_within_the_graph_or_start_before_it():
    """spoa's may do neither."""
    truth = random_letters(np.random.default_rng(10), 90)
    found = find_consensus([[truth, truth[:30]], [truth[60:], truth]], mode="semiglobal", msa=True, device="cpu")
    assert list(found.msa) == [truth, truth[:30] + "-" * 60, truth, "-" * 60 + truth[60:], truth, truth]


def test_n_is_a_letter_like_any_other(device):
    found = find_consensus([["ACNGT", "ACNGT", "ACTGT"], ["ACNGT", "ACTGT", "ACTGT"]], device=device)
    assert list(found.sequences) == ["ACNGT", "ACTGT"]


def test_qualities_outweigh_numbers_unless_turned_off(device):
    reads = SequenceBatch(b"ACGTACGT" + b"ACGAACGT" * 2, [0, 8, 16, 24], None, b"I" * 8 + b"+" * 16)
    assert find_consensus(reads, device=device).sequences[0] == "ACGTACGT"
    assert find_consensus(reads, qualities=False, device=device).sequences[0] == "ACGAACGT"
    unknown = SequenceBatch(reads.letters, reads.offsets, None, b"!" * 24)
    assert find_consensus(unknown, device=device).sequences[0] == "ACGAACGT"


@pytest.mark.parametrize("mode", MODES)
def test_results_do_not_depend_on_device_threads_memory_or_batches(device, mode, monkeypatch):
    rng = np.random.default_rng(6)
    unrelated = [random_letters(rng, 40, "ACGTURYSWKMBDHVN") for _ in range(60)]  # these outgrow the first guess
    groups = ragged_groups(7, 150, 260) + [unrelated] + [reads[:8] for reads in simulated()[1]]
    expected = find_consensus(groups, msa=True, mode=mode, device="cpu", threads=1)
    assert len(list(alignments(expected, groups))) == len(groups)
    for threads, memory in (3, None), (2, 2 << 20):
        found = find_consensus(groups, msa=True, mode=mode, device=device, threads=threads, memory=memory)
        assert list(found.msa) == list(expected.msa)
        monkeypatch.setattr(schedule, "CPU_BATCH_LETTERS", 1000)
        monkeypatch.setattr(schedule, "GPU_BATCH_LETTERS", 10_000)
        monkeypatch.setattr(schedule, "GPU_WORKERS", 3)


@pytest.mark.gpu
@pytest.mark.parametrize("mode", MODES)
def test_cards_without_dpx_agree(mode):
    from pygpu.runtime.backends.cuda import CudaBackend

    groups = ragged_groups(8, 100, 400)
    reads = SequenceBatch.of([read for group in groups for read in group])
    given = Groups.of(reads, np.cumsum([0, *map(len, groups)]), [""] * len(groups))
    params = poa_params(mode, 5, 4, 2, 6, "auto")
    (built,) = schedule.build_in_batches(CudaBackend(1, dpx=False), given, params, True, False, 1 << 28)
    assert list(built.consensus) == list(find_consensus(groups, mode=mode, device="cpu").sequences)


@pytest.mark.parametrize("band", ["auto", None])
def test_a_group_that_outgrows_the_memory_is_named(device, band):
    rng = np.random.default_rng(9)
    groups = [["ACGT"], [random_letters(rng, 3000) for _ in range(12)]]
    with pytest.raises(MemoryError, match=r"the group 1 needs more than the 2\.0 MiB"):
        find_consensus(groups, band=band, memory=2 << 20, device=device)
