"""Dense subgraphs: cliques, k-plexes and quasi-cliques.

Every search peels the graph to a k-core (`ordering`), makes a bit matrix of the neighbourhood of each root vertex
(`neighbourhoods`), and then branches within those matrices on the engine.
"""

from contextlib import suppress
from fractions import Fraction
from typing import Unpack

from pygpu.errors import UsageError, check_range
from pygpu.formats.networks.edges import Network
from pygpu.graph.dense.searches import MaximalPlexes, QuasiCliques, SizedCliques
from pygpu.graph.engine import EngineOptions, Options
from pygpu.graph.listing import Listing

LARGEST = 10_000  # of a size that is asked for


def check_cliques(min_size: int = 2, size: int | None = None) -> None:
    check_range("min_size", min_size, 1, LARGEST)
    check_range("size", size, 1, LARGEST)
    if size is not None and size < min_size != 2:
        raise UsageError(f"--size {size} is below --min-size {min_size}")


def check_plexes(k: int, min_size: int) -> None:
    check_range("k", k, 1, LARGEST // 2)
    check_range("min_size", min_size, 1, LARGEST)
    if min_size < 2 * k - 1:
        raise UsageError(f"--min-size must be 2k - 1 = {2 * k - 1} or more, since a smaller {k}-plex may be in pieces")


def check_quasi_cliques(gamma: Fraction | float | str, min_size: int) -> Fraction:
    check_range("min_size", min_size, 1, LARGEST)
    with suppress(ValueError, ZeroDivisionError):
        if "e" not in str(gamma).lower() and 0.5 <= (share := Fraction(str(gamma))) <= 1:  # an exponent may be vast
            # The float 5 / 6 is a little above five sixths, which would ask for 6 neighbours of 6.
            simple = share.limit_denominator(LARGEST)
            return simple if isinstance(gamma, float) and float(simple) == gamma else share
    raise UsageError(f"--gamma must be from 0.5 to 1, as a decimal or a fraction such as 2/3, not {gamma!r}")


def find_cliques(
    network: Network, min_size: int = 2, size: int | None = None, **options: Unpack[EngineOptions]
) -> Listing:
    """Find the maximal cliques, or with `size` all the cliques of exactly so many vertices."""
    check_cliques(min_size, size)
    job = {"command": "cliques", "min_size": int(min_size), "size": size and int(size)}
    search = MaximalPlexes(network, job, min_size, 1) if size is None else SizedCliques(network, job, size)
    return Listing(network, search, Options(**options))


def find_plexes(network: Network, k: int, min_size: int, **options: Unpack[EngineOptions]) -> Listing:
    """Find the maximal sets in which each vertex is joined to at least size - k of the others."""
    check_plexes(k, min_size)
    job = {"command": "plexes", "k": int(k), "min_size": int(min_size)}
    return Listing(network, MaximalPlexes(network, job, min_size, k), Options(**options))


def find_quasi_cliques(
    network: Network, gamma: Fraction | float | str, min_size: int, **options: Unpack[EngineOptions]
) -> Listing:
    """Find the maximal sets in which each vertex is joined to at least the share `gamma` of the others."""
    share = check_quasi_cliques(gamma, min_size)
    job = {"command": "quasi-cliques", "gamma": str(share), "min_size": int(min_size)}
    return Listing(network, QuasiCliques(network, job, min_size, share), Options(**options))
