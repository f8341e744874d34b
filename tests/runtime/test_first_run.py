"""A plain `map` needs no kernel but pygpu's own, which an image ships. CuPy would compile its own on each machine."""

import pytest
from support import cupy_steps
from support.commands import PYGPU, pygpu, run

from pygpu.runtime.backends import choice
from pygpu.runtime.cache.folder import cache_folder


@pytest.fixture(params=[False, True], ids=["no index", "stored index"])
def plain_map(request, example, tmp_path):
    pygpu("index", example / "reference.fa", "-o", tmp_path / "index", "--device", "cpu")
    files = (example / name for name in ("reference.fa", "paired_L001_R1.fastq.gz", "paired_L001_R2.fastq.gz"))
    return ["map", *files, "-o", tmp_path / "o.bam", *["--index", tmp_path / "index"] * request.param]


def test_it_takes_no_array_step_that_cupy_would_compile(plain_map, monkeypatch):
    """Without a card this is a model of CuPy, and misses what only the GPU's path does. The next test has both."""
    monkeypatch.setattr(choice, "CpuBackend", cupy_steps.NotingBackend)
    monkeypatch.setattr(cupy_steps, "NOTED", set())
    pygpu(*plain_map, "--device", "cpu")
    assert not cupy_steps.NOTED, "\n".join(["use a kernel, or a step of the back end's:", *sorted(cupy_steps.NOTED)])


@pytest.mark.gpu
def test_cupy_compiles_nothing(plain_map, tmp_path):
    (tmp_path / "cache").mkdir()
    for kernels in cache_folder().glob("[0-9a-f]" * 16):
        (tmp_path / "cache" / kernels.name).symlink_to(kernels)
    run(*PYGPU, *plain_map, "--device", "cuda", env={"PYGPU_CACHE_DIR": str(tmp_path / "cache")})
    (folder,) = (tmp_path / "cache").glob("cupy-*")
    assert not list(folder.iterdir())
