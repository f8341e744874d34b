"""Real MultiQC, with no plugin and no configuration, on the commands' outputs. The values come from the reads."""

import json
import statistics
import sys

import pysam
import pytest
from support.commands import pygpu, records, run
from support.samples.methylation import awkward_sample, naive_calls


@pytest.fixture(scope="module")
def folder(example, tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("multiqc"), example / "reference.fa"
    pygpu("map", reference, *sorted(example.glob("paired*")), "-o", folder / "liver.bam", "--qc", "--device", "cpu")
    pygpu("qc", example / "single_L001_R1.fastq.gz", "-o", folder / "blood", "--device", "cpu")
    pygpu("map", reference, folder / "blood.fastq.gz", "-o", folder / "blood.bam", "--device", "cpu")
    for sample in "liver", "blood":
        pygpu("depth", reference, folder / f"{sample}.bam", "-o", folder / sample, "-F", 3844, "--device", "cpu")
    run(sys.executable, "-m", "multiqc", "--strict", "--no-version-check", "--no-ai", ".", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def shown(folder):
    return json.loads((folder / "multiqc_data" / "multiqc_data.json").read_text())


def test_each_sample_has_one_name_in_every_module(shown):
    tables = shown["report_general_stats_data"]
    assert {module: sorted(rows) for module, rows in tables.items()} == {
        module: ["blood", "liver"] for module in ("fastp", "samtools", "picard", "mosdepth")
    }


def test_the_plots_are_drawn(shown):
    assert set(shown["report_plot_data"]) >= {
        "fastp_filtered_reads_plot",
        "fastp-insert-size-plot",
        "fastp-seq-quality-plot",
        "fastp-seq-content-gc-plot",
        "samtools-flagstat-table",
        "picard_deduplication",
        "mosdepth-cumcoverage-dist-id",
        "mosdepth-coverage-per-contig-multi",
    }


@pytest.mark.parametrize(("sample", "raw_reads"), [("liver", 8000), ("blood", 1000)])
def test_the_figures_are_those_of_the_records(folder, shown, sample, raw_reads):
    bam = str(folder / f"{sample}.bam")
    reads = [record for record in records(bam) if not record.is_supplementary]
    mapped = [read for read in reads if not read.is_unmapped]
    bases = "".join(read.query_sequence for read in reads)
    depths = [int(line.split()[2]) for line in pysam.depth("-aa", "-s", "-G", "SUPPLEMENTARY", bam).splitlines()]
    expected = {
        ("fastp", "before_filtering_total_reads"): raw_reads,
        ("fastp", "filtering_result_passed_filter_reads"): len(reads),
        ("fastp", "after_filtering_gc_content"): (bases.count("G") + bases.count("C")) / len(bases),
        ("fastp", "after_filtering_q30_rate"): sum(q >= 30 for r in reads for q in r.query_qualities) / len(bases),
        ("samtools", "mapped_passed"): sum(not record.is_unmapped for record in records(bam)),
        ("picard", "PERCENT_DUPLICATION"): sum(read.is_duplicate for read in mapped) / len(mapped),
        ("mosdepth", "median_coverage"): statistics.median(depths),
    }
    row = {module: rows[sample] for module, rows in shown["report_general_stats_data"].items()}
    assert {(module, key): row[module][key] for module, key in expected} == pytest.approx(expected, abs=1e-5)
    # mosdepth's formats have two decimals.
    assert row["mosdepth"]["mean_coverage"] == pytest.approx(statistics.fmean(depths), abs=0.0051)
    assert row["mosdepth"]["5_x_pc"] == pytest.approx(100 * statistics.fmean(d >= 5 for d in depths), abs=0.51)


def test_methylation_is_read_as_bismarks(tmp_path):
    contigs, *inputs = awkward_sample(tmp_path, 1)
    pygpu("methylation", *inputs, "-o", tmp_path / "liver", "--device", "cpu")
    run(sys.executable, "-m", "multiqc", "--strict", "--no-version-check", "--no-ai", ".", cwd=tmp_path)
    shown = json.loads((tmp_path / "multiqc_data" / "multiqc_data.json").read_text())
    _, cycles, _ = naive_calls(contigs, inputs[1])

    def level(context, place=None):
        calls = [
            kept for mate, name, kept, cycle in cycles.elements() if name == context and place in (None, (mate, cycle))
        ]
        return pytest.approx(100 * statistics.fmean(calls), abs=0.051)

    [rows] = shown["report_general_stats_data"].values()
    assert list(rows) == ["liver"]
    for context in "CpG", "CHG", "CHH":
        assert rows["liver"][f"percent_{context.lower()}_meth"] == level(context)
    curves = {each["label"]: each["lines"] for each in shown["report_plot_data"]["bismark_mbias"]["datasets"]}
    for mate in 0, 1:
        [line] = curves[f"CHH R{mate + 1}"]
        assert (line["name"], dict(line["pairs"])[3]) == ("liver", level("CHH", (mate, 2)))
