"""The same cleaning inside `pygpu map --qc`, and the counts that `map` reports."""

import json

import pysam
import pytest
from support.commands import mapped_lines, pygpu
from support.samples.qc import cleaned_files, mixed_mates
from support.sequences import fastq_text, hard_sample


@pytest.mark.parametrize("mates", [1, 2])
def test_map_with_qc_equals_qc_and_then_map(device, tmp_path, mates):
    reference, *paths = hard_sample(tmp_path, pairs=600)
    for path, reads in zip(paths, mixed_mates(), strict=True):
        path.write_text(path.read_text() + fastq_text(reads))
    rules = "--cut-tail", "--cut-mean-quality", 8, "--mask-quality", 3, "--length-required", 0
    rules += "--unqualified-percent-limit", 100, "--n-base-limit", 1000  # qc drops a read that fails, and map does not
    alone = cleaned_files(tmp_path, paths[:mates], *rules)
    expected = mapped_lines(tmp_path / "a.bam", reference, *sorted(tmp_path.glob("out/*.gz")), "--device", "cpu")
    options = "--qc", *rules, "--device", device, "--batch-size", "60K"
    assert mapped_lines(tmp_path / "b.bam", reference, *paths[:mates], *options) == expected
    metrics = json.loads((tmp_path / "b.mapping.qc.json").read_text())
    assert metrics["pygpu"].pop("reference") == "hard.fa"
    assert (metrics | {"findings": []}) == alone.metrics
    assert alone.metrics["adapter_cutting"]["adapter_trimmed_reads"] > 250


def test_a_trimming_option_of_map_needs_qc(tmp_path):
    assert "--cut-tail needs --qc" in pygpu("map", "a", "b", "-o", tmp_path / "o.bam", "--cut-tail", status=2).stderr


@pytest.mark.parametrize("rule", ["best", "all"])
def test_the_flagstat_of_map_is_that_of_its_records(device, tmp_path, rule):
    pygpu("map", *hard_sample(tmp_path), "-o", tmp_path / "o.bam", "--multi-mappers", rule, "--device", device)
    assert (tmp_path / "o.flagstat").read_text() == pysam.flagstat(str(tmp_path / "o.bam"))
