"""128-bit counters for the graphlets of 5 vertices, whose counts may pass 64 bits."""

from typing import Any

from numpy.typing import NDArray

from pygpu.graph.engine import Worker, add_count
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.device.bits import wrapped_product, wrapped_sum
from pygpu.runtime.kernels import portable

# How often the formulas count each copy of a graphlet. The constants below number the graphlets in this order.
MULTIPLICITY = {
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
COUNTERS = 2 * len(MULTIPLICITY)  # for each graph; a graphlet has a low word, which wraps round, and a high word
_HALF = 32


@portable
def add_term(worker: Worker, graph: int, pattern: int, wide: int, narrow: int) -> None:
    """Add wide * narrow to a graphlet's counter. They are signed numbers of 64 and 32 bits."""
    if wide and narrow:
        counter, low = graph * COUNTERS + 2 * pattern, wrapped_product(wide, narrow)
        high = ((wide >> _HALF) * narrow + (((wide & ((1 << _HALF) - 1)) * narrow) >> _HALF)) >> _HALF
        old = atomic_add(worker.counts, counter, low)
        high += wrapped_sum(old, low) < old  # `low` counts as unsigned, so the sum falls only when it wraps
        if high:
            add_count(worker, counter + 1, high)


def totals(counts: NDArray[Any]) -> NDArray[Any]:
    """Join the low and high words, as Python's integers. Return a row for each graph, with a column a graphlet."""
    return (counts[::2] + (counts[1::2] << (2 * _HALF))).reshape(-1, len(MULTIPLICITY))
