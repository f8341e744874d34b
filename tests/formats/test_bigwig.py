from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from pygpu.formats.bed import Intervals
from pygpu.formats.bigwig import write_bigwig


def test_the_bytes_do_not_depend_on_the_thread(tmp_path):
    """ISA-L's low levels hash a stack address, which shows if a block's first bytes recur and have the same hash.

    So the pools are all open at once, and each block starts with a number of its own that its intervals repeat.
    """
    contigs, written = np.arange(6000).repeat(4), set()
    starts = contigs + np.tile([0, 1, 2, 3], 6000) - 2 * (contigs > 2)
    names = [f"c{number}" for number in range(6000)]
    with ExitStack() as stack:
        for pool in [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(6)]:
            intervals = Intervals(contigs, starts, starts + 1)
            write_bigwig(pool, tmp_path / "o.bw", names, [7000] * len(names), intervals, np.zeros(len(starts)))
            written.add((tmp_path / "o.bw").read_bytes())
    assert len(written) == 1
