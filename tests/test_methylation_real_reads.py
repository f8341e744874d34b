"""`pygpu methylation` against what Bismark made of real reads."""

import gzip
import re
import statistics

import pysam
import pytest
from commands import pygpu
from methylation_samples import counts, rows, sam_line, write_sample
from sequences import reverse_complement

from pygpu.methylation import call_methylation


def rebuilt(source, layout, folder):
    """Make Bismark's BAM again, from the table of its alignments and the reads."""
    files = ["R1", "R2"] if layout == "pe" else ["SE"]
    mates = [list(pysam.FastxFile(str(source / f"{file}.fastq.gz"))) for file in files]
    names = ["_".join(f"{read.name} {read.comment or ''}".split()) for read in mates[0]]
    reads, table = (
        dict(zip(names, zip(*mates, strict=True), strict=True)),
        rows(source / f"bismark_{layout}.tsv.gz")[1:],
    )
    starts, lines = {(name, mate): int(position) - 1 for name, mate, _, position, *_ in table}, []
    for name, mate, contig, _, strand, mapq, cigar, flag, tags in table:
        read = reads[name][int(mate) - 1]
        bases, qualities = read.sequence, read.quality
        if strand == "-":
            bases, qualities = reverse_complement(bases), qualities[::-1]
        start, other = starts[name, mate], starts.get((name, "21"[mate == "2"]))
        lines.append(sam_line(name, flag, contig, start, cigar, bases, tags.replace(" ", "\t"), mapq, other, qualities))
    contigs = {contig.name: contig.sequence for contig in pysam.FastxFile(str(source / "ref.fa.gz"))}
    return write_sample(folder, contigs, lines, "@PG\tID:Bismark\n")


@pytest.mark.parametrize(
    ("name", "layout"), [("bs_bwameth_capture", "pe"), ("bs_pigx_wgbs", "pe"), ("bs_pigx_wgbs", "se")]
)
def test_bismarks_alignments_give_bismarks_counts(real_reads, tmp_path, device, name, layout):
    source = real_reads / name
    inputs = rebuilt(source, layout, tmp_path)
    call_methylation(*inputs, tmp_path / "s", min_mapq=0, min_base_quality=0, batch_size=200_000, device=device)
    assert counts(tmp_path / "s.bismark.cov.gz") == counts(source / f"bismark_{layout}.cov.gz")

    theirs = gzip.decompress((source / f"bismark_{layout}.reports.txt.gz").read_bytes()).decode()
    figures = re.compile(r"^(?:Total number of [Cm]|Total methylated|Total C to T|C methylated).*", re.MULTILINE)
    ours = figures.findall((tmp_path / "s_bismark_splitting_report.txt").read_text())
    assert ours == figures.findall(theirs.partition("Bismark Extractor Version")[2])
    assert len(ours) == 11


def test_our_own_alignments_give_bismarks_levels(real_reads, tmp_path, device):
    source = real_reads / "bs_bwameth_capture"
    reference, bam, reads = source / "ref.fa.gz", tmp_path / "s.bam", sorted(source.glob("R?.fastq.gz"))
    pygpu("map", reference, *reads, "-o", bam, "--bisulfite", "directional", "--qc", "--device", device)
    theirs = counts(source / "bismark_pe.cov.gz")
    for flags in 0xF00, 0xB00:  # Bismark's counts include duplicates
        summary = call_methylation(reference, bam, tmp_path / "s", exclude_flags=flags, device=device)
        ours = counts(tmp_path / "s.bismark.cov.gz")
        deep = [site for site in ours.keys() & theirs.keys() if min(sum(ours[site]), sum(theirs[site])) >= 10]
        levels = ([table[site][0] / sum(table[site]) for site in deep] for table in (ours, theirs))
        assert len(deep) > 1000
        assert statistics.correlation(*levels) >= 0.98
        assert summary.cpg_methylation == pytest.approx(0.604, abs=0.015)
