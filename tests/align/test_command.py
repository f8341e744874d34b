"""`pygpu align` and its functions: options, inputs, tables and views."""

import gzip
import random
import re
import resource
import subprocess
import sys

import numpy as np
import pytest
from support.commands import pygpu, run
from support.samples.align import (
    BLOSUM62,
    blastn_scores,
    fasta,
    mutated,
    random_sequences,
    rescored,
    spelled_out,
    table,
)

from pygpu.align import Scoring, SequenceBatch, align_sequences, score_sequences, search_database
from pygpu.align.engine import parts
from pygpu.align.inputs import sources
from pygpu.align.pairwise import blocks
from pygpu.errors import InputError, UsageError

TEXTBOOK = "--match", 3, "--mismatch", 3, "--gap-open", 0, "--gap-extend", 2
HEADER = "query\ttarget\tscore\tquery_start\tquery_end\ttarget_start\ttarget_end\tcigar\n"


@pytest.fixture
def align(tmp_path, device):
    def run_on(queries, targets, *options, status=0):
        files = fasta(tmp_path / "q.fa", queries, "q"), fasta(tmp_path / "t.fa", targets, "t")
        return pygpu("align", *files, "--device", device, *options, status=status)

    return run_on


def scores(result):
    return [int(row[2]) for row in table(result.stdout)[1:]]


def test_the_textbook_example(align):
    pair = ["TGTTACGG"], ["GGTTGACTA"]
    assert align(*pair, *TEXTBOOK).stdout == HEADER + "q0\tt0\t13\t1\t6\t1\t7\t3M1D2M\n"
    assert align(*pair, *TEXTBOOK, "--score-only").stdout == "query\ttarget\tscore\nq0\tt0\t13\n"
    assert align(*pair, *TEXTBOOK, "--view").stdout.splitlines() == [
        "# q0 against t0: score 13, identities 5/6, gaps 1/6",
        "",
        "query  2 GTT-AC 6",
        "         ||| ||",
        "target 2 GTTGAC 7",
        "",
    ]


@pytest.mark.parametrize("mode", ["local", "global"])
def test_all_the_expected_protein_scores(real_sequences, device, mode):
    with gzip.open(real_sequences / "expected_q20_x_sprot196.tsv.gz", "rt") as file:
        titles, *rows = table(file.read())
    files = real_sequences / "cudasw_queries20.fasta.gz", real_sequences / "uniprot_sprot196.fasta.gz"
    result = pygpu("align", *files, "--all-pairs", "--mode", mode, "--gap-open", 10, "--device", device, "--score-only")
    assert len(rows) == 3920
    assert scores(result) == [int(row[titles.index(mode)]) for row in rows]


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal"])
def test_the_table_the_view_and_the_function_agree(align, device, mode):
    rng = random.Random(1)
    queries = random_sequences(rng, 12, 30, 200)
    targets = [mutated(rng, "TTTTT" + query[rng.randrange(9) :], 0.1) for query in queries]
    rows = table(align(queries, targets, "--mode", mode).stdout)[1:]
    views = align(queries, targets, "--mode", mode, "--view").stdout.split("# ")[1:]
    found = align_sequences(queries, targets, mode=mode, device=device)
    columns = found.score, found.query_start, found.query_end, found.target_start, found.target_end, found.cigar
    assert [row[2:] for row in rows] == [list(map(str, row)) for row in zip(*columns, strict=True)]
    assert score_sequences(queries, targets, mode=mode, device=device).tolist() == found.score.tolist()
    for query, target, view, row in zip(queries, targets, views, rows, strict=True):
        score, query_start, query_end, target_start, target_end = map(int, row[2:7])
        spelled = spelled_out(query[query_start:query_end], target[target_start:target_end], row[7])
        assert rescored(*spelled, blastn_scores, 5, 2) == score
        for label, whole, expected in zip(("query", "target"), (query, target), spelled, strict=True):
            lines = re.findall(rf"^{label} +(\d*) (\S+) ?(\d*)$", view, re.MULTILINE)
            assert "".join(letters for _, letters, _ in lines) == expected
            assert all(whole[int(a or 1) - 1 : int(b or 0)] == letters.replace("-", "") for a, letters, b in lines)


