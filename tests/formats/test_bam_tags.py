"""Integer tags as kernels write them, against htslib's choice of type."""

import struct

import numpy as np

from pygpu.formats import bam
from pygpu.runtime.backends.choice import open_backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

NM = bam.tag("NM")
PACKINGS = {"c": "<b", "C": "<B", "s": "<h", "S": "<H", "i": "<i", "I": "<I"}
TYPES = {0: "C", 255: "C", 256: "S", 65_535: "S", 65_536: "I", 2**31 - 1: "I"}
TYPES |= {-1: "c", -128: "c", -129: "s", -32_768: "s", -32_769: "i", -(2**31): "i"}


@kernel()
def _write_tags(item: int, values: Int64s, data: Bytes, sizes: Int64s) -> None:
    sizes[item] = bam.put_number_tag(data, 8 * item, NM, values[item]) - 8 * item


def test_an_integer_tag_takes_the_smallest_type(device):
    with open_backend(device, 1) as backend:
        data, sizes = backend.zeros(8 * len(TYPES), np.uint8), backend.zeros(len(TYPES), np.int64)
        _write_tags(backend, len(TYPES), backend.to_device(np.array(list(TYPES))), data, sizes)
        rows, sizes = backend.to_host(data).reshape(-1, 8), backend.to_host(sizes)
    for (value, kind), row, size in zip(TYPES.items(), rows, sizes, strict=True):
        assert row[:size].tobytes() == b"NM" + kind.encode() + struct.pack(PACKINGS[kind], value)
