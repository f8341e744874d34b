"""Every kernel compiles to machine code for Ampere and Hopper, with no card."""

import sys

import pytest
from commands import run

from pygpu.precompile import all_kernels
from pygpu.runtime.cuda_compiler import assemble, compile_to_ptx

FOR_THE_GPU = [kernel for kernel in all_kernels() if kernel.only != "cpu"]


@pytest.mark.parametrize("major", [8, 9], ids=["sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", FOR_THE_GPU, ids=lambda kernel: kernel.name)
def test_kernel_compiles(kernel, major):
    ptx = compile_to_ptx(kernel, (major, 0), dpx=major == 9)
    assert assemble(ptx, (major, 0)).binary.startswith(b"\x7fELF")
    assert ("max.s16x2" in ptx) == (major == 9 and kernel.name == "align.wavefront.score_wavefront")
    assert ".f32" not in ptx
    assert ".f64" not in ptx, "floats round differently on the two back ends"


def test_the_wavefront_is_among_them():
    assert "align.wavefront.score_wavefront" in [kernel.name for kernel in FOR_THE_GPU]


AHEAD = """
import time
from pygpu.formats import fasta
from pygpu.runtime.cache import kernel_folder
from pygpu.runtime.cuda_code import Target, machine_code
from pygpu.runtime.kernels import KERNELS

target = Target(13, 9, 0, 1)
machine_code(KERNELS[0], target, threads=4)
while not all((kernel_folder() / target.name / kernel.file_name).exists() for kernel in KERNELS):
    time.sleep(0.1)
print(len(KERNELS))
"""


def test_one_missing_kernel_sets_other_processes_to_compile_the_rest(tmp_path):
    assert int(run(sys.executable, "-c", AHEAD, env={"PYGPU_CACHE_DIR": str(tmp_path)}, timeout=600).stdout) > 3
