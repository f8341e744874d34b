"""pygpu map --bisulfite"""

import gzip
import json
import random
import re
from collections import Counter

import pytest
from support.commands import PYGPU, mapped_lines, picard, pygpu, records, run
from support.folders import STORED
from support.samples.bisulfite import library, mates_of, treated
from support.sequences import fasta_text, fastq_text, hard_sample, random_bases, reverse_complement, substituted

GENOME = random_bases(30_000, 11)
LIBRARIES = {"directional": ["OT", "OB"], "pbat": ["CTOT", "CTOB"], "non-directional": ["OT", "OB", "CTOT", "CTOB"]}
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


@pytest.fixture
def mapping(tmp_path, device):
    """Map lists of reads to a genome. Return the records and the log."""

    def mapped(genome, files, *options):
        (tmp_path / "ref.fa").write_text(fasta_text({"first": random_bases(500, 12), "c": genome}))
        paths = [tmp_path / f"{number}.fq" for number in range(len(files))]
        for path, reads in zip(paths, files, strict=True):
            path.write_text(fastq_text(reads))
        log = pygpu("map", tmp_path / "ref.fa", *paths, "-o", tmp_path / "o.bam", "--device", device, *options).stderr
        return records(tmp_path / "o.bam"), log

    return mapped


def naive_calls(record, genome):
    calls, is_ob = ["."] * record.query_length, record.get_tag("XG") == "GA"
    for place, position in record.get_aligned_pairs(matches_only=True):
        base, ahead = record.query_sequence[place], genome[position : position + 3].ljust(3, "N")
        if is_ob:
            base, ahead = map(reverse_complement, (base, genome[max(0, position - 2) : position + 1].rjust(3, "N")))
        if ahead[0] == "C" and base in "CT":
            letter = "z" if ahead[1] == "G" else "u" if ahead.strip("ACGT") else "x" if ahead[2] == "G" else "h"
            calls[place] = letter.upper() if base == "C" else letter
    return "".join(calls)


@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize("kind", LIBRARIES)
def test_every_library_is_found_and_placed(mapping, tmp_path, kind, mates):
    files = library(GENOME, LIBRARIES[kind], 400)[:mates]
    found, log = mapping(GENOME, files, "--bisulfite", "auto")
    assert f"is mapped as a {kind} library" in log
    assert "warning" not in log.lower()
    assert len(found) == 400 * mates
    for record in found:
        number, origin, start, end = record.query_name.split(":")
        is_original = origin.startswith("CT") == record.is_read2
        assert record.is_reverse == (origin.endswith("OB") == is_original)
        assert record.reference_start == (int(end) - 100 if record.is_reverse else int(start))
        assert (record.cigarstring, record.get_tag("AS"), record.mapping_quality) == ("100M", 100, 60)
        assert record.is_proper_pair == (mates == 2)
        assert record.get_forward_sequence() == files[record.is_read2][int(number)][1]
        assert [name for name, _ in record.tags[:5]] == ["NM", "MD", "XM", "XR", "XG"]
        assert record.get_tag("XR") == ("CT" if is_original else "GA")
        assert record.get_tag("XG") == ("GA" if origin.endswith("OB") else "CT")

    metrics = json.loads((tmp_path / "o.mapping.json").read_text())["bisulfite"]
    assert Counter(metrics["strands"]) == Counter(name.split(":")[1] for name, _ in files[0])
    assert mapping(GENOME, files, "--bisulfite", kind)[0] == found


