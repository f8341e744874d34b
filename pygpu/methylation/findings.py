"""Tell the user what the filters dropped, and whether the conversion rate or a control looks wrong."""

import logging
import math
from collections.abc import Iterable
from typing import NamedTuple

from pygpu.methylation.controls import LEAST_CPG_CALLS
from pygpu.methylation.metrics import CONTEXT_NAMES
from pygpu.report.parts import Json
from pygpu.report.sections.methylation import LEAST_CALLS, dropped, looks_untreated
from pygpu.run_log import fail, warn

logger = logging.getLogger(__name__)
_REMEDIES = {
    "duplicate": "RRBS and amplicon reads are no duplicates for starting alike: keep them with --exclude-flags 0xB00",
    "other_flags": "See --exclude-flags",
    "low_mapq": "See --min-mapq",
    "ignored_ends": "See the --ignore options",
    "low_base_quality": "See --min-base-quality",
    "variant": "See --max-variant-fraction",
    "low_depth": "See --min-depth",
}
_STRAY = 100_000  # a control that was not spiked in has fewer calls than one in so many of the sample's


class _Thresholds(NamedTuple):
    """A measured share below `warning` gets a warning, and one below `failure` fails the sample."""

    warning: float
    failure: float


_CONTROL_CONVERSION = _Thresholds(0.98, 0.95)
_SAMPLE_CONVERSION = _Thresholds(0.98, 0.9)
_PLANT_CONVERSION = _Thresholds(0.9, 0.7)
_CONTROL_METHYLATION = _Thresholds(0.9, 0.75)


class _Share(NamedTuple):
    part: int
    calls: int

    @property
    def value(self) -> float:
        return self.part / max(self.calls, 1)

    def is_below(self, limit: float) -> bool:
        """By more than two standard errors, so that a few calls do not raise a finding by chance."""
        return self.part < self.calls * limit - 2 * math.sqrt(self.calls * limit * (1 - limit))

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} %"


def _share(state: str, tallies: Iterable[Json]) -> _Share:
    tallies = list(tallies)
    return _Share(sum(each[state] for each in tallies), sum(sum(each.values()) for each in tallies))


def _log_losses(metrics: Json) -> None:
    for unit, (total, losses) in dropped(metrics).items():
        if listed := ", ".join(f"{number:,} {label.lower()}" for label, number in losses.values() if number):
            remedies = [
                _REMEDIES[key] for key, (_, number) in losses.items() if key in _REMEDIES and 2 * number > total
            ]
            message = ". ".join([f"left out, of {total:,} {unit}: {listed}", *remedies])
            (warn if remedies else logger.info)("%s", message)


def _spiked_in(metrics: Json) -> list[Json]:
    """Return the controls that have enough calls to be judged, and warn of a named one that has not."""
    sample, usable = sum(sum(metrics["calls"][context].values()) for context in CONTEXT_NAMES), []
    for control in metrics["controls"]:
        calls = sum(sum(states.values()) for states in control["calls"].values())
        if calls >= LEAST_CALLS and (control["named"] or calls * _STRAY >= sample):
            usable.append(control)
        elif control["named"]:
            warn(
                "there are %s calls on the control contig %s, too few to judge by. Check that it was spiked in",
                calls or "no",
                control["name"],
            )
        if calls:
            level = _share("methylated", [control["calls"]["CpG"]])
            message = "%s is kept apart as a control (%s): %s calls, CpG methylation %s"
            logger.info(message, control["name"], control["kind"], f"{calls:,}", level)
    return usable


def _judge_on_controls(controls: list[Json], contexts: Iterable[str], cytosines: str) -> bool:
    """Judge conversion on each control alone, so that a deep one hides no other. Say whether any had enough calls."""
    settled = False
    for control in controls:
        rate = _share("unmethylated", (control["calls"][context] for context in contexts))
        if rate.calls >= LEAST_CALLS:
            settled, fact = True, f"only {rate} of the {cytosines} of the control {control['name']} are converted"
            if rate.is_below(_CONTROL_CONVERSION.failure):
                fail("conversion failed: %s, so methylation levels are too high. Prepare the library again", fact)
            elif rate.is_below(_CONTROL_CONVERSION.warning):
                warn("conversion is marginal: %s. Low methylation levels are too high by about the rest", fact)
    return settled


