"""Count how a lane's reads aligned, in the terms by which `findings.py` judges a sample."""

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bases import LETTERS, word_at
from pygpu.mapping.mapped import Mapped
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import shift_right
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# A read's outcome is a set of these bits. One that failed the filters has none.
PASSED, MAPPED, CLIPPED, AT_SPLICE_SITE, SPLIT, ACROSS_INTRON, OUTCOMES = (1 << bit for bit in range(7))
SHORTEST_CLIP = 10
_SHORTEST_INTRON, _LONGEST_INTRON = 50, 500_000
# An intron is GT...AG on its gene's strand, and so CT...AC on the other.
_GT, _CT, _AG, _AC = ((LETTERS.index(first) << 4) | LETTERS.index(second) for first, second in ("GT", "CT", "AG", "AC"))


@portable
def _two_bases(mapped: Mapped, position: int) -> int:
    return shift_right(word_at(mapped.genome.words, position), 56)


@portable
def _skips_intron(mapped: Mapped, left: int, right: int) -> bool:
    """Say whether two parts of a read follow each other along one strand, with an intron's length between them."""
    alignments = mapped.alignments
    skipped = (alignments.position[right] - alignments.stop[left]) - (alignments.start[right] - alignments.end[left])
    collinear = mapped.contig[left] == mapped.contig[right] and mapped.reverse[left] == mapped.reverse[right]
    in_order = alignments.start[left] < alignments.start[right]
    return collinear and in_order and _SHORTEST_INTRON <= skipped <= _LONGEST_INTRON


@kernel()
def _classify(read: int, mapped: Mapped, outcomes: Bytes) -> None:
    primary, alignments = mapped.first_record[read], mapped.alignments
    outcome = 0 if mapped.placements.flag[primary] & bam.QC_FAIL else PASSED
    if outcome and mapped.contig[primary] >= 0:
        outcome |= MAPPED
        left, right = alignments.start[primary], mapped.reads.length[read] - alignments.end[primary]
        if max(left, right) >= SHORTEST_CLIP:
            if right >= left:
                beyond = _two_bases(mapped, alignments.stop[primary])
                outcome |= CLIPPED | (AT_SPLICE_SITE * (beyond == _GT or beyond == _CT))  # noqa: SIM109 (no tuples here)
            else:
                beyond = _two_bases(mapped, alignments.position[primary] - 2)
                outcome |= CLIPPED | (AT_SPLICE_SITE * (beyond == _AG or beyond == _AC))  # noqa: SIM109
        for part in range(primary + 1, mapped.first_record[read + 1]):
            if mapped.placements.flag[part] & bam.SUPPLEMENTARY:
                skips = _skips_intron(mapped, primary, part) or _skips_intron(mapped, part, primary)
                outcome |= SPLIT | (ACROSS_INTRON * skips)
    outcomes[read] = outcome


def tally_outcomes(backend: Backend, mapped: Mapped) -> Int64s:
    """Return, on the host, how many reads have each outcome."""
    outcomes = backend.empty(len(mapped.reads.length), np.uint8)
    _classify(backend, len(outcomes), mapped, outcomes)
    return backend.tally(outcomes, OUTCOMES)


def having(counts: Int64s, bit: int) -> int:
    return int(counts[..., (np.arange(OUTCOMES) & bit) != 0].sum())
