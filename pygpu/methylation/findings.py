"""Tell the user what the filters dropped, and what looks wrong."""

import logging

from pygpu.report.methylation import dropped, looks_untreated
from pygpu.report.parts import Json
from pygpu.run_log import warn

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


def log_findings(name: str, metrics: Json) -> None:
    summary, control = metrics["summary"], metrics["settings"]["control_contig"]
    for unit, (total, losses) in dropped(metrics).items():
        if listed := ", ".join(f"{number:,} {label.lower()}" for label, number in losses.values() if number):
            remedies = [
                _REMEDIES[key] for key, (_, number) in losses.items() if key in _REMEDIES and 2 * number > total
            ]
            message = ". ".join([f"left out, of {total:,} {unit}: {listed}", *remedies])
            (warn if remedies else logger.info)("%s", message)
    if not summary["sites"]:
        warn("%s: its %s records give no site to report", name, f"{summary['records']:,}")
    if looks_untreated(metrics):
        warn(
            "%s: the reads look untreated: only %.1f %% of cytosines outside CpG are converted, "
            "so the calls do not show methylation",
            name,
            100 * summary["conversion_rate"],
        )
    if control is not None and summary["control_conversion_rate"] is None:
        warn("%s has no calls on the control contig %s", name, control)
