"""Every kernel compiles to machine code for Ampere and Hopper, with no card."""

import importlib
import pkgutil
from types import SimpleNamespace

import pytest
from cuda.bindings import nvjitlink

import pygpu
from pygpu.runtime.cuda_compiler import compile_to_ptx
from pygpu.runtime.kernels import KERNELS

for module in pkgutil.walk_packages(pygpu.__path__, "pygpu."):
    if module.name not in ("pygpu.__main__", "pygpu.runtime.cuda"):
        importlib.import_module(module.name)
FOR_THE_GPU = [k for k in KERNELS if k.only != "cpu" and k.function.__module__.startswith("pygpu.")]


def assemble(ptx, architecture):
    linker = nvjitlink.create(1, [f"-arch={architecture}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx.encode()), "kernel")
        nvjitlink.complete(linker)
        return nvjitlink.get_linked_cubin_size(linker)
    finally:
        nvjitlink.destroy(linker)


@pytest.mark.parametrize("major", [8, 9], ids=["sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", FOR_THE_GPU, ids=lambda kernel: kernel.name)
def test_kernel_compiles(kernel, major, monkeypatch):
    # numba-cuda asks the card for its capability when a kernel calls another function.
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(major, 0))
    )
    ptx = compile_to_ptx(kernel, (major, 0))
    assert assemble(ptx, f"sm_{major}0") > 0
    assert ("max.s16x2" in ptx) == (major == 9 and kernel.name == "align.wavefront.score_wavefront")
    assert ".f32" not in ptx
    assert ".f64" not in ptx, "floats round differently on the two back ends"


def test_the_wavefront_is_among_them():
    assert "align.wavefront.score_wavefront" in [kernel.name for kernel in FOR_THE_GPU]
