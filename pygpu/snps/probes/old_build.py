"""Test, contig by contig, whether a VCF was made on the old reference.

On another build a quarter of the REF alleles agree by chance, and their flanks are then those of another site. So each
record gets a score for or against another build, and all the records in a high-scoring segment are suspect, whatever
their own REF.
"""

import math
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.formats.fasta.reference import Reference
from pygpu.runtime.kernels import Int64s
from pygpu.snps.chromosomes import MITOCHONDRION, chromosome_of

# A record's score, by what the old reference has at its site. Roughly log odds, with a few stray errors allowed for.
HAS_REF, HAS_NEITHER = -1, 3
SAYS_NOTHING = 0  # an N, or one of ALT: PLINK swaps the alleles of many records on the right build
_PROOF = -8  # a total that shows the build to be right: another reaches it about once in 65,000 times


class SuspectRecords(NamedTuple):
    contig: int
    probes: Int64s
    evidence: str


def _in_high_scoring_segments(scores: Int64s) -> NDArray[np.bool_]:
    """Flag the records of every segment that scores more than stray errors would among so many records.

    The best segment through a record scores the highest prefix sum after it, less the lowest before it.
    """
    sums = np.concatenate([[0], scores.cumsum()])
    best = np.maximum.accumulate(sums[::-1])[::-1][1:] - np.minimum.accumulate(sums)[:-1]
    flagged: NDArray[np.bool_] = best >= 2 + 1.5 * math.log(len(scores))
    return flagged


class BuildEvidence:
    """Collects what a VCF says of its build."""

    def __init__(self, old: Reference) -> None:
        self.old = old
        self.lengths: dict[int, int] = {}  # by contig, from the header
        self.renamed: set[int] = set()  # the contigs that the VCF calls by another name
        self.records = array("q")  # four numbers each: the probe, contig, 0-based position and score

    def _by_contig(self) -> Iterator[tuple[int, Int64s, Int64s]]:
        """Yield a contig, and its records' probes and scores by position."""
        records = np.frombuffer(self.records, np.int64).reshape(-1, 4)
        records = records[np.lexsort((records[:, 2], records[:, 1]))]
        for rows in np.split(records, np.flatnonzero(np.diff(records[:, 1])) + 1) if len(records) else []:
            yield int(rows[0, 1]), rows[:, 0], rows[:, 3]

    def _may_be_another_mitochondrion(self, contig: int, scores: Int64s) -> bool:
        """hg19 and GRCh37, for instance, differ in the mitochondrion, so the other contigs are no evidence for it."""
        suspect = contig in self.renamed or bool((scores != HAS_REF).any())
        return suspect and chromosome_of(self.old.names[contig]) == MITOCHONDRION

    def suspects(self) -> list[SuspectRecords]:
        """Return the records that may be another build's, with the evidence."""
        suspects: list[SuspectRecords] = []
        unproven: list[SuspectRecords] = []
        for contig, probes, scores in self._by_contig():
            length, stated = self.old.lengths[contig], self.lengths.get(contig)
            differing, flagged = scores == HAS_NEITHER, _in_high_scoring_segments(scores)
            if stated not in (None, length):
                suspects.append(SuspectRecords(contig, probes, f"the header gives it {stated:,} bases, not {length:,}"))
            elif 2 * flagged.sum() > len(probes) or differing.sum() >= max(1, (scores == HAS_REF).sum()):
                evidence = f"REF differs in {(scores != HAS_REF).sum():,} of its {len(probes):,} records"
                suspects.append(SuspectRecords(contig, probes, evidence))
            elif flagged.any():
                evidence = f"REF differs in {(scores[flagged] != HAS_REF).sum():,} of {flagged.sum():,} nearby records"
                suspects.append(SuspectRecords(contig, probes[flagged], evidence))
            elif stated is None and scores.sum() > _PROOF:
                suspect = SuspectRecords(contig, probes, "it has too few records to tell")
                (suspects if self._may_be_another_mitochondrion(contig, scores) else unproven).append(suspect)
        mostly_other = 2 * sum(len(suspect.probes) for suspect in suspects) > len(self.records) // 4
        return suspects + unproven if mostly_other else suspects
