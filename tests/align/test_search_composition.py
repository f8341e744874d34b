"""The correction for composition: chance hits are as rare as their E-values say, and relatives stay significant."""

import random
import shutil

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.Seq import reverse_complement
from support.commands import pygpu, run
from support.samples.align import AMINO_ACIDS, blosum62_scores, fasta, mutated, protein, rescored, spelled_out, table

from pygpu.align import Scoring, SequenceBatch, read_sequences, score_sequences, search_database
from pygpu.align.engine.arrays import Pairs
from pygpu.align.scoring.options import choose_scheme
from pygpu.align.search import database
from pygpu.align.search.composition import model_of, profiles_of
from pygpu.align.search.rescoring import corrected
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH


def dna(rng, length, letters="ACGT"):
    return "".join(rng.choices(letters, k=length))


def inside(rng, draw, middle):
    before = rng.randint(20, 180)
    return draw(rng, before) + middle + draw(rng, 200 - before)


BIASED = {
    "poly-Q": lambda rng: inside(rng, protein, "Q" * rng.randint(15, 60)),
    "impure poly-Q": lambda rng: inside(rng, protein, protein(rng, 60, "Q", 0.85)),
    "a run of Z": lambda rng: inside(rng, protein, "Z" * 40),
    "charged": lambda rng: protein(rng, 250, "KE", 0.4),
    "cysteine-rich": lambda rng: protein(rng, 250, "C", 0.15),
    "mucin": lambda rng: inside(rng, protein, protein(rng, 80, "PST", 0.7)),
    "collagen": lambda rng: inside(rng, protein, "".join("G" + protein(rng, 2, "PA", 0.5) for _ in range(50))),
    "RS domain": lambda rng: inside(rng, protein, mutated(rng, "RS" * 25, 0.1, AMINO_ACIDS)),
    "DNA rich in AT": lambda rng: dna(rng, 300, "AAAAATTTTTCG"),
    "DNA with a stretch of AT": lambda rng: inside(rng, dna, dna(rng, 100, "AAAAAAAAATTTTTTTTTCG")),
    "DNA with a tail": lambda rng: dna(rng, 200) + "A" * rng.randint(20, 60),
    "DNA with a microsatellite": lambda rng: inside(rng, dna, "CA" * rng.randint(12, 40)),
    "DNA with a worn telomere": lambda rng: inside(rng, dna, mutated(rng, "TTAGGG" * 30, 0.05)),
}


def drawn(kind, count, seed=1):
    rng = random.Random(seed)
    return [BIASED[kind](rng) for _ in range(count)]


@pytest.mark.parametrize("kind", BIASED)
def test_unrelated_biased_sequences_get_true_e_values(device, kind):
    """Of 40 queries, chance gives 400 hits with an E-value up to 10, and 40 up to 1."""
    queries, targets = drawn(kind, 40), drawn(kind, 60, seed=2)
    evalues = search_database(queries, targets, evalue=10, device=device).evalue
    assert 40 <= len(evalues) <= 800
    assert np.count_nonzero(evalues <= 1) <= 80
    assert evalues.min() > 1e-3
    assert search_database(queries, targets, top=1, composition=False, device=device).evalue.min() < 1e-4


@pytest.mark.parametrize("kind", BIASED)
def test_a_relative_comes_before_all_that_only_share_the_bias(device, kind):
    rng, queries = random.Random(3), drawn(kind, 8)
    letters, rate = ("ACGT", 0.15) if "DNA" in kind else (AMINO_ACIDS, 0.4)
    relatives = [mutated(rng, query, rate, letters) for query in queries]
    hits = search_database(queries, drawn(kind, 40, seed=2) + relatives, evalue=1e-8, device=device)
    assert list(zip(hits.query, hits.target, strict=True)) == [(query, 40 + query) for query in range(8)]


def test_a_domain_is_found_and_shown_though_a_longer_repeat_outscores_it(device):
    rng = random.Random(4)
    domain = protein(rng, 50)
    query = protein(rng, 30) + "Q" * 70 + protein(rng, 60) + domain + protein(rng, 20)
    relative = protein(rng, 10) + mutated(rng, domain, 0.2, AMINO_ACIDS) + protein(rng, 90) + "Q" * 60
    decoys = [inside(rng, protein, "Q" * 70) for _ in range(100)]
    assert search_database([query], [*decoys, relative], top=200, composition=False, device=device).target[-1] == 100
    hits = search_database([query], [*decoys, relative], top=3, device=device)
    assert (hits.target[0], hits.evalue[0] < 1e-12, hits.evalue[1] > 0.01) == (100, True, True)
    assert 150 <= hits.query_start[0] <= 165 < 205 <= hits.query_end[0]
    for row, target in enumerate([relative, *(decoys[number] for number in hits.target[1:])]):
        parts = (
            query[hits.query_start[row] : hits.query_end[row]],
            target[hits.target_start[row] : hits.target_end[row]],
        )
        assert rescored(*spelled_out(*parts, hits.cigar[row]), blosum62_scores, 11, 1) == hits.score[row]


def test_the_strand_is_that_of_the_homology_and_not_that_of_a_tail(device):
    rng = random.Random(5)
    shared = dna(rng, 40)
    hits = search_database([shared + "A" * 80], [reverse_complement(shared) + "C" + "A" * 80], device=device)
    assert (hits.reverse[0], hits.query_end[0], hits.cigar[0], hits.evalue[0] < 1e-12) == (True, 40, "40M", True)