def test_a_band_keeps_out_a_far_diagonal(align):
    pair = ["CCCCCCCCCCGATTAGAGATTAGA"], ["GATTAGAGATTAGANNNNNNNNNN"]
    for form in [], ["--score-only"], ["--score-only", "--all-pairs"]:
        assert [scores(align(*pair, "--band", band, *form))[0] for band in (10, 9)] == [28, 14]


@pytest.mark.parametrize("all_pairs", [False, True])
@pytest.mark.parametrize(("pairs", "letters"), [(3, 1000), (16, 1000), (1000, 70)])
def test_blocks_change_nothing(align, device, monkeypatch, all_pairs, pairs, letters):
    rng = random.Random(2)
    queries, targets = random_sequences(rng, 7, 0, 80), random_sequences(rng, 5 if all_pairs else 7, 0, 80)
    options = {"all_pairs": all_pairs, "device": device}

    def results():
        found = align_sequences(queries, targets, **options)
        texts = [align(queries, targets, *["--all-pairs"] * all_pairs, *form).stdout for form in ([], ["--view"])]
        matrix = score_sequences(queries, targets, **options)
        assert (matrix[found.query, found.target] if all_pairs else matrix).tolist() == found.score.tolist()
        return texts, matrix.tolist(), list(found.cigar), found.target_end.tolist()

    whole = results()
    monkeypatch.setattr(parts, "MOST_PAIRS", pairs)
    monkeypatch.setattr(sources, "_MOST_LETTERS_AT_ONCE", letters)
    assert results() == whole
    refused = align(queries, [*targets[:-1], "AC!"], *["--all-pairs"] * all_pairs, status=1)
    assert (refused.stdout, f"t.fa: record {len(targets)} (t{len(targets) - 1})" in refused.stderr) == ("", True)


def test_dna_ignores_case_takes_u_for_t_and_matches_no_ambiguous_letter(align):
    result = align(
        ["acgu", "ACNT", "ACRT", "ACRT"], ["ACGT", "ACNT", "ACGT", "ACRT"], "--mode", "global", "--alphabet", "dna"
    )
    assert scores(result) == [8, 3, 3, 3]
    assert "identities 3/4" in align(["aCNu"], ["ACNT"], "--mode", "global", "--view").stdout


@pytest.mark.parametrize(
    ("sequence", "options", "score"),
    [
        ("MKW", [], 5 + 5 + 11),
        ("mkw*", [], 5 + 5 + 11 + 1),
        ("MUOJW", [], 5 - 1 - 1 - 1 + 11),
        ("ACGT", ["--alphabet", "protein"], 4 + 9 + 6 + 5),
        ("ACGT", ["--matrix", "blosum62"], 4 + 9 + 6 + 5),
        ("MKW", ["--matrix", "PAM250"], 6 + 5 + 17),
        ("AAA", ["--matrix", "BLOSUM80"], 3 * 7),
        ("MKWX", ["--match", 4, "--mismatch", 1], 4 + 4 + 4 - 1),
        ("GTGYCAGCMGCCGCGGTAA", [], 17 * 2 - 2 * 3),
        ("MKW", ["--alphabet", "dna"], -9),
    ],
)
def test_the_alphabet_and_the_matrix(align, sequence, options, score):
    assert scores(align([sequence], [sequence], "--mode", "global", *options)) == [score]


def test_similar_amino_acids_are_marked(align):
    assert "WIKDW 5\n         |++ |\n" in align(["WIKDW"], ["WVRLW"], "--view").stdout


def test_a_file_may_have_the_name_of_a_matrix(align, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "PAM250").write_text(str(BLOSUM62))
    results = [align(["WWAWW"], ["WWWW"], "--matrix", name) for name in ("PAM250", "./PAM250")]
    assert list(map(scores, results)) == [[4 * 17 - 16], [4 * 11 - 12]]


