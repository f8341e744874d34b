"""`pygpu methylation` against a naive caller, and on cases worked out by hand."""

import json
from collections import Counter
from dataclasses import asdict
from decimal import ROUND_HALF_UP, Decimal

import pysam
import pytest
from support.commands import pygpu
from support.inflated import inflated
from support.samples.methylation import awkward_sample, counts, naive_calls, naive_rows, rows, sam_line, write_sample

from pygpu.methylation import call_methylation

SETTINGS = [
    {},
    {"context": "all", "min_mapq": 0, "min_base_quality": 0, "exclude_flags": 0},
    {"context": "all", "ignore": 2, "ignore_r2": 5, "ignore_3prime": 4, "ignore_3prime_r2": 1},
    {"context": "CHG", "mate_overlaps": "twice", "min_depth": 3, "control_contig": "sparse"},
    {"context": "CHH", "ignore_3prime": 30, "min_base_quality": 21},
    {"merge_cpg": True, "min_depth": 2},
    {"context": "all", "merge_cpg": True, "min_opposite_depth": 4, "max_variant_fraction": 0.1},
]
EVERY_FILE = {"cytosine_report": True, "methylkit": True}


def percent(part, rest):
    return (Decimal(100 * part) / (part + rest)).quantize(Decimal("0.0001"), ROUND_HALF_UP)


def as_text(table):
    return [list(map(str, row)) for row in table]


def files(folder):
    return {path.name: inflated(path) for path in folder.iterdir()}


