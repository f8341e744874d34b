"""The counters for patterns of 5 vertices, which may pass 64 bits."""

from typing import Any

from numpy.typing import NDArray

from pygpu.graph.engine import Worker, add_count
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import wrapped_product, wrapped_sum
from pygpu.runtime.kernels import portable

# How often each copy of a pattern is counted, whether or not its vertices have further edges
TIMES = {
    "path": 2,
    "fork": 2,
    "cricket": 4,
    "tadpole": 1,
    "bull": 2,
    "banner": 1,
    "cycle": 1,
    "bow tie": 4,
    "dart": 2,
    "kite": 1,
    "house": 2,
    "biclique": 6,
    "book": 12,
    "tailed clique": 3,
    "gem": 1,
    "broken wheel": 2,
    "hatted clique": 2,
    "wheel": 4,
    "clique less an edge": 2,
    "clique": 1,
}
PATH, FORK, CRICKET, TADPOLE, BULL, BANNER, CYCLE, BOW_TIE, DART, KITE = range(10)
HOUSE, BICLIQUE, BOOK, TAILED_CLIQUE, GEM, BROKEN_WHEEL, HATTED_CLIQUE, WHEEL, NEAR_CLIQUE, CLIQUE = range(10, 20)
COUNTERS = 2 * len(TIMES)  # for each graph: a word that wraps round, and how often it has
_HALF = 32


@portable
def add_term(worker: Worker, graph: int, pattern: int, wide: int, narrow: int) -> None:
    """Add the product of a 64-bit and a 32-bit number, both signed."""
    if wide and narrow:
        counter, low = graph * COUNTERS + 2 * pattern, wrapped_product(wide, narrow)
        high = ((wide >> _HALF) * narrow + (((wide & ((1 << _HALF) - 1)) * narrow) >> _HALF)) >> _HALF
        old = atomic_add(worker.counts, counter, low)
        high += wrapped_sum(old, low) < old  # `low` counts as unsigned, so the sum falls only when it wraps
        if high:
            add_count(worker, counter + 1, high)


def joined(counts: NDArray[Any]) -> NDArray[Any]:
    """Put the words together. Return a row for each graph, in the order of TIMES."""
    return (counts[::2] + (counts[1::2] << (2 * _HALF))).reshape(-1, len(TIMES))
