"""BGZF as zlib writes it, in every way that the specification allows."""

import struct
import zlib

from pygpu.formats.gzip.bgzf import END_OF_FILE

STRATEGIES = zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE
SUBFIELD = b"XY\6\0BC\2\0\xff\xff"  # its content looks like the one with the block's size


def member(content, level=1, strategy=zlib.Z_DEFAULT_STRATEGY, memory=8, before=b"", after=b""):
    """With little memory, zlib cuts a member into many blocks. `before` and `after` are other subfields."""
    packer, half = zlib.compressobj(level, zlib.DEFLATED, 31, memory, strategy), len(content) // 2
    parts = packer.compress(content[:half]), packer.flush(zlib.Z_SYNC_FLUSH), packer.compress(content[half:])
    body, extra = b"".join([*parts, packer.flush()])[10:], len(before) + 6 + len(after)
    size = struct.pack("<2sHH", b"BC", 2, min(12 + extra + len(body) - 1, 0xFFFF))
    return END_OF_FILE[:10] + struct.pack("<H", extra) + before + size + after + body


def bgzf(content, size=60_000, **way):
    return b"".join(member(content[at : at + size], **way) for at in range(0, len(content), size)) + END_OF_FILE
