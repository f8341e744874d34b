"""Write the metrics as Bismark's splitting report and M-bias table. MultiQC finds them by their names and labels."""

from pathlib import Path

from pygpu import __version__
from pygpu.methylation.metrics import CONTEXT_NAMES
from pygpu.report.parts import Json

_CREDIT = f"Written by pygpu {__version__}, in the format of Bismark's methylation extractor"


def _splitting_report(metrics: Json) -> list[str]:
    calls = {name: metrics["calls"][name] for name in CONTEXT_NAMES}
    totals = {name: sum(states.values()) for name, states in calls.items()}
    return [
        f"Total number of methylation call strings processed: {metrics['summary']['counted_reads']}\n",
        "Final Cytosine Methylation Report\n=================================",
        f"Total number of C's analysed:\t{sum(totals.values())}\n",
        *(f"Total methylated C's in {name} context:\t{states['methylated']}" for name, states in calls.items()),
        "",
        *(f"Total C to T conversions in {name} context:\t{states['unmethylated']}" for name, states in calls.items()),
        "",
        *(
            f"C methylated in {name} context:\t{100 * calls[name]['methylated'] / total:.1f}%"
            for name, total in totals.items()
            if total
        ),
    ]


def _m_bias(mates: list[Json]) -> list[str]:
    lines = []
    for mate, contexts in enumerate(mates, 1):
        for name, states in contexts.items():
            title = f"{name} context" + f" (R{mate})" * (len(mates) > 1)
            lines += [
                title,
                "=" * len(title),
                "position\tcount methylated\tcount unmethylated\t% methylation\tcoverage",
            ]
            by_cycle = zip(states["methylated"], states["unmethylated"], strict=True)
            for cycle, (kept, converted) in enumerate(by_cycle, 1):
                percent = f"{100 * kept / (kept + converted):.2f}" if kept + converted else ""
                lines.append(f"{cycle}\t{kept}\t{converted}\t{percent}\t{kept + converted}")
            lines.append("")
    return lines


def write_bismark_reports(stem: Path, metrics: Json) -> None:
    """MultiQC takes the sample's name from what comes before `_bismark`."""
    # Readers of the M-bias table expect a title in its first line.
    Path(f"{stem}_bismark.M-bias.txt").write_text("\n".join([*_m_bias(metrics["m_bias"]), _CREDIT, ""]))
    Path(f"{stem}_bismark_splitting_report.txt").write_text("\n".join([_CREDIT, "", *_splitting_report(metrics), ""]))
