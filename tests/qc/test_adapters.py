"""Adapter detection and trimming: of pairs by their overlap, and of single reads by sequence."""

import gzip
import random

import pytest
from support.samples.qc import NO_FILTERS, TRUSEQ, cleaned, cleaned_files, lengths, read_through
from support.sequences import hard_sample, random_bases, reverse_complement, substituted

from pygpu.qc.adapters import detection
from pygpu.qc.adapters.known import KNOWN_ADAPTERS

INSERTS = [*range(1, 260)] * 4
UNHEARD_OF = random_bases(50, "first adapter"), random_bases(50, "second adapter")
NEXTERA, INDEX_AND_P7 = "CTGTCTCTTATACACATCTCCGAGCCCACGAG", "CGATGTTTATCTCGTATGCCGTCTTCTGCTTG"
SITE = random_bases(40, "site")


def adapters_of(found):
    return [(adapter["mate"], adapter["sequence"]) for adapter in found.metrics["adapter_cutting"]["adapters"]]


@pytest.mark.parametrize("length", [36, 100, 251])
def test_pairs_are_cut_at_every_insert_size(device, tmp_path, length):
    found = cleaned(tmp_path, read_through(INSERTS, length=length), *NO_FILTERS, "--device", device)
    assert lengths(found.mates[0]) == lengths(found.mates[1]) == [min(insert, length) for insert in INSERTS]
    assert adapters_of(found) == [(1, TRUSEQ[0][:32]), (2, TRUSEQ[1][:32])]
    assert found.metrics["insert_size"]["histogram"] == [0] + [4] * min(259, 2 * length - 25)


def test_pairs_with_errors_are_cut_at_the_right_base(device, tmp_path):
    found = cleaned(tmp_path, read_through(INSERTS, errors=0.02), *NO_FILTERS, "--device", device)
    excess = [length - min(insert, 100) for length, insert in zip(lengths(found.mates[0]), INSERTS, strict=True)]
    assert min(excess) == 0
    assert excess.count(0) > 0.99 * len(excess)


def test_the_overlap_alone_finds_an_unknown_adapter(device, tmp_path):
    inserts = range(25, 200)
    found = cleaned(tmp_path, read_through(inserts, UNHEARD_OF), "--device", device)
    assert adapters_of(found) == []
    assert lengths(found.mates[0]) == lengths(found.mates[1]) == [min(insert, 100) for insert in inserts]


def test_mates_of_unequal_lengths(device, tmp_path):
    first, second = read_through(INSERTS)
    mates = [(title, bases[:60], qualities[:60]) for title, bases, qualities in first], second
    found = cleaned(tmp_path, mates, *NO_FILTERS, "--device", device)
    assert list(map(lengths, found.mates)) == [[min(insert, length) for insert in INSERTS] for length in (60, 100)]


def test_a_mate_that_failed_does_not_hide_the_adapter(tmp_path):
    first, second = read_through([50] * 20)
    found = cleaned(tmp_path, [first, [(title, "N" * 100, "#" * 100) for title, _, _ in second]], "--keep-unpaired")
    assert lengths(found.unpaired) == [50] * 20


def both_ends(fragments):
    return [[("r", strand(bases)[:100], "F" * 100) for bases in fragments] for strand in (str, reverse_complement)]


@pytest.mark.parametrize("adapters", [TRUSEQ, UNHEARD_OF], ids=["known", "unknown"])
def test_pairs_that_start_and_end_with_one_repeat_stay_whole_among_read_through(device, tmp_path, adapters):
    repeats = both_ends([SITE + random_bases(200, number) + SITE for number in range(50)])
    mates = [own + others for own, others in zip(repeats, read_through(range(30, 100), adapters), strict=True)]
    for reads in cleaned(tmp_path, mates, "--device", device).mates:
        assert lengths(reads) == [100] * 50 + [*range(30, 100)]


def test_an_adapter_that_many_overlaps_show_also_cuts_dimers(device, tmp_path):
    found = cleaned(tmp_path, read_through([0, *INSERTS], UNHEARD_OF), *NO_FILTERS, "--device", device)
    assert adapters_of(found) == [(1, UNHEARD_OF[0][:32]), (2, UNHEARD_OF[1][:32])]
    assert lengths(found.mates[0]) == lengths(found.mates[1]) == [0] + [min(insert, 100) for insert in INSERTS]


def test_an_amplicon_is_cut_though_few_bases_of_an_unknown_adapter_show(device, tmp_path):
    mates = [reads * 20 for reads in read_through([97], UNHEARD_OF)]
    assert list(map(lengths, cleaned(tmp_path, mates, "--device", device).mates)) == [[97] * 20] * 2


def test_pairs_are_cut_at_a_known_adapter_that_the_first_reads_lack(device, tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "TEMPLATES_TO_LEARN_FROM", 10)
    found = cleaned(tmp_path, read_through([300] * 10 + [40, 95]), "--device", device)
    assert lengths(found.mates[0]) == [100] * 10 + [40, 95]


@pytest.mark.parametrize("unit", ["A", "CA", "GGAAT", random_bases(31, 5), random_bases(171, 5)])
def test_a_tandem_repeat_is_not_taken_for_read_through(device, tmp_path, unit):
    mates = both_ends([(unit * 600)[size % 37 :][:size] for size in range(300, 500)])
    assert cleaned(tmp_path, mates, "--device", device).mates == mates


