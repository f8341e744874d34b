"""Warn of a mapped sample that looks wrong, or fail it. Only the reads that passed the filters count.

docs/commands/report.md lists the thresholds.
"""

from collections.abc import Sequence

import numpy as np

from pygpu.alignments.stats import outcomes
from pygpu.alignments.stats.counts import JUNCTIONS, PAIRING_SKIPPED, TOO_SHORT, SampleCounts
from pygpu.alignments.stats.histograms import MAPQ
from pygpu.alignments.stats.metrics import NOT_PRIMARY, MappingSummary, count_flags
from pygpu.alignments.stats.outcomes import SHORTEST_CLIP, SHORTEST_READ, reads_with
from pygpu.formats import bam
from pygpu.report.numbers import percent
from pygpu.run_log import fail, warn
from pygpu.runtime.kernels import Int64s

_FEWEST_READS = 100  # by which to judge the kind of library
MAPPED_TO_USE = 0.5  # a sample fails if a smaller share of its reads map, unless its mapper says otherwise
_MAPPED_TO_PASS, _PROPER_TO_PASS = 0.8, 0.8  # smaller shares get a warning
_MOST_DUPLICATES, _MOST_CLIPPED, _MOST_AT_MAPQ_0 = 0.5, 0.3, 0.5
# In genomic DNA few reads skip an intron's length, and one clip in eight is at a splice site by chance.
_MOST_ACROSS_INTRONS, _FEW_CLIPPED, _MOST_AT_SPLICE_SITES = 0.02, 0.03, 0.35
_MOST_COLLINEAR_SPLITS = 0.7  # the junctions of Hi-C and other chimeras lie every way
_FEW_SITES = 8  # so many busy ones are more likely structural variants or amplicons than a transcriptome


def judge_mapping(
    counts: SampleCounts,
    summary: MappingSummary,
    reads_with_umis: int,
    lanes: Sequence[str],
    reference: str,
    mapped_to_use: float,
) -> None:
    """`lanes` are the read groups' IDs, and `reference` is a name for the messages. See MAPPED_TO_USE."""
    left_out = NOT_PRIMARY | bam.QC_FAIL
    passed, mapped = (count_flags(counts.by_flag, 0, left_out | flag) for flag in (0, bam.UNMAPPED))
    usable, too_short = mapped_to_use * passed, counts.extra.get(TOO_SHORT, np.zeros(len(lanes), np.int64))
    if not summary.reads:
        fail("the sample has no reads. Check that its files are whole, and how it was demultiplexed")
    elif mapped < _MAPPED_TO_PASS * passed:
        usual = "The sample may be of another species or contaminated, or the reference may be the wrong one"
        cause = _why_unmapped(counts, passed - mapped, int(too_short.sum()), usual)
        share = f"only {percent(mapped / passed)}" if mapped else "none"
        (fail if mapped < usable else warn)("%s of the reads map to %s. %s", share, reference, cause)
    else:
        _judge_lanes(counts, too_short, lanes, reference)
    if mapped >= max(_FEWEST_READS, usable):  # else the few that map say nothing of the library
        _judge_library(counts, left_out)
        _judge_duplicates(summary, reads_with_umis)
        _judge_mapq(counts.histograms[MAPQ], reference)


def _why_unmapped(counts: SampleCounts, unmapped: int, too_short: int, usual_cause: str) -> str:
    if 2 * too_short > unmapped:
        return (
            f"Most unmapped reads are too short to map, with under {SHORTEST_READ} bases. "
            "If they are index or UMI reads, leave their files out"
        )
    adapters = ". The reads may also run into adapters, as those of small RNA do: --qc cuts them"
    return usual_cause if counts.qc else usual_cause + adapters


def _judge_mapq(by_mapq: Int64s, reference: str) -> None:
    if by_mapq[0] > _MOST_AT_MAPQ_0 * by_mapq.sum():
        warn(
            "%s of the mapped reads have MAPQ 0, and most callers ignore such reads. %s may hold a sequence twice, or "
            "ALT contigs, which --alt can list; or the reads are short or come from repeats",
            *(percent(by_mapq[0] / by_mapq.sum()), reference),
        )