def test_long_units_and_long_alignments_stay_significant(device):
    rng = random.Random(6)
    finger = "YKC{}CGKAF{}L{}HQ{}HTGEKP"
    fingers = ["".join(finger.format(*(protein(rng, n) for n in (2, 5, 2, 2))) for _ in range(10)) for _ in range(2)]
    assert search_database(fingers[:1], fingers[1:], device=device).evalue[0] < 1e-20
    long = dna(rng, 20_000, "AACGTT")
    hits = search_database([long], [long[:9000], long], device=device)
    assert (hits.score.tolist(), hits.evalue.tolist()) == ([40_000, 18_000], [0, 0])


def test_most_ordinary_queries_keep_their_statistics_exactly(device):
    rng = random.Random(7)
    for draw in protein, dna:
        sequences = [draw(rng, 150) for _ in range(60)]
        both = [search_database(sequences, sequences, top=1, composition=on, device=device) for on in (True, False)]
        assert np.count_nonzero(both[0].evalue == both[1].evalue) >= 50
        assert (both[0].bit_score >= 0.9 * both[1].bit_score).all()


def test_copies_of_a_pure_repeat_still_come_first_with_a_warning(device, caplog):
    rng = random.Random(8)
    targets = [dna(rng, 300) for _ in range(50)] + [inside(rng, dna, "TTAGGG" * copies) for copies in (5, 20)]
    assert search_database(["TTAGGG" * 20], targets, top=2, device=device).target.tolist() == [51, 50]
    assert "queries[0] is mostly repeat" in caplog.text


@pytest.mark.parametrize("kind", ["poly-Q", "charged", "DNA with a tail"])
def test_the_best_few_are_the_first_of_all_in_any_batches(device, monkeypatch, kind):
    queries, targets = drawn(kind, 5), drawn(kind, 100, seed=2) * 3

    def rows(top, **options):
        hits = search_database(queries, targets, top=top, device=device, **options)
        columns = hits.target.tolist(), hits.reverse.tolist(), hits.evalue.tolist(), hits.cigar
        return [
            [row for number, *row in zip(hits.query, *columns, strict=True) if number == query] for query in range(5)
        ]

    every = rows(300)
    assert all([row[2] for row in own] == sorted(row[2] for row in own) for own in every)
    for top in 1, 7:
        assert rows(top) == rows(top, batch_size=32 << 10, threads=3) == [own[:top] for own in every]
    monkeypatch.setattr(database, "MOST_SCORES", 70)
    assert rows(7) == [own[:7] for own in every]


@pytest.mark.parametrize("gaps", [(11, 1), (6, 2)])
def test_the_striped_scores_are_biopythons(gaps):
    """Biopython takes the profile as a matrix, in which each position of the query has a letter of its own."""
    rng, host = random.Random(9), CpuBackend(2)
    model = model_of(choose_scheme(Scoring(alphabet="protein", gap_open=gaps[0], gap_extend=gaps[1]), None, "local"))
    for length in 20, 33, 150:
        query = protein(rng, length // 2) + "Q" * 12 + protein(rng, length // 2, "W", 0.2)
        targets = [
            mutated(rng, query[: length // 3] + query[length // 3 + gap :], 0.1, AMINO_ACIDS) for gap in range(20)
        ]
        profiles = profiles_of(host, model, SequenceBatch.of([query]))
        by_letter = (
            profiles.scores.reshape(model.letters, -1, CPU_SIMD_WIDTH).transpose(0, 2, 1).reshape(model.letters, -1)
        )
        positions = "".join(chr(256 + position) for position in range(len(query)))
        matrix = substitution_matrices.Array(AMINO_ACIDS + positions, dims=2)
        for letter in AMINO_ACIDS:
            for position, score in zip(positions, by_letter[model.codes[ord(letter)]], strict=False):
                matrix[position, letter] = score
        costs = {"open_gap_score": -model.gap_open - model.gap_extend, "extend_gap_score": -model.gap_extend}
        aligner = PairwiseAligner(mode="local", substitution_matrix=matrix, **costs)
        scoring = Scoring(alphabet="protein", gap_open=gaps[0], gap_extend=gaps[1])
        plain = score_sequences([query] * 20, targets, scoring=scoring, device="cpu").astype(np.int64)
        points = corrected(
            host, model, profiles, SequenceBatch.of(targets), Pairs(np.zeros(20, int), np.arange(20)), plain
        )
        assert (
            points.tolist()
            == np.minimum([aligner.score(positions, target) for target in targets], plain * model.scale).tolist()
        )


def test_real_proteins_beside_blastp(real_sequences, tmp_path, device):
    """What blastp finds after its own correction stays significant, and reversed proteins are not."""
    if not shutil.which("blastp"):
        pytest.skip("blastp is not installed")
    proteins = [one for one in read_sequences(real_sequences / "uniprot_query500.fasta.gz") if 50 < len(one) < 500][
        :150
    ]
    file = fasta(tmp_path / "proteins.fa", proteins)
    theirs = table(run("blastp", "-query", file, "-subject", file, "-outfmt", 6, "-evalue", 1e-8).stdout)
    ours = table(pygpu("search", file, file, "--evalue", 1e-3, "--device", device).stdout)
    assert len(theirs) > 160
    assert {tuple(row[:2]) for row in theirs} <= {tuple(row[:2]) for row in ours}
    decoys = search_database(proteins, [one[::-1] for one in proteins], evalue=0.1, device=device)
    assert np.count_nonzero(decoys.query != decoys.target) <= 30
