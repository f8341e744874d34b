"""The reader of FASTA and FASTQ for alignment and consensus, and its batches."""

import gzip
import sys

import numpy as np
import pytest
from Bio import SeqIO
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import run

from pygpu.errors import InputError, UsageError
from pygpu.formats.fasta import sequences
from pygpu.formats.fasta.sequence_batch import PackedStrings, concatenate, select
from pygpu.formats.fasta.sequences import SequenceBatch, read_sequences, stream_sequences

RECORDS = st.lists(st.tuples(st.text("ab>@+|é", min_size=1), st.text("ACGTacgtWY*-", max_size=40)), max_size=8)


def qualities_of(sequence):
    return ("@+>!~I" * len(sequence))[: len(sequence)]


@settings(max_examples=150)
@given(RECORDS, st.booleans(), st.integers(1, 50), st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"]), st.data())
def test_any_layout_and_batch_size_give_the_records(tmp_path, records, fastq, width, line_end, data):
    def wrapped(text):
        return [text[at : at + width] for at in range(0, len(text), width)] or [""]

    lines = []
    for name, sequence in records:
        lines += [f"{'>@'[fastq]}{name} über\tall", *wrapped(sequence)]
        lines += ["+", *wrapped(qualities_of(sequence))] * fastq
    text = data.draw(st.sampled_from(["", "\ufeff", "\n"])) + line_end.join(lines) + line_end * data.draw(st.booleans())
    path = tmp_path / "records"
    path.write_bytes(data.draw(st.sampled_from([bytes, gzip.compress]))(text.encode()))
    batches = list(stream_sequences(path, data.draw(st.integers(1, 200))))
    assert all(batches)
    for batch in read_sequences(path), concatenate(batches):
        assert list(zip(batch.names, batch, strict=True)) == records
        if fastq and records:
            assert batch.qualities.tobytes().decode() == "".join(map(qualities_of, batch))
        else:
            assert batch.qualities is None


@pytest.mark.parametrize("name", ["racon_sample_reads.fastq", "uniprot_query500.fasta", "gasal2_target.fasta"])
def test_real_files_read_as_in_biopython(real_sequences, name):
    batch = read_sequences(real_sequences / f"{name}.gz")
    with gzip.open(real_sequences / f"{name}.gz", "rt") as file:
        expected = list(SeqIO.parse(file, name[-5:]))
    assert list(zip(batch.names, batch, strict=True)) == [(record.id, str(record.seq)) for record in expected]
    if batch.qualities is not None:
        assert (batch.qualities - 33).tolist() == [q for r in expected for q in r.letter_annotations["phred_quality"]]


def test_a_batch_outgrows_its_guess_and_keeps_its_letters(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "_PIECE_BYTES", 300)
    expected = ["ACGTW"[number % 5] * (number % 90) for number in range(400)]
    text = "".join(f"@r\n{sequence}\n+\n{sequence.lower()}\n" for sequence in expected)
    (tmp_path / "a").write_bytes(gzip.compress(text.encode()))
    batch = read_sequences(tmp_path / "a")
    assert (list(batch), batch.qualities.tobytes().decode()) == (expected, "".join(expected).lower())


def test_many_records_with_no_names_are_numbered(tmp_path):
    (tmp_path / "a").write_text(">\n" * 200_000 + ">  last one\nAC GT")
    batch = read_sequences(tmp_path / "a")
    assert (len(batch), batch.names[0], batch.names[-2], batch.names[-1]) == (200_001, "0", "199999", "last")
    assert batch[-1] == "ACGT"


def test_standard_input():
    program = "from pygpu.formats.fasta.sequences import read_sequences; print(*read_sequences('-'))"
    assert run(sys.executable, "-c", program, input=">a\nAC\n>b\nG\n").stdout == "AC G\n"


@pytest.mark.parametrize("batch_bytes", [1, 1000])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"\nACGT\n", "record 1, line 2: expected FASTA or FASTQ, .* found b'A"),
        (">a\nAC\n".encode("utf-16"), "record 1, line 1: expected FASTA or FASTQ"),
        (b">a\nAC\n>b\nAC\nGT>c\nA\n", "record 2, line 5: .* found b'>'. Is a line end missing"),
        (b">a\nA\xc2\xa0C\n", r"record 1, line 2: expected the letters of a sequence, found b'\\xc2'"),
        (b">a\nAC\n\0\0", r"record 1, line 3: .* found b'\\x00'"),
        (b"@a\nAC\n+\nII\n>b\nAC\n", "record 2, line 5: expected a FASTQ title"),
        (b"@a\nAC\nII\n@b\nAC\n+\nII\n", r"record 1, line 4: expected '\+'"),
        (b"@a\nAC\n+\nIII\n", "record 1, line 4: expected 2 qualities, one for each letter, found 3"),
        (b"@a\nACGT\n+\nIII\n@b\nA\n+\nI\n", "record 1, line 4: expected 4 qualities, one for each letter, found 3"),
        (b"@a\nAC\n+\nI\x7f\n", "record 1, line 4: expected Phred"),
        (b"@a\nAC\n+\nII\n@b\nAC\n+\nI", "record 2, line 8: the file ends inside this record"),
        (b"@a\nAC\n", "record 1, line 3: the file ends inside this record"),
        (gzip.compress(b">a\nACGT\n")[:-6], "the gzip data is truncated"),
    ],
)
def test_bad_files_are_explained(tmp_path, text, message, batch_bytes):
    (tmp_path / "bad").write_bytes(text)
    with pytest.raises(InputError, match=f"bad: {message}"):
        list(stream_sequences(tmp_path / "bad", batch_bytes))


