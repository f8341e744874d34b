"""`pygpu search`: the choice and order of hits, strands, BLAST's table and its statistics."""

import gzip
import math
import random
import shutil

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from support.commands import PYGPU, pygpu, run
from support.samples.align import (
    AMINO_ACIDS,
    BLOSUM62,
    blastn_scores,
    blosum62_scores,
    fasta,
    mutated,
    random_sequences,
    rescored,
    spelled_out,
    table,
)

from pygpu.align import Scoring, SequenceBatch, score_sequences, search_database
from pygpu.align.inputs import sources
from pygpu.align.results import paths
from pygpu.align.search import database


@pytest.fixture
def search(tmp_path, device):
    def run_on(queries, targets, *options, status=0):
        files = fasta(tmp_path / "q.fa", queries, "q"), fasta(tmp_path / "db.fa", targets, "t")
        return pygpu("search", *files, "--device", device, *options, status=status)

    return run_on


def family(letters, count=60):
    """Return queries, and a database with relatives of each. Those of DNA are on both strands."""
    rng = random.Random(3)
    queries, targets = random_sequences(rng, 4, 80, 160, letters), random_sequences(rng, count, 0, 250, letters)
    for number, query in enumerate(queries * 3):
        relative = targets[number] + mutated(rng, query[10:], 0.06, letters)
        targets.append(reverse_complement(relative) if letters == "ACGT" and number % 3 == 0 else relative)
    targets += targets[::5]
    rng.shuffle(targets)
    return queries, targets


@pytest.mark.parametrize("top", [1, 7, 1000])
@pytest.mark.parametrize("letters", ["ACGT", AMINO_ACIDS], ids=["dna", "protein"])
def test_hits_are_the_best_scores_with_ties_in_database_order(device, letters, top):
    queries, targets = family(letters)
    forward = best = score_sequences(queries, targets, all_pairs=True, device=device)
    if letters == "ACGT":
        backward = score_sequences(map(reverse_complement, queries), targets, all_pairs=True, device=device)
        best = np.maximum(forward, backward)
    expected = [
        (query, target, row[target], row[target] > forward[query, target])
        for query, row in enumerate(best)
        for target in sorted(np.flatnonzero(row), key=lambda target: -row[target])[:top]
    ]
    hits = search_database(queries, targets, top=top, composition=False, device=device)
    assert list(zip(hits.query, hits.target, hits.score, hits.reverse, strict=True)) == expected
    assert list(hits.target_name) == list(map(str, hits.target))


@pytest.mark.parametrize(
    ("letters", "scheme"),
    [("ACGT", (blastn_scores, 5, 2)), (AMINO_ACIDS, (blosum62_scores, 11, 1))],
    ids=["dna", "protein"],
)
def test_every_column_follows_from_the_alignment(search, letters, scheme):
    queries, targets = family(letters)
    rows = table(search(queries, targets, "--columns", "std,score qlen slen cigar").stdout)
    assert [row[:12] for row in rows] == table(search(queries, targets).stdout)
    assert len(rows) == 40
    for row in rows:
        query, target = queries[int(row[0][1:])], targets[int(row[1][1:])]
        length, mismatches, gaps, query_first, query_last, first, last = map(int, row[3:10])
        part = query[query_first - 1 : query_last]
        above, below = spelled_out(
            reverse_complement(part) if first > last else part, target[min(first, last) - 1 : max(first, last)], row[15]
        )
        paired = [x == y for x, y in zip(above, below, strict=True) if "-" not in (x, y)]
        assert (length, mismatches, gaps) == (len(above), paired.count(False), row[15].count("I") + row[15].count("D"))
        assert float(row[2]) == pytest.approx(100 * sum(paired) / length, abs=0.001)
        assert list(map(int, row[12:15])) == [rescored(above, below, *scheme), len(query), len(target)]


def test_batches_and_blocks_change_nothing(search, device, monkeypatch):
    queries, targets = family("ACGT", 700)
    whole = search(queries, targets, "--top", 30).stdout
    assert search(queries, targets, "--top", 30, "--batch-size", "32K").stdout == whole
    expected = search_database(queries, targets, device=device)
    for scores, letters in (200, 1 << 20), (1 << 20, 2500):
        monkeypatch.setattr(database, "MOST_SCORES", scores)
        monkeypatch.setattr(sources, "_MOST_LETTERS_AT_ONCE", letters)
        assert search(queries, targets, "--top", 30).stdout == whole
    hits = search_database(queries, targets, batch_size=32 << 10, device=device)
    assert list(map(hits.view, range(40))) == list(map(expected.view, range(40)))
    refused = search(queries, [*targets, "ACGTE"], "--batch-size", "32K", status=1)
    assert (refused.stdout, f"db.fa: record {len(targets) + 1} (t{len(targets)})" in refused.stderr) == ("", True)


