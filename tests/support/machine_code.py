"""Disassemble a kernel's machine code."""

import subprocess
import tempfile

from cuda.pathfinder import find_nvidia_binary_utility

from pygpu.runtime.cache.cuda_code import Target, machine_code


def machine_listing(kernel, major, dpx=True):
    return listing_of(machine_code(kernel, Target(13, major, 0, int(dpx and major >= 9))).binary)


def listing_of(binary):
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(binary)
        return subprocess.check_output([find_nvidia_binary_utility("nvdisasm"), "-c", file.name], text=True)
