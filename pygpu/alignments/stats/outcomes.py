"""Classify how each read aligned: clipped, split, or as if across an intron. `findings.py` judges a sample by these."""

import numpy as np

from pygpu.alignments.batch import AlignedBatch, failed_filters
from pygpu.formats import bam
from pygpu.formats.bases import LETTERS, word_at
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import shift_right
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# A read's outcome is a set of these bits. One that failed the filters has none. Shards store counts by outcome.
PASSED, MAPPED, CLIPPED, AT_SPLICE_SITE, SPLIT, ACROSS_INTRON, OUTCOMES = (1 << bit for bit in range(7))
SHORTEST_CLIP = 10
_SHORTEST_INTRON, _LONGEST_INTRON = 50, 500_000
# An intron is GT...AG on its gene's strand, and so CT...AC on the other.
_GT, _CT, _AG, _AC = ((LETTERS.index(first) << 4) | LETTERS.index(second) for first, second in ("GT", "CT", "AG", "AC"))


@portable
def _dinucleotide(batch: AlignedBatch, position: int) -> int:
    return shift_right(word_at(batch.genome.words, position), 56)


@portable
def _skips_intron(batch: AlignedBatch, left: int, right: int) -> bool:
    """Say whether two records of a read follow each other along one strand, with an intron's length between them."""
    reference_gap = batch.reference_start[right] - batch.reference_end[left]
    skipped = reference_gap - (batch.query_start[right] - batch.query_end[left])
    collinear = batch.contig[left] == batch.contig[right] and batch.reverse[left] == batch.reverse[right]
    in_order = batch.query_start[left] < batch.query_start[right]
    return collinear and in_order and _SHORTEST_INTRON <= skipped <= _LONGEST_INTRON


@kernel()
def _classify(read: int, batch: AlignedBatch, outcomes: Bytes) -> None:
    """Only the primary's longer clip is tested for a splice site: the right one, if they are equal."""
    primary = batch.first_record[read]
    outcome = 0 if failed_filters(batch, read) else PASSED
    if outcome and batch.contig[primary] >= 0:
        outcome |= MAPPED
        left, right = batch.query_start[primary], batch.reads.length[read] - batch.query_end[primary]
        if max(left, right) >= SHORTEST_CLIP:
            if right >= left:
                beyond = _dinucleotide(batch, batch.reference_end[primary])
                outcome |= CLIPPED | (AT_SPLICE_SITE * (beyond == _GT or beyond == _CT))  # noqa: SIM109 (no tuples here)
            else:
                beyond = _dinucleotide(batch, batch.reference_start[primary] - 2)
                outcome |= CLIPPED | (AT_SPLICE_SITE * (beyond == _AG or beyond == _AC))  # noqa: SIM109
        for part in range(primary + 1, batch.first_record[read + 1]):
            if batch.flag[part] & bam.SUPPLEMENTARY:
                skips = _skips_intron(batch, primary, part) or _skips_intron(batch, part, primary)
                outcome |= SPLIT | (ACROSS_INTRON * skips)
    outcomes[read] = outcome


def count_outcomes(backend: Backend, batch: AlignedBatch) -> Int64s:
    """Return, on the host, how many reads have each outcome."""
    outcomes = backend.empty(len(batch.reads.length), np.uint8)
    _classify(backend, len(outcomes), batch, outcomes)
    return backend.tally(outcomes, OUTCOMES)


def reads_with(counts: Int64s, bit: int) -> int:
    """Sum the counts of all the outcomes that have this bit."""
    return int(counts[..., (np.arange(OUTCOMES) & bit) != 0].sum())
