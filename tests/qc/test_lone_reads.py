"""`qc` on interleaved files with singletons, and on the formats that it cannot write back."""

import gzip
import json

import pytest
from support.commands import only_error, pygpu
from support.sequences import fastq_text, random_bases
from support.stored_reads import sam_line, write_bam


def titles(path):
    return gzip.decompress(path.read_bytes()).decode().splitlines()[::4]


@pytest.mark.parametrize("dedup", [[], ["--dedup"]], ids=["plain", "dedup"])
def test_singletons_go_to_the_unpaired_file(tmp_path, device, dedup):
    names = ["a/1", "a/2", "b/2 kept whole", "c/1", "c/2", "short/1", "short/2"]
    reads = [(name, random_bases(5 if name == "short/2" else 60, seed)) for seed, name in enumerate(names)]
    (path := tmp_path / "r.fq").write_text(fastq_text(reads))
    pygpu("qc", path, "-p", "-o", tmp_path / "s", "--device", device, *dedup)
    found = [titles(tmp_path / f"s_{part}.fastq.gz") for part in ("1", "2", "unpaired")]
    assert found == [["@a/1", "@c/1"], ["@a/2", "@c/2"], ["@b/2 kept whole"]]
    counts = json.loads((tmp_path / "s.json").read_text())["filtering_result"]
    assert (counts["passed_filter_reads"], counts["duplicate_reads"]) == (5, 0)
    path.write_text(fastq_text(reads[:2]))
    pygpu("qc", path, "-p", "-o", tmp_path / "s", "--device", device, *dedup)
    assert not (tmp_path / "s_unpaired.fastq.gz").exists()


def test_fasta_and_bam_are_left_to_map(tmp_path):
    (tmp_path / "r.fa").write_text(">a\nACGT\n")
    for path in tmp_path / "r.fa", write_bam(tmp_path / "r.bam", [sam_line("a", 4, "AC", "II")]):
        assert "`pygpu map --qc` cleans" in only_error(pygpu("qc", path, "-o", tmp_path / "s", status=1).stderr)
    assert not list(tmp_path.glob("s*"))
