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
from pygpu.mapping.short.scoring import DIFFERENCE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int16s, Int32s, Int64s
from pygpu.snps.chromosomes import PSEUDOAUTOSOMAL, chromosome_of, contig_finder, decoder, is_named, is_stated
from pygpu.snps.markers import Markers
from pygpu.snps.outcomes import BY_CHROMOSOME, CHROMOSOME_ABSENT, OTHER_CHROMOSOME, PLACED, UNCONFIRMED
from pygpu.snps.probes import Probes
from pygpu.snps.verdicts import Verdicts

_BASES_A_DIFFERENCE = 50  # flanks differ from their own locus by under 2 %, on average
_FEWEST_VOTES = 3
_IF_EXACT = -1
_Voter = TypeVar("_Voter", bound=Hashable)
_Choice = TypeVar("_Choice", bound=Hashable)


class Hits(NamedTuple):
    """On the host, by placed probe."""

    probe: Int64s
    contig: Int32s
    position: Int64s
    penalty: Int16s
    known: Int16s  # bases in its flanks
    second_contig: Int32s


class _Group(NamedTuple):
    """The hits on one contig of the probes of one stated chromosome."""

    stated: int
    contig: int
    hits: Int64s
    close: bool  # whether, taken together, they fit as their own loci would


def placed_hits(backend: Backend, markers: Markers, verdicts: Verdicts) -> Hits:
    probes, best = backend.where(verdicts.outcome <= BY_CHROMOSOME), verdicts.best
    columns = best.contig, best.position, best.penalty, markers.known, verdicts.second.contig
    return Hits._make([backend.to_host(probes), *(backend.to_host(column[probes]) for column in columns)])


def fit_closely(penalties: Int16s, known: Int16s) -> bool:
    """One difference is free, so that a lone probe with short flanks may have it."""
    return _BASES_A_DIFFERENCE * (int(penalties.sum()) - DIFFERENCE) <= DIFFERENCE * int(known.sum())


def _majorities(votes: Iterable[tuple[_Voter, _Choice, int]]) -> Iterator[tuple[_Voter, _Choice]]:
    tallies: defaultdict[_Voter, Counter[_Choice]] = defaultdict(Counter)
    for voter, choice, count in votes:
        tallies[voter][choice] += count
    for voter, tally in tallies.items():
        choice, count = tally.most_common(1)[0]
        if count >= _FEWEST_VOTES and 2 * count > tally.total():
            yield voter, choice


class StatedChromosomes:
    """What the input's chromosomes are in the reference. Its lists are by distinct stated name, or by contig."""

    def __init__(self, probes: Probes, reference: Reference) -> None:
        self._reference, self._stated = reference, probes.stated
        names = list(map(decoder(reference.names), probes.chromosomes))
        plain = list(map(chromosome_of, names))
        self._says = np.array(list(map(is_stated, names)))
        self._pseudoautosomal = np.array([name == PSEUDOAUTOSOMAL for name in plain])
        self._of_stated = ["x" if name == PSEUDOAUTOSOMAL else name for name in plain]
        self._of_contig = list(map(chromosome_of, reference.names))
        self._by_name = np.array(list(map(contig_finder(reference.names), probes.chromosomes)), np.int32)
        self._homes = self._by_name.copy()
        self._identified = {contig for contig, name in enumerate(self._of_contig) if is_named(name)}
        self._identified |= set(self._homes.tolist())

    def homes(self) -> Int32s:
        """Return the contig of each probe's stated chromosome, or -1."""
        return self._homes[self._stated]

    def _groups(self, hits: Hits) -> Iterator[_Group]:
        """Leave out the probes that state no chromosome, and those on the contig of its name."""
        stated = self._stated[hits.probe]
        away = np.flatnonzero(self._says[stated] & (self._by_name[stated] != hits.contig))
        keys = (stated[away].astype(np.int64) << 32) | hits.contig[away]
        order = np.argsort(keys, kind="stable")
        for group in np.split(away[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(away) else []:
            close = fit_closely(hits.penalty[group], hits.known[group])
            yield _Group(int(stated[group[0]]), int(hits.contig[group[0]]), group, close)

    def learn(self, hits: Hits) -> None:
        """Match the chromosomes and contigs that names did not, by where most of their close hits lie."""
        votes = [
            (self._of_stated[group.stated], group.contig, len(group.hits))
            for group in self._groups(hits)
            if group.close and self._of_stated[group.stated] and self._by_name[group.stated] < 0
        ]
        for contig, chromosome in _majorities((contig, name, count) for name, contig, count in votes):
            if contig not in self._identified:
                self._of_contig[contig] = chromosome
                self._identified.add(contig)
        homes = {name: at for name, at in _majorities(votes) if self._of_contig[at] == name or not is_named(name)}
        for stated in np.flatnonzero(self._homes < 0):
            self._homes[stated] = homes.get(self._of_stated[stated], -1)

    def _outcome(self, group: _Group) -> int:
        stated, found, home = self._of_stated[group.stated], self._of_contig[group.contig], self._homes[group.stated]
        is_arm = stated.isdecimal() and re.fullmatch(f"{stated}[a-z]", found)  # 2L of 2
        is_twin = self._pseudoautosomal[group.stated] and found == "y"
        if group.contig == home or (stated and (found == stated or is_arm or is_twin)):
            return PLACED
        if stated and found:
            if self._by_name[group.stated] >= 0 or (group.contig in self._identified and home >= 0):
                return OTHER_CHROMOSOME
            if group.contig in self._identified and is_named(stated):
                return CHROMOSOME_ABSENT
        if not group.close:
            return UNCONFIRMED
        # A scaffold may be a piece that the chromosome lacks, or only hold a copy of the locus.
        return _IF_EXACT if home >= 0 and chromosome_of(self._reference.names[home]) else PLACED

    def _masked_on_y(self, backend: Backend, group: _Group, hits: Hits) -> NDArray[np.bool_]:
        """Flag Y's markers that lie as near an end of X as Y's run of N there reaches.

        References for mapping mask Y's pseudoautosomal regions like that, and leave X's to stand for both.
        """
        home, positions = self._homes[group.stated], hits.position[group.hits]
        if home < 0 or (self._of_stated[group.stated], self._of_contig[group.contig]) != ("y", "x"):
            return np.zeros(len(positions), bool)
        known = self._reference.letters(backend, home) != ord("N")
        from_end = self._reference.lengths[group.contig] - 1 - positions
        masked: NDArray[np.bool_] = (positions < known.argmax()) | (from_end < known[::-1].argmax())
        return masked

    def judge(self, backend: Backend, hits: Hits) -> tuple[Int64s, Int64s]:
        """Return each hit's outcome, which is PLACED unless it conflicts, and the pseudoautosomal probes on X."""
        outcomes = np.full(len(hits.probe), PLACED)
        pseudoautosomal = self._pseudoautosomal[self._stated[hits.probe]]
        for group in self._groups(hits):
            masked = self._masked_on_y(backend, group, hits)
            pseudoautosomal[group.hits[masked]] = True
            rest, outcome = group.hits[~masked], self._outcome(group)
            if outcome == _IF_EXACT:
                alone = hits.second_contig[rest] != self._homes[group.stated]
                outcomes[rest] = np.where(alone & (hits.penalty[rest] == 0), PLACED, UNCONFIRMED)
            else:
                outcomes[rest] = outcome
        on_x = np.array([name == "x" for name in self._of_contig])[hits.contig]
        return outcomes, hits.probe[pseudoautosomal & on_x]
