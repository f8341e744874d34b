"""Reads planted at known places get exactly the right records."""

import pytest
from support.samples.planted import CONTIGS, COPY, FAMILY, HEAD, ONE, RIVALS, TAILS, TWINS, TWO, where
from support.sequences import random_bases, reverse_complement, substituted


def test_exact_reads_of_every_length_on_both_strands(place):
    lengths = [*range(30, 70), 150, 255, 256, 999, 1000]
    reads = [ONE[7 * length : 8 * length] for length in lengths]
    found = place(*reads, *map(reverse_complement, reads))
    assert list(map(where, found)) == [("one", 7 * length, f"{length}M") for length in lengths] * 2
    assert [(r.flag, r.query_sequence) for r in found] == [(flag, read) for flag in (0, 16) for read in reads]
    perfect = [(length, str(length), 60) for length in lengths]
    assert [(r.get_tag("AS"), r.get_tag("MD"), r.mapping_quality) for r in found] == perfect * 2


def test_short_empty_and_foreign_reads_are_kept_unmapped(place):
    reads = [ONE[100:117], "A", "N" * 100, random_bases(150, "foreign"), ""]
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
    best = place(*(COPY[start : start + 150] for start in range(90)))
    assert {record.mapping_quality for record in best} == {0}
    assert all(15 < sum(record.reference_start // 3000 == copy for record in best) < 45 for copy in range(3))
    assert [record.flag for record in place(COPY[100:250], ONE[:150], multi_mappers="unique")] == [4, 0]
    *copies, alone = place(COPY[100:250], ONE[:150], multi_mappers="all")
    assert {record.reference_start for record in copies} == homes
    assert [(r.is_secondary, r.get_tag("NH")) for r in (*copies, alone)] == [
        (False, 3),
        (True, 3),
        (True, 3),
        (False, 1),
    ]


def test_copies_of_a_multi_mapper_are_placed_alike_despite_errors_and_trimming(place):
    for start in range(0, 300, 100):
        read = reverse_complement(FAMILY[start // 2 : start // 2 + 150])
        found = place(*(substituted(read, 5 * copy)[: 150 - copy] for copy in range(20)))
        assert sum(record.is_duplicate for record in found) == 19


def test_either_mate_of_a_repeated_fragment_may_be_read_1(place):
    for start in range(0, 600, 150):
        mates = COPY[start : start + 100], reverse_complement(COPY[start + 300 : start + 400])
        assert [*map(where, place(*mates, pair=True))] == [*map(where, place(*mates[::-1], pair=True))][::-1]


def test_a_poor_base_tells_less_between_two_places(place):
    mapqs = [place((ONE[15000:15150], "F" * 70 + chr(33 + q) + "F" * 79))[0].mapping_quality for q in (37, 25, 11, 2)]
    assert mapqs == [30, 25, 13, 0]


@pytest.mark.parametrize("turn", [str, reverse_complement])
def test_two_poor_mismatches_are_likelier_than_one_good_one(place, turn):
    bases, qualities = substituted(TWINS[0], 30), "".join("#" if base in (70, 110) else "F" for base in range(150))
    (record,) = place((turn(bases), qualities if turn is str else qualities[::-1]))
    assert (where(record), record.get_tag("AS"), record.get_tag("XS")) == (("twins", 150, "150M"), 140, 145)


def test_xa_lists_up_to_five_places_with_four_fifths_of_the_score(place):
    start = next(s for s in range(100, 200) if COPY[s + 59] != COPY[s + 62])
    near, gapped, many, lone = place(
        ONE[15000:15150], COPY[start : start + 60] + COPY[start + 63 : start + 153], FAMILY[:150], ONE[:150]
    )
    assert near.get_tag("XA") == "near,+1,150M,1;"
    own = f"copies,{'-' if gapped.is_reverse else '+'}{gapped.reference_start + 1},{gapped.cigarstring},3"
    listed = sorted([own, *gapped.get_tag("XA").split(";")[:-1]], key=lambda item: abs(int(item.split(",")[1])))
    assert listed[:2] == [f"copies,+{origin + start + 1},60M3D90M,3" for origin in (0, 3000)]
    assert [item.split(",")[1] for item in listed[2:]] == [f"-{7000 - start - 152}"]
    assert [many.has_tag("XA"), lone.has_tag("XA")] == [False, False]


def test_xs_is_the_highest_score_even_if_that_alignment_is_clipped(place):
    (record,) = place(RIVALS[0])
    assert (record.get_tag("XS"), record.get_tag("XA")) == (122, "rivals,+165,14S122M14S,0;")


def test_ms_is_the_sum_of_the_mates_good_qualities(place):
    found = place((TWO[500:600], "0" * 50 + "/" * 50), ("ACGT", "FFFF"), pair=True)
    assert [record.get_tag("ms") for record in found] == [4 * 37, 50 * 15]
    assert not place(ONE[:100])[0].has_tag("ms")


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


def test_copies_that_were_not_extended_still_tie(place):
    """Of twenty copies with one start, only one has the read's end, which lies beyond a gap and has no seed."""
    found = place(*(HEAD + tail[2:] for tail in TAILS))
    assert [r.mapping_quality for n, r in enumerate(found) if r.reference_start != 200 * n and r.mapping_quality] == []


def test_a_long_read_with_many_indels_stays_whole(place):
    (record,) = place("".join(ONE[start : start + 160] for start in range(3000, 4050, 175)))
    assert (record.reference_start, record.reference_length, record.get_tag("NM")) == (3000, 1035, 75)


def test_mates_that_face_outwards_once_clipped_are_not_proper(place):
    forward = random_bases(100, "junk") + TWO[1000:1050]
    reverse = reverse_complement(TWO[900:950] + random_bases(100, "more junk"))
    assert [(r.is_unmapped, r.is_proper_pair) for r in place(forward, reverse, pair=True)] == [(False, False)] * 2