@pytest.mark.parametrize("reverse", [False, True])
def test_a_t_on_a_c_is_free_and_not_the_reverse(mapping, reverse):
    """The reference has two copies that are the same once Cs are converted to Ts."""
    unit = GENOME[1000:1050] + "ACA" + GENOME[1050:1097]
    other, flip = unit[:51] + "T" + unit[52:], reverse_complement if reverse else str
    genome = GENOME[:500] + flip(unit) + GENOME[2000:2500] + flip(other) + GENOME[3000:3500]
    reads = [("C", unit), ("T", other), ("gapped", other[:25] + other[28:])]
    found = {record.query_name: record for record in mapping(genome, [reads], "--bisulfite", "directional")[0]}
    assert (found["C"].reference_start, found["C"].get_tag("AS"), found["C"].get_tag("XS")) == (500, 100, 95)
    assert found["C"].mapping_quality >= 20
    assert (found["T"].mapping_quality, found["T"].get_tag("AS"), found["T"].get_tag("XS")) == (0, 100, 100)
    assert (found["gapped"].mapping_quality, found["gapped"].get_tag("AS")) == (0, 97 - 9)


def test_a_mate_that_fails_leaves_the_other_and_a_poor_one_is_rescued(mapping):
    first, second = library(GENOME, ["OT", "OB"], 60)
    second[0] = second[0][0], random_bases(100, 13)
    flipped = "".join(
        "T" if place % 12 == 6 and base in "AG" else "A" if place % 12 == 6 else base
        for place, base in enumerate(second[1][1])
    )
    second[1] = second[1][0], flipped
    found = mapping(GENOME, [first, second], "--bisulfite", "directional")[0]
    assert [(r.is_read2, r.is_unmapped) for r in found if r.query_name == first[0][0]] in (
        [(False, False), (True, True)],
        [(True, True), (False, False)],
    )
    assert [r.is_proper_pair for r in found if r.query_name == first[1][0]] == [True, True]


def test_the_two_original_strands_are_not_duplicates(mapping):
    rng = random.Random(1)
    origins = "OT", "OB", "CTOT", "CTOB"
    pairs = [mates_of(GENOME[700:950], origin, rng) for origin in origins]
    files = [list(zip(origins, reads, strict=True)) for reads in zip(*pairs, strict=True)]
    found = mapping(GENOME, files, "--bisulfite", "non-directional")[0]
    assert {record.query_name for record in found if record.is_duplicate} == {"CTOT", "CTOB"}


def test_a_stray_read_of_another_library_is_not_taken_for_a_methylated_one(mapping):
    """The stray read's first half has no G to lose, so it would also align as a methylated original strand."""
    fragment = GENOME[1000:1050].replace("G", "A") + GENOME[1050:1100]
    genome, stray = GENOME[:1000] + fragment + GENOME[1100:], fragment.replace("G", "A")
    reads = [*library(genome, ["OT", "OB"], 100)[0], ("stray", stray)]
    assert [r.query_name for r in mapping(genome, [reads], "--bisulfite", "auto")[0] if r.is_unmapped] == ["stray"]
    found, log = mapping(genome, [[*reads, *library(genome, ["CTOT"], 3, 2)[0]]], "--bisulfite", "auto")
    assert "as a non-directional library" in log
    assert not any(record.is_unmapped for record in found)


def test_no_reads_give_a_whole_result(mapping, tmp_path):
    found, log = mapping(GENOME, [[], []], "--bisulfite", "auto")
    assert (found, "library" in log, "holds no reads" in log) == ([], False, True)
    assert "analysed in total:\t0\n" in (tmp_path / "o_bismark_PE_report.txt").read_text()


def test_a_read_that_fits_both_strands_of_one_place_is_no_multi_mapper(mapping):
    options = "--bisulfite", "non-directional", "--multi-mappers", "all"
    (record,) = mapping(GENOME, [[("methylated", GENOME[100:200])]], *options)[0]
    assert (record.reference_start, record.mapping_quality) == (100, 60)


