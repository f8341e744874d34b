"""The cache as a cluster uses it: shared by concurrent tasks, read-only, or damaged."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support.commands import PYGPU, run
from support.folders import ROOT
from support.machine_code import listing_of

from pygpu.formats import bam
from pygpu.runtime.backends.scans import fill_words
from pygpu.runtime.cache import cuda_code
from pygpu.runtime.cache.files import kernel_folder
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.fingerprints import fingerprint
from pygpu.runtime.kernels import Int64s, inlined

PROGRAM = """
import logging, sys
import numpy as np
from pygpu.runtime.backends.choice import open_backend
from pygpu.runtime.kernels import Int64s, kernel

@kernel()
def square(item: int, values: Int64s) -> None:
    values[item] = item * item

logging.basicConfig(level=logging.DEBUG, handlers=[logging.NullHandler()])
logging.getLogger("pygpu").addHandler(logging.StreamHandler())
with open_backend(sys.argv[1], 1) as backend:
    values = backend.empty(4, np.int64)
    square(backend, int(sys.argv[2]), values)
    print(backend.to_host(values))
"""


def square(device, cache):
    done = run(sys.executable, "-c", PROGRAM, device, 4, env={"PYGPU_CACHE_DIR": str(cache)})
    assert done.stdout == "[0 1 4 9]\n"
    return done.stderr


def test_tasks_fill_it_together_and_the_next_compiles_nothing(device, tmp_path):
    command, environment = [sys.executable, "-c", PROGRAM, device, "4"], os.environ | {"PYGPU_CACHE_DIR": str(tmp_path)}
    tasks = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert [task.communicate()[0] for task in tasks] == ["[0 1 4 9]\n"] * 8
    (stored,) = tmp_path.rglob("*square")
    assert list(stored.parent.iterdir()) == [stored]
    os.utime(stored, (0, 0))  # as an image's layers do
    assert "compiling" not in square(device, tmp_path)


def test_a_damaged_kernel_is_compiled_again(device, tmp_path):
    square(device, tmp_path)
    (stored,) = tmp_path.rglob("*square")
    whole = stored.read_bytes()
    for damaged in b"", whole[:-1] + bytes([whole[-1] ^ 1]):
        stored.write_bytes(damaged)
        assert "compiling __main__.square" in square(device, tmp_path)
    assert "compiling" not in square(device, tmp_path)


def test_it_runs_with_no_writable_cache(device):
    assert square(device, "/dev/null/cache").count("set PYGPU_CACHE_DIR") == 1


def test_a_user_with_no_home_gets_no_cache_in_the_current_folder(monkeypatch):
    for name in "HOME", "XDG_CACHE_HOME", "PYGPU_CACHE_DIR":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 987654)
    assert kernel_folder().is_absolute()


def test_checked_kernels_are_kept_apart_and_raise(tmp_path):
    square("cpu", tmp_path)
    checked = {"PYGPU_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"}
    for compiles in True, False:
        done = run(sys.executable, "-c", PROGRAM, "cpu", 5, env=checked, status=1)
        assert "IndexError" in done.stderr
        assert ("compiling" in done.stderr) == compiles


@pytest.mark.gpu
def test_a_command_runs_on_the_gpu_with_no_writable_cache(example, tmp_path):
    command = *PYGPU, "index", example / "reference.fa", "-o", tmp_path, "--device", "cuda"
    assert (
        "set PYGPU_CACHE_DIR" in run(*command, env={"PYGPU_CACHE_DIR": "/dev/null/cache", "HOME": "/dev/null"}).stderr
    )
    assert (tmp_path / "index.json").exists()


REACHING = """
from typing import NamedTuple

class Table(NamedTuple):
    first: Int64s
    second: Int64s

STEP, UNUSED = 3, 5

def scaled(value: int, more: int = 1) -> int:
    return value * STEP + bam.PAIRED + more

def unrelated() -> int:
    return UNUSED

def fill(item: int, table: Table) -> None:
    table.first[item] = scaled(item)
