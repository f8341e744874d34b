"""Gotoh's recurrence for affine gaps, on the 16-bit elements of a SIMD value.

No cell is below 0. A sum past LARGEST wraps and loses every maximum; a best score above `safe_score` shows that this
may have happened. On a GPU, two cells take three DPX instructions, and two additions that run on another pipe.

A cell is stored with the cost of a gap's first letter already taken off. The scores in `DpParams.table` add it back.
"""

from typing import Any

from pygpu.align.engine.params import DpParams
from pygpu.runtime.device.simd import add, add_max, from_bits, max3_or_zero
from pygpu.runtime.kernels import portable

LARGEST = (1 << 15) - 1


@portable
def safe_score(params: DpParams) -> int:
    """Return the highest local score that proves that no sum wrapped."""
    return LARGEST - params.highest


@portable
def advance(diagonal: Any, across: Any, down: Any, opening_twice: int, extension_twice: int) -> tuple[Any, Any, Any]:
    """Compute a cell from the three ways into it.

    Return its score less a gap's first letter, and then the `across` and `down` gaps that leave it.
    """
    cell = max3_or_zero(diagonal, across, down)
    opened, extension = add(cell, from_bits(cell, opening_twice)), from_bits(cell, extension_twice)
    return opened, add_max(across, extension, opened), add_max(down, extension, opened)