@pytest.mark.parametrize(
    ("origins", "options", "warning"),
    [
        (["OT", "OB"], [], "looks bisulfite-treated"),
        (LIBRARIES["non-directional"], [], "looks bisulfite-treated"),
        (None, ["--bisulfite", "auto"], "looks untreated"),
        (None, ["--bisulfite", "directional"], "looks untreated"),
        (["CTOT", "CTOB"], ["--bisulfite", "directional"], "looks pbat, not directional"),
        (LIBRARIES["non-directional"], ["--bisulfite", "pbat"], "looks non-directional, not pbat"),
    ],
)
def test_the_wrong_kind_of_reads_gets_a_warning(mapping, origins, options, warning):
    untreated = [[(start, GENOME[start : start + 100]) for start in range(0, 20_000, 100)]]
    assert warning in mapping(GENOME, library(GENOME, origins, 200) if origins else untreated, *options)[1]


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """The hard sample, as a non-directional library."""
    reference, *files = hard_sample(tmp_path_factory.mktemp("hard"), 700)
    rng = random.Random(2)
    for mate, path in enumerate(files):
        text = path.read_text().split("\n")
        for pair, line in enumerate(range(1, len(text), 4)):
            flip = reverse_complement if (pair + mate) % 2 else str
            text[line] = flip(treated(flip(text[line]), rng))
        path.write_text("\n".join(text))
    return reference, *files, "--bisulfite", "auto", "--multi-mappers", "all"


@pytest.mark.parametrize("extra", [[], ["--rrbs"]])
def test_tags_and_report_equal_a_naive_count(hard, device, tmp_path, extra):
    pygpu("map", *hard, *extra, "-o", tmp_path / "o.bam", "--device", device)
    genome = {text.split()[0]: "".join(text.split()[1:]) for text in hard[0].read_text().split(">")[1:]}
    letters, unique, placed = Counter(), set(), set()
    for record in records(tmp_path / "o.bam"):
        if not record.is_unmapped:
            assert record.get_tag("XM") == naive_calls(record, genome[record.reference_name])
            assert re.fullmatch(r"(\d+[SH])?\d+M(.*M)?(\d+[SH])?", record.cigarstring)
            placed.add(record.query_name)
            if record.mapping_quality and not record.is_supplementary:
                letters.update(record.get_tag("XM"))
                unique.add(record.query_name)
    report = dict(
        line.split("\t")[:2] for line in (tmp_path / "o_bismark_PE_report.txt").read_text().split("\n") if "\t" in line
    )
    assert all(letters[letter] for letter in "zZxh")
    for letter, context in zip("zxhu", ("CpG", "CHG", "CHH", "Unknown"), strict=True):
        assert int(report[f"Total methylated C's in {context} context:"]) == letters[letter.upper()]
        assert int(report[f"Total unmethylated C's in {context} context:"]) == letters[letter]
    assert int(report["Number of paired-end alignments with a unique best hit:"]) == len(unique)
    assert int(report["Sequence pairs did not map uniquely:"]) == len(placed - unique)
    assert int(report["Sequence pairs with no alignments under any condition:"]) == 700 - len(placed)


@pytest.mark.parametrize("extra", [[], ["--rrbs"]])
def test_records_depend_on_nothing_but_the_input(hard, device, tmp_path, extra):
    expected = mapped_lines(tmp_path / "a.bam", *hard, *extra, "--device", "cpu", "-t", 1)
    pygpu("index", hard[0], "--bisulfite", "-o", tmp_path / "index", "--device", device)
    options = "--device", device, "-t", 3, "--batch-size", "9K", "--index", tmp_path / "index"
    assert mapped_lines(tmp_path / "b.bam", *hard, *extra, *options) == expected


def test_no_kernel_reads_or_writes_out_of_bounds(hard, tmp_path):
    arguments = *hard, "--rrbs", "--device", "cpu"
    run(*PYGPU, "map", *arguments, "--sample", "s", "-o", tmp_path / "checked.bam", env={"NUMBA_BOUNDSCHECK": "1"})
    assert [r.to_string() for r in records(tmp_path / "checked.bam")] == mapped_lines(tmp_path / "o.bam", *arguments)


