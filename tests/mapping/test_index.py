"""The seed index, beside a naive one; and which stored indexes open."""

import gzip
import json
import os
import shutil
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from support.commands import mapped_lines, pygpu, records
from support.folders import STORED
from support.sequences import fasta_text, fastq_text, random_bases, substituted

from pygpu.formats.fasta import stored_bytes
from pygpu.formats.fasta.reference import PADDING, read_reference
from pygpu.mapping import build_index
from pygpu.mapping.index.converted_reference import two_copy_genome, with_second_copy
from pygpu.mapping.index.files import opening_reference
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


@pytest.mark.parametrize("stored", ["index-1", "index-2"])
def test_each_format_still_opens(device, tmp_path, stored):
    """Never rebuild these indexes: users have stored ones like them."""
    bases = (STORED_INDEX / "reference.fa").read_text().partition("\n")[2].replace("\n", "")
    (tmp_path / "r.fq").write_text(fastq_text((start, bases[start : start + 30]) for start in range(0, 970, 10)))
    options = "--index", STORED / stored, "-o", tmp_path / "o.bam", "--device", device
    pygpu("map", STORED_INDEX / "reference.fa", tmp_path / "r.fq", *options)
    assert [record.reference_start for record in records(tmp_path / "o.bam")] == list(range(0, 970, 10))


def refusal(indexed, folder):
    result = pygpu("map", *indexed, "--index", folder / "index", "-o", folder / "o.bam", status=1)
    assert not (folder / "o.bam").exists()
    return result.stderr


def test_an_index_of_another_reference_is_refused(indexed, tmp_path):
    (tmp_path / "other.fa").write_text(substituted(indexed[0].read_text(), 100))
    assert "is the index of another reference: reference.fa" in refusal([tmp_path / "other.fa", *indexed[1:]], tmp_path)


@pytest.mark.parametrize("name", ["entries.bin", "buckets.bin", "genome.bin", "contigs.json", "index.json"])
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
    manifest.unlink()
    assert "(it has no index.json)" in refusal(indexed, tmp_path)
    shutil.rmtree(tmp_path / "index")
    assert "(there is no such folder). Make it with `pygpu index`" in refusal(indexed, tmp_path)


PARSED = "is not byte for byte the file that was indexed"


def test_a_copy_of_the_indexed_file_is_not_parsed(indexed, tmp_path):
    copy = shutil.copy(indexed[0], tmp_path / "copy.fa")
    log = pygpu("map", copy, *indexed[1:], "--index", tmp_path / "index", "-o", tmp_path / "o.bam", "--verbose").stderr
    assert PARSED not in log
    assert "fasta.reference._pack" not in log
    assert "index.files._sum_tile" in log


def test_an_edit_that_keeps_the_files_size_and_times_is_refused(device, example, tmp_path):
    fasta = shutil.copy(example / "reference.fa", tmp_path / "r.fa")
    pygpu("index", fasta, "-o", tmp_path / "index", "--device", device)
    before = fasta.stat()
    fasta.write_text(substituted(fasta.read_text(), 100))
    os.utime(fasta, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fasta.stat().st_size == before.st_size
    arguments = [fasta, example / "single_L001_R1.fastq.gz", "--device", device]
    assert "is the index of another reference" in refusal(arguments, tmp_path)
    fasta.unlink()
    assert "cannot read" in refusal(arguments, tmp_path)


def test_a_renamed_contig_has_its_new_name(indexed, tmp_path):
    (tmp_path / "renamed.fa").write_text(indexed[0].read_text().replace(">chr", ">Chr"))
    options = "--index", tmp_path / "index", "-o", tmp_path / "o.bam", "--verbose"
    assert PARSED in pygpu("map", tmp_path / "renamed.fa", *indexed[1:], *options).stderr
    assert {record.reference_name[:3] for record in records(tmp_path / "o.bam") if record.is_mapped} == {"Chr"}


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("odd", ["RYn", "Uu."])
def test_the_stored_reference_is_the_parsed_one(backend, tmp_path, compress, odd):
    contigs = {"é": random_bases(5001, 1) + odd, "b alternate locus group ALT_REF_LOCI_1": "ACG", "c": "T" * 9}
    (path := tmp_path / "r.fa").write_bytes(compress(fasta_text(contigs).encode()))
    build_index(path, tmp_path / "index", device=backend.name)
    with opening_reference(path, tmp_path / "index", 2) as load:
        stored, parsed = load(backend), read_reference(backend, path)
    assert (stored.names, stored.lengths, stored.described_as_alt) == (["é", "b", "c"], [5004, 3, 9], {"b"})
    for ours, theirs in zip(stored.genome[:3], parsed.genome[:3], strict=True):
        assert np.array_equal(backend.to_host(ours), backend.to_host(theirs))
    assert stored.spelling(backend, 0).tobytes().endswith(odd.upper().encode())


def test_the_sum_of_a_files_pieces_is_its_crc32_unless_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_bytes, "PIECE_BYTES", 1000)
    (path := tmp_path / "r.fa").write_bytes(data := random_bases(10_001, 1).encode())
    with stored_bytes.summing_bytes(path, 3) as summed:
        assert summed() == (len(data), zlib.crc32(data))
        path.write_bytes(data + b"A")
        assert summed() is None


def test_an_index_of_format_1_does_not_own_the_later_files(device, tmp_path):
    folder = shutil.copytree(STORED_INDEX, tmp_path / "index")
    (folder / "contigs.json").write_text("mine")
    assert "not pygpu's" in pygpu("index", folder / "reference.fa", "-o", folder, status=1).stderr
    (folder / "contigs.json").unlink()
    for _ in range(2):
        pygpu("index", folder / "reference.fa", "-o", folder, "--device", device)
    assert json.loads((folder / "index.json").read_text())["version"] == 2


def test_the_two_copies_of_a_bisulfite_genome_hold_the_one(backend):
    reference = read_reference(backend, STORED_INDEX / "reference.fa")
    moved, words = with_second_copy(backend, reference).genome, backend.to_host(reference.genome.words).tolist()
    assert backend.address(two_copy_genome(backend, moved).words) == backend.address(moved.words)
    for genome in reference.genome, moved:
        doubled = two_copy_genome(backend, genome)
        assert backend.to_host(doubled.words).tolist() == 2 * words
        assert backend.to_host(doubled.starts).tolist() == [PADDING, 16 * len(words) + PADDING]


def test_a_command_reads_the_indexed_file_once(indexed, tmp_path, monkeypatch):
    summed, crc32 = [], stored_bytes.isal_zlib.crc32
    spy = SimpleNamespace(crc32=lambda piece: summed.append(len(piece)) or crc32(piece))
    spy.crc32_combine = stored_bytes.isal_zlib.crc32_combine
    monkeypatch.setattr(stored_bytes, "isal_zlib", spy)
    for runs in 1, 2:
        pygpu("map", *indexed, "--index", tmp_path / "index", "-o", tmp_path / "o.bam")
        assert sum(summed) == runs * indexed[0].stat().st_size