@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_every_file_is_that_of_a_naive_caller(tmp_path, device, seed):
    options, (contigs, reference, bam) = SETTINGS[seed], awkward_sample(tmp_path, seed)
    summary = call_methylation(reference, bam, tmp_path / "s", **options, **EVERY_FILE, batch_size=900, device=device)
    sites, cycles, losses = naive_calls(contigs, bam, **options)
    reported, report = naive_rows(contigs, sites, **options)
    assert len(reported) > 20

    assert rows(tmp_path / "s.bismark.cov.gz") == as_text(
        (contig, start + 1, end, percent(*calls), *calls) for contig, start, end, _, *calls in reported
    )
    assert rows(tmp_path / "s.bedGraph.gz") == [
        ["track type=bedGraph"],
        *as_text((contig, start, end, percent(*calls)) for contig, start, end, _, *calls in reported),
    ]
    assert rows(tmp_path / "s.methylKit.txt.gz") == [
        ["chrBase", "chr", "base", "strand", "coverage", "freqC", "freqT"],
        *as_text(
            (f"{contig}.{start + 1}", contig, start + 1, strand, sum(calls), percent(*calls), 100 - percent(*calls))
            for contig, start, _, strand, *calls in reported
        ),
    ]
    assert rows(tmp_path / f"s.{'CX' if 'context' in options else 'CpG'}_report.txt.gz") == report

    metrics = json.loads((tmp_path / "s.methylation.json").read_text())
    assert Counter(metrics["dropped_calls"]) == losses
    assert Counter({key: number for key, number in cycles.items() if key[1] != "unknown"}) == Counter(
        {
            (mate, context, state == "methylated", cycle): number
            for mate, contexts in enumerate(metrics["m_bias"])
            for context, states in contexts.items()
            for state, numbers in states.items()
            for cycle, number in enumerate(numbers)
        }
    )
    depths = [kept + lost for *_, kept, lost in reported]
    assert Counter(dict(enumerate(metrics["site_depths"]))) == Counter(depths)
    own = [row for row in reported if row[0] not in ("lambda", options.get("control_contig"))]
    levels = Counter(min(10 * kept // (kept + lost), 9) for *_, kept, lost in own if kept + lost >= 5)
    assert Counter(dict(enumerate(metrics["site_levels"]["sites"]))) == levels
    assert {contig["name"]: contig["sites"] for contig in metrics["contigs"]} == Counter(row[0] for row in reported)
    unfiltered, _ = naive_rows(contigs, sites, **options | {"min_depth": 1, "min_opposite_depth": 0})
    assert sum(metrics["dropped_sites"].values()) == len(unfiltered) - len(reported)
    assert metrics["summary"] == asdict(summary)
    assert (summary.sites, summary.mean_depth) == (len(depths), pytest.approx(sum(depths) / len(depths)))


@pytest.mark.parametrize("options", [SETTINGS[2], SETTINGS[-1] | EVERY_FILE], ids=["ends", "merged"])
def test_the_files_depend_on_neither_device_batches_nor_threads(tmp_path, device, options):
    _, reference, bam = awkward_sample(tmp_path, 11, fragments=150)
    call_methylation(reference, bam, tmp_path / "whole" / "s", **options, device="cpu", threads=1)
    for size, threads in (100, 1), (3000, 2), (None, 5):
        call_methylation(
            reference, bam, tmp_path / "cut" / "s", **options, batch_size=size, device=device, threads=threads
        )
        assert files(tmp_path / "cut") == files(tmp_path / "whole")


@pytest.mark.parametrize("batch_size", [200_000, None])
def test_threads_lose_no_count_on_a_deep_amplicon(tmp_path, device, batch_size):
    """Every read 2 starts before its read 1 and ends after it, so with small batches all are held back."""
    pairs, genome = 20_000, "ACGTACGTACGTACGT"
    lines = [sam_line(number, 147, "a", 0, "16M", "ATGT" * 4, mate=4) for number in range(pairs)]
    lines += [sam_line(number, 99, "a", 4, "8M", "ACGT" * 2, mate=0) for number in range(pairs)]
    inputs = write_sample(tmp_path, {"a": genome}, lines)
    call_methylation(*inputs, tmp_path / "s", batch_size=batch_size, device=device, threads=4)
    kept, converted = (pairs, 0), (0, pairs)
    expected = {("a", 2): converted, ("a", 6): kept, ("a", 10): kept, ("a", 14): converted}
    assert counts(tmp_path / "s.bismark.cov.gz") == expected


def called(folder, device, genome, lines, *options, header=""):
    inputs = write_sample(folder, {"a": genome}, lines, header)
    pygpu("methylation", *inputs, "-o", folder / "s", "--device", device, *options)
    return {position: calls for (_, position), calls in counts(folder / "s.bismark.cov.gz").items()}


def test_calls_reach_both_ends_of_a_contig(tmp_path, device):
    lines = sam_line("top", 0, "a", 0, "6M", "CGAATG"), sam_line("bottom", 16, "a", 0, "6M", "CAAACG", "XG:Z:GA")
    assert called(tmp_path, device, "CGAACG", lines) == {1: (1, 0), 2: (0, 1), 5: (0, 1), 6: (1, 0)}


def test_a_variant_is_told_from_conversion_by_the_opposite_strand(tmp_path, device):
    lines = [sam_line("top", 0, "a", 0, "8M", "ATGAATGA")]
    lines += [sam_line(number, 16, "a", 0, "8M", "ACAAATAA", "YD:Z:r") for number in range(3)]
    everything = {2: (0, 1), 3: (0, 3), 6: (0, 1), 7: (0, 3)}
    assert called(tmp_path, device, "ACGAACGA", lines, "--min-opposite-depth", 4) == everything
    del everything[6]
    assert called(tmp_path, device, "ACGAACGA", lines, "--min-opposite-depth", 3) == everything
    assert called(tmp_path, device, "ACGAACGA", lines, "--min-opposite-depth", 3, "--merge-cpg") == {2: (0, 4)}


@pytest.mark.parametrize(
    ("program", "tag", "calls"),
    [
        ('ID:Bismark\tCL:"bismark --non_directional"', "YS:Z:OT", (1, 0)),
        ('ID:Bismark\tCL:"bismark --non_directional"', "YS:Z:CTOT", (0, 1)),
        ('ID:Bismark\tCL:"bismark --pbat -1 a -2 b"', "NM:i:0", (0, 1)),
        ("ID:other\tCL:other --pbat", "YS:Z:CTGA", (1, 0)),
    ],
)
def test_bismark_flags_read_1_of_a_complementary_strand_as_read_2(tmp_path, device, program, tag, calls):
    mates = (99, "ACGT"), (147, "ATGT")
    lines = [sam_line("r", flag, "a", 0, "4M", bases, f"XG:Z:CT\t{tag}", mate=0) for flag, bases in mates]
    assert called(tmp_path, device, "ACGT", lines, header=f"@PG\t{program}\n") == {2: calls}


@pytest.mark.parametrize(
    ("program", "conversion", "site"), [("Bismark", "CT", 6), ("Bismark", "GA", 2), ("b", "GA", 6)]
)
def test_bismark_flags_a_single_read_of_a_complementary_strand_as_forward(tmp_path, device, program, conversion, site):
    lines = [sam_line("r", 0, "a", 0, "8M", "ACGTACGT", f"XR:Z:{conversion}\tXG:Z:CT")]
    assert called(tmp_path, device, "ACGTACGT", lines, "--ignore", 3, header=f"@PG\tID:{program}\n") == {site: (1, 0)}


def test_conversion_is_measured_outside_cpg_and_on_the_control(tmp_path, device):
    contigs = {"a": "CGACAGACAACAACAAA", "lambda": "CGACGACAACAACAAAA"}
    lines = (
        sam_line("r", 0, "a", 0, "17M", "CGACAGATAATAATAAA"),
        sam_line("s", 0, "lambda", 0, "17M", "CGATGATAATAATAAAA"),
    )
    summary = call_methylation(
        *write_sample(tmp_path, contigs, lines), tmp_path / "s", control_contig="lambda", device=device
    )
    assert (summary.cpg_methylation, summary.chg_methylation, summary.chh_methylation) == (1, 1, 0)
    assert (summary.conversion_rate, summary.control_conversion_rate) == (0.75, 0.8)


def test_cycles_beyond_the_m_bias_table_still_count(tmp_path, device):
    lines = [sam_line("long", 0, "a", 0, "3000M", "CGA" * 500 + "TGA" * 500)]
    summary = call_methylation(*write_sample(tmp_path, {"a": "CGA" * 1000}, lines), tmp_path / "s", device=device)
    assert (summary.sites, summary.cpg_methylation) == (1000, 0.5)


def test_cram_gives_the_files_of_bam(tmp_path, device):
    lines = [
        sam_line(number, 0, "a", number, "4M", ("ATGT" * 9)[number:][:4], qualities="IIII") for number in range(30)
    ]
    reference, bam = write_sample(tmp_path, {"a": "ACGT" * 9}, lines)
    pysam.view("-C", "-T", str(reference), "-o", str(tmp_path / "in.cram"), str(bam), catch_stdout=False)
    for kind in "bam", "cram":
        assert call_methylation(reference, tmp_path / f"in.{kind}", tmp_path / kind / "s", device=device).sites == 8
    assert files(tmp_path / "cram") == files(tmp_path / "bam")
