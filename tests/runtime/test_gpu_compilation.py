"""Every kernel compiles to machine code for Ampere and Hopper, with no card."""

import sys

import pytest
from support.commands import run
from support.machine_code import listing_of

from pygpu.precompile import all_kernels
from pygpu.runtime.compiler.cuda import assemble, compile_to_ptx

FOR_THE_GPU = [kernel for kernel in all_kernels() if kernel.only != "cpu"]
INT16, INT32 = ("VIADDMNMX.S16x2", "VIADD.16x2"), ("VIADDMNMX", "VIMNMX3")
DPX = {
    "align.banded.wavefront.score_wavefront": ("VIADDMNMX.U16x2", "VIMNMX3.U16x2"),
    "align.banded.wavefront.trace_wavefront": ("VIADDMNMX.U16x2", "VIMNMX3.U16x2"),
    "align.engine.query_profile.score_by_profile": INT16,
    "align.engine.query_profile.score_by_profile_extend_1": INT16,
    "align.engine.inter_sequence.score_bases": INT16,
    "align.engine.inter_sequence.locate_bases": INT16,
    "align.engine.inter_sequence.locate_letters": INT16,
    "align.engine.int32_banded.locate_by_thread": INT32,
    "align.engine.int32_banded.locate_by_warp": INT32,
    "align.engine.traceback.trace_by_thread": ("VIMNMX3",),
    "align.engine.traceback.trace_by_warp": ("VIMNMX3",),
}


@pytest.fixture
def one_translation(monkeypatch):
    """Let both architectures share Numba's translation of each function, which is most of the work.

    Numba asks for the architecture only to translate floats, which no kernel has. NVVM and the assembler get each one.
    """
    for module in "numba.cuda.compiler", "numba.cuda.dispatcher":
        translate = sys.modules[module].compile_cuda
        monkeypatch.setattr(
            f"{module}.compile_cuda", lambda *args, cc, _run=translate, **options: _run(*args, cc=(8, 0), **options)
        )


@pytest.mark.usefixtures("one_translation")
@pytest.mark.parametrize("major", [8, 9], ids=["sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", FOR_THE_GPU, ids=lambda kernel: kernel.name)
def test_kernel_compiles(kernel, major):
    ptx = compile_to_ptx(kernel, (major, 0), dpx=major == 9)
    assert f".target sm_{major}0" in ptx
    binary = assemble(ptx, (major, 0)).binary
    assert binary.startswith(b"\x7fELF")
    if kernel.name in DPX:
        listing = listing_of(binary)
        assert {f" {instruction} " in listing for instruction in DPX[kernel.name]} == {major == 9}
        if DPX[kernel.name] is INT16:
            assert listing.count("MNMX") >= 100, "the columns are not unrolled, so they are not in registers"
    assert ".f32" not in ptx
    assert ".f64" not in ptx, "floats round differently on the two back ends"


def test_the_aligners_are_among_them():
    assert set(DPX) < {kernel.name for kernel in FOR_THE_GPU}


AHEAD = """
import time
from pygpu.formats.fasta import reference
from pygpu.runtime.cache.files import kernel_folder
from pygpu.runtime.cache.cuda_code import Target, machine_code
from pygpu.runtime.kernels import KERNELS

target = Target(13, 9, 0, 0)  # one that no image ships
machine_code(KERNELS[0], target, threads=4)
while not all((kernel_folder() / target.name / kernel.file_name).exists() for kernel in KERNELS):
    time.sleep(0.1)
print(len(KERNELS))
"""


def test_one_missing_kernel_sets_other_processes_to_compile_the_rest(tmp_path):
    assert int(run(sys.executable, "-c", AHEAD, env={"PYGPU_CACHE_DIR": str(tmp_path)}, timeout=600).stdout) > 3