def test_strands(search):
    query, targets = "ccGATTACAGGCRTTAC", ["TTGTAAAGCCTGTAATCTTT", "AGATTACAGGA"]
    columns = "--columns", "sseqid qstart qend sstart send mismatch"
    reverse, forward = ["t0", "3", "17", "17", "3", "1"], ["t1", "3", "11", "2", "10", "0"]
    assert table(search([query], targets, *columns).stdout) == [reverse, forward]
    assert table(search([query], targets, *columns, "--top", 1, "--strand", "plus").stdout) == [forward]
    assert table(search([query], targets, *columns, "--top", 1, "--strand", "minus").stdout) == [reverse]
    title, _, *lines = search([query], targets, "--top", 1, "--view").stdout.splitlines()
    assert title.startswith("# q0 against t0: reverse strand, score 25, 23.8 bits, E-value ")
    assert lines == ["query  17 GTAAYGCCTGTAATC 3", "          |||| ||||||||||", "target  3 GTAAAGCCTGTAATC 17", ""]
    assert table(search(["GAATTC"], ["GAATTC"], *columns).stdout) == [["t0", "1", "6", "1", "6", "0"]]


def test_the_minus_strand_of_rna_is_shown_as_rna(device):
    hits = search_database(["GGaAUC", "", "GGaATC"], ["GATTCC"], strand="minus", device=device)
    assert [hits.view(row).splitlines()[2] for row in range(2)] == ["query  6 GAUuCC 1", "query  6 GATtCC 1"]


def test_more_hits_than_the_host_holds_are_refused_before_any_work():
    many = SequenceBatch(b"A" * 1_000_000, np.arange(1_000_001))
    with pytest.raises(MemoryError, match="the results of 1,000,000,000,000 pairs need"):
        search_database(many, many, top=2_000_000, strand="plus", device="cpu")


def test_names_stay_text(search):
    rows = table(search({"=1+1": "ACGT"}, {'a"b': "ACGT", "$(id)<script>\tnote": "ACGT"}).stdout)
    assert [row[:3] for row in rows] == [["'=1+1", '"a""b"', "100.000"], ["'=1+1", "$(id)<script>", "100.000"]]


def test_the_limit_on_e_values(search, device):
    queries, targets = family(AMINO_ACIDS)
    rows = table(search(queries, targets).stdout)
    strong = [row for row in rows if float(row[10]) <= 1e-6]
    assert 12 <= len(strong) < len(rows)
    assert table(search(queries, targets, "--evalue", "1e-6").stdout) == strong
    assert len(search_database(queries, targets, evalue=0, device=device)) == 0


def test_a_limit_on_e_values_alone_keeps_every_hit_that_passes(search, device):
    rng = random.Random(4)
    (query,), others = random_sequences(rng, 1, 150, 150), random_sequences(rng, 20, 150, 150)
    targets = [mutated(rng, query, 0.05) for _ in range(25)] + others
    assert sorted(search_database([query], targets, evalue=1e-9, device=device).target) == list(range(25))
    runs = [search([query], targets, *options) for options in (["--evalue", 1e-9], ["--evalue", 1e-9, "--top", 12], [])]
    assert [len(table(run.stdout)) for run in runs] == [25, 12, 10]
    assert ["may have more significant hits" in run.stderr for run in runs] == [False, True, True]


@pytest.mark.parametrize("composition", [True, False])
@pytest.mark.parametrize("evalue", [1e-3, 5, 2000, math.inf])
def test_no_hit_that_passes_is_left_out_before_the_size_of_the_database_is_known(device, composition, evalue):
    """Short sequences at the end make the space of the search smaller, and so lower the E-values of earlier hits."""
    rng = random.Random(5)
    queries = random_sequences(rng, 3, 20, 200, "AACGTT")
    targets = random_sequences(rng, 300, 100, 200, "AACGTT") + random_sequences(rng, 4000, 0, 3)
    options = {"composition": composition, "scoring": Scoring(alphabet="dna"), "device": device}
    every = search_database(queries, targets, top=len(targets), **options)
    expected = every.target[every.evalue <= evalue].tolist()
    for batch_size in None, 32 << 10:
        assert (
            search_database(queries, targets, evalue=evalue, batch_size=batch_size, **options).target.tolist()
            == expected
        )


def test_hits_that_fail_the_limit_take_no_memory(device, monkeypatch):
    rng = random.Random(6)
    sequences = random_sequences(rng, 300, 60, 60)
    monkeypatch.setattr(paths, "host_memory", lambda: 100_000)
    assert len(search_database(sequences, sequences, evalue=1e-9, device=device)) == 300
    with pytest.raises(MemoryError, match="the results of"):
        search_database(sequences, sequences, evalue=1e9, device=device)


