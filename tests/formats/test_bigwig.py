from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from pygpu.formats.bed import Intervals
from pygpu.formats.bigwig import write_bigwig


def test_the_bytes_do_not_depend_on_the_thread(tmp_path):
    """The pools are all open at once, so that their threads' stacks have different addresses."""
    starts, written = 1000 * np.arange(5), set()
    intervals, values = Intervals(np.array([0, 0, 0, 1, 1]), starts, starts + 1000), np.array([0, 0, 1, 0, 2.5])
    with ExitStack() as stack:
        for pool in [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(200)]:
            write_bigwig(pool, tmp_path / "o.bw", ["a", "b"], [5000, 5000], intervals, values)
            written.add((tmp_path / "o.bw").read_bytes())
    assert len(written) == 1
