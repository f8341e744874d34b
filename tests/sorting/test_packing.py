"""Packing gives back every byte, key and label, and gains what it should on the records that it is meant for."""

from functools import partial

import numpy as np
import pytest
from support.sorted_records import as_records, as_rows

from pygpu.sorting.buffer import Records
from pygpu.sorting.packing import TEMPLATE_BYTES, pack, read_headers, unpack

EXTREMES = [0, 1, -1, -2, 15, 16, 1 << 31, 1 << 32, (1 << 63) - 1, -(1 << 63)]


def round_trip(backend, rows, number=0):
    """Return the rows after packing, in reverse order, and their packed bytes."""
    packed, count = pack(backend, as_records(backend, rows), number), len(rows)
    starts, keys, sizes = (backend.empty(count, element) for element in (np.int64, np.int64, np.int32))
    edges = backend.to_device(np.array([0, count]))
    read_headers(backend, 1, packed.units, edges, edges, starts, keys, sizes)
    templates = backend.join([backend.zeros(number * TEMPLATE_BYTES, np.uint8), packed.template])
    order = backend.arange(count, count - 1, -1)
    keys, sizes = map(partial(backend.take, rows=order), (keys, sizes))
    labels, data = unpack(backend, packed.units, starts, templates, order, *backend.offsets(sizes))
    return as_rows(backend, Records(keys, labels, sizes, data)), packed.units.nbytes


def drawn(rng, letters, size, weights=None):
    return rng.choice(np.frombuffer(letters, np.uint8), size, p=weights).tobytes()


def stretch(rng):
    size = int(rng.integers(0, rng.choice([4, 20, 200])))
    kinds = rng.bytes(size), rng.bytes(1) * size, bytes(size), drawn(rng, b"ACGT", size), drawn(rng, b"ACGTNEa", size)
    return [*kinds, drawn(rng, b"\xff\0\x80", size, [0.8, 0.1, 0.1])][rng.integers(6)]


@pytest.mark.parametrize("seed", range(8))
def test_any_records_come_back(backend, seed):
    rng = np.random.default_rng(seed)
    start, end = stretch(rng), stretch(rng)
    texts = [start + b"".join(stretch(rng) for _ in range(rng.integers(4))) + end for _ in range(100)]
    texts += [rng.bytes(size) for size in (*range(20), 70_000)]
    rng.shuffle(texts)
    rows = [(int(rng.choice(EXTREMES)), int(rng.choice(EXTREMES)), text) for text in texts]
    assert round_trip(backend, rows, 37 * seed)[0] == rows[::-1]


def test_a_read_with_binned_qualities_packs_to_a_third(backend):
    rng, rows = np.random.default_rng(0), []
    for number in range(500):
        title = b"@A00123:45:HT5KWDSXY:1:1101:%d:%d 1:N:0:ATTACTCG\n" % tuple(rng.integers(10_000, 30_000, 2))
        text = title + drawn(rng, b"ACGT", 151) + drawn(rng, b"F:,", 151, [0.96, 0.02, 0.02])
        rows.append((number, number, text))
    found, size = round_trip(backend, rows)
    assert found == rows[::-1]
    assert size < sum(len(text) for *_, text in rows) / 3
