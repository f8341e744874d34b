import gzip
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sequences import fasta_text, random_bases

from pygpu.errors import InputError
from pygpu.formats.fasta import reference
from pygpu.formats.fasta.reference import read_reference
from pygpu.runtime.backends.cpu import CpuBackend


def contigs_of(backend, path, **options):
    reference = read_reference(backend, path, **options)
    return {name: reference.letters(backend, number).tobytes().decode() for number, name in enumerate(reference.names)}


@settings(max_examples=40)
@given(
    st.lists(st.text("ACGTNRYKMSWBDHVacgtn", min_size=1, max_size=80), min_size=1, max_size=5),
    st.sampled_from([1, 40]),
    st.sampled_from([1, 17, 60, 10**4]),
    st.sampled_from([1, 50, 10**6]),
)
def test_any_wrapping_and_chunking_gives_the_contigs(backend, tmp_path, sequences, repeats, width, chunk_bytes):
    contigs = {f"c{number}": bases * (repeats if width > 50 else 1) for number, bases in enumerate(sequences)}
    (tmp_path / "r.fa").write_text(fasta_text(contigs, width))
    assert contigs_of(backend, tmp_path / "r.fa", chunk_bytes=chunk_bytes) == {n: b.upper() for n, b in contigs.items()}


@pytest.mark.parametrize(
    "text",
    [
        b">a\r\nACGT\r\nAC\r\n>b\r\nTT\r\n",
        b"\xef\xbb\xbf>a\nACGTAC\n>b\nTT",
        b"\n>a first > contig\nACGT \n\nAC\n\n>b\tsecond\nuu\n\n",
        gzip.compress(b">a\nACG", mtime=0) + gzip.compress(b"TAC\n>b\nTT\n", mtime=0),
    ],
)
def test_files_as_people_save_them(backend, tmp_path, text):
    (tmp_path / "r.fa").write_bytes(text)
    for chunk_bytes in range(1, len(text) + 1):
        assert contigs_of(backend, tmp_path / "r.fa", chunk_bytes=chunk_bytes) == {"a": "ACGTAC", "b": "TT"}


def test_a_file_that_is_read_on_several_threads(backend, tmp_path):
    contigs = {f"c{number}": random_bases(1000, number) * (1500 + number) for number in range(6)}
    (tmp_path / "r.fa").write_text(fasta_text(contigs, 997))
    assert contigs_of(backend, tmp_path / "r.fa", chunk_bytes=5_000_003) == contigs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "found no sequence"),
        (b"@read\nACGT\n+\nFFFF\n", "expected a FASTA header"),
        (b">a x\nAC\n>b\nAC\n>a y\nGT\n", "two contigs are named a"),
        (b">a\n>b\nACGT\n", "contig a has 0 bases"),
        (b">a\nACGT\n>b", "contig b has 0 bases"),
        (b">a\nACGT\n>b\nAC-GT\n", "contig b: .* found b'-'"),
        (b">a\nACGT>b\nACGT\n", "contig a: .* found b'>'"),
        (b">\nACGT\n", "expected a contig's name in printable UTF-8, found b'>'"),
        (b">a\x1b[2J\nACGT\n", "expected a contig's name in printable UTF-8"),
        (b">M\xfcnchen\nACGT\n", "expected a contig's name in printable UTF-8"),
        (b">a\rACGT\r", "carriage return"),
        (b">a " + b"ACGT" * (1 << 18), "has over 1,048,576 bytes"),
    ],
)
def test_bad_references_are_refused(backend, tmp_path, text, message):
    (tmp_path / "r.fa").write_bytes(text)
    with pytest.raises(InputError, match=f"r.fa: .*{message}"):
        read_reference(backend, tmp_path / "r.fa")


def test_limits_are_met_as_the_file_is_read(backend, tmp_path, monkeypatch):
    """The fault at each file's end is never reached."""
    monkeypatch.setattr(reference, "LONGEST_CONTIG", 500)
    monkeypatch.setattr(reference, "MOST_POSITIONS", 10_000)
    path = tmp_path / "r.fa"
    path.write_text(fasta_text({"a": "A" * 500, "b": "C" * 500}))
    assert read_reference(backend, path, 100).lengths == [500, 500]
    for contigs, message in {
        ("A" * 500, "C" * 501, "G" * 200): "contig 1 has over 500 bases",
        ("A" * 200,) * 6: "too large: the limit is 10,000 bases",
    }.items():
        path.write_text(fasta_text(dict(enumerate(contigs))) + "?")
        with pytest.raises(InputError, match=message):
            read_reference(backend, path, 100)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_too_many_contigs_are_refused_before_they_are_read(tmp_path, monkeypatch, pack):
    """The fault in the third contig is never reached."""
    monkeypatch.setattr(reference, "MOST_POSITIONS", 11_000)
    monkeypatch.setattr(reference, "_MANY_CONTIGS", 1)
    path = tmp_path / "r.fa"
    path.write_bytes(pack(b">a\nA\n>b\nC\n>c\nG\n>d\nT\n"))
    assert contigs_of(CpuBackend(1), path, chunk_bytes=5) == {"a": "A", "b": "C", "c": "G", "d": "T"}
    path.write_bytes(pack(b">a\nA\n>b\nC\n>c\n?\n>d\nT\n>e\nT\n>f\nT\n"))
    with pytest.raises(InputError, match=r"r\.fa: the reference has over 5 contigs"):
        read_reference(CpuBackend(1), path, 5)


def test_a_pipe_with_many_contigs_is_read_whole(monkeypatch):
    monkeypatch.setattr(reference, "_MANY_CONTIGS", 1)
    contigs = {f"c{number}": random_bases(500, number) for number in range(60)}
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as file:
        file.write(fasta_text(contigs))
    with os.fdopen(reading):
        assert contigs_of(CpuBackend(1), Path(f"/dev/fd/{reading}"), chunk_bytes=50) == contigs
