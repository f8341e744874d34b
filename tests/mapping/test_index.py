"""The seed index, beside a naive one; and which stored indexes open."""

import json
import shutil

import numpy as np
import pytest
from support.commands import mapped_lines, pygpu, records
from support.folders import STORED
from support.sequences import fasta_text, fastq_text, random_bases, substituted

from pygpu.formats.fasta.reference import PADDING, read_reference
from pygpu.mapping.index.seed_index import index_reference, position_bits

STORED_INDEX = STORED / "index-1"


def is_closed_syncmer(bases):
    """With k = 16 and s = 9, and no N in the shortest seed."""
    if "N" in bases[:19]:
        return False
    smers = [int(bases[start : start + 9].translate(str.maketrans("ACGT", "0123")), 4) for start in range(8)]
    hashes = [(((smer * 0x2545F) << 14) + 0x9E3779B9) % 2**32 for smer in smers]
    return min(hashes) in (hashes[0], hashes[-1])


def test_the_index_equals_a_naive_one(backend, tmp_path):
    contigs = {"a": random_bases(70000, 1) + "NN" + "A" * 100, "b": "ACG", "c": random_bases(500, 2) * 3}
    (tmp_path / "r.fa").write_text(fasta_text(contigs))
    index = index_reference(backend, read_reference(backend, tmp_path / "r.fa"))
    genome = ("N" * PADDING).join(["", *contigs.values(), ""])
    syncmers = [start for start in range(len(genome) - 29) if is_closed_syncmer(genome[start : start + 29])]
    expected = sorted((int(genome[a : a + 29].translate(str.maketrans("ACGTN", "01230")), 4), a) for a in syncmers)

    prefixes = np.repeat(np.arange(4**index.prefix), np.diff(backend.to_host(index.buckets)))
    rest, positions = divmod(backend.to_host(index.entries), 1 << position_bits(index.prefix))
    assert list(zip((prefixes << (2 * (29 - index.prefix))) | rest, positions, strict=True)) == expected
    assert max(np.diff([a for a in syncmers if a < PADDING + 69000])) <= 7


@pytest.fixture
def indexed(device, example, tmp_path):
    pygpu("index", example / "reference.fa", "-o", tmp_path / "index", "--device", device)
    return [example / "reference.fa", example / "single_L001_R1.fastq.gz", "--device", device]


def test_a_stored_index_gives_the_same_records(indexed, tmp_path):
    with_index = mapped_lines(tmp_path / "a.bam", *indexed, "--index", tmp_path / "index")
    assert with_index == mapped_lines(tmp_path / "b.bam", *indexed)


def test_format_1_still_opens(device, tmp_path):
    """Never rebuild this index: users have stored ones like it."""
    bases = (STORED_INDEX / "reference.fa").read_text().partition("\n")[2].replace("\n", "")
    (tmp_path / "r.fq").write_text(fastq_text((start, bases[start : start + 30]) for start in range(0, 970, 10)))
    options = "--index", STORED_INDEX, "-o", tmp_path / "o.bam", "--device", device
    pygpu("map", STORED_INDEX / "reference.fa", tmp_path / "r.fq", *options)
    assert [record.reference_start for record in records(tmp_path / "o.bam")] == list(range(0, 970, 10))


def refusal(indexed, folder):
    result = pygpu("map", *indexed, "--index", folder / "index", "-o", folder / "o.bam", status=1)
    assert not (folder / "o.bam").exists()
    return result.stderr


def test_an_index_of_another_reference_is_refused(indexed, tmp_path):
    (tmp_path / "other.fa").write_text(substituted(indexed[0].read_text(), 100))
    assert "is the index of another reference: reference.fa" in refusal([tmp_path / "other.fa", *indexed[1:]], tmp_path)


@pytest.mark.parametrize("name", ["entries.bin", "buckets.bin", "index.json"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-16], lambda data: data[:40] + b"\xff" + data[41:], lambda data: b""]
)
def test_a_damaged_index_is_refused(indexed, tmp_path, name, damage):
    path = tmp_path / "index" / name
    path.write_bytes(damage(path.read_bytes()))
    assert "is not a whole pygpu index" in refusal(indexed, tmp_path)


def test_a_newer_or_missing_index_is_refused(indexed, tmp_path):
    manifest = tmp_path / "index" / "index.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 99}))
    assert "format 99" in refusal(indexed, tmp_path)
    shutil.rmtree(tmp_path / "index")
    assert "Make it with `pygpu index`" in refusal(indexed, tmp_path)