def test_samtools_and_picard_accept_the_records(hard, tmp_path, outside_tools):
    pygpu("map", *hard[:5], "--rrbs", "-o", tmp_path / "o.bam", "--device", "cpu")
    assert "different" not in run("samtools", "calmd", tmp_path / "o.bam", hard[0]).stderr
    picard("ValidateSamFile", "-I", tmp_path / "o.bam", "-MODE", "SUMMARY")


def test_a_stored_bisulfite_index_of_format_1_still_opens(device, tmp_path):
    """Never rebuild this index: users have stored ones like it."""
    reference = STORED / "index-1" / "reference.fa"
    bases = reference.read_text().partition("\n")[2].replace("\n", "")
    reads = library(bases, ["OT", "OB"], 50)[0]
    (tmp_path / "r.fq").write_text(fastq_text(reads))
    arguments = reference, tmp_path / "r.fq", "--bisulfite", "directional", "--device", device
    stored = mapped_lines(tmp_path / "a.bam", *arguments, "--index", STORED / "bisulfite-index-1")
    assert stored == mapped_lines(tmp_path / "b.bam", *arguments)
    assert all("\t100M\t" in line for line in stored)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--index", STORED / "bisulfite-index-1"], 1, "is an index for bisulfite reads. Run `pygpu index`,"),
        (["--index", STORED / "index-1", "--bisulfite", "auto"], 1, "Run `pygpu index --bisulfite`"),
        (["--rrbs"], 2, "--rrbs needs --bisulfite"),
        (["--bisulfite", "auto", "--rrbs-site", "T-CGA"], 2, "need --rrbs"),
        (["--bisulfite", "auto", "--rrbs", "--rrbs-site", "CCGG"], 2, "with a dash at the cut"),
        (["--bisulfite", "auto", "--rrbs", "--rrbs-site", "C-CGA"], 2, "palindromic"),
        (["--bisulfite", "auto", "--rrbs", "--rrbs-sizes", "220-40"], 2, "from 220 to 1000"),
        (["--bisulfite", "auto", "--rrbs", "--rrbs-sizes", "40"], 2, "such as 40-220"),
    ],
)
def test_options_that_do_not_fit_are_refused(example, tmp_path, options, status, message):
    files = STORED / "index-1" / "reference.fa", example / "single_L001_R1.fastq.gz"
    assert message in pygpu("map", *files, "-o", tmp_path / "o.bam", *options, status=status).stderr
    assert not list(tmp_path.iterdir())


def without(site, bases):
    while site in bases:
        bases = bases.replace(site, substituted(site, 1))
    return bases


@pytest.mark.parametrize("site", ["C-CGG", "T-CGA", "A-GATCT"])
@pytest.mark.parametrize("size", [50, 93, 160])
def test_rrbs_clips_what_was_filled_in_and_marks_nothing(mapping, site, size):
    whole, rng = site.replace("-", ""), random.Random(size)
    genome = whole.join(without(whole, part) for part in (GENOME[:400], GENOME[400 : 400 + size], GENOME[900:1500]))
    start, end, filled = 401, 399 + 2 * len(whole) + size, len(whole) - 2
    origins = LIBRARIES["non-directional"] * 2
    pairs = [[(read + ADAPTER)[:100] for read in mates_of(genome[start:end], origin, rng)] for origin in origins]
    files = [[(f"{n}:{origins[n]}", read) for n, read in enumerate(reads)] for reads in zip(*pairs, strict=True)]
    found = mapping(genome, files, "--bisulfite", "non-directional", "--rrbs", "--rrbs-site", site)[0]
    assert len(found) == 16
    for record in found:
        low, high = (start + filled, end) if record.query_name.endswith("OB") else (start, end - filled)
        assert not record.is_duplicate
        if record.is_reverse:
            assert record.reference_end == high
        else:
            assert record.reference_start == low
        if record.query_name.endswith("OB"):
            assert record.reference_start >= low
        else:
            assert record.reference_end <= high


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("sizes", "expected"), [("40-220", 0), ("300-500", 1), ("40-500", None)])
def test_rrbs_prefers_the_copy_in_a_fragment_of_the_kept_size(mapping, sizes, expected, reverse):
    filler = without("CCGG", GENOME)
    start = "CCGG" + filler[:80]
    genome = "A".join(
        [filler[100:300], start, filler[300:350], "CCGG", filler[400:600], start, filler[600:900], "CCGG"]
    )
    places = [match.start() + 1 for match in re.finditer(start, genome)]
    if reverse:
        genome, places = reverse_complement(genome), [len(genome) - place - 60 for place in places]
    reads = [(number, treated(start[1:61], random.Random(number))) for number in range(20)]
    found = mapping(genome, [reads], "--bisulfite", "directional", "--rrbs", "--rrbs-sizes", sizes)[0]
    (chosen,) = {record.reference_start for record in found}
    assert chosen in (places if expected is None else [places[expected]])
    assert {record.mapping_quality for record in found} == {0 if expected is None else 13}


