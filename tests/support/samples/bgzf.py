"""BGZF as zlib writes it, in every way that the specification allows, and contents that are awkward to deflate."""

import random
import struct
import zlib

from pygpu.formats.gzip.bgzf import END_OF_FILE
from pygpu.formats.gzip.deflate import BLOCK_BYTES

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


def lopsided():
    """Counts that grow as Fibonacci's numbers do would give codes longer than deflate allows."""
    counts = [1, 2]
    while sum(counts) < BLOCK_BYTES // 4:
        counts.append(counts[-1] + counts[-2])
    rng, letters = random.Random(1), [letter for letter, count in enumerate(counts) for _ in range(count)]
    letters += rng.choices(range(128, 136), k=BLOCK_BYTES - len(letters))
    return bytes(rng.sample(letters, len(letters)))


def every_match():
    rng = random.Random(2)
    return b"".join((rng.randbytes(size) * 50)[: size + more] for more in range(300) for size in (1, 7, 11 * more + 2))


CONTENTS = {
    "one byte": b"x",
    "zeros": bytes(3 * BLOCK_BYTES),
    "noise": random.Random(0).randbytes(2 * BLOCK_BYTES + 1),
    "noise between text": b"text " * 14000 + random.Random(0).randbytes(150_000) + b"text " * 14000,
    "lopsided": lopsided(),
    "every length and distance": every_match(),
}
