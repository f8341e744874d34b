"""What the deflate kernels and ISA-L write, zlib must read."""

import gzip
import io
import random
import struct
import zlib
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples.bgzf import CONTENTS

from pygpu.formats.gzip import bgzf
from pygpu.formats.gzip.bgzf import END_OF_FILE, write_bgzf, write_bgzf_files
from pygpu.formats.gzip.deflate import BLOCK_BYTES
from pygpu.formats.gzip.members import gzip_members, members_by_kernels
from pygpu.runtime.backends.choice import open_backend


@pytest.fixture
def by_kernels(monkeypatch):
    """Let the CPU back end compress as a GPU does."""
    monkeypatch.setattr(bgzf, "gzip_members", members_by_kernels)


def written(backend, *pieces):
    file = io.BytesIO()
    batches = ([backend.to_device(np.frombuffer(piece, np.uint8))] for piece in pieces)
    write_bgzf_files(backend, [file], batches)
    return file.getvalue()


def members(compress, backend, pieces):
    data = backend.to_device(np.frombuffer(b"".join([b"odd", *pieces]), np.uint8))
    stored, edges = compress(backend, data, np.cumsum([3, *map(len, pieces)]), False)
    return [backend.to_host(stored[start:end]).tobytes() for start, end in pairwise(edges)]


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
@pytest.mark.parametrize("compress", [gzip_members, members_by_kernels])
def test_awkward_contents_come_back(backend, monkeypatch, compress, name):
    monkeypatch.setattr(bgzf, "gzip_members", compress)
    stored = written(backend, CONTENTS[name])
    assert b"".join(content for _, content in blocks_in(stored)) == CONTENTS[name]
    assert stored.endswith(END_OF_FILE)


def test_data_may_end_anywhere_near_the_edge_of_a_warp_or_block(backend, by_kernels):
    text = bytes(random.Random(3).choices(b"AAAC", k=BLOCK_BYTES + 12))
    for size in (edge + more for edge in (12, 36, 1024, BLOCK_BYTES) for more in range(-12, 13)):
        assert gzip.decompress(written(backend, text[:size])) == text[:size]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(1, 3000)), max_size=12))
def test_any_runs_come_back(backend, runs):
    pieces = [unit * times for unit, times in runs]
    assert [gzip.decompress(member) for member in members(members_by_kernels, backend, pieces)] == pieces


@pytest.mark.parametrize("compress", [gzip_members, members_by_kernels])
def test_a_piece_of_any_size_becomes_one_member(backend, compress):
    pieces = [b"", *CONTENTS.values(), b"", b"", b"".join(CONTENTS.values()), b""]
    for piece, member in zip(pieces, members(compress, backend, pieces), strict=True):
        inflater = zlib.decompressobj(31)
        assert (inflater.decompress(member), inflater.eof, inflater.unused_data) == (piece, True, b"")


def test_the_kernels_write_the_same_bytes_on_either_device(backend, example):
    pieces = [*CONTENTS.values(), gzip.decompress(next(example.glob("*.gz")).read_bytes())]
    with open_backend("cpu", 1) as cpu:
        assert members(members_by_kernels, backend, pieces) == members(members_by_kernels, cpu, pieces)


def test_the_bytes_depend_on_neither_threads_nor_pieces(backend, device, monkeypatch):
    data = b"".join(CONTENTS.values())
    with open_backend(device, 1) as alone:
        expected = written(alone, data)
    monkeypatch.setattr(backend, "deflate_bytes", 3 * BLOCK_BYTES)
    assert written(backend, *(data[at : at + 50_001] for at in range(0, len(data), 50_001))) == expected


def test_isal_gives_the_same_bytes_on_any_thread():
    rng = random.Random(1)
    pieces = [bytes(rng.choices(b"abc", k=rng.randint(1, 100))) for _ in range(3000)]
    with open_backend("cpu", 1) as alone, open_backend("cpu", 8) as many:
        assert members(gzip_members, many, pieces) == members(gzip_members, alone, pieces)


def test_a_header_has_its_own_blocks_and_all_are_listed(backend):
    file, pieces = io.BytesIO(), [b"header" * 20_000, b"body" * 30_000, b"more"]
    blocks = write_bgzf(backend, file, (backend.to_device(np.frombuffer(piece, np.uint8)) for piece in pieces))
    starts, contents = zip(*blocks_in(file.getvalue()), strict=True)
    assert blocks.in_file.tolist() == list(starts)
    assert blocks.in_data.tolist() == [0, BLOCK_BYTES, 120_000, 120_000 + BLOCK_BYTES, 240_004]
    assert b"".join(contents) == b"".join(pieces)


def test_reads_shrink_as_much_as_with_zlibs_fastest_level(backend, by_kernels, example):
    text = gzip.decompress(next(example.glob("*.gz")).read_bytes())
    assert len(written(backend, text)) < len(zlib.compress(text, 1))
