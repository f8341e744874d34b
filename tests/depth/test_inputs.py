"""The BAM and CRAM files that `pygpu depth` reads, and those that it refuses."""

import gzip
import json
import os
import struct
import threading

import pysam
import pytest
from support.commands import PYGPU, pygpu, run
from support.samples.bgzf import SUBFIELD, bgzf
from support.samples.depth import CONTIGS, READS, Read, depth, outputs, rows, write_bam, write_fasta
from support.sequences import substituted

from pygpu.formats.gzip.bgzf import END_OF_FILE


def write_bgzf(path, content):
    path.write_bytes(bgzf(content))
    return path


def as_cram(reference, bam, version="3.0"):
    cram = bam.with_suffix(".cram")
    pysam.view("-T", str(reference), "-O", f"cram,version={version}", "-o", str(cram), str(bam), catch_stdout=False)
    return cram


@pytest.mark.parametrize("version", ["2.1", "3.0", "3.1"])
def test_cram_gives_the_files_of_bam(tmp_path, files, device, version):
    reference, bam = files
    cram, moved = as_cram(reference, bam, version), tmp_path / "elsewhere" / "ref.fa.gz"
    moved.parent.mkdir()
    moved.write_bytes(gzip.compress(reference.read_bytes().lower()))
    reference.unlink()
    for name, path in ("b", bam), ("c", cram):
        depth(moved, path, tmp_path / name, "--sample", "s", "--window", 100, device=device)
    assert outputs(tmp_path / "b") == outputs(tmp_path / "c")
    assert list(moved.parent.iterdir()) == [moved]


def test_bam_from_standard_input_and_from_a_named_pipe(tmp_path, files):
    reference, bam = files
    depth(reference, bam, tmp_path / "file", "--sample", "s")
    command = *PYGPU, "depth", reference, "-", "-o", tmp_path / "piped", "--sample", "s", "--device", "cpu"
    run("sh", "-c", 'cat "$0" | "$@"', bam, *command)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[bam.read_bytes()], daemon=True).start()
    depth(reference, pipe, tmp_path / "named", "--sample", "s", "--batch-size", "20K")
    file, piped, named = (outputs(tmp_path / name) for name in ("file", "piped", "named"))
    for each in file, piped, named:  # these two give the command
        each[".depth.json"] = json.loads(each[".depth.json"]) | {"pygpu": None}
        del each[".depth.html"]
    assert file == piped == named


def test_the_header_may_list_fewer_contigs_in_another_order(tmp_path, files, device):
    reference = write_fasta(tmp_path / "more.fa", {"chr2": CONTIGS["chr2"], "extra": "ACGT", "chr1": CONTIGS["chr1"]})
    log = pygpu("depth", reference, files[1], "-o", tmp_path / "other", "--device", device).stderr
    assert "does not list 1 of the reference's contigs" in log
    depth(*files, tmp_path / "same", device=device)
    for suffix in "windows.bed.gz", "mosdepth.summary.txt", "mosdepth.global.dist.txt":
        assert sorted(rows(tmp_path / f"other.{suffix}")) == sorted(rows(tmp_path / f"same.{suffix}"))


def test_records_inside_a_tag_are_not_taken_for_records(tmp_path, files, device):
    content = gzip.decompress(files[1].read_bytes())
    reads = [Read("chr1", start, tags=[("XB", list(content[-30_000:]))]) for start in range(5)]
    bam = write_bam(tmp_path / "nested.bam", CONTIGS, reads + READS[5:100])
    for batch_size in "1M", "11K":
        assert depth(files[0], bam, tmp_path / "s", "--batch-size", batch_size, device=device).reads.sum() == 100


@pytest.mark.parametrize("batch_size", ["1M", "100"])
@pytest.mark.parametrize(
    ("reads", "message"),
    [
        (
            [Read("chr1", 9), Read("chr1", 8)],
            "not sorted by coordinate: record 2 (read at chr1:9) follows one at chr1:10",
        ),
        (
            [Read("chr2", 0), Read("chr1", 8)],
            "not sorted by coordinate: record 2 (read at chr1:9) follows one at chr2:1",
        ),
        ([Read(None, -1, None, 4), Read("chr1", 8)], "follows one with no position"),
        ([Read("chr1", 8), Read("chr1", 3000)], "record 2 (read at chr1:3001) lies outside its contig of 3,000 bases"),
    ],
    ids=["position", "contig", "unplaced first", "off the contig"],
)
def test_misplaced_records_are_refused(tmp_path, files, refusal, reads, message, batch_size):
    bam = write_bam(tmp_path / "bad.bam", CONTIGS, reads, sort=False)
    assert message in refusal(files[0], bam, "--batch-size", batch_size)


