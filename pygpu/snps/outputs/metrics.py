"""Count what became of the probes."""

from collections import Counter
from dataclasses import asdict, dataclass

from pygpu.report.parts import Json
from pygpu.runtime.backends.base import Backend
from pygpu.snps.outcomes import BY_CHROMOSOME, OUTCOMES
from pygpu.snps.outputs.variants import NEITHER, YES, MarkerVariants
from pygpu.snps.placement.classify import ProbePlacements
from pygpu.snps.placement.markers import Markers


@dataclass(frozen=True)
class SnpSummary:
    """How many probes have each status. Those counts add up to `probes`.

    The fields from `reverse` to `other_chromosome` are no statuses: they count placed probes with that property.
    """

    probes: int
    placed: int
    ambiguous: int
    uncertain: int
    unmapped: int
    malformed: int
    reverse: int
    swapped: int
    neither_allele: int
    palindromic: int
    other_chromosome: int
    conflict: int = 0


def summarise(
    backend: Backend, markers: Markers, placements: ProbePlacements, variants: MarkerVariants
) -> tuple[SnpSummary, Json]:
    """Return the summary, and the metrics for the report."""
    stated_contig = markers.stated_contig
    counts = backend.tally(placements.outcome, len(OUTCOMES)).tolist()
    statuses: Counter[str] = Counter()
    for (status, _), count in zip(OUTCOMES, counts, strict=True):
        statuses[status] += count
    flags = {
        "reverse": placements.best.reverse != 0,
        "swapped": variants.swapped == YES,
        "neither_allele": variants.swapped == NEITHER,
        "palindromic": variants.palindromic != 0,
        "other_chromosome": (stated_contig >= 0) & (stated_contig != placements.best.contig),
    }
    kinds = {name: int((flag & (placements.outcome <= BY_CHROMOSOME)).sum()) for name, flag in flags.items()}
    summary = SnpSummary(len(stated_contig), **statuses, **kinds)
    reasons = [
        {"status": status, "reason": reason, "probes": count}
        for (status, reason), count in zip(OUTCOMES[BY_CHROMOSOME:], counts[BY_CHROMOSOME:], strict=True)
        if count
    ]
    return summary, {"summary": asdict(summary), "reasons": reasons}
