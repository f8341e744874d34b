"""Gzip as many writers lay it out, and what the kernels and zlib make of it."""

import io
import random
import struct
import zlib

import numpy as np

from pygpu.formats.gzip.device_inflate import DeviceInflater
from pygpu.formats.gzip.host_inflate import PADDING


def fastq_like(size, seed=1):
    rng, records = random.Random(seed), []
    for number in range(size // 200 + 1):
        bases, qualities = bytes(rng.choices(b"ACGT", k=100)), bytes(rng.choices(b"FFFFFFFFF:,", k=100))
        records.append(b"@machine:1:%d 1:N:0:ACGT\n%s\n+\n%s\n" % (number, bases, qualities))
    return b"".join(records)[:size]


def deflated(content, level=6, strategy=zlib.Z_DEFAULT_STRATEGY, memory=8, flush_every=0):
    packer, step = zlib.compressobj(level, zlib.DEFLATED, -15, memory, strategy), flush_every or len(content) or 1
    parts = [
        packer.compress(content[at : at + step]) + (packer.flush(zlib.Z_SYNC_FLUSH) if flush_every else b"")
        for at in range(0, len(content), step)
    ]
    return b"".join(parts) + packer.flush()


def framed(content, stream, extra=None, name=None, comment=None, header_crc=False):
    flags = 2 * header_crc + sum(bit for bit, field in [(4, extra), (8, name), (16, comment)] if field is not None)
    header = b"\x1f\x8b\x08" + bytes([flags]) + bytes(6)
    header += b"" if extra is None else struct.pack("<H", len(extra)) + extra
    header += b"".join(field + b"\0" for field in (name, comment) if field is not None)
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF) * header_crc
    return header + stream + struct.pack("<II", zlib.crc32(content), len(content))


def gzipped(content, *way, **options):
    return framed(content, deflated(content, *way, **options))


def pieces_by_kernels(backend, stored, piece_bytes):
    file = io.BytesIO(stored)

    def fill(target):
        data = np.frombuffer(file.read(len(target)), np.uint8)
        backend.copy_in(target[: len(data)], data)
        return len(data)

    return [backend.to_host(piece).tobytes() for piece in DeviceInflater(backend, fill, piece_bytes)]


def by_zlib(stored):
    """Return the members' bytes, or the type of error that the kernels should raise."""
    parts = []
    while stored := stored.lstrip(PADDING):
        inflater = zlib.decompressobj(31)
        try:
            parts.append(inflater.decompress(stored))
        except zlib.error:
            return OSError
        if not inflater.eof:
            return EOFError
        stored = inflater.unused_data
    return b"".join(parts)
