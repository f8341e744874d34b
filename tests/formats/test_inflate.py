"""The inflate kernel must agree with zlib, on what is whole and on what is not."""

import random
import zlib

import numpy as np
import pytest
from support.samples.bgzf import CONTENTS, STRATEGIES, SUBFIELD, member

from pygpu.formats.gzip.inflate import Members, inflate

HEADER_BYTES = 18


def inflated(backend, members, sizes):
    edges = np.cumsum([0, *map(len, members)]), np.cumsum([0, *sizes])
    data = backend.empty(sum(sizes), np.uint8)
    broken = inflate(backend, np.frombuffer(b"".join(members), np.uint8), Members(*edges), data)
    return backend.to_host(data).tobytes(), broken.tolist()


@pytest.mark.parametrize("content", [b"", *CONTENTS.values()], ids=["nothing", *CONTENTS])
def test_all_that_zlib_writes_comes_back(backend, content):
    ways = [(level, strategy, memory) for level in (0, 1, 9) for strategy in STRATEGIES for memory in (1, 9)]
    ways.append((*ways[-1], SUBFIELD, SUBFIELD))
    members = [member(content, *way) for way in ways]
    assert inflated(backend, members, [len(content)] * len(ways)) == (content * len(ways), [])


def test_damage_is_found_exactly_where_zlib_finds_it(backend):
    rng = random.Random(4)
    content = bytes(rng.choices(b"AAAACGT\n", k=300)) * 2
    members, expected = [], []
    for number in range(20_000):
        stored = bytearray(member(content, rng.choice([0, 6, 6]), rng.choice(STRATEGIES), 8))
        for _ in range(rng.choice([1, 1, 5])):
            stored[rng.randrange(HEADER_BYTES, len(stored) - 4)] ^= 1 << rng.randrange(8)
        if number % 10 == 0:
            del stored[rng.randrange(HEADER_BYTES + 2, len(stored) - 8) : -8]
        members.append(stored)
        try:
            zlib.decompress(stored, 31)
        except zlib.error:
            expected.append(number)
    assert 0 < len(expected) < len(members)
    assert inflated(backend, members, [len(content)] * len(members))[1] == expected


def test_a_member_of_another_size_is_broken_and_spares_its_neighbours(backend):
    members = [member(b"abcabcabc" * 9, level, zlib.Z_DEFAULT_STRATEGY, 8) for level in (6, 6, 0, 6, 6)]
    data, broken = inflated(backend, members, [80, 81, 80, 81, 82])
    assert broken == [0, 2, 4]
    assert data[80:161] == data[241:322] == b"abcabcabc" * 9
