"""Whatever the machine does to a run, no file is left that looks complete, and the next run succeeds."""

import gzip
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.commands import PYGPU, only_error, pygpu, records, run
from support.every_command import COMPUTING, PRINTING, RUNS, arguments, files_in, make_inputs
from support.folders import ON_TESTS_PATH
from support.sequences import fasta_text, random_bases

from pygpu.cli import main
from pygpu.runtime.backends.cpu import CpuBackend


@pytest.fixture(scope="module")
def inputs(example, tmp_path_factory):
    make_inputs(example, folder := tmp_path_factory.mktemp("inputs"))
    return folder


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_command_is_tried():
    names = {*main.commands, *(f"graph {name}" for name in main.commands["graph"].commands)}
    assert names - RUNS.keys() == {"graph", "doctor"}


@pytest.mark.parametrize("name", COMPUTING)
def test_more_threads_than_any_machine_has_are_refused(inputs, tmp_path, name):
    assert "from 1 to 4096" in pygpu(*arguments(inputs, name, COMPUTING[name]), "--threads", 100_000, status=2).stderr
    assert not files_in(tmp_path)


def test_a_full_disk(inputs):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this system does not allow mount namespaces")
    done = run("unshare", "-rm", sys.executable, "-m", "support.full_disk", inputs, env=ON_TESTS_PATH)
    assert done.stdout.splitlines() == list(RUNS)


SEVERAL_OUTPUTS = {
    "consensus": "@amplicon.fastq -o a.fa --msa b.fa --gfa c.gfa",
    "graph paths": "@network.tsv -o a.tsv --closeness b.tsv",
    "graph cliques": "@interactions.tsv -o a.tsv --report b.json",
    "graph motifs": "@interactions.tsv -o a.tsv --report b.json",
}


@pytest.mark.parametrize("spoil", [lambda path: path.symlink_to("/dev/full"), Path.mkdir], ids=["full", "folder"])
@pytest.mark.parametrize("name", SEVERAL_OUTPUTS)
def test_when_one_output_fails_no_other_appears(inputs, tmp_path, name, spoil):
    """A small file is not found to be full until it is closed."""
    for output in SEVERAL_OUTPUTS[name].split()[2::2]:
        spoil(path := tmp_path / output)
        done = pygpu(*arguments(inputs, name, SEVERAL_OUTPUTS[name]), status=1)
        assert f"cannot write {output}: " in only_error(done.stderr)
        assert list(files_in(tmp_path)) == [output]
        (path.rmdir if path.is_dir() else path.unlink)()


def test_an_output_inside_another_is_refused(inputs, tmp_path):
    done = pygpu(*arguments(inputs, "consensus @amplicon.fastq -o a --msa a/b.fa"), status=1)
    assert "cannot write a: it is a folder" in only_error(done.stderr)
    assert not files_in(tmp_path)


def test_a_folder_in_place_of_a_stale_file_costs_no_older_result(inputs, tmp_path):
    pygpu(*(command := arguments(inputs, "qc", RUNS["qc"])))
    Path("p_1.fastq.gz.tbi").mkdir()
    before = files_in(tmp_path)
    assert "p_1.fastq.gz.tbi: it is a folder" in only_error(pygpu(*command, status=1).stderr)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", PRINTING)
def test_a_closed_pipe_ends_a_command_quietly(inputs, tmp_path, capsys, name):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed, pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ending:
        patch.setattr(sys, "stdout", closed)
        main(arguments(inputs, name, PRINTING[name]))
    assert ending.value.code == 128 + signal.SIGPIPE
    assert "error" not in capsys.readouterr().err
    assert not files_in(tmp_path)