def _judge_duplicates(summary: MappingSummary, reads_with_umis: int) -> None:
    """Where most reads have UMIs, an amplicon's molecules are told apart, and its duplicates are true copies."""
    if (share := summary.duplicates / summary.mapped) <= _MOST_DUPLICATES:
        return
    if 2 * reads_with_umis > summary.mapped:
        warn(
            "%s of the mapped reads are duplicates, by their positions and UMIs. The library has few distinct "
            "molecules for its depth, so more reads would add little",
            percent(share),
        )
    else:
        warn(
            "%s of the mapped reads are duplicates, as amplicons would be. If they are amplicons, map them with "
            "--no-mark-duplicates; if not, the library has few distinct molecules",
            percent(share),
        )


def _judge_lanes(counts: SampleCounts, too_short: Int64s, lanes: Sequence[str], reference: str) -> None:
    """Warn of a lane that maps poorly, which good lanes can hide in the sample's total."""
    for lane, own, short in zip(lanes, counts.outcomes, too_short.tolist(), strict=True):
        passed, mapped = reads_with(own, outcomes.PASSED), reads_with(own, outcomes.MAPPED)
        if passed >= _FEWEST_READS and mapped < _MAPPED_TO_PASS * passed:
            cause = _why_unmapped(counts, passed - mapped, short, "Check that its files are of this sample")
            warn("only %s of the reads of the lane %s map to %s. %s", percent(mapped / passed), lane, reference, cause)


def _judge_library(counts: SampleCounts, left_out: int) -> None:
    """Spliced reads are clipped and their pairs improper too, which needs no other explanation."""
    if signs := _signs_of_splicing(counts):
        warn("the reads look spliced: %s. pygpu maps DNA; for RNA-seq use a spliced aligner", ", and ".join(signs))
        return
    is_hi_c = counts.notes.get(PAIRING_SKIPPED, False)
    if not is_hi_c:
        _judge_pairs(counts.by_flag, left_out)
    mapped, split = (reads_with(counts.outcomes, kind) for kind in (outcomes.MAPPED, outcomes.SPLIT))
    unexplained = reads_with(counts.outcomes, outcomes.CLIPPED, lacking=outcomes.SPLIT)
    if unexplained + split * (not is_hi_c) <= _MOST_CLIPPED * mapped:
        return
    if split > unexplained and not is_hi_c:
        warn(
            "%s of the mapped reads are split between two places. Map Hi-C reads with -5SP; in any other library, "
            "the fragments are chimeric or the sample differs much from the reference",
            percent(split / mapped),
        )
    else:
        warn(
            "%s of the mapped reads are clipped by %d bases or more. They may hold adapters, which --qc cuts, "
            "or be of a related species",
            *(percent(reads_with(counts.outcomes, outcomes.CLIPPED) / mapped), SHORTEST_CLIP),
        )


def _judge_pairs(by_flag: Int64s, left_out: int) -> None:
    paired, proper = (count_flags(by_flag, flag, left_out | bam.UNMAPPED) for flag in (bam.PAIRED, bam.PROPER_PAIR))
    if paired >= _FEWEST_READS and proper < _PROPER_TO_PASS * paired:
        warn(
            "only %s of the mapped reads are in proper pairs. Map Hi-C reads with -5SP; in any other library, "
            "the fragments are chimeric or the reference is in many pieces",
            percent(proper / paired),
        )


def _signs_of_splicing(counts: SampleCounts) -> list[str]:
    """One sign alone must be seen at many sites. A skip between both of an intron's motifs is enough at any."""
    kinds = outcomes.MAPPED, outcomes.CLIPPED, outcomes.AT_SPLICE_SITE, outcomes.SPLIT, outcomes.ACROSS_INTRON
    mapped, clipped, at_motifs, split, across = (reads_with(counts.outcomes, kind) for kind in kinds)
    by_site = counts.extra.get(JUNCTIONS, np.zeros((3, 1), np.int64))
    busiest = np.sort(by_site)[:, -_FEW_SITES:].sum(axis=1).tolist()
    introns = int(by_site[outcomes.SKIPS_BETWEEN_MOTIFS].sum())
    signs, few = [], busiest[outcomes.SKIPS_INTRON] * (2 * introns <= across)
    if across - few > max(_MOST_ACROSS_INTRONS * mapped, _MOST_COLLINEAR_SPLITS * (split - few)):
        signs.append(f"{percent(across / mapped)} of the mapped reads skip an intron's length")
    few = busiest[outcomes.CLIPPED_AT_MOTIF]
    is_clipped = clipped >= max(_FEWEST_READS, _FEW_CLIPPED * mapped)
    if is_clipped and at_motifs - few > max(_MOST_AT_SPLICE_SITES * (clipped - few), _FEW_SITES):
        signs.append(f"{percent(at_motifs / clipped)} of the clipped reads end at a splice site")
    return signs
