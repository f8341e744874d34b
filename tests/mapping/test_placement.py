"""Reads planted at known places get exactly the right records."""

import random

import pytest
from support.commands import records
from support.sequences import fasta_text, fastq_text, random_bases, reverse_complement, substituted

from pygpu.mapping import Lane, map_reads

ONE, TWO, COPY = random_bases(20000, "one"), random_bases(3000, "two"), random_bases(1000, "copy")
FAMILY = random_bases(300, "family")
CONTIGS = {
    "one": ONE,
    "two": TWO,
    "copies": COPY + random_bases(2000, "a") + COPY + random_bases(2000, "b") + reverse_complement(COPY),
    "family": "".join(random_bases(500, copy) + FAMILY for copy in range(40)),
    "tandem": random_bases(500, "e") + random_bases(20, "unit") * 13 + random_bases(500, "f"),
    "near": substituted(ONE[15000:15150], 70),
    "odd": random_bases(100, "c").lower() + "RN" + random_bases(100, "d"),
}


@pytest.fixture
def place(device, tmp_path):
    """Map single reads, or one pair beside 200 ordinary ones. Return their records in the order of input."""
    (tmp_path / "r.fa").write_text(fasta_text(CONTIGS))

    def place(*reads, pair=False, **options):
        named = [(0 if pair else number, bases) for number, bases in enumerate(reads)]
        rng = random.Random(1)
        for number in range(200 * pair):
            start = rng.randrange(14000)
            fragment = ONE[start : start + round(rng.gauss(400, 40))]
            named += [(f"x{number}", fragment[:100]), (f"x{number}", reverse_complement(fragment)[:100])]
        (tmp_path / "r.fq").write_text(fastq_text(named))
        map_reads(
            tmp_path / "r.fa", [Lane(tmp_path / "r.fq", interleaved=pair)], tmp_path / "o.bam", device=device, **options
        )
        found = [record for record in records(tmp_path / "o.bam") if record.query_name.isdigit()]
        return sorted(found, key=lambda record: (int(record.query_name), record.is_read2, record.flag & 0x900))

    return place


def where(record):
    return record.reference_name, record.reference_start, record.cigarstring


def test_exact_reads_of_every_length_on_both_strands(place):
    lengths = [*range(30, 70), 150, 255, 256, 999, 1000]
    reads = [ONE[7 * length : 8 * length] for length in lengths]
    found = place(*reads, *map(reverse_complement, reads))
    assert list(map(where, found)) == [("one", 7 * length, f"{length}M") for length in lengths] * 2
    assert [(r.flag, r.query_sequence) for r in found] == [(flag, read) for flag in (0, 16) for read in reads]
    perfect = [(length, str(length), 60) for length in lengths]
    assert [(r.get_tag("AS"), r.get_tag("MD"), r.mapping_quality) for r in found] == perfect * 2


def test_short_empty_and_foreign_reads_are_kept_unmapped(place):
    reads = [ONE[100:129], "A", "N" * 100, random_bases(150, "foreign"), ""]
    found = place(*reads)
    assert [(r.flag, r.reference_id, r.query_sequence or "") for r in found] == [(4, -1, read) for read in reads]


@pytest.mark.parametrize("size", [1, 2, 10, 25, 40, 60])
def test_indels(place, size):
    start = next(s for s in range(1000, 2000) if ONE[s + 99] != ONE[s + 99 + size] and ONE[s + 99] != "G")
    deleted = ONE[start : start + 100] + ONE[start + 100 + size : start + 200 + size]
    inserted = ONE[start : start + 100] + random_bases(size - 1, size) + "G" + ONE[start + 100 : start + 200]
    found = place(deleted, reverse_complement(inserted))
    assert list(map(where, found)) == [("one", start, f"100M{size}{kind}100M") for kind in "DI"]
    assert [(r.get_tag("NM"), r.get_tag("AS"), r.mapping_quality) for r in found] == [(size, 194 - size, 60)] * 2
    assert found[0].get_tag("MD") == f"100^{ONE[start + 100 : start + 100 + size]}100"


def test_an_indel_too_near_the_end_for_a_seed(place):
    start = next(s for s in range(1000, 2000) if ONE[s + 137] != ONE[s + 140])
    assert where(*place(ONE[start : start + 138] + ONE[start + 141 : start + 153])) == ("one", start, "138M3D12M")


def test_a_long_deletion_before_an_end_that_has_no_seed(place):
    start = next(s for s in range(1000, 2000) if ONE[s + 89] != ONE[s + 124])
    end = substituted(ONE[start + 125 : start + 205], 15, 31, 47, 63)
    assert where(*place(ONE[start : start + 90] + end)) == ("one", start, "90M35D80M")


def test_one_wrong_base_at_an_end_is_kept_but_an_adapter_is_clipped(place):
    read = ONE[500:650]
    kept, clipped = place(substituted(read, 0, 149), substituted(read, *range(110, 150)))
    assert (where(kept), kept.get_tag("MD")) == (("one", 500, "150M"), f"0{read[0]}148{read[149]}0")
    assert where(clipped) == ("one", 500, "110M40S")


@pytest.mark.parametrize("overhang", [1, 2, 60])
def test_no_alignment_leaves_its_contig(place, overhang):
    found = place(ONE[-overhang:] + TWO[:90], TWO[-90:] + "T" * overhang)
    found = [record for record in found if not record.is_supplementary]
    assert list(map(where, found)) == [("two", 0, f"{overhang}S90M"), ("two", 2910, f"90M{overhang}S")]
    assert [record.get_tag("AS") for record in found] == [90, 90]


