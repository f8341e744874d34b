"""Gzip of many layouts, whole or damaged, inflated in small pieces. The kernels must agree with zlib."""

from gzip import BadGzipFile
from unittest import mock

from support.samples.bgzf import STRATEGIES
from support.samples.gzip_streams import by_zlib, deflated, fastq_like, framed, pieces_by_kernels

from fuzz.damage import damaged
from pygpu.errors import InputError
from pygpu.formats.gzip import device_inflate
from pygpu.runtime.backends.cpu import CpuBackend

BACKEND, READS = CpuBackend(1), fastq_like(100_000)


def _member(rng):
    size = rng.choice([0, 1, 300, 5000, 60_000])
    content = rng.choice([READS[:size], READS[-size - 1 :], rng.randbytes(size // 20) * 20, bytes(size)])
    if rng.random() < 0.1:  # true headers of members and blocks, which are not this stream's
        content = _member(rng)[:3000]
    way = rng.choice([0, 1, 6] if size < 9000 else [1, 6]), rng.choice(STRATEGIES), rng.choice([1, 3, 8])
    fields = [rng.choice([None, None, b"", b"\x1f\x8b\x08name"]) for _ in range(3)]
    stream = deflated(content, *way, rng.choice([0, 0, 700]))
    return framed(content, stream, *fields, rng.random() < 0.2) + rng.choice([b"", b"", b"\0" * 50, b"\n"])


def trial(rng, folder):
    stored = b"".join(_member(rng) for _ in range(rng.randint(1, 4)))
    if rng.random() < 0.6:
        stored = damaged(rng, stored, [b"\x1f\x8b\x08"])
    expected = by_zlib(stored)
    least = rng.randint(6000, 9000) if isinstance(expected, bytes) else 1 << 17  # damage may lengthen a stored block
    with mock.patch.multiple(device_inflate, LEAST_STORED_BYTES=least, LONGEST_SEGMENT=rng.choice([1 << 16, 1 << 17])):
        try:
            found = b"".join(pieces_by_kernels(BACKEND, stored, rng.choice([3000, 40_000, 1 << 18])))
        except (BadGzipFile, EOFError) as error:
            assert not isinstance(expected, bytes), error
            raise InputError from error
    assert found == expected
