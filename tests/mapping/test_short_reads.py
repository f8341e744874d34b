"""Short and damaged reads, and reads with N."""

import random

import pytest
from support.commands import records
from support.samples.planted import ONE, TWO, where
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement, substituted

from pygpu.mapping import Lane, map_reads
from pygpu.mapping.short.scoring import score_limits


def test_every_exact_read_of_18_to_29_bases_is_placed(place):
    spans = [(start, 18 + start % 12) for start in range(1000, 1240)]
    reads = [ONE[start : start + length] for start, length in spans]
    found = place(*reads, *map(reverse_complement, reads))
    assert list(map(where, found)) == [("one", start, f"{length}M") for start, length in spans] * 2
    assert min(record.mapping_quality for record in found) >= 30


@pytest.mark.parametrize("length", [30, 32, 40])
def test_one_mismatch_anywhere_hides_no_read(place, length):
    reads = [substituted(ONE[start : start + length], start % length) for start in range(200)]
    assert list(map(where, place(*reads))) == [("one", start, f"{length}M") for start in range(200)]


def test_ancient_reads_with_deaminated_ends(place):
    fragments = [ONE[start : start + 35] for start in range(0, 2000, 20)]
    damaged = [f"{bases[:3].replace('C', 'T')}{bases[3:-3]}{bases[-3:].replace('G', 'A')}" for bases in fragments]
    found = place(*damaged)
    assert [r.reference_start - r.query_alignment_start for r in found] == list(range(0, 2000, 20))


def test_short_foreign_reads_stay_unmapped(place):
    found = place(*(random_bases(18 + number % 45, f"foreign {number}") for number in range(2000)))
    assert sum(not record.is_unmapped for record in found) == 0


def test_a_larger_genome_needs_longer_reads():
    assert [score_limits(1, None, size, False).lowest for size in (5_000_000, 70_000_000, 3_100_000_000)] == [
        15,
        17,
        20,
    ]


def test_a_short_mate_is_placed_beside_its_partner(place):
    _, second = place(TWO[500:600], reverse_complement(substituted(TWO[880:900], 10)), pair=True)
    assert (where(second), second.is_proper_pair) == (("two", 880, "20M"), True)


def test_an_n_costs_one_point(place):
    (record,) = place(ONE[100:160] + "N" * 32 + ONE[192:250])
    assert (where(record), record.get_tag("AS"), record.mapping_quality) == (("one", 100, "150M"), 118 - 32, 60)


def test_an_n_costs_one_point_beside_a_gap(place):
    start = next(s for s in range(100, 200) if ONE[s + 99] != ONE[s + 102])
    (record,) = place(
        ONE[start : start + 40] + "N" * 20 + ONE[start + 60 : start + 100] + ONE[start + 103 : start + 153]
    )
    assert (where(record), record.get_tag("AS")) == (("one", start, "100M3D50M"), 130 - 20 - 9)


@pytest.mark.parametrize("period", [16, 20, 24])
def test_an_n_every_few_cycles(place, period):
    starts = range(0, 4000, 100)
    reads = ["".join("N" if n % period == period - 1 else ONE[start + n] for n in range(150)) for start in starts]
    assert list(map(where, place(*reads))) == [("one", start, "150M") for start in starts]


def test_n_does_not_carry_a_read_past_its_contig(place):
    found = place("NNNN" + TWO[:90], TWO[-90:] + "NNN")
    assert [(*where(r), r.get_tag("AS")) for r in found] == [("two", 0, "4S90M", 90), ("two", 2910, "90M3S", 90)]


def test_short_bisulfite_reads(device, tmp_path):
    rng, starts = random.Random(1), range(0, 3000, 30)
    reads = [(start, substituted(ONE[start : start + 36], rng.randrange(12, 24)).replace("C", "T")) for start in starts]
    (tmp_path / "r.fa").write_text(fasta_text({"one": ONE}))
    (tmp_path / "r.fq").write_text(fastq_text(reads))
    map_reads(tmp_path / "r.fa", [Lane(tmp_path / "r.fq")], tmp_path / "o.bam", bisulfite="directional", device=device)
    assert list(map(where, records(tmp_path / "o.bam"))) == [("one", start, "36M") for start in starts]