def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "LONGEST_RECORD", 100_000)
    (tmp_path / "long").write_text(f">a\n{'A' * 99_000}\n>b\n{'A' * 101_000}\n")
    with pytest.raises(InputError, match="record 2, line 3: a record may take at most 100,000 bytes"):
        read_sequences(tmp_path / "long")


def test_slices_share_the_letters_and_keep_the_names():
    batch = SequenceBatch(b"ACGTTW", [0, 2, 2, 5, 6], qualities=b"123456")
    part = batch[1:3]
    assert (list(part), list(part.names), part.offsets.tolist()) == (["", "GTT"], ["1", "2"], [0, 0, 3])
    assert np.shares_memory(part.letters, batch.letters)
    assert part.qualities.tobytes() == b"345"
    assert (len(batch[3:1]), len(batch[9:]), list(batch[-1:])) == (0, 0, ["W"])
    chosen = select(concatenate([batch, SequenceBatch.of(["KK"], ["é"])]), np.array([4, 0, 2]))
    assert (list(chosen), list(chosen.names), chosen.qualities) == (["KK", "AC", "GTT"], ["é", "0", "2"], None)
    assert list(PackedStrings.of(SequenceBatch.of([""] * 101)[9:].names)) == list(map(str, range(9, 101)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: SequenceBatch(b"ACGT", [0, 5]),
        lambda: SequenceBatch(b"ACGT", [1, 4]),
        lambda: SequenceBatch(b"ACGT", [0, 9, 4]),
        lambda: SequenceBatch(b"ACGT", np.array([0, 3, 2, 4], np.uint32)),
        lambda: SequenceBatch(b"ACGT", [0.0, 4.0]),
        lambda: SequenceBatch(b"", []),
        lambda: SequenceBatch(b"ACGT", [0, [2, 4]]),
        lambda: read_sequences(None),
        lambda: read_sequences("a.fa", threads="2"),
        lambda: SequenceBatch(np.zeros(4, np.int32), [0, 4]),
        lambda: SequenceBatch(np.zeros((2, 2), np.uint8), [0, 2]),
        lambda: SequenceBatch(b"ACGT", [0, 4], ["a", "b"]),
        lambda: SequenceBatch(b"ACGT", [0, 4], qualities=b"III"),
        lambda: SequenceBatch(b"ACGT", [0, 4], qualities=bytes([30] * 4)),
        lambda: SequenceBatch.of("ACGT"),
        lambda: SequenceBatch.of([b"ACGT"]),
        lambda: SequenceBatch.of({"CAT": "ACGT"}),
        lambda: SequenceBatch.of(["A", "C", "G"])[::2],
    ],
)
def test_arrays_that_do_not_fit_are_refused(make):
    with pytest.raises(UsageError):
        make()


def test_a_name_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a").write_text(f">{'n' * 10_000} {'about' * 9000}\nA\n>b{'ACGT' * 2500}\n")
    with pytest.raises(InputError, match=r"record 2: a name may take at most 10,000 bytes. Is a line end missing"):
        read_sequences(tmp_path / "a")


@pytest.mark.parametrize("more", [1, 3_000_000])
@pytest.mark.parametrize("mark", ">@")
def test_a_long_sequence_is_refused_before_its_end(tmp_path, mark, more):
    records = [f"{mark}{n}\n{'A' * n}\n" + f"+\n{'I' * n}\n" * (mark == "@") for n in (900, 900 + more)]
    (tmp_path / "a").write_text("".join(records))
    steps = []
    with pytest.raises(InputError, match=rf"a: record 2 \({900 + more}\) has more than 900 letters"):
        list(stream_sequences(tmp_path / "a", 1 << 16, steps.append, longest=900))
    assert sum(steps) < 200_000
