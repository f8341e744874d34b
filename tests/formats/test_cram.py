"""The CRAM writer, against htslib, htsjdk and hashlib. See also fuzz/run_cram.py."""

import gzip
import hashlib
import random
import re
from contextlib import closing

import numpy as np
import pysam
import pytest
from support.commands import picard, pygpu, records, run
from support.samples.cram import RandomSample, check_with_htslib, fields
from support.sequences import fasta_text, random_bases

from pygpu.formats.cram import checksums, slices
from pygpu.formats.cram.checksums import Checksums
from pygpu.formats.fasta.reference import read_reference
from pygpu.runtime.backends.choice import open_backend


def index_of(cram):
    text = gzip.decompress(cram.with_suffix(".cram.crai").read_bytes())
    return [tuple(map(int, line.split())) for line in text.splitlines()]


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(4))
def test_both_back_ends_write_the_same_bytes(tmp_path, seed):
    sample, files = RandomSample(random.Random(seed), templates=1000), []
    for device in "cpu", "cuda":
        with open_backend(device, 2) as backend:
            files.append(sample.write(backend, tmp_path).read_bytes())
    assert files[0] == files[1]


@pytest.mark.usefixtures("outside_tools")
def test_samtools_and_picard_read_the_same_records(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_RECORDS", 200)
    sample = RandomSample(random.Random(1), contigs=150, templates=0, read_length=60)
    sample.odd, sample.errors, sample.tag_names = 0.02, 0.05, ["xa", "xb", "xc"]
    sample.draw(600)
    sample.draw(600, contigs=2)
    cram, fasta = sample.write(backend, tmp_path), tmp_path / "ref.fa"
    assert 1 < len({row[3] for row in index_of(cram)}) < len(index_of(cram))  # some slices have several contigs
    run("samtools", "view", "-T", fasta, "-o", tmp_path / "htslib.bam", cram)
    assert list(map(fields, records(tmp_path / "htslib.bam"))) == list(map(fields, sample.records))

    run("samtools", "dict", "-o", tmp_path / "ref.dict", fasta)
    found = []
    for source in cram, sample.write(backend, tmp_path, name="o.bam"):
        output = tmp_path / f"from{source.suffix}.sam"
        picard("SamFormatConverter", "-I", source, "-O", output, "-R", fasta, "--VALIDATION_STRINGENCY", "SILENT")
        # From any CRAM, htsjdk derives neither MD nor NM, and reads an unsigned array as a signed one.
        rows = map(fields, records(output))
        found.append([[field for field in row if not re.match("MD:Z:|NM:i:|..:B:", field)] for row in rows])
    assert found[0] == found[1]
    assert len(found[0]) == len(sample.records)


def test_the_index_is_the_one_that_htslib_would_make(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_RECORDS", 50)
    sample = RandomSample(random.Random(2), contigs=60, templates=200, read_length=20)
    sample.records = [record for record in sample.records if not sample.overhangs(record)]
    ours = index_of(cram := sample.write(backend, tmp_path))
    pysam.index(str(cram))
    assert ours == index_of(cram)


def test_long_reads_fill_a_slice_by_their_bytes(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "_SLICE_MEBIBYTES", 1)
    sample = RandomSample(random.Random(3), contigs=1, templates=0, read_length=50_000)
    sample.errors, sample.qualities = 0.02, range(94)
    sample.draw(4)
    sample.records = [record for record in sample.records for _ in range(5)]
    monkeypatch.setattr(backend, "batch_bytes", 1)
    check_with_htslib(sample, cram := sample.write(backend, tmp_path, pieces=20), regions=1)
    assert len([row for row in index_of(cram) if row[0] == 0]) > 1
    assert cram.read_bytes() == sample.write(backend, tmp_path, name="whole.cram").read_bytes()


def test_small_contigs_share_slices(backend, tmp_path):
    sample = RandomSample(random.Random(4), contigs=1000, templates=1000, read_length=10)
    check_with_htslib(sample, cram := sample.write(backend, tmp_path))
    assert len({row[3] for row in index_of(cram)}) <= 3


def test_another_reference_is_noticed(backend, tmp_path):
    sample = RandomSample(random.Random(5), contigs=2, templates=50)
    cram, other = sample.write(backend, tmp_path), tmp_path / "other.fa"
    other.write_text(fasta_text({name: random_bases(len(bases), 1) for name, bases in sample.contigs.items()}))
    with pytest.raises(OSError, match=r"truncated file|error"):
        records(cram, reference_filename=str(other))


@pytest.mark.parametrize("letters", ["ACGTNRYKMSWBDHV", "ACGU."])
def test_checksums_are_hashlibs(backend, tmp_path, monkeypatch, letters):
    for name, value in {"_longest_for_kernel": lambda lengths: 3000, "_PIECE_BASES": 1000}.items():
        monkeypatch.setattr(checksums, name, value)
    rng, lengths = random.Random(6), [*range(1, 130), 2039, 2040, 2048, 2049, 3000, 3001, 5000]
    contigs = ["".join(rng.choices(letters, k=length)) for length in lengths]
    (fasta := tmp_path / "ref.fa").write_text(fasta_text({f"c{len(bases)}": bases.lower() for bases in contigs}))
    reference = read_reference(backend, fasta)
    with closing(Checksums(backend, reference)) as found:
        assert found.of_contigs() == [hashlib.md5(bases.encode()).hexdigest() for bases in contigs]
        spans = np.array(lengths) * 2 // 3
        digests = found.of_ranges(reference.genome.words, np.arange(len(spans)), spans // 2, spans)
    parts = [bases[span // 2 :][:span].encode() for bases, span in zip(contigs, spans, strict=True)]
    assert list(map(bytes, digests)) == [hashlib.md5(part).digest() if part else bytes(16) for part in parts]


def test_only_the_ranges_that_would_hold_the_kernel_up_go_to_the_host():
    assert checksums._longest_for_kernel(np.array([600_000] * 300 + [4_000_000])) == 600_000
    assert checksums._longest_for_kernel(np.array([250_000_000] * 12 + [5000] * 3000)) == 5000


def test_real_reads_take_little_more_room_than_with_htslib(device, real_reads, tmp_path):
    folder, fasta = real_reads / "dna_hg002_chr20", tmp_path / "ref.fa"
    fasta.write_bytes(gzip.decompress((folder / "ref.fa.gz").read_bytes()))
    ours, theirs = tmp_path / "o.cram", tmp_path / "htslib.cram"
    pygpu("map", fasta, folder / "R1.fastq.gz", folder / "R2.fastq.gz", "-o", ours, "--device", device)
    pysam.view("-T", str(fasta), "-O", "cram,version=3.0", "-o", str(theirs), str(ours), catch_stdout=False)
    assert ours.stat().st_size < 1.1 * theirs.stat().st_size
