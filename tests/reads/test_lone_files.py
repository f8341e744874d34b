"""A lane of one text file: FASTA, and FASTQ whose mates are neighbours, lie apart or are missing."""

import random

import pytest
from support.sequences import fastq_text
from support.stored_reads import runs_of, templates_of

from pygpu.errors import InputError


def layout(backend, folder, titles, **options):
    """Return the templates as the numbers of their reads in the file."""
    reads = [(title, "A" * (number + 1), "F" * (number + 1)) for number, title in enumerate(titles)]
    (path := folder / "r.fq").write_text(fastq_text(reads))
    found = templates_of(backend, path, **options)
    assert templates_of(backend, path, batch_bytes=60, **options) == found
    return [tuple(len(read.bases) - 1 for read in template) for template in found]


@pytest.mark.parametrize("interleaved", [True, False])
@pytest.mark.parametrize("form", ["{}/{}", "{} {}:N:0:ACGT", "{}", "SRR1.{}.{}", "{}/{}:umi", "ERR1.{} 1:2:345/{}"])
def test_singletons_among_pairs_stay_single(backend, tmp_path, form, interleaved, caplog):
    reads = [(10, 1), (11, 1), (11, 2), (12, 1), (12, 2), (13, 1), (14, 1), (14, 2), (15, 1)]
    found = layout(backend, tmp_path, [form.format(*read) for read in reads], interleaved=interleaved)
    assert found == [(1, 2), (3, 4), (6, 7), (0,), (5,), (8,)]
    assert "no mate was found for 3 reads" in caplog.text


def test_neighbours_are_paired_across_batches(backend, tmp_path, monkeypatch):
    monkeypatch.setattr("pygpu.reads.collating.READS_TO_JUDGE_BY", 4)
    monkeypatch.setattr("pygpu.reads.sources.READS_TO_JUDGE_BY", 4)
    rng = random.Random(1)
    titles = [f"r{number}" for number in range(60) for _ in range(rng.choice([1, 2, 2, 3]) if number > 1 else 2)]
    pairs, singles, row = [], [], 0
    while row < len(titles):
        is_pair = titles[row + 1 : row + 2] == [titles[row]]
        (pairs if is_pair else singles).append(tuple(range(row, row + 1 + is_pair)))
        row += 1 + is_pair
    assert layout(backend, tmp_path, titles) == pairs + singles


def test_numbered_mates_are_joined_from_anywhere(backend, tmp_path, caplog):
    """So does `samtools fastq` write a sorted file."""
    assert sorted(layout(backend, tmp_path, ["a/2", "b/1", "c/2", "c/1", "a/1", "b/2"])) == [(1, 5), (3, 2), (4, 0)]
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize(
    "titles", [["a", "b", "c"], ["a/1", "a/1", "b/1"], ["read"] * 4, ["SRR1.1", "SRR1.2"]], ids=str
)
def test_single_reads_are_not_taken_for_pairs(backend, tmp_path, titles, caplog):
    assert layout(backend, tmp_path, titles) == [(row,) for row in range(len(titles))]
    assert "WARNING" not in caplog.text


def test_mates_that_lie_apart_need_their_numbers(backend, tmp_path):
    with pytest.raises(InputError, match="found most names twice and apart"):
        layout(backend, tmp_path, [f"r{number % 50}" for number in range(100)])


def test_single_reads_of_which_some_are_listed_twice(backend, tmp_path, caplog):
    assert layout(backend, tmp_path, [f"r{number % 240}" for number in range(300)]) == [(row,) for row in range(300)]
    assert "many names occur twice, and apart" in caplog.text


def test_mates_that_come_only_after_the_first_reads_are_not_taken_for_single_reads(backend, tmp_path, monkeypatch):
    monkeypatch.setattr("pygpu.reads.sources.READS_TO_JUDGE_BY", 3)
    joined = [f"{name}/{mate}" for mate in (1, 2) for name in "abcd"]
    for titles in joined, ["x", "y", "z", "a/1", "a/2"]:
        with pytest.raises(InputError, match="but found mates later"):
            layout(backend, tmp_path, titles)
    assert sorted(layout(backend, tmp_path, joined, interleaved=True)) == [(row, row + 4) for row in range(4)]
    assert layout(backend, tmp_path, [*joined[:4], "e/2"]) == [(row,) for row in range(5)]


def test_unnumbered_names_that_come_again_after_the_first_reads(backend, tmp_path, caplog):
    """As after `cat R1 R2`."""
    for names, is_warned in (3000, False), (2900, False), (1500, True):
        (path := tmp_path / "r.fq").write_text(fastq_text([(f"r{number % names}", "A") for number in range(3000)]))
        assert len(templates_of(backend, path, batch_bytes=9000)) == 3000
        assert ("the first reads' names come again later" in caplog.text) == is_warned


def test_single_end_is_obeyed(backend, tmp_path, caplog):
    assert layout(backend, tmp_path, ["a/1", "a/2"], single_end=True) == [(0,), (1,)]
    assert "use --interleaved" in caplog.text


@pytest.mark.parametrize("batch_bytes", [5, 1 << 16])
@pytest.mark.parametrize(
    "text",
    [
        ">a/1 x>y\nACGTAC\n>a/2\nnR\n>b/1\n\n>b/2\nT\n",
        "\ufeff\r\n \r\n>a/1\r\nACGT \r\n\r\nAC\r\n>a/2\r\nn\r\nR\r\n>b/1\r\n>b/2\r\nT",
    ],
    ids=["clean", "saved"],
)
def test_fasta_reads_have_no_qualities(backend, tmp_path, text, batch_bytes):
    (path := tmp_path / "r").write_bytes(text.encode())
    found = [[read[:3] for read in template] for template in templates_of(backend, path, batch_bytes=batch_bytes)]
    assert found == [[("a", "ACGTAC", " " * 6), ("a", "nR", "  ")], [("b", "", ""), ("b", "T", " ")]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nAC\n>b\nAC\nG-T\n", "record 2: .*found b'-'"),
        (">a\nAC\n>\nAC\n", "record 2: expected '>' and a name .* found b'>'"),
        (">a\nAC\n@b\nAC\n+\nFF\n", "record 1: .*found b'@'"),
        (">a x\rAC\r>b\rAC\r", "record 1: lines end in a carriage return alone"),
        (">a\nAC\n>b\n" + "ACGT\n" * 251, "record 2: expected at most 1,000 bases, found 1,004"),
        (">a\nAC\n>chr1\n" + "ACGT\n" * (1 << 20), "record 2: .*Is this the reference"),
    ],
    ids=lambda value: value[-12:],
)
def test_bad_fasta_is_named(backend, tmp_path, text, message):
    (path := tmp_path / "r.fa").write_bytes(text.encode())
    with pytest.raises(InputError, match=f"r.fa: {message}"):
        runs_of(backend, path)
