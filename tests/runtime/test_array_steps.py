"""A back end's array steps against NumPy's."""

import numpy as np
import pytest

ELEMENTS = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8"]
SIZES = [0, 1, 63, 64, 65, 129, 2047, 2048, 2049, 70_001, 600_011]


def numbers(size, element, share=1.0):
    random = np.random.default_rng(size)
    return (random.integers(-(1 << 40), 1 << 40, size) * (random.random(size) < share)).astype(element)


def same(backend, array, expected):
    return array.dtype == expected.dtype and np.array_equal(backend.to_host(array), expected)


@pytest.mark.parametrize("element", ELEMENTS)
def test_prefix_sums(backend, element):
    for size in SIZES:
        values = numbers(size + 1, element, 0.9)
        starts, total = backend.offsets(backend.to_device(values)[1:])
        expected = np.append(0, np.cumsum(values[1:], dtype=np.int64))
        assert same(backend, starts, expected)
        assert total == expected[-1]


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 1])
def test_where_and_count(backend, element, share):
    for size in SIZES:
        values = numbers(size + 1, element, share)
        flags = backend.to_device(values)[1:]
        assert same(backend, backend.where(flags), np.flatnonzero(values[1:]))
        assert backend.count(flags) == np.count_nonzero(values[1:])


def test_scans_of_parts_longer_than_the_least(backend):
    text = numbers(9_000_001, "u1")
    on_device = backend.to_device(text)
    assert same(backend, backend.find(on_device, 200), np.flatnonzero(text == 200))
    assert same(backend, backend.prefix_sums(on_device)[1:], np.cumsum(text, dtype=np.int64))


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("size", [0, 1, 1001])
def test_moves(backend, element, size):
    values, rows = numbers(size, element), np.random.default_rng(1).permutation(size)
    array = backend.to_device(values)
    for row_type in "i2", "u4", "i8":
        assert same(backend, backend.take(array, backend.to_device(rows.astype(row_type))), values[rows])
        assert same(backend, backend.cast(array, row_type), values.astype(row_type))
    assert same(backend, backend.join([array[1:], array[:0], array]), np.concatenate([values[1:], values]))
    assert same(backend, backend.join([array[:1], array[-1:]]), np.concatenate([values[:1], values[-1:]]))
    restored = backend.copy(array)
    backend.put(restored, backend.to_device(rows), backend.to_device(values[rows[::-1]]))
    assert np.array_equal(backend.to_host(restored)[rows], values[rows[::-1]])
    assert same(backend, array, values)


@pytest.mark.parametrize(("element", "value"), [("u1", 200), ("i2", -2), ("u4", 4_000_000_000), ("i8", -(1 << 63))])
@pytest.mark.parametrize("size", [0, 1, 1001])
def test_fills(backend, element, value, size):
    assert same(backend, backend.full(size, value, element), np.full(size, value, element))
    assert same(backend, backend.arange(size, 5, -3), 5 - 3 * np.arange(size))


def test_one_value(backend):
    array = backend.to_device(np.array([7, -8, 9], np.int16))
    assert [backend.value(array, index) for index in (0, 1, -1)] == [7, -8, 9]
    with pytest.raises(IndexError):
        backend.value(array, 3)


@pytest.mark.parametrize("element", ["u1", "i2", "i4", "i8"])
def test_tally(backend, element):
    values = (numbers(1001, "u1") % 7).astype(element)
    assert np.array_equal(backend.tally(backend.to_device(values)[::2], 9), np.bincount(values[::2], minlength=9))