def test_real_reads_map_as_with_bismark(real_reads, device, tmp_path):
    folder = real_reads / "bs_bwameth_capture"
    files = folder / "ref.fa.gz", folder / "R1.fastq.gz", folder / "R2.fastq.gz"
    log = pygpu("map", *files, "--bisulfite", "auto", "--qc", "-o", tmp_path / "o.bam", "--device", device).stderr
    assert "as a directional library" in log
    ours = [record for record in records(tmp_path / "o.bam") if not record.is_supplementary]
    assert sum(r.is_read1 and r.is_proper_pair and r.mapping_quality > 0 for r in ours) >= 0.817 * 46_363
    found = {(r.query_name, r.is_read2): r for r in ours if not r.is_unmapped}
    with gzip.open(folder / "bismark_pe.tsv.gz", "rt") as table:
        rows = [line.split() for line in table][1:]
    alike = [
        r.reference_start < int(position) + 100
        and int(position) <= r.reference_end
        and f"XG:Z:{r.get_tag('XG')}" == strand
        for name, mate, _, position, *_, strand in rows
        if (r := found.get((name.partition("_")[0], mate == "2")))
    ]
    assert sum(alike) >= 0.999 * len(alike) >= 0.98 * len(rows)


@pytest.mark.parametrize(
    ("reads", "is_treated"),
    [
        ("bs_pigx_wgbs/SE", True),
        ("trim_noref/SRR24766921_RRBS_R1", True),
        ("trim_noref/illumina_10K", True),
        ("trim_noref/SRR020138_wgbs_10K", True),
        ("trim_noref/nextera_100K", False),
        ("dna_hg002_chr20/R1", False),
        ("dna_na12878_chrM/R1", False),
    ],
)
def test_real_reads_are_told_apart(real_reads, tmp_path, reads, is_treated):
    arguments = "map", STORED / "index-1" / "reference.fa", real_reads / f"{reads}.fastq.gz", "-o", tmp_path / "o.bam"
    assert ("looks bisulfite-treated" in pygpu(*arguments).stderr) == is_treated
    assert ("looks untreated" in pygpu(*arguments, "--bisulfite", "auto").stderr) != is_treated


def test_a_mate_gives_no_confidence_within_a_repeat_that_conversion_makes(mapping):
    """Any run of Cs and Ts becomes a run of Ts."""
    pyrimidines = "".join(random.Random(1).choices("CT", k=50_000))
    genome = GENOME[:20_000] + pyrimidines[:400] + GENOME[20_000:25_000] + pyrimidines[400:] + GENOME[25_000:]
    first, second = library(GENOME[:19_000], ["OT", "OB"], 100)
    for end in range(20_110, 20_200, 10):
        for file, read in zip((first, second), mates_of(genome[19_900:end], "OT", random.Random(1)), strict=True):
            file.append((f"edge{end}", read))
    found = [r for r in mapping(genome, [first, second], "--bisulfite", "directional")[0] if "edge" in r.query_name]
    assert [record.mapping_quality >= 20 for record in found] == [record.is_read1 for record in found]