@pytest.mark.parametrize(
    ("contigs", "message"),
    [
        ({"chr1": CONTIGS["chr1"]}, "lacks its contig chr2"),
        ({name[3:]: bases for name, bases in CONTIGS.items()}, "lacks its contig chr1. It has 1"),
        ({**CONTIGS, "chr2": "ACGT"}, "its contig chr2 has 2,000 bases"),
        ({**CONTIGS, "chr2": substituted(CONTIGS["chr2"], 7)}, "its contig chr2 has the MD5"),
    ],
    ids=["missing", "spelling", "length", "bases"],
)
def test_another_reference_is_refused(tmp_path, files, refusal, contigs, message):
    cram, bam = as_cram(*files), tmp_path / "checksums.bam"
    pysam.view("-T", str(files[0]), "-b", "-o", str(bam), str(cram), catch_stdout=False)
    for path in bam, cram:
        found = refusal(write_fasta(tmp_path / "other.fa", contigs), path)
        assert f"{path} was made against another reference" in found
        assert message in found


def test_cram_is_checked_against_contigs_too_long_for_the_headers_check(tmp_path, files, refusal, monkeypatch):
    monkeypatch.setattr("pygpu.formats.bam.header.CHECKSUM_BASES", 100)
    other = write_fasta(tmp_path / "other.fa", {**CONTIGS, "chr2": substituted(CONTIGS["chr2"], 7)})
    assert "another reference" in refusal(other, as_cram(*files))


def test_a_bad_control_is_refused_by_its_own_name(tmp_path, files, refusal):
    fewer = write_bam(tmp_path / "fewer.bam", {"chr1": CONTIGS["chr1"]}, READS[:9])
    assert f"{fewer} was made against another reference" in refusal(*files, "--control", fewer)
    unsorted = write_bam(tmp_path / "unsorted.bam", CONTIGS, READS[::-1], sort=False)
    assert f"{unsorted}: not sorted" in refusal(*files, "--control", unsorted)


def _flipped(content, at):
    return content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored[: len(stored) // 2], "truncated: it ends inside a block"),
        (lambda stored: stored[: -len(END_OF_FILE)], "truncated: it has no end-of-file block"),
        (lambda stored: _flipped(stored, len(stored) // 2), "corrupt"),
        (lambda stored: _flipped(stored, len(stored) - len(END_OF_FILE) - 6), "corrupt"),
        (lambda stored: stored + b"some text after the last block", "corrupt"),
        (lambda stored: stored + stored, "record 1,901 is malformed"),
        (lambda stored: gzip.compress(gzip.decompress(stored)), "gzip that is not BGZF"),
        (lambda stored: END_OF_FILE, "expected a BAM header"),
        (lambda stored: b"", "an empty file"),
        (lambda stored: b"@HD\tVN:1.6\tSO:coordinate\n", "Convert SAM"),
    ],
    ids=["cut", "cut at a block", "data", "CRC", "trailing", "joined", "gzip", "no data", "empty", "SAM"],
)
def test_damaged_bam_is_refused(files, refusal, damage, message):
    files[1].write_bytes(damage(files[1].read_bytes()))
    found = refusal(*files)
    assert str(files[1]) in found
    assert message in found


def test_sound_blocks_with_unsound_content_are_refused(tmp_path, files, refusal):
    reference, content, bad = files[0], gzip.decompress(files[1].read_bytes()), tmp_path / "bad.bam"
    assert "ends inside record 1,900" in refusal(reference, write_bgzf(bad, content[:-9]))
    longer = content.replace(struct.pack("<I", 50 << 4), struct.pack("<I", 51 << 4), 1)
    assert "record 1 (r0 at chr1:1) has a CIGAR" in refusal(reference, write_bgzf(bad, longer))
    assert "expected BAM or CRAM" in refusal(reference, write_bgzf(bad, b"@read\nACGT\n+\nFFFF\n"))
    assert "not mapped" in refusal(reference, write_bgzf(bad, b"BAM\1" + bytes(8)))
    assert "cannot read" in refusal(reference, tmp_path / "missing.bam")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored[:-38], "truncated"),
        (lambda stored: stored[:20], "truncated"),
        (lambda stored: _flipped(stored, 60), "corrupt"),
        (lambda stored: _flipped(stored, len(stored) - 200), "corrupt"),
    ],
    ids=["cut at a container", "cut in the header", "header", "data"],
)
def test_damaged_cram_is_refused(files, refusal, damage, message):
    cram = as_cram(*files)
    cram.write_bytes(damage(cram.read_bytes()))
    found = refusal(files[0], cram)
    assert str(cram) in found
    assert message in found


@pytest.mark.parametrize("way", [{"before": SUBFIELD}, {"after": SUBFIELD}, {"before": SUBFIELD * 500}])
def test_a_block_may_have_other_subfields(tmp_path, files, device, way):
    depth(*files, tmp_path / "plain", "--sample", "s", device=device)
    files[1].write_bytes(bgzf(gzip.decompress(files[1].read_bytes()), 3000, **way))
    depth(*files, tmp_path / "extra", "--sample", "s", "--batch-size", "50K", device=device)
    assert outputs(tmp_path / "extra") == outputs(tmp_path / "plain")


def test_more_windows_than_memory_holds_are_refused(tmp_path, files, monkeypatch):
    monkeypatch.setattr("pygpu.depth.windows.host_memory", lambda: 1 << 20)
    assert "5,000 windows need" in pygpu("depth", *files, "-o", tmp_path / "s", "--window", 1, status=104).stderr
    assert len(depth(*files, tmp_path / "s", "--window", 2).places) == 2500