def _judge_on_sample(calls: Json) -> None:
    """Judge conversion on the sample's cytosines outside CpG.

    Failed conversion spares every context alike. Real methylation does not: plants have more at CHG than at CHH, and
    neurons have little at CpC.
    """
    chg, chh, cpc = (_share("unmethylated", [calls[context]]) for context in ("CHG", "CHH", "CpC"))
    if chh.calls < LEAST_CALLS:
        return
    is_plant = chg.is_below(max(1 - 1.5 * (1 - chh.value), 0))
    limits = _PLANT_CONVERSION if is_plant else _SAMPLE_CONVERSION
    rates = [chh, cpc] if cpc.calls >= LEAST_CALLS else [chh]
    fact = f"only {chh} of the cytosines in CHH context are converted"
    if all(rate.is_below(limits.failure) for rate in rates):
        fail("conversion failed: %s, so methylation levels are too high. Prepare the library again", fact)
    elif all(rate.is_below(limits.warning) for rate in rates):
        warn(
            "conversion may be incomplete: %s. In plants and neurons that can be real methylation, "
            "which an unmethylated --control-contig would settle",
            fact,
        )


def _judge_conversion(metrics: Json, controls: list[Json]) -> None:
    unmethylated, methylated = (
        [each for each in controls if each["kind"] == kind] for kind in ("unmethylated", "methylated")
    )
    if looks_untreated(metrics):
        fail(
            "the reads look untreated: only %.1f %% of cytosines outside CpG are converted, so the calls do not show "
            "methylation. Check that this is a bisulfite or EM-seq library",
            100 * metrics["summary"]["conversion_rate"],
        )
    elif not (
        _judge_on_controls(unmethylated, CONTEXT_NAMES, "cytosines")
        or _judge_on_controls(methylated, ["CHH"], "CHH cytosines")  # E. coli's Dcm methylates some CHG
    ):
        _judge_on_sample(metrics["calls"] | {"CpC": metrics["cpc_calls"]})


def _judge_methylated(control: Json, sample: Json) -> None:
    level, background = (_share("methylated", [control["calls"][context]]) for context in ("CpG", "CHH"))
    if level.calls < LEAST_CPG_CALLS or not level.is_below(_CONTROL_METHYLATION.warning):
        return
    fact = f"only {level} of the CpG calls on the methylated control {control['name']} are methylated"
    if control["expected_kind"] != "methylated":
        warn(
            "the control %s is partly methylated, at %s of its CpG calls. If it was a methylated spike-in, methylation "
            "was lost and levels are too low; otherwise it is no control",
            control["name"],
            level,
        )
    elif level.value < background.value + 0.02 and _share("methylated", [sample]).value > level.value + 0.2:
        warn("%s, while the sample kept its methylation. Check whether the spike-in was an unmethylated one", fact)
    elif level.is_below(_CONTROL_METHYLATION.failure):
        fail(
            "methylation was lost: %s, so levels are too low. Check the conversion's time, or EM-seq's TET2 step", fact
        )
    else:
        warn("some methylation was lost: %s, so high levels may be too low by as much", fact)


def log_findings(metrics: Json, contigs: int) -> None:
    """`contigs` is their number in the header, which may list nothing but controls."""
    _log_losses(metrics)
    summary, on_controls = metrics["summary"], sum(control["sites"] for control in metrics["controls"])
    if summary["sites"] == on_controls * (contigs > len(metrics["controls"])):
        fail(
            "%s records give no site to report%s. Check how many reads were mapped, and what the filters left out",
            f"{summary['records']:,}",
            " outside the controls" * bool(on_controls),
        )
    controls = _spiked_in(metrics)
    _judge_conversion(metrics, controls)
    for control in controls:
        if control["kind"] == "methylated":
            _judge_methylated(control, metrics["calls"]["CpG"])
