"""A failure is one message, an exit code and no output."""

import gzip

import pytest
from support.commands import PYGPU, only_error, pygpu, records, run


@pytest.fixture
def inputs(example):
    return [example / "reference.fa", *sorted(example.glob("paired_L001*"))]


def edited(edit):
    return lambda packed: gzip.compress(edit(gzip.decompress(packed)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda packed: packed[:-5000], "bad.gz: the gzip data is truncated"),
        (lambda packed: packed[:50000] + b"XXXX" + packed[50004:], "bad.gz: the gzip data is corrupt"),
        (lambda packed: packed[:-8] + bytes(8), "bad.gz: the gzip data is corrupt"),
        (edited(lambda text: text[:-30]), "bad.gz: record 2000, line 8000: expected 150 qualities"),
        (edited(lambda text: text[: text.rindex(b"@chr")]), "bad.gz ends after 1,999 reads"),
        (edited(lambda text: text[text.index(b"@chr", 1) :]), "bad.gz: record 1, line 1: expected the mate of"),
    ],
)
def test_bad_reads(device, inputs, tmp_path, damage, message):
    (tmp_path / "bad.gz").write_bytes(damage(inputs[2].read_bytes()))
    result = pygpu("map", *inputs[:2], tmp_path / "bad.gz", "-o", tmp_path / "o.bam", "--device", device, status=1)
    assert message in only_error(result.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.gz"]


def test_missing_files_and_folders(inputs, tmp_path):
    for arguments in (
        [tmp_path / "none", *inputs[1:]],
        [*inputs[:2], tmp_path / "none"],
        [*inputs, "--tmp-dir", tmp_path / "none"],
    ):
        assert "none: No such file" in only_error(pygpu("map", *arguments, "-o", tmp_path / "o.bam", status=1).stderr)
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_an_older_result_alone(inputs, tmp_path):
    (tmp_path / "o.bam").write_text("older")
    pygpu("map", inputs[1], inputs[2], "-o", tmp_path / "o.bam", status=1)
    assert (tmp_path / "o.bam").read_text() == "older"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "o.txt"], "must end in .bam, .cram or .sam"),
        (["-o", "o.cram", "--csi"], "only a BAM"),
        (["third.fq"], "3 files do not make pairs"),
        (["x.fq", "x.fq"], "x.fq is given twice"),
        (["--single-end", "--interleaved"], "exclude each other"),
        (["--single-end", "-R", "@RG\\tID:a"], "one --read-group for each of 2 lanes"),
        (["--single-end", "-R", "@RG\\tID:a", "-R", "@RG\\tID:a"], "two lanes have the read group ID a"),
        (["-R", "@RG\\tSM:a"], "expected a read group"),
        (["-R", "@RG\\tID:a\n@CO"], "expected a read group"),
        (["--sample", "a\tLB:b"], "sample name in printable ASCII"),
        (["--memory", "lots"], "expected a size"),
        (["--memory", "4"], "at least 64K"),
    ],
)
def test_wrong_usage(inputs, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in pygpu("map", "-o", "o.bam", *inputs, *arguments, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize("suffix", ["bam", "cram"])
def test_an_empty_fastq_gives_an_empty_file_and_a_warning(device, inputs, tmp_path, files, suffix):
    (tmp_path / "0").write_bytes(b"")
    (tmp_path / "1").write_bytes(gzip.compress(b""))
    output = tmp_path / f"o.{suffix}"
    result = pygpu("map", inputs[0], *(tmp_path / str(n) for n in range(files)), "-o", output, "--device", device)
    assert f"warning: {tmp_path / '0'} holds no reads" in result.stderr
    assert records(output, require_index=True) == []


def test_cuda_never_falls_back(inputs, tmp_path):
    done = run(
        *PYGPU, "map", *inputs, "-o", tmp_path / "o.bam", "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}, status=3
    )
    assert "no usable GPU" in only_error(done.stderr)


def test_running_out_of_memory_has_its_exit_code(inputs, tmp_path, monkeypatch):
    for limit in "_MOST_WORKING_BYTES", "_BATCHES_IN_A_RUN":  # the sorter then asks for a quarter of --memory at once
        monkeypatch.setattr(f"pygpu.sorting.external.{limit}", 1 << 62)
    result = pygpu("map", *inputs[:2], "-o", tmp_path / "o.bam", "--device", "cpu", "--memory", "900000T", status=104)
    assert "out of memory" in only_error(result.stderr)
    assert not list(tmp_path.iterdir())
