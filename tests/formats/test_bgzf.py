"""What the deflate kernels write, zlib must read."""

import gzip
import io
import random
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples.bgzf import CONTENTS

from pygpu.formats.gzip.bgzf import END_OF_FILE, write_bgzf, write_bgzf_files
from pygpu.formats.gzip.deflate import BLOCK_BYTES
from pygpu.runtime.backends.choice import open_backend


def written(backend, *pieces):
    file = io.BytesIO()
    batches = ([backend.to_device(np.frombuffer(piece, np.uint8))] for piece in pieces)
    write_bgzf_files(backend, [file], batches)
    return file.getvalue()


def blocks_in(stored):
    """Yield where each block starts, and its content. zlib checks the CRC and the size."""
    at = 0
    while at < len(stored):
        size = struct.unpack_from("<H", stored, at + 16)[0] + 1
        inflater = zlib.decompressobj(31)
        yield at, inflater.decompress(stored[at : at + size])
        assert inflater.eof
        assert not inflater.unused_data
        at += size


@pytest.mark.parametrize("name", CONTENTS)
def test_awkward_contents_come_back(backend, name):
    stored = written(backend, CONTENTS[name])
    assert b"".join(content for _, content in blocks_in(stored)) == CONTENTS[name]
    assert stored.endswith(END_OF_FILE)


def test_data_may_end_anywhere_near_the_edge_of_a_strip_or_block(backend):
    text = bytes(random.Random(3).choices(b"AAAC", k=BLOCK_BYTES + 12))
    for size in (edge + more for edge in (12, BLOCK_BYTES // 8, BLOCK_BYTES) for more in range(-12, 13)):
        assert gzip.decompress(written(backend, text[:size])) == text[:size]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(1, 3000)), max_size=12))
def test_any_runs_come_back(backend, runs):
    pieces = [unit * times for unit, times in runs]
    assert gzip.decompress(written(backend, *pieces)) == b"".join(pieces)


def test_the_bytes_depend_on_neither_device_nor_pieces(backend, monkeypatch):
    data = b"".join(CONTENTS.values())
    with open_backend("cpu", 1) as cpu:
        expected = written(cpu, data)
    monkeypatch.setattr(backend, "deflate_bytes", 3 * BLOCK_BYTES)
    assert written(backend, *(data[at : at + 50_001] for at in range(0, len(data), 50_001))) == expected


def test_a_header_has_its_own_blocks_and_all_are_listed(backend):
    file, pieces = io.BytesIO(), [b"header" * 20_000, b"body" * 30_000, b"more"]
    blocks = write_bgzf(backend, file, (backend.to_device(np.frombuffer(piece, np.uint8)) for piece in pieces))
    starts, contents = zip(*blocks_in(file.getvalue()), strict=True)
    assert blocks.in_file.tolist() == list(starts)
    assert blocks.in_data.tolist() == [0, BLOCK_BYTES, 120_000, 120_000 + BLOCK_BYTES, 240_004]
    assert b"".join(contents) == b"".join(pieces)


def test_reads_shrink_as_much_as_with_zlibs_fastest_level(backend, example):
    text = gzip.decompress(next(example.glob("*.gz")).read_bytes())
    assert len(written(backend, text)) < len(zlib.compress(text, 1))
