from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pygpu.formats.bed import Intervals
from pygpu.formats.bigwig import write_bigwig


def test_the_bytes_do_not_depend_on_the_threads(tmp_path):
    rng, count = np.random.default_rng(1), 20_000
    starts = 10 * np.tile(np.arange(5), count // 5)
    intervals, values = Intervals(np.arange(count) // 5, starts, starts + 10), rng.integers(0, 3, count).astype(float)
    names, written = [f"c{number}" for number in range(count // 5)], set()
    for threads in 1, 8, 8:
        with ThreadPoolExecutor(threads) as pool:
            write_bigwig(pool, tmp_path / "o.bw", names, [50] * len(names), intervals, values)
        written.add((tmp_path / "o.bw").read_bytes())
    assert len(written) == 1
