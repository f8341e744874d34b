"""`pygpu map` writes the same records on any device, with any threads, batches and memory, and from any input form."""

import gzip
from pathlib import Path

import pytest
from support.commands import PYGPU, lines, mapped_lines, pygpu, run
from support.sequences import hard_sample

RULES = "best", "unique", "all"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return hard_sample(tmp_path_factory.mktemp("hard"))


@pytest.fixture(scope="module")
def expected(sample):
    options = "--device", "cpu", "--threads", 1, "--multi-mappers"
    return {rule: mapped_lines(sample[0].with_suffix(".bam"), *sample, *options, rule) for rule in RULES}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "options", [("--threads", 16), ("--batch-size", "30K", "--memory", "64K")], ids=["threads", "tiny"]
)
def test_devices_threads_batches_and_spills(device, sample, expected, tmp_path, rule, options):
    found = mapped_lines(tmp_path / "o.bam", *sample, "--device", device, "--multi-mappers", rule, *options)
    assert found == expected[rule]


@pytest.mark.gpu
def test_the_path_for_cards_before_hopper(sample, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("pygpu.runtime.backends.cuda.DPX_CAPABILITY", (99, 0))
    assert mapped_lines(tmp_path / "o.bam", *sample, "--device", "cuda") == expected["best"]


@pytest.mark.gpu
def test_workers_with_their_own_copies_as_on_other_cards(sample, expected, tmp_path, one_card_as_many):
    options = "--gpus", 3, "--batch-size", "30K", "--memory", "200K"
    assert mapped_lines(tmp_path / "o.bam", *sample, *options) == expected["best"]


def test_more_cards_than_there_are_is_an_error_and_no_fallback(sample, tmp_path):
    assert "cannot use 16 GPUs" in pygpu("map", *sample, "-o", tmp_path / "o.bam", "--gpus", 16, status=3).stderr
    for options in ["--gpus", 0], ["--gpus", 2, "--device", "cpu"]:
        assert "--gpus" in pygpu("map", *sample, "-o", tmp_path / "o.bam", *options, status=2).stderr


def test_interleaved_pairs_from_standard_input(sample, expected, tmp_path):
    mates = [zip(*[iter(path.read_text().splitlines(keepends=True))] * 4, strict=True) for path in sample[1:]]
    text = "".join(line for pair in zip(*mates, strict=True) for record in pair for line in record)
    run(*PYGPU, "map", sample[0], "-", "--interleaved", "--sample", "s", "-o", tmp_path / "o.bam", input=text)
    assert lines(tmp_path / "o.bam") == expected["best"]


def test_gzipped_crlf_lower_case_files_through_pipes(sample, expected, tmp_path):
    reference, *reads = (path.read_text().splitlines() for path in sample)
    texts = [[line.lower() for line in reference]]
    for mate, rows in enumerate(reads, 1):
        rows[::4], rows[1::4] = [f"{title}/{mate}" for title in rows[::4]], [bases.lower() for bases in rows[1::4]]
        texts.append(rows)
    for number, rows in enumerate(texts):
        Path(tmp_path, str(number)).write_bytes(gzip.compress("\r\n".join(rows).encode()))
    run("bash", "-c", '"$@" map <(cat 0) <(cat 1) <(cat 2) --sample s -o o.bam', "-", *PYGPU, cwd=tmp_path)
    assert lines(tmp_path / "o.bam") == expected["best"]


def test_no_kernel_reads_or_writes_out_of_bounds(sample, expected, tmp_path):
    options = "--device", "cpu", "--multi-mappers", "all", "--batch-size", "50K", "--memory", "64K", "--sample", "s"
    run(*PYGPU, "map", *sample, *options, "-o", tmp_path / "o.bam", env={"NUMBA_BOUNDSCHECK": "1"})
    assert lines(tmp_path / "o.bam") == expected["all"]
