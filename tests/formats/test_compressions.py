"""Every reader takes bzip2, xz and Zstandard, as their own programs write them."""

import random
import subprocess

import pytest
from support.commands import pygpu

from pygpu.errors import InputError
from pygpu.formats.streams.inputs import open_input

PROGRAMS = {"bz2": ["bzip2"], "xz": ["xz"], "zst": ["zstd"], "pzstd.zst": ["pzstd"], "long.zst": ["zstd", "--long=31"]}
TEXT = bytes(random.Random(1).choices(b"ACGT\n", k=200_000))
each_program = pytest.mark.parametrize("suffix", PROGRAMS)


def compressed(suffix, text):
    return subprocess.run([*PROGRAMS[suffix], "-c"], input=text, capture_output=True, check=True).stdout


def read(folder, stored):
    (path := folder / "misnamed.gz").write_bytes(stored)
    with open_input(path) as stream:
        return stream.read()


@each_program
def test_joined_and_empty_files_are_read_whole(tmp_path, suffix):
    assert read(tmp_path, compressed(suffix, b"\xef\xbb\xbf" + TEXT) + compressed(suffix, TEXT)) == TEXT * 2
    assert read(tmp_path, compressed(suffix, b"")) == b""


@pytest.mark.parametrize("program", ["gzip", "bgzip", "bzip2", "xz"])
def test_padding_after_the_data_is_skipped(tmp_path, program, caplog):
    """With these lengths, some streams end in bytes that look like padding."""
    for text in TEXT, *(TEXT[:size] for size in range(40)):
        whole = subprocess.run([program, "-c"], input=text, capture_output=True, check=True).stdout
        for padding in b"", b"\n", b"\r\n \n", bytes(200_000) + b"\n":
            assert read(tmp_path, whole + padding) == text
    assert not caplog.text
    for damaged in whole[:-2] + b"\n" * 9, whole[:30] + bytes(999), whole + b"\n?", whole + b"\n" + whole[:9]:
        with pytest.raises(InputError, match=r"data is (truncated|corrupt)"):
            read(tmp_path, damaged)


def test_zstandard_with_a_newline_after_it_is_refused_as_by_zstd(tmp_path):
    padded = compressed("zst", TEXT) + b"\n"
    assert subprocess.run(["zstd", "-t"], input=padded, capture_output=True, check=False).returncode
    with pytest.raises(InputError, match="the Zstandard data is corrupt"):
        read(tmp_path, padded)


@each_program
def test_damage_is_refused(tmp_path, suffix):
    whole = compressed(suffix, TEXT)
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    followed = [whole + rest for rest in (whole[:5000], flipped, b"?" + whole, b"?" + compressed(suffix, b"A\n")[1:])]
    for damaged in whole[:-1], whole[:5000], flipped, *followed:
        with pytest.raises(InputError, match=r"misnamed.gz: the (bzip2|xz|Zstandard) data is (truncated|corrupt)"):
            read(tmp_path, damaged)


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zst"])
@pytest.mark.parametrize(
    "command",
    [
        "map @reference.fa @single_L001_R1.fastq.gz -o o.sam",
        "snpmap @reference.fa @markers.tsv -o o",
        "search @queries.fa @proteins.fa -o o.tsv",
        "graph match @interactions.tsv @pattern.lg --labels @classes.tsv -o o.tsv",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_command_gives_what_it_does_for_plain_files(example, tmp_path, monkeypatch, command, suffix):
    def result(folder, pack):
        folder.mkdir()
        monkeypatch.chdir(folder)
        words = [pack(word[1:]) if word[0] == "@" else word for word in command.split()]
        pygpu(*words, "--device", "cpu")
        (table,) = [*folder.glob("o.sam"), *folder.glob("o.tsv")]
        return [line for line in table.read_text().splitlines() if not line.startswith("@PG")]

    def repacked(name):
        with open_input(example / name) as stream:
            (path := tmp_path / f"{name.removesuffix('.gz')}.{suffix}").write_bytes(compressed(suffix, stream.read()))
        return path

    expected = result(tmp_path / "plain", lambda name: example / name)
    assert len(expected) > 2
    assert result(tmp_path / "packed", repacked) == expected
