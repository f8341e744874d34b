"""`pygpu methylation` against what Bismark made of real reads."""

import gzip
import math
import re
import statistics

import pysam
import pytest
from support.commands import pygpu
from support.samples.methylation import counts, findings, rows, sam_line, write_sample
from support.sequences import reverse_complement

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


def void_what_bismark_drops(bam, voided):
    """Bismark drops read 2 up to the 3' end of read 1. Where the two disagree or dovetail, give that part quality 0."""
    with pysam.AlignmentFile(bam) as file:
        reads, header = list(file), file.header
    firsts = {read.query_name: read for read in reads if read.is_read1}
    with pysam.AlignmentFile(voided, "wb0", header=header) as file:
        for read in reads:
            if read.is_read2 and (dropped := _dropped_unless_alike(firsts[read.query_name], read)):
                read.query_qualities = [0 if at in dropped else q for at, q in enumerate(read.query_qualities)]
            file.write(read)


def _dropped_unless_alike(first, second):
    low, high = (first.reference_start, math.inf) if first.is_reverse else (0, first.reference_end)
    dropped = {index: place for index, place in second.get_aligned_pairs(matches_only=True) if low <= place < high}
    ours, theirs, start = second.query_sequence, first.query_sequence, first.reference_start
    alike = (place >= start and ours[index] == theirs[place - start :][:1] for index, place in dropped.items())
    return {} if len(first.cigartuples) == 1 and all(alike) else dropped


@pytest.mark.parametrize(
    ("name", "layout"), [("bs_bwameth_capture", "pe"), ("bs_pigx_wgbs", "pe"), ("bs_pigx_wgbs", "se")]
)
def test_bismarks_alignments_give_bismarks_counts(real_reads, tmp_path, device, name, layout):
    source = real_reads / name
    (reference, bam), voided = rebuilt(source, layout, tmp_path), tmp_path / "voided.bam"
    void_what_bismark_drops(bam, voided)
    for file, quality, prefix in (voided, 1, tmp_path / "s"), (bam, 0, tmp_path / "whole"):
        call_methylation(
            reference, file, prefix, min_mapq=0, min_base_quality=quality, batch_size=200_000, device=device
        )
        assert findings(prefix) == []
    bismarks, whole = counts(source / f"bismark_{layout}.cov.gz"), counts(tmp_path / "whole.bismark.cov.gz")
    assert counts(tmp_path / "s.bismark.cov.gz") == bismarks
    assert all(whole[site][state] >= calls[state] for site, calls in bismarks.items() for state in (0, 1))
    assert sum(map(sum, whole.values())) <= 1.002 * sum(map(sum, bismarks.values()))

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
        assert findings(tmp_path / "s") == []
