"""Every kernel compiles to machine code for Ampere and Hopper, with no card."""

from types import SimpleNamespace

import pytest

from pygpu.precompile import all_kernels
from pygpu.runtime.cuda_compiler import assemble, compile_to_ptx

FOR_THE_GPU = [kernel for kernel in all_kernels() if kernel.only != "cpu"]


@pytest.mark.parametrize("major", [8, 9], ids=["sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", FOR_THE_GPU, ids=lambda kernel: kernel.name)
def test_kernel_compiles(kernel, major, monkeypatch):
    # numba-cuda asks the card for its capability when a kernel calls another function.
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(major, 0))
    )
    ptx = compile_to_ptx(kernel, (major, 0), dpx=major == 9)
    assert assemble(ptx, (major, 0)).binary.startswith(b"\x7fELF")
    assert ("max.s16x2" in ptx) == (major == 9 and kernel.name == "align.wavefront.score_wavefront")
    assert ".f32" not in ptx
    assert ".f64" not in ptx, "floats round differently on the two back ends"


def test_the_wavefront_is_among_them():
    assert "align.wavefront.score_wavefront" in [kernel.name for kernel in FOR_THE_GPU]