"""


def key_of(source):
    scope = {"Int64s": Int64s, "bam": bam, "inlined": inlined}
    exec(source, scope)
    return fingerprint(scope["fill"])


@pytest.mark.parametrize(
    ("old", "new"),
    [("3, 5", "4, 5"), ("value *", "value +"), ("int = 1", "int = 2"), ("second: Int64s", "second: int")],
)
def test_the_key_follows_all_that_a_kernel_reaches(old, new):
    assert key_of(REACHING.replace(old, new)) != key_of(REACHING)


def test_the_key_follows_another_modules_constant_and_nothing_out_of_reach(monkeypatch):
    key = key_of(REACHING)
    assert key_of("\n\n" + REACHING.replace("3, 5", "3, 6").replace("return UNUSED", "return 0")) == key
    monkeypatch.setattr(bam, "PAIRED", 2)
    assert key_of(REACHING) != key


def test_the_key_follows_inlining_but_not_a_docstring():
    documented = REACHING.replace("-> int:\n    return value", '-> int:\n    """Scale it."""\n    return value')
    assert key_of(documented) == key_of(documented.replace("Scale it.", "Multiply it."))
    assert key_of(REACHING.replace("def scaled", "@inlined\ndef scaled")) != key_of(REACHING)


def test_a_run_whose_kernels_are_cached_imports_no_numba(device, example, tmp_path):
    def imports():
        words = "map", example / "reference.fa", example / "single_L001_R1.fastq.gz", "-o", tmp_path / "o.bam"
        log = run(sys.executable, "-X", "importtime", "-m", "pygpu", *words, "--device", device).stderr
        return set(re.findall(r"^import time:.*\| +(\w+)", log, re.MULTILINE))

    imports()
    assert {"numba", "numba_cuda", "numpy"} & imports() == {"numpy"}


def test_an_intrinsic_refuses_a_call_from_python():
    with pytest.raises(TypeError, match=r"only a kernel can call .*count_ones"):
        count_ones(3)


KEYS = """
import json
from pygpu.precompile import all_kernels
from pygpu.runtime.cache.files import compiler_digest
print(json.dumps({kernel.name: f"{compiler_digest()}/{kernel.file_name}" for kernel in all_kernels()}))
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("cli/options/__init__.py", "Log the time", "Show the time", set()),
        ("runtime/backends/cpu.py", "TASKS_PER_THREAD = 4", "TASKS_PER_THREAD = 5", set()),
        (
            "alignments/encoding.py",
            "batch.score[record])",
            "batch.score[record] + 1)",
            {"_measure_record", "_write_record"},
        ),
        ("alignments/encoding.py", 'ord("^")', 'ord("~")', {"_measure_record", "_write_record", "_write_xa_tag"}),
    ],
    ids=["help text", "back end", "a tag", "a constant of MD"],
)
def test_an_edit_compiles_only_the_kernels_that_reach_it(tmp_path, file, old, new, stale):
    shutil.copytree(ROOT / "pygpu", tmp_path / "pygpu", ignore=shutil.ignore_patterns("__kernels__", "__pycache__"))

    def keys():
        return json.loads(run(sys.executable, "-B", "-c", KEYS, cwd=tmp_path).stdout).items()

    before, edited = keys(), tmp_path / "pygpu" / file
    assert old in edited.read_text()
    edited.write_text(edited.read_text().replace(old, new))
    assert {name for name, _ in keys() - before} == {f"alignments.encoding.{kernel}" for kernel in stale}


def test_the_installations_kernels_serve_the_common_cards(tmp_path, monkeypatch):
    monkeypatch.setattr(cuda_code, "bundled_folder", lambda: tmp_path)
    monkeypatch.setattr(cuda_code, "cached", lambda *arguments: None)
    cuda_code.bundle(fill_words, cuda_code.bundled_targets(13))
    for card, runs in {75: 75, 80: 80, 86: 80, 89: 80, 90: 90, 100: 100, 103: 100, 120: 120}.items():
        code = cuda_code.machine_code(fill_words, cuda_code.Target(13, *divmod(card, 10), card >= 90))
        assert re.search(rf"\.target\s+sm_{runs}\b", listing_of(code.binary))
    for other in (13, 8, 7, 0), (13, 9, 0, 0), (12, 9, 0, 1):  # a Jetson, no DPX, and another release
        assert cuda_code.machine_code(fill_words, cuda_code.Target(*other)) is None
