"""The BED files that `pygpu depth --regions` reads, and those that it refuses."""

import csv
import gzip

import pytest
from support.samples.depth import CONTIGS, Read, depth, rows, write_bam, write_fasta

BED = "chr2\t10\t20\tgene one\nchr1\t0\t3000\tB\nchr1\t0\t40\n"


@pytest.mark.parametrize(
    "content",
    [
        BED.encode(),
        BED.rstrip().encode("utf-8-sig"),
        BED.replace("\n", "\t\r\n").encode(),
        BED.replace("\n", "\r").encode(),
        f"browser hide all\ntrack name=a\n# note\n\n{BED}\n\t\t\n".encode(),
        f"chrom\tstart\tend\tname\n{BED}".encode(),
        BED.replace("chr1\t0\t", " chr1  0 ").encode(),
        gzip.compress(BED.encode(), mtime=0),
        b'"chr2"\t"10"\t"20"\t"gene one"\nchr1\t0\t3000\t"B"\n"chr1"\t0\t40\t""\n',
    ],
    ids=["plain", "BOM", "CRLF", "CR", "headers", "titles", "spaces", "gzip", "quotes"],
)
def test_bed_as_people_save_it(tmp_path, files, content):
    (tmp_path / "r.bed").write_bytes(content)
    depth(*files, tmp_path / "s", "--regions", tmp_path / "r.bed")
    assert [row[:4] for row in rows(tmp_path / "s.cnr")[1:]] == [
        ["chr1", "0", "40", "-"],
        ["chr1", "0", "3000", "B"],
        ["chr2", "10", "20", "gene one"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"chr1\t0\t5\n1\t0\t5\n", "lacks the contig '1'. It has chr1"),
        (b"chr1\t0\t5\nchr1\t5\t5\n", "line 2: expected a start below the end"),
        (b"chr2\t0\t2001\n", "line 1: the region ends at 2,001, past the 2,000 bases"),
        (b"chr1\t-1\t5\n", "line 1: expected a contig and two whole numbers"),
        (b"chr1\t1,000\t2,000\n", "line 1: expected a contig and two whole numbers"),
        (b"chr1:1-100\n", "line 1: expected a contig and two whole numbers"),
        (b"# nothing\n", "found none"),
        (b"chr1\t1 200\t2 400\n", "line 1: expected a contig and two whole numbers"),
        (b"chr1;0;5\n", "between tabs or spaces; found 'chr1;0;5'"),
        (b"@SQ\tSN:chr1\tLN:3000\nchr1\t1\t5\t+\tA\n", "Picard's interval list"),
        (BED.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_bad_bed_is_refused(tmp_path, files, refusal, content, message):
    (tmp_path / "r.bed").write_bytes(content)
    assert message in refusal(*files, "--regions", tmp_path / "r.bed")


def test_no_region_is_taken_for_a_comment_and_names_stay_text(tmp_path):
    contigs = dict.fromkeys(["track", "#1"], CONTIGS["chr1"])
    inputs = write_fasta(tmp_path / "ref.fa", contigs), write_bam(tmp_path / "r.bam", contigs, [Read("#1", 0)])
    names = {"=1+1": "'=1+1", '"A,B"': "A,B", '5" end': '5" end', "$(id) <script>": "$(id) <script>"}
    (tmp_path / "r.bed").write_text("".join(f"{contig}\t0\t9\t{name}\n" for contig in contigs for name in names))
    depth(*inputs, tmp_path / "s", "--regions", tmp_path / "r.bed")
    with (tmp_path / "s.cnr").open() as file:
        found = [(row["chromosome"], row["gene"]) for row in csv.DictReader(file, delimiter="\t")]
    assert found == [(contig, name) for contig in contigs for name in names.values()]
