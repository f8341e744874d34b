"""The threads of a warp must agree on what they inflate, which the CPU back end's single thread cannot show."""

import random
import zlib

from support.samples.gzip_streams import fastq_like, gzipped, pieces_by_kernels
from support.warp_emulation import emulate_warps

from pygpu.formats.gzip import device_inflate
from pygpu.runtime.backends.cpu import CpuBackend


def test_whole_warps_give_the_same_bytes(monkeypatch):
    emulate_warps(monkeypatch, "pygpu.formats.gzip")
    monkeypatch.setattr(device_inflate, "LEAST_STORED_BYTES", 7000)
    noise = bytes(random.Random(1).choices(range(64), k=700))  # its codes are of one length, so guesses stay wrong
    parts = [
        (fastq_like(36_000), 6, zlib.Z_DEFAULT_STRATEGY, 7),
        (noise, 1, zlib.Z_HUFFMAN_ONLY),
        (fastq_like(600), 1, zlib.Z_FIXED),
        (fastq_like(99), 0),
    ]
    stored = bytes(70).join(gzipped(*part) for part in parts)
    assert b"".join(pieces_by_kernels(CpuBackend(1), stored, 1 << 13)) == b"".join(part[0] for part in parts)
