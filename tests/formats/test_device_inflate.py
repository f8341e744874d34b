"""The kernels that inflate ordinary gzip must give what zlib gives, from any writer and in pieces of any size."""

import functools
import gzip
import random
import subprocess
import zlib

import pytest
from isal import igzip_lib
from support.samples.bgzf import CONTENTS, bgzf
from support.samples.gzip_streams import by_zlib, deflated, fastq_like, framed, gzipped, pieces_by_kernels

from pygpu.formats.gzip import block_search, device_inflate

TEXT = fastq_like(1_500_000)
SMALL = TEXT[:3000]


def in_members(size, between=b""):
    return between.join(gzipped(TEXT[at : at + size], 1) for at in range(0, len(TEXT), size))


WRITERS = {
    "gzip": lambda: subprocess.run(["gzip", "-4"], input=TEXT, capture_output=True, check=True).stdout,
    "bgzip": lambda: subprocess.run(["bgzip"], input=TEXT, capture_output=True, check=True).stdout,
    "ISA-L": lambda: igzip_lib.compress(TEXT, 1, igzip_lib.COMP_GZIP),
    "one huge block": lambda: igzip_lib.compress(TEXT, 0, igzip_lib.COMP_GZIP),
    "flushed, as by pigz": lambda: gzipped(TEXT, 1, flush_every=1 << 17),
    "tiny blocks": lambda: gzipped(TEXT, 1, memory=1),
    "stored": lambda: gzipped(TEXT, 0),
    "fixed": lambda: gzipped(TEXT, 1, zlib.Z_FIXED),
    "no matches": lambda: gzipped(TEXT, 1, zlib.Z_HUFFMAN_ONLY),
    "many members": lambda: in_members(3001),
    "empty members": lambda: in_members(200_000, gzipped(b"") * 3) + bgzf(b""),
    "padded": lambda: in_members(500_000, b"\0\r\n") + bytes(600_000) + b"\n",
    "every field": lambda: framed(TEXT, deflated(TEXT, 1), bytes(65_535), b"reads.fq", b"x" * 999, header_crc=True),
}
WRITERS = {name: functools.cache(write) for name, write in WRITERS.items()}


@pytest.mark.parametrize("piece_bytes", [200_000, 1 << 22])
@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_gives_the_same_bytes(backend, writer, piece_bytes):
    assert b"".join(pieces_by_kernels(backend, WRITERS[writer](), piece_bytes)) == TEXT


def test_streams_that_one_warp_would_decode_are_told_apart(backend):
    serial = [name for name, write in WRITERS.items() if not device_inflate.has_many_blocks(backend, write())]
    assert serial == ["one huge block", "stored", "fixed"]


@pytest.mark.parametrize("content", CONTENTS.values(), ids=CONTENTS)
def test_awkward_contents_come_back(backend, content):
    assert b"".join(pieces_by_kernels(backend, gzipped(content, 9) + gzipped(content, 1), 1 << 20)) == content * 2


def test_the_blocks_of_a_stream_that_is_stored_inside_are_not_followed(backend):
    inner = gzipped(TEXT, 1)
    assert b"".join(pieces_by_kernels(backend, gzipped(inner, 0), 1 << 20)) == inner


def test_more_starts_than_can_be_listed_are_taken_in_turns(backend):
    stored = gzipped(b"") * (block_search.MOST_STARTS + 9) + gzipped(SMALL)
    assert pieces_by_kernels(backend, stored, 1 << 25) == [SMALL]


def test_a_bomb_comes_in_bounded_pieces(backend):
    sizes = [len(piece) for piece in pieces_by_kernels(backend, gzipped(bytes(30_000_000), 9), 1 << 20)]
    assert sum(sizes) == 30_000_000
    assert max(sizes) < 6 << 20


def test_a_cut_anywhere_is_truncation(backend):
    first = framed(SMALL[:300], deflated(SMALL[:300], flush_every=200), b"ab", b"name", header_crc=True)
    stored = first + gzipped(SMALL[:20], 0)
    for size in set(range(1, len(stored))) - {len(first)}:
        with pytest.raises(EOFError):
            pieces_by_kernels(backend, stored[:size], 1 << 16)


def test_a_flipped_bit_is_found_where_zlib_finds_it(backend):
    whole, rng, refused = gzipped(SMALL, memory=1) + gzipped(SMALL[:99]), random.Random(1), 0
    for place in *range(40), *range(len(whole) - 140, len(whole)), *rng.sample(range(len(whole)), 100):
        stored = whole[:place] + bytes([whole[place] ^ (1 << rng.randrange(8))]) + whole[place + 1 :]
        if isinstance(expected := by_zlib(stored), bytes):
            assert b"".join(pieces_by_kernels(backend, stored, 1 << 16)) == expected
        else:
            refused += 1
            with pytest.raises((gzip.BadGzipFile, EOFError)):
                pieces_by_kernels(backend, stored, 1 << 16)
    assert 200 < refused < 280


def test_a_match_may_not_reach_into_the_member_before(backend):
    packer = zlib.compressobj(6, zlib.DEFLATED, -15, zdict=SMALL)
    with pytest.raises(gzip.BadGzipFile, match="a block is not valid"):
        pieces_by_kernels(backend, gzipped(SMALL) + framed(SMALL, packer.compress(SMALL) + packer.flush()), 1 << 16)


def test_what_follows_a_member_is_shown(backend):
    with pytest.raises(gzip.BadGzipFile, match="expected the start of a member, found b'@read'"):
        pieces_by_kernels(backend, gzipped(SMALL) + b"\n@read", 1 << 16)


def test_an_endless_name_is_refused(backend):
    with pytest.raises(gzip.BadGzipFile, match="header does not end"):
        pieces_by_kernels(backend, framed(b"", deflated(b""), name=b"x" * 1_000_000), 1 << 20)