def test_lower_case_and_iupac_bases(place):
    read = CONTIGS["odd"][50:100] + "AN" + CONTIGS["odd"][102:130] + "y" + CONTIGS["odd"][131:150]
    (record,) = place(reverse_complement(read.upper()).lower())
    assert (where(record), record.query_sequence) == (("odd", 50, "100M"), read.upper())
    assert (record.get_tag("NM"), record.get_tag("MD")) == (3, f"50R0N28{CONTIGS['odd'][130]}19")


def test_a_chimeric_read_gets_a_supplementary_record(place):
    start = next(
        s
        for s in range(1000, 2000)
        if reverse_complement(TWO[s + 59]) != ONE[390] and reverse_complement(TWO[s + 60]) != ONE[389]
    )
    primary, other = place(ONE[300:390] + reverse_complement(TWO[start : start + 60]))
    assert (primary.flag, where(primary)) == (0, ("one", 300, "90M60S"))
    assert (other.flag, where(other), other.query_sequence) == (2064, ("two", start, "60M90H"), TWO[start : start + 60])
    assert (primary.get_tag("SA"), other.get_tag("SA")) == (f"two,{start + 1},-,60M90S,60,0;", "one,301,+,90M60S,60,0;")


def test_a_suboptimal_alignment_lowers_mapq(place):
    (record,) = place(ONE[15000:15150])
    assert (where(record), record.get_tag("XS"), record.mapping_quality) == (("one", 15000, "150M"), 145, 30)


def test_the_three_rules_for_multi_mappers(place):
    homes = {100, 3100, 6750}
    best = place(*[COPY[100:250]] * 90)
    assert {record.mapping_quality for record in best} == {0}
    assert all(15 < sum(record.reference_start == home for record in best) < 45 for home in homes)
    assert [record.flag for record in place(COPY[100:250], ONE[:150], multi_mappers="unique")] == [4, 0]
    *copies, alone = place(COPY[100:250], ONE[:150], multi_mappers="all")
    assert {record.reference_start for record in copies} == homes
    assert [(r.is_secondary, r.get_tag("NH")) for r in (*copies, alone)] == [
        (False, 3),
        (True, 3),
        (True, 3),
        (False, 1),
    ]


def test_a_pair_has_its_mate_fields(place):
    first, second = place(reverse_complement(TWO[800:900]), TWO[500:600], pair=True)
    assert [(r.flag, r.next_reference_start, r.template_length) for r in (first, second)] == [
        (83, 500, -400),
        (163, 800, 400),
    ]
    assert [(r.get_tag("MC"), r.get_tag("MQ")) for r in (first, second)] == [("100M", 60)] * 2


def test_an_unmapped_mate_stands_at_its_partner(place):
    found = place(reverse_complement(TWO[800:900]), "ACGT", pair=True)
    assert [(r.flag, r.reference_name, r.reference_start, r.next_reference_start) for r in found] == [
        (89, "two", 800, 800),
        (165, "two", 800, 800),
    ]


@pytest.mark.parametrize("mate", [reverse_complement(TWO[2500:2600]), TWO[800:900], reverse_complement(ONE[800:900])])
def test_far_parallel_or_split_pairs_are_not_proper(place, mate):
    assert [(r.is_unmapped, r.is_proper_pair) for r in place(TWO[500:600], mate, pair=True)] == [(False, False)] * 2


def test_a_unique_mate_places_a_repeat(place):
    copies = CONTIGS["copies"]
    _, second = place(copies[2800:2900], reverse_complement(copies[3100:3200]), pair=True)
    assert (second.reference_start, second.is_proper_pair, second.mapping_quality) == (3100, True, 41)


def test_a_mate_with_no_seed_is_rescued(place):
    mate = reverse_complement(substituted(TWO[800:900], *range(8, 100, 12)))
    assert place(mate)[0].is_unmapped
    _, second = place(TWO[500:600], mate, pair=True)
    assert (where(second), second.is_proper_pair, second.get_tag("NM")) == (("two", 800, "100M"), True, 8)


@pytest.mark.parametrize("copy", [0, 13, 27, 39])
def test_a_unique_mate_places_a_repeat_that_has_an_indel(place, copy):
    start = 800 * copy + 510
    read = reverse_complement(FAMILY[10:90] + FAMILY[92:162])
    _, second = place(CONTIGS["family"][start - 250 : start - 100], read, pair=True)
    assert (second.reference_start, second.is_proper_pair, second.get_tag("AS")) == (start, True, 142)


def test_an_indel_does_not_hide_the_ties_in_a_tandem_repeat(place):
    tandem = CONTIGS["tandem"]
    found = place(*(tandem[530 : 530 + cut] + tandem[531 + cut : 681] for cut in range(35, 120, 7)))
    assert {(record.get_tag("AS"), record.mapping_quality) for record in found} == {(143, 0)}


def test_a_long_read_with_many_indels_stays_whole(place):
    (record,) = place("".join(ONE[start : start + 160] for start in range(3000, 4050, 175)))
    assert (record.reference_start, record.reference_length, record.get_tag("NM")) == (3000, 1035, 75)


def test_mates_that_face_outwards_once_clipped_are_not_proper(place):
    forward = random_bases(100, "junk") + TWO[1000:1050]
    reverse = reverse_complement(TWO[900:950] + random_bases(100, "more junk"))
    assert [(r.is_unmapped, r.is_proper_pair) for r in place(forward, reverse, pair=True)] == [(False, False)] * 2
