"""MD5 checksums (RFC 1321) of a reference's letters, which CRAM has for each contig and for each slice.

One checksum cannot be shared among threads, and a GPU's thread is slow. So a kernel takes the short ranges, all at
once, and the host's threads take the long ones.
"""

import hashlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from pygpu.formats.bases import base_at, letter_of
from pygpu.formats.byte_cursor import put_bytes
from pygpu.formats.fasta.reference import Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.subwarps import strided_range, subwarp_sync
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, UInt32s, inlined, kernel, portable

DIGEST_BYTES = 16
_HOST_SPEED = 32  # about how many bases the host's threads digest while a GPU's warp does one
_HOST_DELAY = 100_000  # and how many they could in the time that it takes to begin a range
_PIECE_BASES = 4 << 20
_MOST_THREADS = 8
_SINES = (np.abs(np.sin(np.arange(1, 65))) * 2**32).astype(np.uint32)
_BLOCK_WORDS, _ROUND_WORDS = 16, 512


@portable
def _message_word(words: Int64s, start: int, length: int, number: int) -> int:
    """Return four letters. After the last come a set bit and zeros."""
    word = 0
    for byte in range(4):
        place = 4 * number + byte
        letter = letter_of(base_at(words, start + min(place, length)))
        word |= (letter if place < length else 0x80 if place == length else 0) << (8 * byte)
    return word


@portable
def _mixed(a: int, b: int, mix: int, added: int, rotation: int) -> int:
    total = int32(int32(a + added) + mix) & 0xFFFFFFFF
    return int32(b + int32((total << rotation) | (total >> (32 - rotation))))


@inlined
def _digest_block(
    a: int, b: int, c: int, d: int, message: Int32s, at: int, sines: UInt32s
) -> tuple[int, int, int, int]:
    first = a, b, c, d
    for i in range(0, 16, 4):
        a = _mixed(a, b, d ^ (b & (c ^ d)), message[at + i] + sines[i], 7)
        d = _mixed(d, a, c ^ (a & (b ^ c)), message[at + i + 1] + sines[i + 1], 12)
        c = _mixed(c, d, b ^ (d & (a ^ b)), message[at + i + 2] + sines[i + 2], 17)
        b = _mixed(b, c, a ^ (c & (d ^ a)), message[at + i + 3] + sines[i + 3], 22)
    for i in range(16, 32, 4):
        a = _mixed(a, b, c ^ (d & (b ^ c)), message[at + (5 * i + 1) % 16] + sines[i], 5)
        d = _mixed(d, a, b ^ (c & (a ^ b)), message[at + (5 * i + 6) % 16] + sines[i + 1], 9)
        c = _mixed(c, d, a ^ (b & (d ^ a)), message[at + (5 * i + 11) % 16] + sines[i + 2], 14)
        b = _mixed(b, c, d ^ (a & (c ^ d)), message[at + (5 * i) % 16] + sines[i + 3], 20)
    for i in range(32, 48, 4):
        a = _mixed(a, b, b ^ c ^ d, message[at + (3 * i + 5) % 16] + sines[i], 4)
        d = _mixed(d, a, a ^ b ^ c, message[at + (3 * i + 8) % 16] + sines[i + 1], 11)
        c = _mixed(c, d, d ^ a ^ b, message[at + (3 * i + 11) % 16] + sines[i + 2], 16)
        b = _mixed(b, c, c ^ d ^ a, message[at + (3 * i + 14) % 16] + sines[i + 3], 23)
    for i in range(48, 64, 4):
        a = _mixed(a, b, c ^ (b | ~d), message[at + (7 * i) % 16] + sines[i], 6)
        d = _mixed(d, a, b ^ (a | ~c), message[at + (7 * i + 7) % 16] + sines[i + 1], 10)
        c = _mixed(c, d, a ^ (d | ~b), message[at + (7 * i + 14) % 16] + sines[i + 2], 15)
        b = _mixed(b, c, d ^ (c | ~a), message[at + (7 * i + 21) % 16] + sines[i + 3], 21)
    return int32(a + first[0]), int32(b + first[1]), int32(c + first[2]), int32(d + first[3])


