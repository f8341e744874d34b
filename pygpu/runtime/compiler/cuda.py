"""Compile kernels for NVIDIA cards. This needs numba-cuda, which takes a second to import."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numba
import numba_cuda  # noqa: F401 (without it, `numba.cuda` is the outdated copy inside Numba)
from cuda.bindings import nvjitlink
from numba import cuda
from numba.cuda import dispatcher

from pygpu.runtime.compiler.entry import entry_point
from pygpu.runtime.compiler.simd import SimdType
from pygpu.runtime.kernels import Kernel, MachineCode

item_function: Any  # bound by entry_point
unpack: Any


def _thread(count: int, words: tuple[int, ...]) -> None:
    item = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    if item < count:
        item_function(item, *unpack(words))  # noqa: F821


def _by_halves(ptx: str) -> str:
    """Replace the packed 16-bit instructions with ones that older cards have.

    This edits the finished PTX because, given the longer code, the compiler would no longer unroll the loops.
    """
    operands = r" (\S+), (\S+), (\S+);"
    ptx = re.sub(f"max.s16x2.relu{operands}", r"max.s16x2 \1, \2, \3; max.s16x2 \1, \1, 0;", ptx)
    sums = r"add.s32 l, \2, \3; and.b32 h, \3, 0xFFFF0000; add.s32 h, h, \2; prmt.b32 \1, l, h, 0x7610;"
    maxima = r"shl.b32 l, \2, 16; shl.b32 h, \3, 16; max.s32 l, l, h; max.s32 h, \2, \3; prmt.b32 \1, l, h, 0x7632;"
    for name, spelled in ("add.[su]", sums), ("max.s", maxima), ("max.u", maxima.replace("max.s", "max.u")):
        ptx = re.sub(f"{name}16x2{operands}", f"{{.reg .b32 l, h; {spelled}}}", ptx)
    return ptx


@contextmanager
def _without_a_card(capability: tuple[int, int]) -> Iterator[None]:
    """When a kernel calls a function, numba-cuda would open a card only to ask for its capability."""
    asking = dispatcher.get_current_device
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
    try:
        yield
    finally:
        dispatcher.get_current_device = asking


def compile_to_ptx(kernel: Kernel[Any], capability: tuple[int, int], dpx: bool) -> str:
    entry, words = entry_point(kernel, _thread, SimdType(2, dpx))
    with _without_a_card(capability):
        ptx = cuda.compile_ptx(entry, (numba.int64, words), cc=capability)[0]
    if not dpx:
        ptx = _by_halves(ptx)
    if kernel.registers:
        ptx = re.sub(r"\.entry [^)]*\)", rf"\g<0> .maxnreg {kernel.registers}", ptx)
    return ptx.replace("%ntid.x", str(kernel.subwarp))  # so that the assembler can fold a subwarp's size


def assemble(ptx: str, capability: tuple[int, int]) -> MachineCode:
    """Make the card's own code here: a driver older than the compiler would refuse its PTX."""
    linker = nvjitlink.create(1, ["-arch=sm_{}{}".format(*capability)])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx.encode()), "kernel")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    (symbol,) = re.findall(r"\.entry (\w+)", ptx)
    return MachineCode(symbol, bytes(cubin))
