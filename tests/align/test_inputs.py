"""What the functions take for sequences, and for their alphabet: each is right or refused."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from support.commands import pygpu
from support.samples.align import fasta, protein, table

from pygpu.align import Scoring, SequenceBatch, align_sequences, score_sequences, search_database
from pygpu.consensus import find_consensus
from pygpu.errors import InputError, UsageError

READS = ["GATTACAGGCTTAC", "TTGACCATGCAAGT"]
PROTEIN, DNA = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ", "GATTACAGGCTTACCGATAGCATCGGATTCAAGCT"
TAKERS = {
    "score": lambda given: score_sequences(given, READS, all_pairs=True, device="cpu"),
    "align": lambda given: align_sequences(READS, given, all_pairs=True, device="cpu"),
    "queries": lambda given: search_database(given, READS, device="cpu"),
    "database": lambda given: search_database(READS, given, device="cpu"),
    "batch": SequenceBatch.of,
    "names": lambda given: SequenceBatch.of(READS, given),
    "consensus": lambda given: find_consensus([given], device="cpu"),
}


@pytest.mark.parametrize("taker", TAKERS)
def test_what_is_no_list_of_sequences_is_refused(taker):
    for given, advice in [
        (pd.DataFrame({"cat": READS, "tag": READS}), "one column"),
        (np.array([READS, READS]), "one column"),
        (dict(zip(["cat", "tag"], READS, strict=True)), "its values"),
        (set(READS), "no order"),
        (Seq("AC"), "a single one"),
        (SeqRecord(Seq("AC")), "a single one"),
        (b"AC", "a single one"),
        (np.array("AC"), "It is"),
        (np.array(READS, "S"), "at index 0"),
        (pd.Series([READS[0], None]), "at index 1"),
    ]:
        with pytest.raises(UsageError, match=advice if taker != "consensus" else None):
            TAKERS[taker](given)


def test_a_lone_sequence_is_told_from_a_missing_file():
    with pytest.raises(InputError, match=r"for one sequence, give \[sequence\]"):
        score_sequences(DNA * 20, READS[:1], device="cpu")


def test_series_and_arrays_give_their_values_in_order(device):
    series = pd.Series([DNA, *READS], index=["upper", "columns", 7]).sort_values()
    expected = score_sequences(sorted([DNA, *READS]), READS, all_pairs=True, device=device).tolist()
    for given in series, series.astype("category"), series.to_numpy(), np.array(series, str), series.to_dict().values():
        assert score_sequences(given, READS, all_pairs=True, device=device).tolist() == expected
    hits = search_database(series, series, top=1, device=device)
    assert (list(hits.query_name), hits.target.tolist()) == (["columns", "upper", "7"], [0, 1, 2])


def test_two_series_whose_labels_pair_them_otherwise_are_refused(device):
    series = pd.Series(READS)
    with pytest.raises(UsageError, match="same labels in different orders"):
        score_sequences(series, series[::-1], device=device)
    assert score_sequences(series, series[::-1][series.index], device=device).tolist() == [28, 28]


LOOKS = ["", "CAGGTGANTF", "GATTACA", "CASSGTGANT", "MKWRY", "A" * 20, DNA, "GTGYCAGCMGCCGCGGTAA", PROTEIN]


@pytest.mark.parametrize("mode", ["local", "global"])
def test_a_pair_has_one_score_in_any_company_or_is_refused(mode):
    for pair in itertools.combinations_with_replacement(LOOKS, 2):
        scores = set()
        for company in [], [DNA], [PROTEIN], ["GATTACA"]:
            try:
                scores.add(score_sequences([pair[0], *company], [pair[1], *company], mode=mode, device="cpu")[0])
            except InputError as error:
                assert "--alphabet" in str(error)
        assert len(scores) <= 1, pair


@pytest.mark.parametrize(
    ("queries", "targets", "alphabet"),
    [
        (["CASSGTGANT", "CASSLGQAYEQYF"], ["CASSGTGANT"], "protein"),
        (["GATTACA", "A" * 20, "GGGGS" * 6], [PROTEIN], "protein"),
        (["M" + "A" * 40 + PROTEIN, "GAGAGS" * 50 + "CT" + PROTEIN], ["M" + "A" * 40 + PROTEIN], "protein"),
        (["RGYW", "TATAWAW", "GATTACA"], [DNA, "N" * 40, "A" * 40], "dna"),
        (["GTGYCAGCMGCCGCGGTAA"], ["GGACTACHVGGGTWTCTAAT"], "dna"),
    ],
)
def test_a_partner_or_other_proteins_settle_the_alphabet(device, queries, targets, alphabet):
    options = {"all_pairs": True, "device": device}
    expected = score_sequences(queries, targets, scoring=Scoring(alphabet=alphabet), **options)
    assert score_sequences(queries, targets, **options).tolist() == expected.tolist()


@pytest.mark.parametrize("command", ["align", "search"])
def test_the_commands_refuse_letters_that_fit_both(tmp_path, device, command):
    file = fasta(tmp_path / "cdr3.fa", ["CASSGTGANT"])
    assert "record 1 (s0) fit both DNA and protein" in pygpu(command, file, file, "--device", device, status=1).stderr
    more = ["--columns", "qseqid sseqid score"] * (command == "search")
    assert table(pygpu(command, file, file, "--alphabet", "protein", "--device", device, *more).stdout)[-1][2] == "53"


@pytest.mark.parametrize("batch_size", [None, 32 << 10])
def test_dna_late_among_proteins_is_found_in_any_batch(device, caplog, batch_size):
    rng = random.Random(1)
    targets = [protein(rng, 50) for _ in range(2000)] + [DNA]
    with pytest.raises(InputError, match=r"database\[2000\] and queries\[0\] would be aligned as DNA"):
        search_database(["GATTACA"], targets, batch_size=batch_size, device=device)
    assert len(search_database([PROTEIN], targets, batch_size=batch_size, device=device)) == 10
    assert caplog.text.count("database[2000] looks like DNA, but is taken as protein") == 1


def test_sequences_and_names_in_different_orders_are_refused():
    table = pd.DataFrame({"read": ["ACGT", "TTGA"], "name": ["b", "a"]})
    assert list(SequenceBatch.of(table["read"], table["name"]).names) == ["b", "a"]
    with pytest.raises(UsageError, match="sequences and names have the same labels in different orders"):
        SequenceBatch.of(table["read"], table["name"].sort_values())