def test_matrix_files(align, tmp_path):
    path = tmp_path / "matrix"
    path.write_text(str(BLOSUM62))
    pair = ["HEAGAWGHEEU"], ["PAWHEAE"]
    assert align(*pair, "--matrix", path).stdout == align(*pair).stdout
    rows = "# rows are the query's", ",a,c,g,t", "T,-9,-9,-9,4", "", "A,1,7,-9,-9", "C,-2,2,-9,-9", "G,-9,-9,+3,-9"
    path.write_text("\ufeff" + "\r\n".join(rows))
    assert scores(align(["A", "C", "GU"], ["C", "A", "GT"], "--matrix", path, "--mode", "global")) == [7, -2, 7]
    assert "expected one of ACGT, the letters of" in align(["AN"], ["AC"], "--matrix", path, status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a matrix, found nothing"),
        (">a\nACGT\n", "line 1: expected the letters that head"),
        ("A a\n", "line 1: the letter A heads two columns"),
        ("A C\nA 1 2\n", "found none for C"),
        ("A C\nA 1 2\nA 1 2\n", "line 3: expected one row for each of AC"),
        ("A C\nA 1\nC 1 2\n", "line 2: expected a letter and then 2 scores, found 1"),
        ("A C\nA 1 0.5\nC 1 2\n", "line 2: expected a whole number from -127 to 127, found '0.5'"),
        ("A C\nA 1 2\nC 1 128\n", "line 3: expected a whole number"),
        (" ".join("ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"), "at most 31 letters"),
    ],
)
def test_bad_matrix_files(align, tmp_path, text, message):
    (tmp_path / "matrix").write_text(text)
    assert message in align(["A"], ["A"], "--matrix", tmp_path / "matrix", status=1).stderr


@pytest.mark.parametrize(
    ("queries", "targets", "options", "message"),
    [
        (["ACGT", "ACGTJ"], ["ACGT"] * 2, [], r"q.fa: record 2 \(q1\).*'J'.*--alphabet protein"),
        (["MKW"], ["MK-W"], [], r"t.fa: record 1 \(t0\).*'-'.*amino acid.*remove its gaps"),
        (["  1 acgtacgtac gt\n 13 acgt"], ["AC"], [], "'1' at position 1: .* RNA. If the lines are numbered"),
        (["ACGT"], ["ACGT"] * 2, [], "unequal record counts: 1 in .*q.fa and 2 in .*t.fa.*--all-pairs"),
        (["ACGT" * 30], ["MKWL" * 30], [], "q.fa.* looks like DNA, and .*t.fa.* like protein"),
        (["A"], ["A" * 250_001], [], r"t.fa: record 1 \(t0\).*250,000"),
        (["A"], ["A"], ["--matrix", "BLOSUM63"], "BLOSUM63 is not a file, nor one of BLOSUM45"),
    ],
)
def test_bad_input_is_refused_by_name_with_no_output(align, tmp_path, queries, targets, options, message):
    result = align(queries, targets, *options, status=1)
    assert re.search(message, result.stderr)
    assert result.stdout == ""
    align(queries, targets, *options, "-o", tmp_path / "out.tsv", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["q.fa", "t.fa"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mismatch -3", "Penalties are given as positive"),
        ("--gap-open 1001", "from 0 to 1000"),
        ("--match 0", "from 1 to 127"),
        ("--gap-open 0 --gap-extend 0", "a gap must cost something"),
        ("--matrix PAM30 --match 1", "not both"),
        ("--matrix PAM30 --alphabet dna", "not for DNA"),
        ("--band -1", "--band must be"),
        ("--view --score-only", "exclude each other"),
    ],
)
def test_bad_options(align, options, message):
    assert message in align(["A"], ["A"], *options.split(), status=2).stderr


def test_nothing_to_align(align):
    assert align([], []).stdout == align(["A"], [], "--all-pairs").stdout == HEADER
    assert "q.fa has no sequences" in align([], []).stderr
    rows = align(["AAA", ""], ["CCC", "A"]).stdout
    assert rows == HEADER + "q0\tt0\t0\t0\t0\t0\t0\t*\nq1\tt1\t0\t0\t0\t0\t0\t*\n"
    assert align(["AAA"], ["CCC"], "--view").stdout == "# q0 against t0: score 0, nothing aligned\n\n"


def test_names_stay_text_in_a_file(align, tmp_path):
    result = align({"=1+1": "A", "é": "A"}, {'a"b': "A", "b about b": "A"}, "-o", tmp_path / "new" / "out.tsv")
    rows = table((tmp_path / "new" / "out.tsv").read_text())
    assert (result.stdout, [row[:2] for row in rows[1:]]) == ("", [["'=1+1", '"a""b"'], ["é", "b"]])


def test_a_short_write_to_unbuffered_standard_output_is_an_error(tmp_path):
    program = "from pygpu.formats.outputs import open_output\nwith open_output(None) as file: file.write(bytes(9000))"
    with (tmp_path / "out").open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-uBc", program],
            stdout=file,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert b"cannot write standard output: File too large" in done.stderr


