"""The headline metrics of `pygpu depth`, and which samples it marks."""

import json

import pysam
import pytest
from support.commands import pygpu
from support.samples.depth import UNMAPPED, Read, rows, write_bam, write_fasta
from support.sequences import random_bases

from pygpu.depth import measure_depth
from pygpu.report import write_report
from pygpu.report.sections.depth import section

GENOME = {"c": random_bases(100_000, 1)}
TARGETS = [(start, start + 100) for start in range(1000, 5000, 1000)]
LOST = Read(None, -1, None, UNMAPPED)


def tiling(step, end=100_000):
    return [Read("c", start, "100M") for start in range(0, end, step)]


def panel(targets, copies=40, duplicates=0):
    return [Read("c", start, "100M", 1024 * (n < duplicates)) for start, _ in targets for n in range(copies)]


def measured(folder, reads, regions=None, genome=GENOME, **options):
    if regions:
        (folder / "r.bed").write_text("".join(f"c\t{start}\t{end}\n" for start, end in regions))
    files = write_fasta(folder / "r.fa", genome), write_bam(folder / "r.bam", genome, reads)
    measure_depth(*files, folder / "s", regions=regions and folder / "r.bed", **{"device": "cpu", **options})
    return json.loads((folder / "s.depth.json").read_text())


def test_the_headline_leaves_out_n_and_mosdepths_files_do_not(tmp_path, device):
    genome = {"c": random_bases(9000, 1) + "N" * 1000}
    summary = measured(tmp_path, tiling(100, 9000) * 32, genome=genome, device=device)["summary"]
    assert [summary[key] for key in ("mean_depth", "covered_20x", "covered_30x", "n_bases")] == [32, 1, 1, 1000]
    assert rows(tmp_path / "s.mosdepth.summary.txt")[-1][:4] == ["total", "10000", "288000", "28.80"]
    assert ["total", "30", "0.90"] in rows(tmp_path / "s.mosdepth.global.dist.txt")


def test_regions_that_are_all_n_have_no_depth(tmp_path, device):
    metrics = measured(tmp_path, tiling(50, 200), [(100, 150)], {"c": "ACGT" * 25 + "N" * 200}, device=device)
    assert (metrics["summary"]["mean_depth"], metrics["covered"]) == (0, [1])


def test_amplicons_get_both_means(tmp_path, device):
    metrics = measured(tmp_path, panel(TARGETS, 500, 499), TARGETS, device=device)
    assert (metrics["summary"]["mean_depth"], metrics["summary"]["mean_depth_with_duplicates"]) == (1, 500)
    assert (metrics["covered"], metrics["covered_with_duplicates"]) == ([1] * 2, [1] * 501)
    [finding] = metrics["findings"]
    assert finding["level"] == "warn"
    assert "1x without them and 500x with them" in finding["message"]
    page = (tmp_path / "s.depth.html").read_text()
    assert "500\N{MULTIPLICATION SIGN}" in page
    assert "100 % with duplicates" in page

    command = "depth", tmp_path / "r.fa", tmp_path / "r.bam", "-o", tmp_path / "s", "--regions", tmp_path / "r.bed"
    assert "mean depth 1.00 (500.00 with duplicates)" in pygpu(*command, "--device", device).stderr
    advised = pygpu(*command, "--device", device, "--exclude-flags", 772).stderr
    assert "mean depth 500.00, 100.0 % of bases at 20x" in advised
    assert "duplicates" not in advised


@pytest.mark.parametrize(
    ("reads", "regions"),
    [
        pytest.param(tiling(50), None, id="genome"),
        pytest.param(tiling(10_000), None, id="low pass"),
        pytest.param(tiling(10_000), [(0, 50_000), (50_000, 100_000)], id="low pass in bins"),
        pytest.param(panel(TARGETS, 40, 15), TARGETS, id="panel"),
        pytest.param(panel(TARGETS[:3]), TARGETS, id="panel with a deletion"),
        pytest.param(panel(TARGETS[:1]), None, id="panel without its regions"),
        pytest.param(tiling(100, 9000) + [LOST] * 2000, None, id="slice among unmapped reads"),
    ],
)
def test_healthy_samples_are_not_marked(tmp_path, reads, regions):
    assert measured(tmp_path, reads, regions)["findings"] == []


@pytest.mark.parametrize(
    ("reads", "regions", "level", "message"),
    [
        ([LOST] * 5, None, "fail", "none of its 5 records counts"),
        (tiling(50_000), None, "fail", "next to nothing is covered: 0.20 % of the reference, by 2 reads"),
        (panel(TARGETS, 10) + [LOST] * 960, None, "fail", "only 40 of 1,000 records are mapped"),
        (panel(TARGETS), [(7000, 7400)], "fail", "0 % of the regions' bases"),
        (panel(TARGETS[:2]), TARGETS, "warn", "50.0 % of the regions' bases have no read"),
        (tiling(10, 20_000), [(0, 100_000)], "warn", "of the regions' bases have no read"),
    ],
    ids=["nothing", "a few reads", "another species", "another panel", "a lost pool", "a virus in part"],
)
def test_unfit_samples_are_marked(tmp_path, reads, regions, level, message):
    [finding] = measured(tmp_path, reads, regions)["findings"]
    assert finding["level"] == level
    assert message in finding["message"]


def test_an_empty_control_does_not_fail_the_sample(tmp_path):
    found = measured(tmp_path, tiling(100), control=write_bam(tmp_path / "control.bam", GENOME, []))["findings"]
    assert {finding["level"] for finding in found} == {"warn"}
    assert "control.bam: none of its 0 records counts" in found[-1]["message"]


@pytest.mark.parametrize(("samples", "marked"), [("aa", False), ("ab", True)])
def test_a_file_of_several_samples_is_marked(tmp_path, samples, marked):
    groups = [{"ID": str(number), "SM": sample} for number, sample in enumerate(samples)]
    pysam.AlignmentFile(str(tmp_path / "r.bam"), "wb", header={"SQ": [{"SN": "c", "LN": 4}], "RG": groups}).close()
    log = pygpu("depth", write_fasta(tmp_path / "r.fa", {"c": "ACGT"}), tmp_path / "r.bam", "-o", tmp_path / "s").stderr
    assert ("holds 2 samples ('a', 'b')" in log) == marked


def test_metrics_without_those_on_n_and_duplicates_are_reported(tmp_path):
    metrics = measured(tmp_path, tiling(100) * 25)
    for key in "covered_20x", "covered_30x", "mean_depth_with_duplicates", "n_bases":
        del metrics["summary"][key]
    (tmp_path / "s.depth.json").write_text(json.dumps(metrics))
    write_report([tmp_path / "s.depth.json"], tmp_path / "r.html")
    assert "Covered ≥ 30" in (tmp_path / "r.html").read_text()


def test_the_overview_has_the_coverage_at_20x_and_30x(tmp_path):
    headlines = section(measured(tmp_path, tiling(100, 2000) * 25 + tiling(100, 1000) * 5)).headlines
    columns = {headline.label: headline.value for headline in headlines if headline.overview}
    assert [columns[f"Covered ≥ {depth}\N{MULTIPLICATION SIGN}"] for depth in (20, 30)] == [0.02, 0.01]
