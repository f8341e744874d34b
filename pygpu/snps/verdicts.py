"""Choose each probe's site among those of all its alleles, and judge how sure that is."""

from typing import NamedTuple

import numpy as np

from pygpu.mapping.short.scoring import DIFFERENCE
from pygpu.mapping.short.seeds import Coverage
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable
from pygpu.snps.markers import Alleles, Markers
from pygpu.snps.outcomes import BY_CHROMOSOME, GAP_NEARBY, NO_HIT, PLACED, POOR_HIT, REPETITIVE, TIED
from pygpu.snps.sites import PER_READ, Sites


class Places(NamedTuple):
    """By probe, as in Sites."""

    contig: Int32s  # -1 for none
    position: Int64s
    size: Int16s
    reverse: Bytes
    penalty: Int16s


class Verdicts(NamedTuple):
    outcome: Bytes
    best: Places
    second: Places


def no_verdicts(backend: Backend, markers: Markers) -> Verdicts:
    best, second = (backend.table(Places, len(markers.outcome)) for _ in range(2))
    for column in *best, *second:
        column.fill(0)
    best.contig[:] = second.contig[:] = -1
    return Verdicts(markers.outcome.copy(), best, second)


@portable
def _lead(penalty: int) -> int:
    """Return by how much a site must beat the next. The worse it fits, the less one more difference says."""
    return max(DIFFERENCE, penalty // 2)


@portable
def _better(sites: Sites, site: int, other: int) -> int:
    return site if other < 0 or sites.penalty[site] < sites.penalty[other] else other


@portable
def _same_locus(sites: Sites, site: int, other: int) -> bool:
    shared = sites.head[site] == sites.head[other] or sites.tail[site] == sites.tail[other]
    alike = sites.contig[site] == sites.contig[other] and sites.reverse[site] == sites.reverse[other]
    return alike and (shared or sites.position[site] == sites.position[other])


@portable
def _keep(sites: Sites, site: int, places: Places, probe: int) -> None:
    places.contig[probe] = sites.contig[site] if site >= 0 else -1
    if site >= 0:
        places.position[probe], places.size[probe] = sites.position[site], sites.size[site]
        places.reverse[probe], places.penalty[probe] = sites.reverse[site], sites.penalty[site]


@portable
def _choose(sites: Sites, first: int, last: int, home: int) -> int:
    """Return the site of the lowest penalty, the first among equals, or one at home that ties with it."""
    best = at_home = -1
    for site in range(first, last):
        if sites.contig[site] >= 0:
            best = _better(sites, site, best)
            at_home = _better(sites, site, at_home) if sites.contig[site] == home else at_home
    if at_home >= 0 and sites.penalty[at_home] - sites.penalty[best] < _lead(sites.penalty[best]):
        return at_home
    return best


@portable
def _compare(sites: Sites, first: int, last: int, home: int, best: int) -> tuple[int, int]:
    """Return the outcome, and the best site at another locus."""
    second, close, tied, tied_abroad, shifts = -1, -1, False, False, False
    for site in range(first, last):
        if sites.contig[site] < 0:
            continue
        behind, lead = sites.penalty[site] - sites.penalty[best], _lead(sites.penalty[best])
        if _same_locus(sites, site, best):
            differs = sites.position[site] != sites.position[best] or sites.size[site] != sites.size[best]
            shifts |= differs and behind < DIFFERENCE
            continue
        second, behind = _better(sites, site, second), behind - sites.hidden[site]
        if sites.contig[best] == home and sites.contig[site] != home:
            tied_abroad |= behind < lead
        elif behind < lead + DIFFERENCE:
            # Two close rivals mean a family of repeats, in which one changed base often leads to another member.
            tied |= behind < lead or (close >= 0 and not _same_locus(sites, site, close))
            close = site
    outcome = sites.outcome[best]
    if tied and outcome != POOR_HIT:
        return TIED, second
    if outcome == PLACED:
        outcome = GAP_NEARBY if shifts else BY_CHROMOSOME if tied_abroad else PLACED
    return outcome, second


@kernel(grain=2048)
def _judge(
    item: int, markers: Markers, alleles: Alleles, sites: Sites, coverage: Coverage, verdicts: Verdicts, unsure: Bytes
) -> None:
    first, last = alleles.first[item], alleles.first[item + 1]
    probe = alleles.probe[first]
    best, outcome, second = _choose(sites, first * PER_READ, last * PER_READ, markers.home[probe]), NO_HIT, -1
    if best >= 0:
        outcome, second = _compare(sites, first * PER_READ, last * PER_READ, markers.home[probe], best)
    penalty, doubt = sites.penalty[best] if best >= 0 else 0, outcome != PLACED
    for strand in range(2 * first, 2 * last):
        unseen = DIFFERENCE * coverage.differences[strand]  # the least penalty of a site that the seeds missed
        doubt |= unseen < max(penalty + _lead(penalty), 2 * DIFFERENCE)
        if coverage.skipped[strand] and unseen <= penalty and outcome <= BY_CHROMOSOME:
            outcome = REPETITIVE
    verdicts.outcome[probe], unsure[item] = outcome, doubt
    _keep(sites, best, verdicts.best, probe)
    _keep(sites, second, verdicts.second, probe)


def judge(
    backend: Backend, markers: Markers, alleles: Alleles, sites: Sites, coverage: Coverage, verdicts: Verdicts
) -> Bytes:
    """Fill in these probes' verdicts, and flag those that a more sensitive search could change."""
    unsure = backend.empty(len(alleles.first) - 1, np.uint8)
    _judge(backend, len(unsure), markers, alleles, sites, coverage, verdicts, unsure)
    return unsure