def test_an_open_file_is_written_where_it_stands(inputs):
    """As `-o /dev/stdout >> log` asks."""
    command = arguments(inputs, "search", PRINTING["search"])
    with Path("log").open("a") as log:
        print("before", file=log, flush=True)
        pygpu(*command, "-o", f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text() == "before\n" + pygpu(*command).stdout


@pytest.mark.parametrize("name", ["qc", "depth", "methylation", "snpmap"])
def test_a_stream_is_no_prefix(inputs, name):
    assert "several files" in pygpu(*arguments(inputs, name, RUNS[name]), "-o", "-", status=2).stderr


SIGNALS = "TERM HUP INT USR1 USR2 XCPU KILL"


def started(command, ending, **options):
    heed = None if ending == signal.SIGKILL else lambda: signal.signal(ending, signal.SIG_DFL)
    return subprocess.Popen([*PYGPU, *command], preexec_fn=heed, **options)


@pytest.mark.parametrize("ending", [signal.Signals[f"SIG{name}"] for name in SIGNALS.split()])
def test_a_signal_while_reading(inputs, tmp_path, ending):
    command, reads = ["map", inputs / "reference.fa", "-o", "o.bam"], inputs / "paired_L001_R1.fastq.gz"
    with started([*command, "-"], ending, stdin=subprocess.PIPE) as process:
        process.stdin.write(gzip.decompress(reads.read_bytes()))  # returns once pygpu is reading
        time.sleep(0.5)
        process.send_signal(ending)
        assert process.wait(60) == (-ending if ending == signal.SIGKILL else 128 + ending)
    assert [name for name in files_in(tmp_path) if ending != signal.SIGKILL or name[0] != "."] == []
    pygpu(*command, reads)
    assert sum(not record.is_supplementary for record in records("o.bam")) == 2000


def test_a_signal_does_not_wait_for_a_kernel(tmp_path):
    Path("long.fa").write_text(fasta_text({f"s{seed}": random_bases(100_000, seed) for seed in range(20)}))
    command = "align long.fa long.fa --all-pairs --mode global --score-only --device cpu -t 1 -o new/table.tsv"
    with started(command.split(), signal.SIGTERM, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("scoring" in line for line in process.stderr)
            time.sleep(1)
            assert files_in(tmp_path / "new")
            process.terminate()
            assert process.wait(30) == 128 + signal.SIGTERM  # the work would take many minutes
        finally:
            process.kill()
    assert list(files_in(tmp_path)) == ["long.fa"]


def test_an_interrupted_launch_outlives_its_threads():
    """They would write to arrays that have been freed."""
    backend, running, ended = CpuBackend(2), threading.Event(), []

    def work(first):
        if first == 0 and running.wait():
            raise KeyboardInterrupt
        running.set()
        time.sleep(0.2)
        ended.append(first)

    with pytest.raises(KeyboardInterrupt):
        backend._spread(work, range(2))
    backend._spread(ended.append, range(2, 3))
    assert ended == [1, 2]


def results_in(folder):
    return {name: (folder / name).read_bytes() if (folder / name).is_file() else None for name in files_in(folder)}


@pytest.mark.parametrize("name", COMPUTING)
def test_a_rerun_gives_the_same_results(inputs, tmp_path, name):
    pygpu(*(command := arguments(inputs, name, COMPUTING[name], "--device cpu --threads 16")))
    first = results_in(tmp_path)
    pygpu(*command)
    assert first
    assert results_in(tmp_path) == first


@pytest.mark.gpu
@pytest.mark.whole_card
@pytest.mark.parametrize("megabytes", [20, 400])
@pytest.mark.parametrize("name", COMPUTING)
def test_little_free_device_memory(inputs, tmp_path, name, megabytes):
    import cupy

    command = [*arguments(inputs, name, COMPUTING[name]), "--device", "cuda"]
    cupy.get_default_memory_pool().free_all_blocks()
    held = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - (megabytes << 20))
    try:
        result = pygpu(*command, status=(0, 104))
    finally:
        del held
    left = results_in(tmp_path)
    pygpu(*command)
    assert left == ({} if result.exit_code else results_in(tmp_path))
    assert not result.exit_code or "out of memory" in only_error(result.stderr)


@pytest.mark.gpu
def test_buffers_keep_to_cupys_limit():
    program = "from pygpu.runtime.backends.cuda import CudaBackend; print(CudaBackend(1).buffer_bytes(None))"
    assert int(run(sys.executable, "-c", program, env={"CUPY_GPU_MEMORY_LIMIT": "300000000"}).stdout) == 100_000_000


def test_ctrl_c_during_the_imports_prints_nothing():
    script = """
import signal, sys
from pygpu.__main__ import run
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, args: event == "import" and args[0] == "click" and signal.raise_signal(signal.SIGINT))
run()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, b"")
