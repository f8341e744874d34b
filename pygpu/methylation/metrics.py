"""Reduce a run to the metrics of its reports."""

from dataclasses import asdict, dataclass

import numpy as np

from pygpu.formats.contexts import CHG, CHH, CPG
from pygpu.methylation.calls import CYCLES, LOSSES, CallTotals
from pygpu.methylation.controls import Control, settle_kinds
from pygpu.methylation.sites import LEVEL_DEPTH, SiteTotals
from pygpu.pileup.filters import COUNTED, FATES
from pygpu.report.parts import Json
from pygpu.runtime.kernels import Int64s

CONTEXT_NAMES = "CpG", "CHG", "CHH"
MOST_CONTIGS = 30


@dataclass(frozen=True)
class MethylationSummary:
    """The `summary` of the JSON report. Levels and rates are shares of calls, and None where there are none."""

    records: int  # all that were read
    counted_reads: int  # those that passed the filters
    sites: int  # the rows of the coverage file
    mean_depth: float | None  # of those sites
    cpg_methylation: float | None
    chg_methylation: float | None
    chh_methylation: float | None
    conversion_rate: float | None  # outside CpG
    control_conversion_rate: float | None  # on the unmethylated controls
    control_cpg_methylation: float | None = None  # on the methylated controls


def _ratio(part: int, whole: int) -> float | None:
    return round(int(part) / int(whole), 6) if whole else None


def summarise(fates: Int64s, calls: CallTotals, sites: SiteTotals, controls: list[Control]) -> MethylationSummary:
    totals, (count, *site_calls) = calls.by_cycle.sum(axis=(0, 1)), sites.by_contig.reshape(-1, 3).sum(axis=0)
    cpg, chg, chh = (_ratio(totals[context, 1], totals[context].sum()) for context in (CPG, CHG, CHH))
    kinds = np.array(settle_kinds(controls, calls.by_control), str)
    bare, kept = (calls.by_control[kinds == kind].sum(axis=0) for kind in ("unmethylated", "methylated"))
    rate, control_rate = (_ratio(pair[0], pair.sum()) for pair in (totals[CHG] + totals[CHH], bare.sum(axis=0)))
    sizes = int(fates.sum()), int(fates[COUNTED]), int(count), _ratio(sum(site_calls), count)
    return MethylationSummary(*sizes, cpg, chg, chh, rate, control_rate, _ratio(kept[CPG, 1], kept[CPG].sum()))


def _states(counts: Int64s) -> Json:
    return {"methylated": counts[..., 1].tolist(), "unmethylated": counts[..., 0].tolist()}


def _m_bias(by_cycle: Int64s) -> Json:
    """Take one mate's calls. The lists end with its last cycle that has any."""
    cycles = len(np.trim_zeros(by_cycle[:CYCLES].sum(axis=(1, 2)), "b"))
    return {name: _states(by_cycle[:cycles, context]) for context, name in enumerate(CONTEXT_NAMES)}


def metrics_of(
    summary: MethylationSummary,
    fates: Int64s,
    calls: CallTotals,
    sites: SiteTotals,
    names: list[str],
    controls: list[Control],
) -> Json:
    totals, by_contig = calls.by_cycle.sum(axis=(0, 1)), sites.by_contig.reshape(-1, 3)
    deepest = np.sort(np.argsort(-by_contig[:, 1:].sum(axis=1), kind="stable")[:MOST_CONTIGS])
    on_controls, kinds = calls.by_control.sum(axis=(0, 1)), settle_kinds(controls, calls.by_control)
    return {
        "summary": asdict(summary),
        "records": dict(zip(FATES, fates.tolist(), strict=True)),
        "calls": dict(zip((*CONTEXT_NAMES, "unknown", "control"), map(_states, (*totals, on_controls)), strict=True)),
        "cpc_calls": _states(calls.cpc),
        "controls": [
            {
                "name": names[control.contig],
                "kind": kind,
                "expected_kind": control.kind,
                "named": control.named,
                "sites": int(by_contig[control.contig, 0]),
                "calls": {name: _states(states[context]) for context, name in enumerate(CONTEXT_NAMES)},
            }
            for control, kind, states in zip(controls, kinds, calls.by_control, strict=True)
        ],
        "dropped_calls": dict(zip(LOSSES, calls.losses.tolist(), strict=True)),
        "dropped_sites": dict(zip(("variant", "low_depth"), sites.dropped.tolist(), strict=True)),
        "m_bias": [_m_bias(calls.by_cycle[:, mate]) for mate in range(1 + calls.by_cycle[:, 1].any())],
        "site_depths": np.trim_zeros(sites.depths, "b").tolist(),
        "site_levels": {"min_depth": LEVEL_DEPTH, "sites": sites.levels.tolist()},
        "contigs": [
            {"name": names[contig], "sites": int(by_contig[contig, 0]), **_states(by_contig[contig, 1:])}
            for contig in deepest
            if by_contig[contig, 0]
        ],
    }
