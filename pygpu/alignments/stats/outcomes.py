"""Classify how each read aligned: clipped, split, or as if across an intron. `findings.py` judges a sample by these."""

import numpy as np

from pygpu.alignments.batch import AlignedBatch, failed_filters, share_read_bases
from pygpu.formats import bam
from pygpu.formats.bases import LETTERS, word_at
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

# A read's outcome is a set of these bits. One that failed the filters has none. Shards store counts by outcome.
PASSED, MAPPED, CLIPPED, AT_SPLICE_SITE, SPLIT, ACROSS_INTRON, OUTCOMES = (1 << bit for bit in range(7))
# The reads with each sign of splicing are also counted by a hash of where they are clipped, in [sign, site].
CLIPPED_AT_MOTIF, SKIPS_INTRON, SKIPS_BETWEEN_MOTIFS = range(3)
_SITES = 128
_BETWEEN_MOTIFS = OUTCOMES  # a further bit, which is kept only in that table
SHORTEST_CLIP = 10
SHORTEST_READ = 20  # an unmapped read of fewer bases is too short to map
_TOO_SHORT = 1  # stands in place of such a read's site
_MOST_SHIFT = (
    8  # bases by which a junction may lie from where an alignment ends, as the exon's next bases can match too
)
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


@portable
def _between_motifs(batch: AlignedBatch, left: int, right: int) -> bool:
    """Say whether the bases that `_skips_intron` found can be GT...AG, at any junction that both records allow."""
    unaligned, end = batch.query_start[right] - batch.query_end[left], batch.reference_end[left]
    skipped, found = batch.reference_start[right] - end - unaligned, False
    if abs(unaligned) <= _MOST_SHIFT:
        for start in range(end + min(unaligned, 0), end + max(unaligned, 0) + 1):
            first, last = _dinucleotide(batch, start), _dinucleotide(batch, start + skipped - 2)
            found |= (first == _GT and last == _AG) or (first == _CT and last == _AC)
    return found


@kernel()
def _classify(read: int, batch: AlignedBatch, bins: Int32s) -> None:
    """Give a read its bin in [site, outcome]. The site is that of the primary's longer clip: of equals, the right one.

    Only that clip is tested for a splice site.
    """
    primary, site = batch.first_record[read], 0
    outcome = 0 if failed_filters(batch, read) else PASSED
    if outcome and batch.contig[primary] >= 0:
        outcome |= MAPPED
        left, right = batch.query_start[primary], batch.reads.length[read] - batch.query_end[primary]
        if max(left, right) >= SHORTEST_CLIP:
            position = batch.reference_end[primary] if right >= left else batch.reference_start[primary] - 2
            beyond, site = _dinucleotide(batch, position), scramble(position) & (_SITES - 1)
            forward, reverse = (_GT, _CT) if right >= left else (_AG, _AC)
            outcome |= CLIPPED | (AT_SPLICE_SITE * (beyond == forward or beyond == reverse))  # noqa: SIM109 (no tuples)
        for part in range(primary + 1, batch.first_record[read + 1]):
            # One on an ALT contig may align the same bases better, which is no split.
            if batch.flag[part] & bam.SUPPLEMENTARY and not share_read_bases(batch, primary, batch, part):
                outcome |= SPLIT
                is_first = batch.query_start[primary] < batch.query_start[part]
                first, second = (primary, part) if is_first else (part, primary)
                if _skips_intron(batch, first, second):
                    outcome |= ACROSS_INTRON | (_BETWEEN_MOTIFS * _between_motifs(batch, first, second))
    elif batch.reads.length[read] < SHORTEST_READ:
        site = _TOO_SHORT
    bins[read] = 2 * OUTCOMES * site + outcome


def count_outcomes(backend: Backend, batch: AlignedBatch) -> tuple[Int64s, Int64s, int]:
    """Count on the host the reads with each outcome, with each sign of splicing at each site, and too short to map."""
    bins = backend.empty(len(batch.reads.length), np.int32)
    _classify(backend, len(bins), batch, bins)
    counts = backend.tally(bins, _SITES * 2 * OUTCOMES).reshape(_SITES, -1)
    signs = np.array([[AT_SPLICE_SITE], [ACROSS_INTRON], [_BETWEEN_MOTIFS]]) & np.arange(2 * OUTCOMES)
    return counts.reshape(-1, OUTCOMES).sum(axis=0), (signs != 0) @ counts.T, int(counts[_TOO_SHORT, PASSED])


def reads_with(counts: Int64s, bit: int, lacking: int = 0) -> int:
    """Sum the counts of all the outcomes that have this bit, and none of those of `lacking`."""
    return int(counts[..., (np.arange(OUTCOMES) & (bit | lacking)) == bit].sum())
