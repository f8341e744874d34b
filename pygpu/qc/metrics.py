"""A run's figures as data, laid out as in fastp's JSON so that MultiQC reads them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pygpu.formats.bases import LETTERS, N
from pygpu.qc import cleaner as events
from pygpu.qc import trimming
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.profile import GC_PERCENT, LENGTH, MEAN_QUALITY, Q20, Q30, QUALITY, SEQUENCES_KEPT, Profile
from pygpu.runtime.kernels import Int64s

_MOST_COPIES = 20
_FILTERS = {
    "low_quality_reads": trimming.LOW_QUALITY,
    "too_many_N_reads": trimming.TOO_MANY_N,
    "low_complexity_reads": trimming.LOW_COMPLEXITY,
    "too_short_reads": trimming.TOO_SHORT,
    "too_long_reads": trimming.TOO_LONG,
}
_GC = [LETTERS.index("G"), LETTERS.index("C")]


@dataclass(frozen=True)
class QcSummary:
    """Counts of reads: a pair is two. Those that are neither kept nor duplicates failed a filter."""

    reads: int
    kept: int
    duplicates: int
    adapter_trimmed: int


def _ratio(part: Any, whole: Any) -> Any:
    return np.round(part / np.maximum(whole, 1), 6).tolist()


def _listed(histogram: Int64s) -> list[int]:
    return np.trim_zeros(histogram, "b").tolist()


def _total(histogram: Int64s) -> int:
    return int(histogram @ np.arange(len(histogram)))


def _reads(profile: Profile, mate: Any = slice(None)) -> int:
    return int(profile.by_read[mate, LENGTH].sum())


def _totals(profile: Profile, mate: Any) -> dict[str, int]:
    by_cycle = profile.by_cycle[mate]
    return {
        "total_reads": _reads(profile, mate),
        "total_bases": int(by_cycle[..., : N + 1].sum()),
        "q20_bases": int(by_cycle[..., Q20].sum()),
        "q30_bases": int(by_cycle[..., Q30].sum()),
    }


def _overview(profile: Profile, mates: int) -> dict[str, Any]:
    totals = _totals(profile, slice(None))
    return {
        **totals,
        "q20_rate": _ratio(totals["q20_bases"], totals["total_bases"]),
        "q30_rate": _ratio(totals["q30_bases"], totals["total_bases"]),
        **{
            f"read{mate + 1}_mean_length": _total(profile.by_read[mate, LENGTH]) // max(1, _reads(profile, mate))
            for mate in range(mates)
        },
        "gc_content": _ratio(profile.by_cycle[..., _GC].sum(), totals["total_bases"]),
    }


def _curves(profile: Profile, mate: int) -> dict[str, Any]:
    bases = np.trim_zeros(profile.by_cycle[mate, :, : N + 1].sum(axis=1), "b")
    by_cycle, by_read = profile.by_cycle[mate, : len(bases)], profile.by_read[mate, :, :-1]
    content = {LETTERS[code]: _ratio(by_cycle[:, code], bases) for code in range(N + 1)}
    return {
        **_totals(profile, mate),
        "total_cycles": len(bases),
        "quality_curves": {"mean": _ratio(by_cycle[:, QUALITY], bases)},
        "content_curves": {**content, "GC": _ratio(by_cycle[:, _GC].sum(axis=1), bases)},
        "length_histogram": _listed(by_read[LENGTH]),
        "gc_histogram": by_read[GC_PERCENT, :101].tolist(),
        "mean_quality_histogram": _listed(by_read[MEAN_QUALITY]),
    }


def _duplication(before: Int64s, after: Int64s) -> dict[str, Any]:
    levels = np.bincount(np.minimum(before, _MOST_COPIES) - 1, before, _MOST_COPIES)
    return {
        "rate": _ratio(before.sum() - len(before), before.sum()),
        "rate_after_filtering": _ratio(after.sum() - len(after), after.sum()),
        "histogram": levels.astype(np.int64).tolist(),
        "estimated": len(before) == SEQUENCES_KEPT,
    }


def _adapter_cutting(cleaner: Cleaner, mates: int) -> dict[str, Any]:
    firsts = {adapter.mate: adapter.sequence for adapter in reversed(cleaner.adapters)}
    return {
        "adapter_trimmed_reads": int(cleaner.events[events.ADAPTER, 1:].sum()),
        "adapter_trimmed_bases": _total(cleaner.events[events.ADAPTER]),
        **{f"read{mate}_adapter_sequence": firsts.get(mate, "unspecified") for mate in range(1, mates + 1)},
        "adapters": [adapter._asdict() for adapter in cleaner.adapters],
        "positions": _listed(cleaner.events[events.ADAPTER_CYCLE, 1:]),
    }


def summarise(cleaner: Cleaner) -> QcSummary:
    passed, kept = int(cleaner.events[events.VERDICT, trimming.PASSED]), _reads(cleaner.after)
    return QcSummary(_reads(cleaner.before), kept, passed - kept, int(cleaner.events[events.ADAPTER, 1:].sum()))


def qc_metrics(cleaner: Cleaner, sample: str) -> dict[str, Any]:
    summary, counts, pairs = summarise(cleaner), cleaner.events, _reads(cleaner.before, 1)
    mates, stages = 1 + (pairs > 0), {"before": cleaner.before, "after": cleaner.after}
    curves = {
        f"read{mate + 1}_{stage}_filtering": _curves(profile, mate)
        for stage, profile in stages.items()
        for mate in range(mates)
    }
    cycles = " + ".join(f"{curves[f'read{mate + 1}_before_filtering']['total_cycles']} cycles" for mate in range(mates))
    inserts = counts[events.INSERT, 1:]
    overlaps = {"peak": int(inserts.argmax()), "unknown": pairs - int(inserts.sum()), "histogram": _listed(inserts)}
    return {
        "command": f"pygpu qc --report_title {sample}",  # where MultiQC looks for the sample's name
        "summary": {
            "sequencing": f"{'paired' if pairs else 'single'} end ({cycles})" if summary.reads else "no reads",
            **{f"{stage}_filtering": _overview(profile, mates) for stage, profile in stages.items()},
        },
        "filtering_result": {
            "passed_filter_reads": summary.kept,
            **{name: int(counts[events.VERDICT, verdict]) for name, verdict in _FILTERS.items()},
            "duplicate_reads": summary.duplicates,
        },
        "duplication": _duplication(cleaner.before.copies(), cleaner.after.copies()),
        **({"insert_size": overlaps} if pairs else {}),
        **({} if cleaner.rules.disable_adapter_trimming else {"adapter_cutting": _adapter_cutting(cleaner, mates)}),
        "trimming": {
            "poly_g": cleaner.poly_g,
            "poly_g_reads": int(counts[events.POLY_G, 1:].sum()),
            "poly_g_bases": _total(counts[events.POLY_G]),
            "quality_reads": int(counts[events.POOR_ENDS, 1:].sum()),
            "quality_bases": _total(counts[events.POOR_ENDS]),
            "clipped_bases": _total(counts[events.CLIPPED]),
            "masked_bases": cleaner.masked_bases,
        },
        **curves,
    }