def test_the_functions_take_strings_arrays_and_files(tmp_path, device):
    batch, heard = SequenceBatch(np.frombuffer(b"TGTTACGGAC", np.uint8), [0, 8, 10], ["a", "b"]), []
    options = {"scoring": Scoring(match=3, mismatch=3, gap_open=0, gap_extend=2), "device": device}
    targets = fasta(tmp_path / "t.fa", ["GGTTGACTA", "TT"])
    found = align_sequences(batch, targets, progress=lambda *state: heard.append(state), **options)
    assert (len(found), list(found.cigar), heard) == (2, ["3M1D2M", ""], [("aligning", 2, 2)])
    assert (found.cigar_offsets.tolist(), found.cigar_operations.tolist()) == ([0, 3, 3], [48, 18, 32])
    assert found.view(-2).startswith("# a against s0: score 13")
    assert score_sequences(iter(["GGTTGACTA"]), batch, all_pairs=True, **options).tolist() == [[13, 6]]
    assert score_sequences([], batch, all_pairs=True, **options).shape == (0, 2)
    assert list(align_sequences([], [], **options).cigar) == []


def test_the_functions_refuse_by_index(device):
    with pytest.raises(InputError, match=r"targets\[1\].*'1'"):
        score_sequences(["A", "A"], ["A", "ACGT1"], device=device)
    with pytest.raises(InputError, match="MMM is not a file"):
        score_sequences(["A"], ["A"], scoring=Scoring(matrix="M" * 300), device=device)
    with pytest.raises(UsageError, match="mode must be"):
        align_sequences(["A"], ["A"], mode="glocal", device=device)
    many = SequenceBatch(b"", np.zeros(3_000_001, int))
    with pytest.raises(MemoryError, match="the results of 9,000,000,000,000 pairs need"):
        score_sequences(many, many, all_pairs=True, device=device)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (align_sequences, {"scoring": "PAM30"}, "scoring must be a Scoring"),
        (score_sequences, {"scoring": None}, "scoring must be a Scoring"),
        (search_database, {"scoring": {"match": 1}}, "scoring must be a Scoring"),
        (search_database, {"top": "all"}, "--top must be"),
        (search_database, {"composition": "no"}, "composition must be"),
        (search_database, {"evalue": "1e-3"}, "--evalue must be"),
    ],
)
def test_arguments_of_the_wrong_type(function, options, message):
    with pytest.raises(UsageError, match=message):
        function(["A"], ["A"], device="cpu", **options)


def test_importing_the_package_loads_nothing_yet():
    assert run(sys.executable, "-c", "import sys, pygpu.align; print('numpy' in sys.modules)").stdout == "False\n"


@pytest.mark.parametrize("command", ["align", "search"])
def test_an_output_may_not_replace_an_input_or_promise_compression(tmp_path, command):
    files = fasta(tmp_path / "q.fa", ["ACGT"], "q"), fasta(tmp_path / "t.fa", ["ACGT"], "t")
    assert "both an input and an output" in pygpu(command, *files, "-o", files[1], status=2).stderr
    assert "would not be compressed" in pygpu(command, *files, "-o", tmp_path / "x.tsv.gz", status=2).stderr
    assert [path.read_text()[:2] for path in sorted(tmp_path.iterdir())] == [">q", ">t"]


def test_numpys_integers_are_numbers(device):
    scoring = Scoring(match=np.uint8(2), mismatch=np.uint8(3))
    assert score_sequences(["ACGTACGT"], ["ACGTTCGT"], scoring=scoring, band=np.int32(3), device=device)[0] == 11


def test_likely_mistakes_in_the_letters_are_named(tmp_path, caplog):
    with pytest.raises(InputError, match="has '-' at position 3"):
        score_sequences(["AC--" * 50], ["ACGT" * 50], device="cpu")
    (tmp_path / "q.fa").write_text(">id\tACGT\n")
    score_sequences(tmp_path / "q.fa", ["ACGT"], device="cpu")
    assert "q.fa has titles, but no letters" in caplog.text


def test_a_block_of_all_pairs_has_room_for_its_cigars(backend):
    side = sources.load(["A" * 5000] * 2048, "both", 0)
    sizes = [block.size for block in blocks._blocks(backend, blocks.paired(side, side, True), traced=True)]
    assert sum(sizes) == 2048**2
    assert max(sizes) * 10_001 <= sources.letters_at_once(backend)
