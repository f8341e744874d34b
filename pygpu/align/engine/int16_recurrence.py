"""The recurrence in 16-bit lanes.

No cell is below 0. A sum past LARGEST wraps and loses every maximum, and the best score's nearness to LARGEST shows
that it may have happened. Two cells take three DPX instructions, and two additions that run on another pipe.
A cell is kept only with a gap opened, which the score of the next pair of letters gives back.
"""

from typing import Any

from pygpu.align.engine.params import Rules
from pygpu.runtime.device.simd import add, add_max, from_bits, max3_or_zero
from pygpu.runtime.kernels import portable

LARGEST = (1 << 15) - 1


@portable
def safe_score(rules: Rules) -> int:
    """Return the best local score that shows that nothing wrapped."""
    return LARGEST - rules.highest


@portable
def advance(diagonal: Any, across: Any, down: Any, opening_twice: int, extension_twice: int) -> tuple[Any, Any, Any]:
    """Take the three ways into a cell. Return it with a gap opened, and the two gaps that leave it."""
    cell = max3_or_zero(diagonal, across, down)
    opened, extension = add(cell, from_bits(cell, opening_twice)), from_bits(cell, extension_twice)
    return opened, add_max(across, extension, opened), add_max(down, extension, opened)