@pytest.mark.parametrize(
    ("program", "ours", "theirs"),
    [
        ("blastp", "", "-comp_based_stats 0"),
        ("blastp", "--matrix PAM70", "-comp_based_stats 0 -matrix PAM70"),
        (
            "blastp",
            "--matrix BLOSUM45 --gap-open 19 --gap-extend 1",
            "-comp_based_stats 0 -matrix BLOSUM45 -gapopen 19 -gapextend 1",
        ),
        ("blastn", "", "-task blastn -dust no"),
        ("blastn", "--match 2 --mismatch 4 --gap-open 2", "-task blastn -dust no -penalty -4 -gapopen 2 -gapextend 2"),
    ],
)
def test_rows_are_those_of_blast(search, tmp_path, program, ours, theirs):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    sequences = family(AMINO_ACIDS if program == "blastp" else "ACGT")
    rows = table(search(*sequences, *ours.split(), "--evalue", 1e-9, "--no-composition").stdout)
    files = "-query", tmp_path / "q.fa", "-subject", tmp_path / "db.fa"
    # OLD_FSC has blastp correct for edges as blastn does.
    blast = table(run(program, *files, *theirs.split(), "-outfmt", 6, env={"OLD_FSC": "1"}).stdout)
    assert len(rows) >= 12
    assert {(*row[:2], *row[10:]) for row in rows} <= {(*row[:2], *row[10:]) for row in blast}
    assert sum(row in blast for row in rows) >= 0.7 * len(rows), "equally good alignments may differ"


def test_a_matrix_file_is_known_by_its_scores(search, tmp_path):
    (tmp_path / "mine").write_text(str(BLOSUM62))
    queries, targets = family(AMINO_ACIDS)
    assert search(queries, targets, "--matrix", tmp_path / "mine").stdout == search(queries, targets).stdout


def test_dear_gaps_take_the_ungapped_values(device):
    hits = search_database(["ACGTTGCA"], ["ACGTTGCA"], scoring=Scoring(match=1, mismatch=3), device=device)
    assert hits.bit_score[0] == pytest.approx((1.374 * 8 - math.log(0.711)) / math.log(2), abs=0.01)


@pytest.mark.parametrize(
    ("sequence", "options", "reason"),
    [
        ("MKWL", "--gap-open 3", "for BLOSUM62 only with --gap-open/--gap-extend 9/1, 10/1"),
        ("MKWL", "--matrix BLOSUM80", "in thirds of a bit"),
        ("MKWL", "--match 2", "no values for protein with match 2"),
        ("ACGG", "--match 7", "only with --match/--mismatch 1/1"),
        ("ACGG", "--gap-open 1", "and from 6/4 up"),
    ],
)
def test_a_scheme_with_no_known_statistics(search, sequence, options, reason):
    result = search([sequence], [sequence], *options.split())
    assert table(result.stdout) == [["q0", "t0", "100.000", "4", "0", "0", "1", "4", "1", "4", "nan", "nan"]]
    assert reason in result.stderr
    assert reason in search([sequence], [sequence], *options.split(), "--evalue", 1, status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--top 0", "--top must be"),
        ("--evalue nan", "--evalue must be"),
        ("--strand minus", "is for DNA"),
        ("--columns qseq", "found 'qseq'"),
        ("--columns std --view", "exclude each other"),
        ("--batch-size 1K", "--batch-size must be"),
    ],
)
def test_bad_options(search, options, message):
    assert message in search(["MKWL"], ["MKWL"], *options.split(), status=2).stderr


def test_no_hits_and_bad_queries(search, tmp_path):
    for queries, targets in (["AAAA", ""], ["CCCC", ""]), ([], ["A"]), (["A"], []):
        assert search(queries, targets).stdout == ""
    assert "db.fa has no sequences" in search(["A"], []).stderr
    assert "q.fa: record 2 (q1)" in search(["MKW", "MK.W"], [], "-o", tmp_path / "hits", status=1).stderr
    assert not (tmp_path / "hits").exists()


def test_the_database_may_be_a_gzipped_pipe(search, tmp_path, device):
    expected = search(*family(AMINO_ACIDS)).stdout
    (tmp_path / "db.gz").write_bytes(gzip.compress((tmp_path / "db.fa").read_bytes()))
    with (tmp_path / "db.gz").open("rb") as file:
        run(*PYGPU, "search", tmp_path / "q.fa", "-", "-o", tmp_path / "hits", "--device", device, stdin=file)
    assert (tmp_path / "hits").read_text() == expected
