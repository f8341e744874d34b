"""The report on reads that have no qualities."""

import json

import pytest
from support.commands import pygpu
from support.copies import GENOME, write_genome

from pygpu.report.sections.qc import section


@pytest.mark.parametrize(
    ("lanes", "expected", "text"), [(["r.fa"], None, "\N{EN DASH}"), (["r.fa", "r.fq"], 0.8, "80.0 %")]
)
def test_q30_is_a_share_of_the_bases_that_have_qualities(tmp_path, lanes, expected, text):
    (tmp_path / "r.fa").write_text(f">a\n{GENOME[:50]}\n")
    (tmp_path / "r.fq").write_text(f"@b\n{GENOME[100:150]}\n+\n{'F' * 40}{'5' * 10}\n")
    files = [tmp_path / name for name in lanes]
    pygpu("map", write_genome(tmp_path), *files, "--single-end", "--qc", "-o", tmp_path / "o.bam", "--device", "cpu")
    found = section(json.loads((tmp_path / "o.mapping.qc.json").read_text()))
    (headline,) = (one for one in found.headlines if one.label == "Q30 bases")
    assert (headline.value, headline.note) == (expected, f"{text} before")
    assert ["Q30", text, text] in found.rows[0][2].rows