@pytest.mark.parametrize("adapter", KNOWN_ADAPTERS)
def test_each_known_adapter_is_detected_in_single_reads(tmp_path, adapter):
    found = cleaned(tmp_path, read_through([40] * 3 + [200] * 1000, (adapter, adapter))[:1])
    assert adapters_of(found) == [(1, adapter)]
    assert lengths(found.mates[0])[:3] == [40] * 3


@pytest.mark.parametrize("adapter", ["CTGTAGGCACCATCAAT", "AACTGTAGGCACCATCAAT"], ids=["linker", "QIAseq"])
def test_the_cloning_linker_and_qiaseqs_adapter_that_ends_in_it_are_told_apart(tmp_path, adapter):
    inserts = [26 + number % 8 for number in range(500)]
    found = cleaned(tmp_path, read_through(inserts, (adapter, adapter))[:1])
    assert adapters_of(found) == [(1, adapter)]
    assert lengths(found.mates[0]) == inserts


def test_an_unknown_adapter_is_detected_in_single_reads(device, tmp_path):
    inserts = [random.Random(number).randint(20, 400) for number in range(3000)]
    found = cleaned(tmp_path, read_through(inserts, UNHEARD_OF, errors=0.003)[:1], "--device", device)
    assert adapters_of(found) == [(1, UNHEARD_OF[0][:32])]
    cut = [length == insert for length, insert in zip(lengths(found.mates[0]), inserts, strict=True) if insert < 85]
    assert sum(cut) > 0.99 * len(cut)


@pytest.mark.parametrize("common", [UNHEARD_OF[0][:32], NEXTERA])
def test_a_rare_and_a_common_adapter_are_both_detected(tmp_path, common):
    inserts = [20 + number % 40 for number in range(1000)]
    reads = read_through([40] * 2)[0] + read_through(inserts, [common + INDEX_AND_P7] * 2, seed=1)[0]
    found = cleaned(tmp_path, [reads])
    assert adapters_of(found) == [(1, common), (1, TRUSEQ[0][:32])]
    assert lengths(found.mates[0]) == [40, 40, *inserts]


def test_repeats_and_primers_are_not_taken_for_adapters(tmp_path):
    _, first, _ = hard_sample(tmp_path, pairs=6000)
    assert adapters_of(cleaned_files(tmp_path, [first])) == []
    amplicons = [("r", UNHEARD_OF[0] + random_bases(50, number), "F" * 100) for number in range(1000)]
    assert cleaned(tmp_path, [amplicons]).mates == [amplicons]


@pytest.mark.parametrize(
    ("after", "cut"),
    [
        (TRUSEQ[0], True),
        (TRUSEQ[0].lower(), True),
        (substituted(TRUSEQ[0], 0, 9, 20), True),
        (TRUSEQ[0][:3] + "N" + TRUSEQ[0][4:], True),
        (TRUSEQ[0][:5], True),
        (TRUSEQ[0][:4], False),
        (TRUSEQ[0][:7] + "TTTTTTTTTTTTTT", False),
        (UNHEARD_OF[1], True),
    ],
)
def test_given_adapters_in_a_single_read(device, tmp_path, after, cut):
    read = "r", "CCTTCCATCTCATTCCACTCCTTCACTTCC" + after, "F" * (30 + len(after))
    options = "--adapter-sequence", TRUSEQ[0], "--adapter-sequence", UNHEARD_OF[1].lower(), "--device", device
    assert lengths(cleaned(tmp_path, [[read]], *options).mates[0]) == [30 if cut else len(read[1])]


@pytest.mark.parametrize("inserted", [0, 1], ids=["deletion", "insertion"])
def test_an_adapter_with_an_indel_is_cut_at_its_start(device, tmp_path, inserted):
    fragment, adapter = "CCTTCCATCTCATTCCACTCCTTCACTTCC", TRUSEQ[0]
    changed = [adapter[:place] + "T" * inserted + adapter[place + 1 - inserted :] for place in range(3, 30)]
    reads = [("r", (fragment + after)[:70], "F" * 70) for after in changed]
    found = cleaned(tmp_path, [reads], "--adapter-sequence", adapter, "--device", device)
    assert lengths(found.mates[0]) == [30] * len(reads)


def test_adapter_dimers_are_dropped_as_too_short(tmp_path):
    found = cleaned(tmp_path, read_through([0] * 10 + [300] * 30))
    assert found.metrics["filtering_result"]["too_short_reads"] == 20
    assert lengths(found.mates[0]) == [100] * 30


def test_disabled_trimming_still_gives_insert_sizes(tmp_path):
    mates = list(read_through([60] * 10))
    found = cleaned(tmp_path, mates, "--disable-adapter-trimming")
    assert (found.mates, found.metrics["insert_size"]["peak"]) == (mates, 60)


def test_nextera_is_found_unaided_in_real_reads(device, tmp_path, real_reads):
    path = real_reads / "trim_noref" / "nextera_100K.fastq.gz"
    found = cleaned_files(tmp_path, [path], "--device", device)
    assert all(sequence.startswith("CTGTCTCTTATACACATCT") for _, sequence in adapters_of(found))
    assert sum(b"CTGTCTCTTATA" in line for line in gzip.decompress(path.read_bytes()).splitlines()[1::4]) == 1960
    assert not any("CTGTCTCTTATA" in bases for _, bases, _ in found.mates[0])


def test_satellite_dna_is_not_taken_for_an_adapter_in_real_reads(tmp_path, real_reads):
    found = cleaned_files(tmp_path, [real_reads / "trim_noref" / "SRR020138_wgbs_10K.fastq.gz"])
    assert {sequence for _, sequence in adapters_of(found)} <= set(KNOWN_ADAPTERS)
