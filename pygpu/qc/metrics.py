"""The metrics of cleaning, laid out as in fastp's JSON so that MultiQC reads them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pygpu.formats.bases import LETTERS, N
from pygpu.qc import filters, outcomes
from pygpu.qc.cleaner import Cleaner
from pygpu.qc.read_stats import GC_PERCENT, LENGTH, MEAN_QUALITY, Q20, Q30, QUALITY, SCORED, SKETCH_SIZE, ReadStats
from pygpu.runtime.kernels import Int64s

_MOST_COPIES = 20  # the last level of the duplication histogram, which takes all higher ones
_FILTERS = {
    "low_quality_reads": filters.LOW_QUALITY,
    "too_many_N_reads": filters.TOO_MANY_N,
    "low_complexity_reads": filters.LOW_COMPLEXITY,
    "too_short_reads": filters.TOO_SHORT,
    "too_long_reads": filters.TOO_LONG,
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


def _trimmed_list(histogram: Int64s) -> list[int]:
    return np.trim_zeros(histogram, "b").tolist()


def _sum_of_values(histogram: Int64s) -> int:
    return int(histogram @ np.arange(len(histogram)))


def _reads(stats: ReadStats, mate: Any = slice(None)) -> int:
    return int(stats.by_read[mate, LENGTH].sum())


def _totals(stats: ReadStats, mate: Any) -> dict[str, int]:
    by_cycle = stats.by_cycle[mate]
    return {
        "total_reads": _reads(stats, mate),
        "total_bases": int(by_cycle[..., : N + 1].sum()),
        "q20_bases": int(by_cycle[..., Q20].sum()),
        "q30_bases": int(by_cycle[..., Q30].sum()),
    }


def _overview(stats: ReadStats, mates: int) -> dict[str, Any]:
    totals = _totals(stats, slice(None))
    return {
        **totals,
        "q20_rate": _ratio(totals["q20_bases"], stats.by_cycle[..., SCORED].sum()),
        "q30_rate": _ratio(totals["q30_bases"], stats.by_cycle[..., SCORED].sum()),
        **{
            f"read{mate + 1}_mean_length": _sum_of_values(stats.by_read[mate, LENGTH]) // max(1, _reads(stats, mate))
            for mate in range(mates)
        },
        "gc_content": _ratio(stats.by_cycle[..., _GC].sum(), totals["total_bases"]),
    }


def _curves(stats: ReadStats, mate: int) -> dict[str, Any]:
    bases = np.trim_zeros(stats.by_cycle[mate, :, : N + 1].sum(axis=1), "b")
    by_cycle, by_read = stats.by_cycle[mate, : len(bases)], stats.by_read[mate, :, :-1]
    content = {LETTERS[code]: _ratio(by_cycle[:, code], bases) for code in range(N + 1)}
    return {
        **_totals(stats, mate),
        "total_cycles": len(bases),
        "quality_curves": {"mean": _ratio(by_cycle[:, QUALITY], by_cycle[:, SCORED])},
        "content_curves": {**content, "GC": _ratio(by_cycle[:, _GC].sum(axis=1), bases)},
        "length_histogram": _trimmed_list(by_read[LENGTH]),
        "gc_histogram": by_read[GC_PERCENT, :101].tolist(),
        "mean_quality_histogram": _trimmed_list(by_read[MEAN_QUALITY]),
    }


def _duplication(before: Int64s, after: Int64s) -> dict[str, Any]:
    """Take the number of copies of each sampled sequence, before and after filtering."""
    levels = np.bincount(np.minimum(before, _MOST_COPIES) - 1, before, _MOST_COPIES)
    return {
        "rate": _ratio(before.sum() - len(before), before.sum()),
        "rate_after_filtering": _ratio(after.sum() - len(after), after.sum()),
        "histogram": levels.astype(np.int64).tolist(),
        "estimated": len(before) == SKETCH_SIZE,
    }


def _adapter_cutting(cleaner: Cleaner, mates: int) -> dict[str, Any]:
    firsts = {adapter.mate: adapter.sequence for adapter in reversed(cleaner.adapters)}
    return {
        "adapter_trimmed_reads": int(cleaner.histograms[outcomes.ADAPTER, 1:].sum()),
        "adapter_trimmed_bases": _sum_of_values(cleaner.histograms[outcomes.ADAPTER]),
        **{f"read{mate}_adapter_sequence": firsts.get(mate, "unspecified") for mate in range(1, mates + 1)},
        "adapters": [adapter._asdict() for adapter in cleaner.adapters],
        "positions": _trimmed_list(cleaner.histograms[outcomes.ADAPTER_CYCLE, 1:]),
    }


def summarise(cleaner: Cleaner) -> QcSummary:
    passed, kept = int(cleaner.histograms[outcomes.FILTER_RESULT, filters.PASSED]), _reads(cleaner.after)
    return QcSummary(_reads(cleaner.before), kept, passed - kept, int(cleaner.histograms[outcomes.ADAPTER, 1:].sum()))


def qc_metrics(cleaner: Cleaner, sample: str) -> dict[str, Any]:
    summary, counts, pairs = summarise(cleaner), cleaner.histograms, _reads(cleaner.before, 1)
    mates, stages = 1 + (pairs > 0), {"before": cleaner.before, "after": cleaner.after}
    curves = {
        f"read{mate + 1}_{stage}_filtering": _curves(stats, mate)
        for stage, stats in stages.items()
        for mate in range(mates)
    }
    cycles = " + ".join(f"{curves[f'read{mate + 1}_before_filtering']['total_cycles']} cycles" for mate in range(mates))
    inserts = counts[outcomes.INSERT, 1:]
    overlaps = {
        "peak": int(inserts.argmax()),
        "unknown": pairs - int(inserts.sum()),
        "histogram": _trimmed_list(inserts),
    }
    return {
        "command": f"pygpu qc --report_title {sample}",  # where MultiQC looks for the sample's name
        "summary": {
            "sequencing": f"{'paired' if pairs else 'single'} end ({cycles})" if summary.reads else "no reads",
            **{f"{stage}_filtering": _overview(stats, mates) for stage, stats in stages.items()},
        },
        "filtering_result": {
            "passed_filter_reads": summary.kept,
            **{name: int(counts[outcomes.FILTER_RESULT, result]) for name, result in _FILTERS.items()},
            "duplicate_reads": summary.duplicates,
        },
        "duplication": _duplication(cleaner.before.copy_counts(), cleaner.after.copy_counts()),
        **({"insert_size": overlaps} if pairs else {}),
        **({} if cleaner.rules.disable_adapter_trimming else {"adapter_cutting": _adapter_cutting(cleaner, mates)}),
        "trimming": {
            "poly_g": cleaner.poly_g,
            "poly_g_reads": int(counts[outcomes.POLY_G, 1:].sum()),
            "poly_g_bases": _sum_of_values(counts[outcomes.POLY_G]),
            "quality_reads": int(counts[outcomes.POOR_ENDS, 1:].sum()),
            "quality_bases": _sum_of_values(counts[outcomes.POOR_ENDS]),
            "clipped_bases": _sum_of_values(counts[outcomes.CLIPPED]),
            "masked_bases": cleaner.masked_bases,
        },
        **curves,
    }
