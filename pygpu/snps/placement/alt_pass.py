"""Seek on the ALT contigs the probes that the primary assembly does not place, and those that name an ALT contig."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.runtime.kernels import Int64s
from pygpu.snps.outcomes import BY_CHROMOSOME, NO_HIT, PLACED
from pygpu.snps.placement.classify import ProbePlacements, empty_placements
from pygpu.snps.placement.conflicts import StatedChromosomes, placed_hits
from pygpu.snps.placement.placer import Placer
from pygpu.snps.scoring import SUBSTITUTION_COST

_CLEARLY_BETTER = 2 * SUBSTITUTION_COST  # one difference may be a variant that the ALT contig happens to have


def _columns(placements: ProbePlacements) -> list[NDArray[Any]]:
    return [placements.outcome, *placements.best, *placements.suboptimal]


def place_on_alt_contigs(
    placer: Placer,
    alt_index: SeedIndex,
    is_alt: NDArray[np.bool_],
    stated: StatedChromosomes | None,
    search: Callable[[Placer, Int64s], None],
) -> None:
    """Replace some of the placements that `placer` found on the primary assembly.

    The ALT contigs' result stands if it is a site on the stated contig. It also stands for a probe that is not placed,
    or that conflicts with its `stated` chromosome, if it is the only usable hit or is clearly better.
    `search` runs the passes of a placer over some probes.
    """
    backend, markers, own = placer.backend, placer.markers, placer.placements
    unplaced = backend.to_host(own.outcome) > BY_CHROMOSOME
    if stated:
        hits = placed_hits(backend, markers, own)
        unplaced[hits.probe] = stated.classify(backend, hits)[0] != PLACED
    names_alt = np.append(is_alt, False)[backend.to_host(markers.stated_contig)]
    probes = backend.to_device(np.flatnonzero((unplaced | names_alt) & (backend.to_host(markers.bases) != 0)))
    if not len(probes):
        return
    other = empty_placements(backend, markers)
    search(replace(placer, index=alt_index, placements=other), probes)

    is_better = (own.outcome >= NO_HIT) | (other.best.penalty + _CLEARLY_BETTER <= own.best.penalty)
    is_named = (other.outcome <= BY_CHROMOSOME) & (other.best.contig == markers.stated_contig)
    stands = is_named | ((other.outcome < NO_HIT) & is_better & backend.to_device(unplaced))
    probes = probes[backend.where(stands[probes])]
    for column, found in zip(_columns(own), _columns(other), strict=True):
        column[probes] = found[probes]
