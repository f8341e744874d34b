"""Compare each marker's site with the chromosome that the input states for it.

Where the names do not say which contig is which chromosome, as with accessions, the markers' own sites vote.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.fasta.reference import Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, Int32s, Int64s
from pygpu.snps.chromosomes import (
    PSEUDOAUTOSOMAL,
    chromosome_of,
    contig_finder,
    is_standard_name,
    is_stated,
    plink_code_decoder,
)
from pygpu.snps.outcomes import BY_CHROMOSOME, CHROMOSOME_ABSENT, OTHER_CHROMOSOME, PLACED, UNCONFIRMED
from pygpu.snps.placement.classify import ProbePlacements
from pygpu.snps.placement.markers import Markers
from pygpu.snps.probes.reading import Probes
from pygpu.snps.scoring import SUBSTITUTION_COST

_BASES_PER_DIFFERENCE = 50  # flanks differ from their own locus by under 2 %, on average
_FEWEST_VOTES = 3
_IF_EXACT = -1  # in place of an outcome: PLACED for a perfect match with no suboptimal site on the stated chromosome
_Voter = TypeVar("_Voter", bound=Hashable)
_Choice = TypeVar("_Choice", bound=Hashable)


class PlacedHits(NamedTuple):
    """The best site of each placed probe, on the host."""

    probe: Int64s
    contig: Int32s
    position: Int64s
    penalty: Int16s
    known: Int16s  # bases in its flanks
    suboptimal_contig: Int32s


class _HitGroup(NamedTuple):
    """The hits on one contig of the probes of one stated chromosome."""

    stated: int
    contig: int
    hits: Int64s
    close: bool  # whether, taken together, they fit as their own loci would


def placed_hits(backend: Backend, markers: Markers, placements: ProbePlacements) -> PlacedHits:
    probes, best = backend.where(placements.outcome <= BY_CHROMOSOME), placements.best
    columns = best.contig, best.position, best.penalty, markers.known, placements.suboptimal.contig
    return PlacedHits._make([backend.to_host(probes), *(backend.to_host(column[probes]) for column in columns)])


def fit_closely(penalties: Int16s, known: Int16s) -> bool:
    """Tell whether flanks differ by at most 2 % in all. One difference is free, for a lone probe with short flanks."""
    return _BASES_PER_DIFFERENCE * (int(penalties.sum()) - SUBSTITUTION_COST) <= SUBSTITUTION_COST * int(known.sum())


def _majorities(votes: Iterable[tuple[_Voter, _Choice, int]]) -> Iterator[tuple[_Voter, _Choice]]:
    """Yield each voter with the choice that has over half of its votes, and _FEWEST_VOTES or more."""
    tallies: defaultdict[_Voter, Counter[_Choice]] = defaultdict(Counter)
    for voter, choice, count in votes:
        tallies[voter][choice] += count
    for voter, tally in tallies.items():
        choice, count = tally.most_common(1)[0]
        if count >= _FEWEST_VOTES and 2 * count > tally.total():
            yield voter, choice


class StatedChromosomes:
    """Which of the reference's contigs the input's chromosomes are.

    `_chromosome_of_contig` is by contig. The other lists are by distinct stated name, as `Probes.chromosomes` is.
    """

    def __init__(self, probes: Probes, reference: Reference) -> None:
        self._reference, self._stated = reference, probes.stated
        names = list(map(plink_code_decoder(reference.names), probes.chromosomes))
        canonical = list(map(chromosome_of, names))
        self._is_stated = np.array(list(map(is_stated, names)))
        self._pseudoautosomal = np.array([name == PSEUDOAUTOSOMAL for name in canonical])
        self._chromosome_of_stated = ["x" if name == PSEUDOAUTOSOMAL else name for name in canonical]
        self._chromosome_of_contig = list(map(chromosome_of, reference.names))
        self._by_name = np.array(list(map(contig_finder(reference.names), probes.chromosomes)), np.int32)
        self._contigs = self._by_name.copy()
        self._identified = {contig for contig, name in enumerate(self._chromosome_of_contig) if is_standard_name(name)}
        self._identified |= set(self._contigs.tolist())

    def probe_contigs(self) -> Int32s:
        """Return the contig of each probe's stated chromosome, or -1."""
        return self._contigs[self._stated]

    def _groups(self, hits: PlacedHits) -> Iterator[_HitGroup]:
        """Group the hits by stated chromosome and contig, less those that state none or lie on the contig so named."""
        stated = self._stated[hits.probe]
        away = np.flatnonzero(self._is_stated[stated] & (self._by_name[stated] != hits.contig))
        keys = (stated[away].astype(np.int64) << 32) | hits.contig[away]
        order = np.argsort(keys, kind="stable")
        for group in np.split(away[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(away) else []:
            close = fit_closely(hits.penalty[group], hits.known[group])
            yield _HitGroup(int(stated[group[0]]), int(hits.contig[group[0]]), group, close)

    def identify_contigs(self, hits: PlacedHits) -> None:
        """Match the chromosomes and contigs that names did not, by where most of their close hits lie."""
        votes = [
            (self._chromosome_of_stated[group.stated], group.contig, len(group.hits))
            for group in self._groups(hits)
            if group.close and self._chromosome_of_stated[group.stated] and self._by_name[group.stated] < 0
        ]
        for contig, chromosome in _majorities((contig, name, count) for name, contig, count in votes):
            if contig not in self._identified:
                self._chromosome_of_contig[contig] = chromosome
                self._identified.add(contig)
        winners = {
            name: at
            for name, at in _majorities(votes)
            if self._chromosome_of_contig[at] == name or not is_standard_name(name)
        }
        for stated in np.flatnonzero(self._contigs < 0):
            self._contigs[stated] = winners.get(self._chromosome_of_stated[stated], -1)

    def _outcome(self, group: _HitGroup) -> int:
        stated, found = self._chromosome_of_stated[group.stated], self._chromosome_of_contig[group.contig]
        expected = self._contigs[group.stated]
        is_arm = stated.isdecimal() and re.fullmatch(f"{stated}[a-z]", found)  # 2L of 2
        is_y_copy = self._pseudoautosomal[group.stated] and found == "y"
        if group.contig == expected or (stated and (found == stated or is_arm or is_y_copy)):
            return PLACED
        if stated and found:
            if self._by_name[group.stated] >= 0 or (group.contig in self._identified and expected >= 0):
                return OTHER_CHROMOSOME
            if group.contig in self._identified and is_standard_name(stated):
                return CHROMOSOME_ABSENT
        if not group.close:
            return UNCONFIRMED
        # A scaffold may be a piece that the chromosome lacks, or only hold a copy of the locus.
        return _IF_EXACT if expected >= 0 and chromosome_of(self._reference.names[expected]) else PLACED

    def _masked_on_y(self, backend: Backend, group: _HitGroup, hits: PlacedHits) -> NDArray[np.bool_]:
        """Flag Y's markers that lie as near an end of X as Y's run of N there reaches.

        References for mapping mask Y's pseudoautosomal regions like that, and leave X's to stand for both.
        """
        expected, positions = self._contigs[group.stated], hits.position[group.hits]
        stated, found = self._chromosome_of_stated[group.stated], self._chromosome_of_contig[group.contig]
        if expected < 0 or (stated, found) != ("y", "x"):
            return np.zeros(len(positions), bool)
        known = self._reference.letters(backend, expected) != ord("N")
        from_end = self._reference.lengths[group.contig] - 1 - positions
        masked: NDArray[np.bool_] = (positions < known.argmax()) | (from_end < known[::-1].argmax())
        return masked

    def classify(self, backend: Backend, hits: PlacedHits) -> tuple[Int64s, Int64s]:
        """Return each hit's outcome, which is PLACED unless it conflicts, and the pseudoautosomal probes on X."""
        outcomes = np.full(len(hits.probe), PLACED)
        pseudoautosomal = self._pseudoautosomal[self._stated[hits.probe]]
        for group in self._groups(hits):
            masked = self._masked_on_y(backend, group, hits)
            pseudoautosomal[group.hits[masked]] = True
            rest, outcome = group.hits[~masked], self._outcome(group)
            if outcome == _IF_EXACT:
                alone = hits.suboptimal_contig[rest] != self._contigs[group.stated]
                outcomes[rest] = np.where(alone & (hits.penalty[rest] == 0), PLACED, UNCONFIRMED)
            else:
                outcomes[rest] = outcome
        on_x = np.array([name == "x" for name in self._chromosome_of_contig])[hits.contig]
        return outcomes, hits.probe[pseudoautosomal & on_x]
