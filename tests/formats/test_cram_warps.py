"""The CRAM writer's kernels with all the threads of a warp, in emulation."""

import random

from support.samples.cram import RandomSample
from support.warp_emulation import emulate_warps

from pygpu.runtime.backends.cpu import CpuBackend


def test_whole_warps_write_the_same_bytes(tmp_path, monkeypatch):
    sample, backend = RandomSample(random.Random(0), contigs=1, templates=0, read_length=60), CpuBackend(1)
    sample.qualities, sample.tag_names = [2, 3, *[37] * 20], ["xa"]
    sample.draw(40)
    alone = sample.write(backend, tmp_path).read_bytes()
    emulate_warps(monkeypatch, "pygpu.formats.cram")
    assert sample.write(backend, tmp_path).read_bytes() == alone
