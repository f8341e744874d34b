"""Convert weights to fixed-point integers, in units of their last decimal place, so that distances add exactly.

Each step rounds in the same way on both back ends.
"""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, counted
from pygpu.graph.paths.arcs import WeightedGraph
from pygpu.graph.paths.matrix import INFINITY
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

logger = logging.getLogger(__name__)
INFINITE = INFINITY[64]  # in units: the weight of a closed arc, and the distance where there is no route
MOST_DECIMALS = 18
# In units: the largest weight that a float holds exactly, and the longest route that 64 bits hold with room to spare.
_HEAVIEST, _LONGEST = 10**15, 10**18 - 1
_SAMPLE = 256  # weights that are tried on the host, for a first guess at the decimals


def _fewest_decimals(xp: Any, given: NDArray[Any], decimals: int, most: int) -> tuple[int, NDArray[Any], bool]:
    """Add decimal places until every weight is exact, or there are `most`.

    Return the number of places, the weights in those units, and whether they are exact.
    """
    while True:
        units = xp.rint(given.astype(np.float64, copy=False) * 10.0**decimals)
        exact = bool(((units / 10.0**decimals).astype(given.dtype, copy=False) == given).all())
        if exact or decimals == most:
            return decimals, units, exact
        decimals += 1


def to_units(backend: Backend, graph: WeightedGraph, decimals: int | None) -> tuple[Int64s, int]:
    """Return the arcs' weights in units, and the number of decimal places.

    That is `decimals` if it is given. Otherwise it is the fewest that hold every weight exactly, or failing that, the
    most that cannot overflow.
    """
    xp, count = backend.xp, len(graph.vertices.names)
    closed = graph.float_weights == np.inf
    given = xp.where(closed, graph.float_weights.dtype.type(0), graph.float_weights)
    largest, limit = float(xp.abs(given).max()) if len(given) else 0.0, min(_HEAVIEST, _LONGEST // count)
    most = max((places for places in range(MOST_DECIMALS + 1) if largest * 10.0**places <= limit), default=-1)
    if most < (decimals or 0):
        arc = int(xp.abs(given).argmax())
        raise InputError(
            f"{graph.vertices.edge(int(graph.keys[arc]))} weighs {float(given[arc]):.16g}, which could overflow: with "
            f"{count:,} vertices and {counted(decimals or 0, 'decimal')}, the limit is "
            f"{limit / 10 ** (decimals or 0):.16g} either side of 0. "
            f"{'Lower --decimals' if most >= 0 else 'Use a larger unit, or inf for no edge'}"
        )
    fewest = _fewest_decimals(np, backend.to_host(given[:_SAMPLE]), 0, most)[0] if decimals is None else decimals
    chosen, units, exact = _fewest_decimals(xp, given, fewest, most if decimals is None else decimals)
    if not exact:
        logger.info("weights are rounded to %s", counted(chosen, "decimal"))
        if (lost := (units == 0) & (given != 0)).any():
            edge = graph.vertices.edge(int(graph.keys[int(lost.argmax())]))
            if decimals is None:
                raise InputError(
                    f"{edge} weighs too little to be held beside the heaviest, and would round to 0. Turn p-values "
                    f"into lengths, or give --decimals {chosen} to accept the rounding"
                )
            warn("at %s some weights round to 0, such as that of %s", counted(chosen, "decimal"), edge)
    return xp.where(closed, np.int64(INFINITE), units.astype(np.int64)), chosen


def from_units(xp: Any, units: Int64s, decimals: int) -> NDArray[np.float64]:
    return xp.where(units == INFINITE, np.inf, units / 10.0**decimals)
