"""Blocks with damage in their headers, streams and trailers. The kernel, ISA-L and zlib must agree on them."""

import zlib
from io import FileIO

import numpy as np
from support.samples.bgzf import STRATEGIES, SUBFIELD, member

from fuzz.damage import damaged
from pygpu.errors import InputError
from pygpu.formats.gzip import bgzf_reading
from pygpu.formats.gzip.bgzf import END_OF_FILE
from pygpu.formats.streams.stored import StoredInput
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND = CpuBackend(1)


def _block(rng):
    letters = rng.choice([b"A", b"AAAACGT\n", bytes(range(256))])
    content = bytes(rng.choices(letters, k=rng.choice([0, 1, 30, 700]))) * rng.choice([1, 1, 3, 70])
    way = rng.choice([0, 1, 9]), rng.choice(STRATEGIES), rng.choice([1, 8])
    return member(content, *way, *rng.choices([b"", b"", SUBFIELD], k=2))


def _with_damaged_stream(rng, block):
    """Keep the block's size true, so that the damage reaches the inflaters."""
    stream = damaged(rng, block[12 + block[10] : -8])[:60_000]
    return END_OF_FILE[:16] + (len(stream) + 25).to_bytes(2, "little") + stream + block[-8:]


def _by_zlib(blocks):
    parts = []
    for number in range(len(blocks.in_file) - 1):
        inflater = zlib.decompressobj(31)
        try:
            parts.append(inflater.decompress(blocks.part(number, number + 1).stored))
        except zlib.error:
            return None
        if not inflater.eof or inflater.unused_data:
            return None
    return b"".join(parts)


def _by(inflate, blocks):
    data = np.empty(blocks.in_data[-1], np.uint8)
    try:
        inflate(BACKEND, "", blocks, data)
    except InputError:
        return None
    return data.tobytes()


def trial(rng, folder):
    blocks, kind = [_block(rng) for _ in range(rng.randint(1, 6))], rng.choice(["none", "file", "stream", "stream"])
    content = b"".join(zlib.decompress(block, 31) for block in blocks)
    if kind == "stream":
        number = rng.randrange(len(blocks))
        blocks[number] = _with_damaged_stream(rng, blocks[number])
    stored = b"".join(blocks) + END_OF_FILE
    (folder / "f").write_bytes(damaged(rng, stored, [END_OF_FILE, END_OF_FILE[:16]]) if kind == "file" else stored)
    found = b""
    with FileIO(folder / "f") as file, StoredInput("f", file) as stored:
        for part in bgzf_reading.read_blocks(BACKEND, "f", stored, stored.size, rng.choice([1 << 16, 1 << 20]), 3):
            expected = _by_zlib(part)
            assert _by(bgzf_reading._inflate_on_gpu, part) == expected
            on_cpu = _by(bgzf_reading._inflate_on_cpu, part)
            if expected is None:
                assert on_cpu is None or on_cpu in content  # ISA-L passes over zeros after a whole member
                raise InputError
            assert on_cpu == expected
            found += expected
    assert kind != "none" or found == content
