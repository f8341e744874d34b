"""What `pygpu methylation` refuses, and what it warns of."""

import pytest
from support.commands import pygpu
from support.samples.methylation import rows, sam_line, write_sample

GENOME = {"a": "ACGTCAGCAT" * 10, "lambda": "ACGT"}
TREATED = "ACGTTAGTAT" * 10


def methylation(folder, lines, *options, status=0, **layout):
    inputs = write_sample(folder, GENOME, lines, **layout)
    result = pygpu("methylation", *inputs, "-o", folder / "out" / "s", "--device", "cpu", *options, status=status)
    assert (folder / "out").exists() == (status == 0)
    return result.stderr


def reads(bases=TREATED, flag=0, **fields):
    return [sam_line(f"r{number}", flag, "a", 0, "100M", bases, **fields) for number in range(10)]


def test_good_reads_get_no_warning_and_only_the_small_files(tmp_path):
    methylation(tmp_path, reads(), "--methylkit", "--cytosine-report")
    for index in "s.bismark.cov.gz.csi", "s.bedGraph.gz.tbi", "s.methylKit.txt.gz.tbi":
        (tmp_path / "out" / index).touch()
    log = methylation(tmp_path, reads())
    assert "warning" not in log
    assert "10 reads counted, 10 sites, CpG methylation 100 %, conversion 100 %" in log
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        *("s.bismark.cov.gz", "s.bedGraph.gz", "s.methylation.json", "s.methylation.html"),
        *("s_bismark.M-bias.txt", "s_bismark_splitting_report.txt"),
    }


def test_untreated_reads_fail(tmp_path):
    assert "the sample fails: the reads look untreated: only 0.0 %" in methylation(tmp_path, reads(GENOME["a"]))
    assert "the reads look untreated" in (tmp_path / "out" / "s.methylation.html").read_text()


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        (reads(mapq=3), [], "of 10 records: 10 of low mapping quality. See --min-mapq"),
        (reads(flag=1024), [], "10 duplicates. RRBS and amplicon reads"),
        (reads(flag=512), [], "10 with other excluded flags. See --exclude-flags"),
        (reads(qualities="#" * 100), [], "of 300 calls: 300 of low base quality. See --min-base-quality"),
        (reads(), ["--ignore", 100], "300 at ignored read ends. See the --ignore options"),
        (reads(), ["--min-depth", 11], "of 10 sites: 10 of low depth. See --min-depth"),
        ([], ["--control-contig", "lambda"], "no calls on the control contig lambda"),
    ],
)
def test_an_empty_result_is_explained(tmp_path, lines, options, words):
    log = methylation(tmp_path, lines, *options)
    assert any("warning" in line and words in line for line in log.splitlines())
    assert any("the sample fails" in line and "no site to report" in line for line in log.splitlines())
    assert rows(tmp_path / "out" / "s.bismark.cov.gz") == []


def test_pooled_samples_get_a_warning(tmp_path):
    groups = "@RG\tID:1\tSM:liver\n@RG\tID:2\tSM:liver\n"
    assert "warning" not in methylation(tmp_path, reads(), header=groups)
    log = methylation(tmp_path, reads(), header=f"{groups}@RG\tSM:brain\tID:3\n")
    assert "holds 2 samples ('brain', 'liver'), whose reads are pooled" in log


def test_bismarks_unsorted_file_is_refused_by_name(tmp_path):
    log = methylation(tmp_path, reads(), status=1, header="@HD\tVN:1.0\tSO:unsorted\n@PG\tID:Bismark\tVN:v0.25.1\n")
    assert "Bismark writes its records in the order of the reads. Sort it with `samtools sort" in log


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (sam_line("x", 0, "lambda", 0, "4M", "ACGT"), "not sorted by coordinate"),
        (sam_line("x", 0, "a", 4, "4M", "CAGC", "XG:i:0"), "record 11 does not name its bisulfite strand"),
        (sam_line("x", 0, "a", 4, "4M", "CAGC", "YD:A:u"), "record 11 does not name its bisulfite strand"),
    ],
)
def test_a_bad_last_record_leaves_no_output(tmp_path, last, words):
    assert words in methylation(tmp_path, [*reads(), last], "--batch-size", 300, status=1, sort=False)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--control-contig", "pUC19"], 1, "lacks the control contig pUC19"),
        (["--ignore-r2", -1], 2, "--ignore-r2 must be a whole number from 0"),
        (["--min-depth", 0], 2, "--min-depth must be a whole number from 1"),
        (["--max-variant-fraction", 0.5], 2, "needs --min-opposite-depth"),
        (["--min-opposite-depth", 1, "--max-variant-fraction", "nan"], 2, "a share from 0 to 1"),
        (["--merge-cpg", "--context", "CHH"], 2, "nothing to merge"),
    ],
)
def test_bad_options_are_named(tmp_path, options, status, words):
    assert words in methylation(tmp_path, reads(), *options, status=status)
