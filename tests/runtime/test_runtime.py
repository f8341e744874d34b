import time
from contextlib import closing

import numpy as np
import pytest

from pygpu.runtime.device.sorted_lists import keep_best, keep_subwarp_best
from pygpu.runtime.device.spans import load_word, stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_sum
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel
from pygpu.runtime.overlap import ReadAhead


@kernel(grain=1)
def square(item: int, squares: Int32s) -> None:
    squares[item] = item * item


def test_a_kernel_runs_each_item_and_no_more(backend):
    squares = backend.zeros(1002, np.int32)
    square(backend, 1001, squares)
    assert backend.to_host(squares).tolist() == [*(item**2 for item in range(1001)), 0]


def test_a_kernel_refuses_an_array_that_it_would_misread(backend):
    for array in backend.zeros(4, np.int64), backend.zeros(8, np.int32)[::2]:
        with pytest.raises(TypeError, match="contiguous int32"):
            square(backend, 4, array)


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 5000])
@pytest.mark.parametrize("skew", [0, 3])
def test_where_find_and_tally_equal_numpys(backend, size, skew):
    data = np.random.default_rng(size).choice(np.array([0, 0, 1, 10, 127, 128, 255], np.uint8), size + skew)
    on_device, data = backend.to_device(data)[skew:], data[skew:]
    for flags in on_device, on_device != 0, on_device.astype(np.int64) << 32:
        assert backend.to_host(backend.where(flags)).tolist() == np.flatnonzero(data).tolist()
    for byte in 0, 10, 255:
        assert backend.to_host(backend.find(on_device, byte)).tolist() == np.flatnonzero(data == byte).tolist()
    assert backend.tally(on_device, 256).tolist() == np.bincount(data, minlength=256).tolist()


@kernel()
def load_each_word(at: int, data: Bytes, words: Int64s) -> None:
    words[at] = load_word(data, at)


@pytest.mark.parametrize("size", range(16, 24))
def test_a_word_is_read_at_any_place_up_to_an_arrays_end(backend, size):
    """Under memcheck, this also shows that no byte past the end is touched."""
    data, words = np.arange(200, 200 + size, dtype=np.uint8), backend.empty(size - 7, np.int64)
    load_each_word(backend, len(words), backend.to_device(data), words)
    assert backend.to_host(words).tobytes() == b"".join(data[at : at + 8].tobytes() for at in range(len(words)))


@kernel(subwarp=8)
def summarise(count: int, values: Int64s, totals: Int64s, rows: Int64s, tops: Int64s) -> None:
    total = size = rank = top = 0
    best, best_row = stack(0, 5), -1
    for row in strided_range(0, count):
        total, size = total + values[row], keep_best(best, size, 5, values[row])
        if (values[row] >> 38) > rank:
            rank, best_row = values[row] >> 38, row
    for place in range(keep_subwarp_best(best, size, 5)):
        top += best[place]
    totals[count], rows[count], tops[count] = subwarp_sum(total), subwarp_argmax(rank, best_row), subwarp_sum(top)


def test_a_team_finds_what_one_thread_would(backend):
    values = np.random.default_rng(1).integers(1 << 38, 1 << 41, 70)
    found = [backend.empty(70, np.int64) for _ in range(3)]
    summarise(backend, 70, backend.to_device(values), *found)
    for count, summary in enumerate(zip(*map(backend.to_host, found), strict=True)):
        own = values[:count]
        assert summary == (own.sum(), (own >> 38).argmax() if count else -1, np.sort(own)[-5:].sum())


def test_reading_ahead_is_bounded_and_stops():
    made = []

    def endless():
        try:
            while True:
                made.append(len(made))
                yield made[-1]
        finally:
            made.append("closed")

    with closing(ReadAhead(endless(), 2)) as items:
        assert next(items) == 0
        time.sleep(0.2)
        assert len(made) <= 4
    assert made[-1] == "closed"