@kernel(grain=1, width=32, subwarp=32)
def _digest(item: int, words: Int64s, starts: Int64s, lengths: Int64s, sines: UInt32s, digests: Bytes) -> None:
    """The threads spell the bases together, a round of words at a time, and each then does the same sums."""
    message, start, length = shared(int32(0), _ROUND_WORDS), starts[item], lengths[item]
    total = _BLOCK_WORDS * ((length + 8) // (4 * _BLOCK_WORDS) + 1)  # the last two words have the length in bits
    a, b, c, d = int32(0x67452301), int32(-0x10325477), int32(-0x67452302), int32(0x10325476)
    for first in range(0, total, _ROUND_WORDS):
        count = min(_ROUND_WORDS, total - first)
        for at in strided_range(0, count):
            word = _message_word(words, start, length, first + at)
            message[at] = word if first + at < total - 2 else (8 * length) >> (32 * (at & 1))
        subwarp_sync()
        for at in range(0, count, _BLOCK_WORDS):
            a, b, c, d = _digest_block(a, b, c, d, message, at, sines)
        subwarp_sync()
    cursor = put_bytes(digests, put_bytes(digests, item * DIGEST_BYTES, a, 4), b, 4)
    put_bytes(digests, put_bytes(digests, cursor, c, 4), d, 4)


def _longest_for_kernel(lengths: Int64s) -> int:
    """Divide ranges so as to take the least time: the kernel's is that of its longest, and the host's that of all."""
    falling = np.append(np.sort(lengths)[::-1], 0)
    on_the_host = np.append(0, (falling[:-1] + _HOST_DELAY).cumsum())
    return int(falling[(_HOST_SPEED * falling + on_the_host).argmin()])


class Checksums:
    """Finds checksums of one reference. Those of its contigs are begun at once, on threads of their own."""

    def __init__(self, backend: Backend, reference: Reference) -> None:
        self._backend, self._reference = backend, reference
        self._starts, self._closed = backend.to_host(reference.genome.starts), threading.Event()
        self._pool = ThreadPoolExecutor(min(max(1, backend.threads - 1), _MOST_THREADS))
        self._whole = self._begin(reference.genome.words, self._starts, np.array(reference.lengths))

    def _on_the_host(self, start: int, length: int) -> bytes:
        starts, md5 = np.arange(start, start + length, _PIECE_BASES), hashlib.md5(usedforsecurity=False)
        genome = self._reference.genome._replace(starts=self._backend.to_device(starts))
        pieces = replace(self._reference, lengths=np.diff(starts, append=start + length).tolist(), genome=genome)
        for piece in range(len(starts)):
            if not self._closed.is_set():
                md5.update(pieces.spelling(self._backend, piece).data)
        return md5.digest()

    def _begin(self, words: Int64s, starts: Int64s, lengths: Int64s) -> tuple[Bytes, dict[int, Future[bytes]]]:
        """Launch the kernel, and give the host the ranges that are long, or have letters that the genome lacks."""
        backend, longest = self._backend, _longest_for_kernel(lengths) if self._reference.respelled is None else 0
        rows = sorted(np.flatnonzero(lengths > longest).tolist(), key=lambda row: -lengths[row])
        digests, short = backend.empty(DIGEST_BYTES * len(starts), np.uint8), lengths * (lengths <= longest)
        firsts, sines = backend.to_device(starts), backend.to_device(_SINES)
        _digest(backend, len(starts), words, firsts, backend.to_device(short), sines, digests)
        return digests, {row: self._pool.submit(self._on_the_host, starts[row], lengths[row]) for row in rows}

    def _finish(self, in_kernel: Bytes, on_the_host: dict[int, Future[bytes]]) -> Bytes:
        digests = self._backend.to_host(in_kernel).reshape(-1, DIGEST_BYTES)
        for row, digest in on_the_host.items():
            digests[row] = np.frombuffer(digest.result(), np.uint8)
        return digests

    def of_contigs(self) -> list[str]:
        """Wait for the header's M5 fields."""
        with self._backend.timed("waiting for the contigs' checksums"):
            return self._finish(*self._whole).tobytes().hex(" ", DIGEST_BYTES).split()

    def of_ranges(self, words: Int64s, contigs: Int64s, starts: Int64s, lengths: Int64s) -> Bytes:
        """Return a row of bytes for each 0-based range, or zeros for an empty one. Only `words` are on the device."""
        places = np.where(lengths > 0, self._starts[np.maximum(contigs, 0)] + starts, 0)
        return self._finish(*self._begin(words, places, lengths)) * (lengths > 0)[:, None]

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
