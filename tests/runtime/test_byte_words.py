"""Loads and stores of up to eight bytes, at every alignment."""

from itertools import product

import numpy as np

from pygpu.runtime.device.byte_words import byte_sum, load_bytes, store_bytes, swap_bytes
from pygpu.runtime.kernels import Bytes, Int64s, kernel

ROOM = 24


@kernel()
def move(item: int, text: Bytes, copies: Bytes, found: Int64s) -> None:
    source, target, count = item // 64, item // 8 % 8, item % 8 + 1
    word = load_bytes(text, source, count)
    store_bytes(copies, item * ROOM + target, word, count)
    store_bytes(copies, item * ROOM + 20, word, 0)
    found[3 * item], found[3 * item + 1], found[3 * item + 2] = word, swap_bytes(word), byte_sum(word)


def test_bytes_move_exactly(backend):
    text = bytes(range(255, 135, -8))
    copies, found = backend.full(512 * ROOM, 1, np.uint8), backend.empty(3 * 512, np.int64)
    move(backend, 512, backend.to_device(np.frombuffer(text, np.uint8)), copies, found)
    copies, found = backend.to_host(copies).reshape(-1, ROOM), backend.to_host(found).view(np.uint64).reshape(-1, 3)
    for item, (source, target, count) in enumerate(product(range(8), range(8), range(1, 9))):
        part = text[source : source + count]
        word = part.ljust(8, b"\0")
        assert found[item].tolist() == [int.from_bytes(word, "little"), int.from_bytes(word, "big"), sum(part)]
        assert copies[item].tobytes() == (b"\1" * target + part).ljust(ROOM, b"\1")
