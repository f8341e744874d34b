"""Warn of malformed probes, and of placements that suggest a wrong reference. These become the run's findings."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pygpu.errors import InputError, counted
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.streams.inputs import shown
from pygpu.run_log import fail, warn
from pygpu.runtime.kernels import Bytes, Int32s
from pygpu.snps.chromosomes import is_stated
from pygpu.snps.outcomes import FIRST_MALFORMED, OTHER_BUILD, OUTCOMES
from pygpu.snps.outputs.metrics import SnpSummary
from pygpu.snps.outputs.plink import FLIP, PlinkLists
from pygpu.snps.placement.conflicts import PlacedHits, fit_closely
from pygpu.snps.probes.reading import Probes
from pygpu.snps.scoring import SUBSTITUTION_COST

logger = logging.getLogger(__name__)
_FEWEST_PLACED = 0.8  # as a fraction; random sites of the human X, repeats included, give 0.95
_MOST_EXCLUDED = 0.1  # placed probes that PLINK's lists exclude, for each that they move
_FEWEST_HITS = 20  # for a finding on the flanks' mean divergence
_ADVICE = {
    "unmapped": "Is {} the whole genome of the chip's species?",
    "ambiguous": "Does {} hold loci twice, as with alternative haplotypes? If so, list those with --alt",
    "uncertain": "Is {} masked with N, or of another species than the chip's?",
    "conflict": "Is {} the whole genome, with its chromosomes numbered as in the input?",
    "malformed": "The table's reasons say what is wrong with the input",
}


def check_rows(file: str, probes: Probes, outcomes: Bytes) -> None:
    """Report the lines that cannot be used, and refuse a file that has no others."""
    if len(bad := np.flatnonzero((outcomes >= FIRST_MALFORMED) & (outcomes != OTHER_BUILD))):
        first = f"{file}: line {probes.line[bad[0]]}: {OUTCOMES[outcomes[bad[0]]][1]}"
        if (outcomes >= FIRST_MALFORMED).all():
            raise InputError(f"{first}. No probe in the file can be read")
        others = f". It has {len(bad):,} malformed probes in all, and the table gives each one's line"
        warn("%s%s", first, others if len(bad) > 1 else "")
    if len(repeated := probes.line[probes.repeated != 0]):
        warn(
            "%s: %s probes share their name with another, the first on line %s. PLINK's lists exclude them",
            *(file, f"{len(repeated):,}", repeated[0]),
        )


def check_chromosomes(file: str, probes: Probes, stated_contigs: Int32s, reference: Reference) -> None:
    if stated_contigs.max() < 0 and (stated := next(filter(is_stated, probes.chromosomes), None)):
        warn(
            "%s: none of its chromosomes, such as %r, is a contig of %s, such as %r. So they break no tie",
            *(file, stated[:80], shown(reference.path), reference.names[0]),
        )


def check_placement(summary: SnpSummary, hits: PlacedHits, reference: Reference) -> None:
    genome, probes = shown(reference.path), f"{summary.probes:,}"
    if summary.placed < _FEWEST_PLACED * summary.probes:
        status = max(_ADVICE, key=lambda status: getattr(summary, status))
        (fail if 2 * summary.placed < summary.probes else warn)(
            "%s of %s probes are placed, and the commonest other status is %s (%s). %s",
            *(f"{summary.placed:,}", probes, status, f"{getattr(summary, status):,}", _ADVICE[status].format(genome)),
        )
    if summary.conflict:
        warn(
            "%s of %s probes conflict with their stated chromosome, and are not placed: their best hit may be a "
            "paralogue. If the stated chromosomes do not hold for %s, give --any-chromosome",
            *(f"{summary.conflict:,}", probes, genome),
        )
    if len(hits.probe) >= _FEWEST_HITS and not fit_closely(hits.penalty, hits.known):
        warn(
            "the placed probes' flanks differ from %s by about %.1f %%. If it is not the whole genome of the chip's "
            "species, they may lie on similar loci and not on their own",
            *(genome, 100 * int(hits.penalty.sum()) / SUBSTITUTION_COST / int(hits.known.sum())),
        )


def check_lists(prefix: Path, lists: PlinkLists, outdated: Sequence[Path]) -> None:
    """`outdated` are the files of an earlier run that this one removes."""
    for group in lists.metrics["placed_but_excluded"]:
        say = warn if group["probes"] > _MOST_EXCLUDED * lists.metrics["moved"] else logger.info
        say("PLINK's lists exclude %s: %s", counted(group["probes"], "placed probe"), group["reason"])
    if FLIP in lists.flips:
        return
    choices = "; ".join(f"{prefix.name}{one['ending']} for {one['for']}" for one in lists.metrics["flip_lists"])
    logger.info("the flip list depends on the genotypes' strand. Take %s", choices)
    if (stale := Path(f"{prefix}{FLIP}")).exists() and stale not in outdated:
        warn("%s is not this run's, and may flip the wrong markers. Delete it, and take %s", stale.name, choices)
