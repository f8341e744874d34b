"""Turn weights into whole units of a decimal place. Each step rounds alike on both back ends."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import InputError, counted
from pygpu.graph.paths.arcs import Graph
from pygpu.graph.paths.matrix import FAR
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

logger = logging.getLogger(__name__)
CLOSED = FAR[64]
MOST_DECIMALS = 18
# In units: what a float holds exactly of a weight, and what 64 bits hold of a route with room to spare.
_HEAVIEST, _LONGEST = 10**15, 10**18 - 1
_SAMPLE = 256


def _exact(xp: Any, given: NDArray[Any], decimals: int, most: int) -> tuple[int, NDArray[Any], bool]:
    """Raise the decimals until they hold every weight, or reach `most`. Return them, the units, and whether they do."""
    while True:
        units = xp.rint(given.astype(np.float64, copy=False) * 10.0**decimals)
        exact = bool(((units / 10.0**decimals).astype(given.dtype, copy=False) == given).all())
        if exact or decimals == most:
            return decimals, units, exact
        decimals += 1


def to_units(backend: Backend, graph: Graph, decimals: int | None) -> tuple[Int64s, int]:
    """Return the arcs' weights, and their decimals: as asked, or the fewest that hold them, or all that fit."""
    xp, count = backend.xp, len(graph.vertices.names)
    closed = graph.given == np.inf
    given = xp.where(closed, graph.given.dtype.type(0), graph.given)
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
    fewest = _exact(np, backend.to_host(given[:_SAMPLE]), 0, most)[0] if decimals is None else decimals
    chosen, units, exact = _exact(xp, given, fewest, most if decimals is None else decimals)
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
    return xp.where(closed, np.int64(CLOSED), units.astype(np.int64)), chosen


def from_units(xp: Any, units: Int64s, decimals: int) -> NDArray[np.float64]:
    return xp.where(units == CLOSED, np.inf, units / 10.0**decimals)
