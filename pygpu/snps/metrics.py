"""Count what became of the probes."""

from collections import Counter
from dataclasses import asdict, dataclass

from pygpu.report.parts import Json
from pygpu.runtime.backends.base import Backend
from pygpu.snps.outcomes import BY_CHROMOSOME, OUTCOMES
from pygpu.snps.variants import NEITHER, YES, Placed, Variants


@dataclass(frozen=True)
class SnpSummary:
    """The probes of each status, which add up to `probes`. `reverse` to `other_chromosome` count placed ones."""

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


def summarise(backend: Backend, placed: Placed, variants: Variants) -> tuple[SnpSummary, Json]:
    """Return the summary, and the metrics for the report."""
    verdicts, home = placed.verdicts, placed.markers.home
    counts = backend.tally(verdicts.outcome, len(OUTCOMES)).tolist()
    statuses: Counter[str] = Counter()
    for (status, _), count in zip(OUTCOMES, counts, strict=True):
        statuses[status] += count
    flags = {
        "reverse": verdicts.best.reverse != 0,
        "swapped": variants.swapped == YES,
        "neither_allele": variants.swapped == NEITHER,
        "palindromic": variants.palindromic != 0,
        "other_chromosome": (home >= 0) & (home != verdicts.best.contig),
    }
    kinds = {name: int((flag & (verdicts.outcome <= BY_CHROMOSOME)).sum()) for name, flag in flags.items()}
    summary = SnpSummary(len(home), **statuses, **kinds)
    reasons = [
        {"status": status, "reason": reason, "probes": count}
        for (status, reason), count in zip(OUTCOMES[BY_CHROMOSOME:], counts[BY_CHROMOSOME:], strict=True)
        if count
    ]
    return summary, {"summary": asdict(summary), "reasons": reasons}
