"""Choose each probe's best site among those of all its alleles, and classify it against the suboptimal ones."""

from typing import NamedTuple

import numpy as np

from pygpu.mapping.short.seeding.following import SeedCoverage
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable
from pygpu.snps.outcomes import BY_CHROMOSOME, GAP_NEARBY, NO_HIT, PLACED, POOR_HIT, REPETITIVE, TIED
from pygpu.snps.placement.markers import AlleleReads, Markers
from pygpu.snps.placement.sites import SITES_PER_READ, CandidateSites
from pygpu.snps.scoring import SUBSTITUTION_COST


class ProbeSites(NamedTuple):
    """One site for each probe. The columns are as in CandidateSites."""

    contig: Int32s  # -1 for none
    position: Int64s
    size: Int16s
    reverse: Bytes
    penalty: Int16s


class ProbePlacements(NamedTuple):
    """By probe. `suboptimal` is the best site at another locus than `best`."""

    outcome: Bytes
    best: ProbeSites
    suboptimal: ProbeSites


def empty_placements(backend: Backend, markers: Markers) -> ProbePlacements:
    best, suboptimal = (backend.table(ProbeSites, len(markers.outcome)) for _ in range(2))
    for column in *best, *suboptimal:
        column.fill(0)
    best.contig[:] = suboptimal.contig[:] = -1
    return ProbePlacements(markers.outcome.copy(), best, suboptimal)


@portable
def _required_margin(penalty: int) -> int:
    """Return by how much a site must beat the next. The worse it fits, the less one more difference says."""
    return max(SUBSTITUTION_COST, penalty // 2)


@portable
def _better(sites: CandidateSites, site: int, other: int) -> int:
    return site if other < 0 or sites.penalty[site] < sites.penalty[other] else other


@portable
def _same_locus(sites: CandidateSites, site: int, other: int) -> bool:
    """Alleles of different lengths align to one locus with a different start, end or site, but not all three."""
    shared = sites.head[site] == sites.head[other] or sites.tail[site] == sites.tail[other]
    alike = sites.contig[site] == sites.contig[other] and sites.reverse[site] == sites.reverse[other]
    return alike and (shared or sites.position[site] == sites.position[other])


@portable
def _keep(sites: CandidateSites, site: int, places: ProbeSites, probe: int) -> None:
    places.contig[probe] = sites.contig[site] if site >= 0 else -1
    if site >= 0:
        places.position[probe], places.size[probe] = sites.position[site], sites.size[site]
        places.reverse[probe], places.penalty[probe] = sites.reverse[site], sites.penalty[site]


@portable
def _choose_best(sites: CandidateSites, first: int, last: int, stated_contig: int) -> int:
    """Return the site of the lowest penalty, the first among equals, or one on the stated contig that ties with it."""
    best = on_stated = -1
    for site in range(first, last):
        if sites.contig[site] >= 0:
            best = _better(sites, site, best)
            on_stated = _better(sites, site, on_stated) if sites.contig[site] == stated_contig else on_stated
    if on_stated >= 0 and sites.penalty[on_stated] - sites.penalty[best] < _required_margin(sites.penalty[best]):
        return on_stated
    return best


@portable
def _compare_suboptimal(sites: CandidateSites, first: int, last: int, stated_contig: int, best: int) -> tuple[int, int]:
    """Return the outcome, and the best site at another locus."""
    suboptimal, close, tied, tied_elsewhere, shifts = -1, -1, False, False, False
    for site in range(first, last):
        if sites.contig[site] < 0:
            continue
        behind, margin = sites.penalty[site] - sites.penalty[best], _required_margin(sites.penalty[best])
        if _same_locus(sites, site, best):
            differs = sites.position[site] != sites.position[best] or sites.size[site] != sites.size[best]
            shifts |= differs and behind < SUBSTITUTION_COST
            continue
        suboptimal, behind = _better(sites, site, suboptimal), behind - sites.hidden[site]
        if sites.contig[best] == stated_contig and sites.contig[site] != stated_contig:
            tied_elsewhere |= behind < margin
        elif behind < margin + SUBSTITUTION_COST:
            # Two close suboptimal loci mean a repeat family, where one variant often makes another copy the best.
            tied |= behind < margin or (close >= 0 and not _same_locus(sites, site, close))
            close = site
    outcome = sites.outcome[best]
    if tied and outcome != POOR_HIT:
        return TIED, suboptimal
    if outcome == PLACED:
        outcome = GAP_NEARBY if shifts else BY_CHROMOSOME if tied_elsewhere else PLACED
    return outcome, suboptimal


@kernel(grain=2048)
def _classify(
    item: int,
    markers: Markers,
    alleles: AlleleReads,
    sites: CandidateSites,
    coverage: SeedCoverage,
    placements: ProbePlacements,
    unsure: Bytes,
) -> None:
    """Place one probe. It is unsure unless it is PLACED, and its seeds cannot have missed a close suboptimal site."""
    first, last = alleles.first[item], alleles.first[item + 1]
    probe, low, high = alleles.probe[first], first * SITES_PER_READ, last * SITES_PER_READ
    best, outcome, suboptimal = _choose_best(sites, low, high, markers.stated_contig[probe]), NO_HIT, -1
    if best >= 0:
        outcome, suboptimal = _compare_suboptimal(sites, low, high, markers.stated_contig[probe], best)
    penalty, doubt = sites.penalty[best] if best >= 0 else 0, outcome != PLACED
    for strand in range(2 * first, 2 * last):
        unseen = SUBSTITUTION_COST * coverage.differences[strand]  # the least penalty of a site that the seeds missed
        doubt |= unseen < max(penalty + _required_margin(penalty), 2 * SUBSTITUTION_COST)
        if coverage.skipped[strand] and unseen <= penalty and outcome <= BY_CHROMOSOME:
            outcome = REPETITIVE
    placements.outcome[probe], unsure[item] = outcome, doubt
    _keep(sites, best, placements.best, probe)
    _keep(sites, suboptimal, placements.suboptimal, probe)


def classify(
    backend: Backend,
    markers: Markers,
    alleles: AlleleReads,
    sites: CandidateSites,
    coverage: SeedCoverage,
    placements: ProbePlacements,
) -> Bytes:
    """Fill in these probes' placements, and flag those that a more sensitive search could change."""
    unsure = backend.empty(len(alleles.first) - 1, np.uint8)
    _classify(backend, len(unsure), markers, alleles, sites, coverage, placements, unsure)
    return unsure
