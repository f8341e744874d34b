"""The pileup, through a consumer that needs every base, quality, indel and clip: against a naive count and htslib's."""

import random
from collections import Counter

import pysam
import pytest
from support.base_counts import count_alleles
from support.commands import records
from support.samples.methylation import awkward_sample, sam_line, write_sample
from support.sequences import random_bases

from pygpu.pileup.filters import ReadFilters
from pygpu.runtime.backends.choice import open_backend

FILTERS = ReadFilters(min_mapq=10, exclude_flags=0xF00)
BATCH_SIZES = [100, 3000, 1 << 22]


def counted(device, fasta, bam, batch_bytes, filters=FILTERS, **options):
    with open_backend(device, 2) as backend:
        return count_alleles(backend, fasta, bam, batch_bytes, filters, **options)


def naive_counts(contigs, bam, filters=FILTERS, min_quality=0, mates_once=True):
    found, claimed = Counter(), set()
    for read in sorted(records(bam), key=lambda read: read.is_read2):
        if read.flag & (4 | filters.exclude_flags) or read.mapq < filters.min_mapq or not read.query_sequence:
            continue
        if filters.include_flags and not read.flag & filters.include_flags:
            continue
        genome, bases = contigs[read.reference_name], read.query_sequence
        qualities, position, index, shown = read.query_qualities or [255] * len(bases), read.reference_start, 0, []
        for kind, length in (("MIDNSHP=X"[kind], length) for kind, length in read.cigartuples):
            if kind in "IS":
                shown.append((max(position - 1, read.reference_start), "insertion" if kind == "I" else "clip", 1))
            for step in range(min(length, len(genome) - position) * (kind in "M=XD")):
                if kind == "D":
                    shown.append((position + step, "deletion", 1))
                elif qualities[index + step] >= min_quality:
                    base = bases[index + step].replace("=", genome[position + step])
                    shown.append((position + step, base if base in "ACGT" else "N", 1))
                    shown.append((position + step, "quality", qualities[index + step]))
            position, index = position + length * (kind in "M=XDN"), index + length * (kind in "M=XIS")
        is_mate = mates_once and read.is_paired
        for at, channel, amount in shown:
            if at < len(genome) and not (is_mate and read.is_read2 and (read.query_name, at) in claimed):
                found[read.reference_name, at, channel] += amount
            if is_mate and not read.is_read2 and channel not in ("insertion", "clip"):
                claimed.add((read.query_name, at))
    return +found


def htslib_counts(bam, **options):
    found = Counter()
    pysam.index(str(bam))
    with pysam.AlignmentFile(str(bam)) as file:
        settings = {"flag_filter": 0xF04, "min_mapping_quality": 10, "compute_baq": False, "ignore_orphans": False}
        for column in file.pileup(stepper="samtools", **settings, **options):
            for entry in column.pileups:
                where, read = (column.reference_name, column.reference_pos), entry.alignment
                if not entry.is_refskip:
                    found[*where, "deletion" if entry.is_del else read.query_sequence[entry.query_position]] += 1
                if not entry.is_del:
                    found[*where, "quality"] += read.query_qualities[entry.query_position]
                found[*where, "insertion"] += entry.indel > 0
    return +found


def without(counts, *channels):
    return {key: count for key, count in counts.items() if key[2] not in channels}


@pytest.mark.parametrize("batch_bytes", BATCH_SIZES)
@pytest.mark.parametrize(
    "options",
    [{"min_quality": 20}, {"mates_once": False}, {"filters": ReadFilters(0, 0x200, 0x410)}],
    ids=["mates once", "mates twice", "other filters"],
)
def test_awkward_alignments_give_the_naive_counts(tmp_path, device, batch_bytes, options):
    contigs, fasta, bam = awkward_sample(tmp_path, 5, fragments=250)
    expected = naive_counts(contigs, bam, **options)
    assert {channel for *_, channel in expected} == {*"ACGTN", "quality", "deletion", "insertion", "clip"}
    assert counted(device, fasta, bam, batch_bytes, **options) == expected


def sequenced(rng, haplotype, start, operations, gaps):
    """Return a CIGAR with about so many operations, and its bases."""
    cigar, bases = ["3S"], ["TTT"]
    for number in range(operations):
        kind, length = (rng.choice(gaps), rng.randint(1, 3)) if number % 2 else ("M", rng.randint(1, 12))
        cigar.append(f"{length}{kind}")
        bases.append(haplotype[start : start + length] if kind == "M" else "G" * length * (kind == "I"))
        start += length * (kind != "I")
    return "".join(cigar), "".join(bases)


def overlapping_pairs(folder, pairs, operations, gaps):
    """Mates agree on a haplotype that differs from the reference, and either may come first."""
    rng, lines = random.Random(1), []
    contigs = {name: random_bases(600 + 5 * operations, seed) for seed, name in enumerate("ab")}
    for number in range(pairs):
        contig, left = rng.choice("ab"), rng.randrange(300)
        haplotype = contigs[contig].replace(rng.choice(["AC", "GT"]), "CA")
        starts = [left, left + rng.randrange(60)][:: 1 if number % 2 else -1]
        for flag, start, mate in zip((99, 147), starts, starts[::-1], strict=True):
            cigar, bases = sequenced(rng, haplotype, start, operations, gaps)
            qualities = "".join(rng.choices("5?I", k=len(bases)))
            lines.append(sam_line(f"r{number}", flag, contig, start, cigar, bases, mate=mate, qualities=qualities))
    return contigs, *write_sample(folder, contigs, lines)


@pytest.mark.parametrize("batch_bytes", BATCH_SIZES)
def test_bases_and_indels_are_those_of_htslibs_pileup(tmp_path, device, batch_bytes):
    _, fasta, bam = overlapping_pairs(tmp_path, 100, 11, "IDN")
    ours = counted(device, fasta, bam, batch_bytes, mates_once=False)
    assert without(ours, "clip") == htslib_counts(bam, min_base_quality=0, ignore_overlaps=False)


@pytest.mark.parametrize("batch_bytes", BATCH_SIZES)
def test_mates_that_agree_count_once_as_in_htslib(tmp_path, device, batch_bytes):
    """Qualities differ, since htslib adds those of the two mates."""
    _, fasta, bam = overlapping_pairs(tmp_path, 100, 11, "M")
    ours, theirs = counted(device, fasta, bam, batch_bytes), htslib_counts(bam, min_base_quality=1)
    assert without(ours, "clip", "quality") == without(theirs, "quality")
    assert ours != counted(device, fasta, bam, batch_bytes, mates_once=False)


@pytest.mark.parametrize("batch_bytes", [20_000, 1 << 22])
def test_long_mates_whose_cigars_are_in_the_cg_tag(tmp_path, device, batch_bytes):
    contigs, fasta, bam = overlapping_pairs(tmp_path, 1, 66_001, "ID")
    assert all(len(read.cigartuples) > 65_535 and read.query_length > 200_000 for read in records(bam))
    assert counted(device, fasta, bam, batch_bytes) == naive_counts(contigs, bam)
