"""The recurrence in 16-bit lanes.

Scores are stored plus a bias, so that none is negative. A GPU can then add both halves of a register on its
multiply-add pipe, which leaves the DPX pipe three instructions for two cells. A score that passes LARGEST wraps and
loses every maximum, so it spoils no other lane. The best score's nearness to LARGEST shows that it may have happened.
"""

from typing import Any, NamedTuple

from pygpu.align.rules import Rules
from pygpu.runtime.kernels import portable
from pygpu.runtime.lanes import add_max, add_unsigned, as_addend, in_every_lane, max3

LARGEST = (1 << 15) - 1


class Gaps(NamedTuple):
    first: Any  # what a gap's first letter adds, as an addend
    next_addend: Any
    next: Any
    floor: Any  # below which no cell goes


@portable
def least_bias(rules: Rules) -> int:
    """Return how far below the lowest cell a value can go."""
    return max(rules.gap_open + rules.gap_extend, -rules.lowest) + rules.gap_extend


@portable
def safe_score(rules: Rules) -> int:
    """Return the best local score that shows that nothing wrapped."""
    return LARGEST - least_bias(rules) - rules.highest


@portable
def gaps_of(rules: Rules, like: Any, floor: int) -> Gaps:
    extend = in_every_lane(like, -rules.gap_extend)
    first = in_every_lane(like, -rules.gap_open - rules.gap_extend)
    return Gaps(as_addend(first), as_addend(extend), extend, in_every_lane(like, floor))


@portable
def advance(diagonal: Any, across: Any, down: Any, gaps: Gaps) -> tuple[Any, Any, Any, Any]:
    """Take the three ways into a cell. Return its score, that score with a gap opened, and the gaps that leave it."""
    cell = max3(diagonal, across, down)
    opened = add_unsigned(cell, gaps.first)
    across = max3(add_unsigned(across, gaps.next_addend), opened, gaps.floor)
    return cell, opened, across, add_max(down, gaps.next, opened)
