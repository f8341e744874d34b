"""The section on `pygpu methylation`."""

from pygpu.report.histograms import at_least, percent_of, shares
from pygpu.report.numbers import count, fold, percent, share, short, shown
from pygpu.report.parts import Axis, Bars, Headline, Json, Plot, Section, Series, Table

_COLOURS = {"CHH": "green", "CHG": "orange", "CpG": "blue"}  # CpG is last, and so stands for the sample
_LOSSES = {
    "unmapped": "Unmapped",
    "duplicate": "Duplicates",
    "other_flags": "With other excluded flags",
    "low_mapq": "Of low mapping quality",
    "no_sequence": "Without aligned bases",
    "ignored_ends": "At ignored read ends",
    "mate_overlap": "In mate overlaps",
    "low_base_quality": "Of low base quality",
    "unknown": "Of unknown context",
    "variant": "At variants",
    "low_depth": "Of low depth",
}
_HINTS = {
    "records": "Each record is under the first reason that applies.",
    "calls": "A call is one cytosine of one read, in any context. Where both mates call it, only read 1 counts.",
    "sites": "Sites with calls that are not in the coverage file.",
}
_CONTROL_FIGURES = (
    ("unmethylated", "Control's conversion", "control_conversion_rate"),
    ("methylated", "Control's methylation", "control_cpg_methylation"),
)
LEAST_CALLS = 100


def looks_untreated(metrics: Json) -> bool:
    """Say whether the DNA seems unconverted. Even in plants, most cytosines outside CpG are unmethylated."""
    calls = sum(sum(metrics["calls"][context].values()) for context in ("CHG", "CHH"))
    return calls >= LEAST_CALLS and metrics["summary"]["conversion_rate"] < 0.5


def dropped(metrics: Json) -> dict[str, tuple[int, dict[str, tuple[str, int]]]]:
    """Return the number of records, calls and sites before the filters, and each loss's label and size."""
    calls = {context: sum(states.values()) for context, states in metrics["calls"].items()}
    tallies = {
        "records": metrics["records"],
        "calls": metrics["dropped_calls"] | calls,
        "sites": metrics["dropped_sites"] | {"reported": metrics["summary"]["sites"]},
    }
    return {
        unit: (sum(tally.values()), {key: (label, tally[key]) for key, label in _LOSSES.items() if key in tally})
        for unit, tally in tallies.items()
    }


def section(metrics: Json) -> Section:
    settings, mates = metrics["settings"], metrics["m_bias"]
    subtitle = ["sites of every context" if settings["context"] == "all" else f"{settings['context']} sites"]
    subtitle += ["strands merged"] if settings["merge_cpg"] else []
    losses = [
        Bars(f"{unit.capitalize()} left out", _HINTS[unit], total, list(rows.values()))
        for unit, (total, rows) in dropped(metrics).items()
    ]
    bias = [_m_bias(mate, contexts) for mate, contexts in enumerate(mates, 1)]
    sites = _levels(metrics["site_levels"]), _depths(metrics["site_depths"])
    tables = [_contigs(metrics), *([_controls(controls)] if (controls := _seen_controls(metrics)) else [])]
    return Section("Methylation", ", ".join(subtitle), _headlines(metrics), [bias, sites, losses, tables])


def _level(states: Json) -> float | None:
    return share(states["methylated"], states["methylated"] + states["unmethylated"])


def _control_names(metrics: Json, kind: str) -> str | None:
    """Name the controls of a kind that the user asked for or that have calls. Older files know one, unmethylated."""
    if "controls" not in metrics:
        return metrics["settings"]["control_contig"] if kind == "unmethylated" else None
    return ", ".join(control["name"] for control in _seen_controls(metrics) if control["kind"] == kind)


def _seen_controls(metrics: Json) -> list[Json]:
    return [
        control
        for control in metrics.get("controls", [])
        if control["named"] or any(sum(states.values()) for states in control["calls"].values())
    ]


def _headlines(metrics: Json) -> list[Headline]:
    summary = metrics["summary"]
    levels = [
        Headline(
            f"Methylated {name}", _level(states), percent, f"of {short(sum(states.values()))} calls", name == "CpG"
        )
        for name in reversed(_COLOURS)
        for states in [metrics["calls"][name]]
    ]
    note = "the reads look untreated" if looks_untreated(metrics) else "outside CpG"
    rates = [Headline("Conversion", summary["conversion_rate"], percent, note, True)]
    for kind, label, key in _CONTROL_FIGURES:
        if names := _control_names(metrics, kind):
            rates.append(Headline(label, summary[key], percent, f"on {names}", True))
    sites = Headline("Sites", summary["sites"], short, f"mean depth {shown(summary['mean_depth'], fold)}", True)
    return [*levels, *rates, sites]


def _m_bias(mate: int, contexts: Json) -> Plot:
    series = []
    for name, colour in _COLOURS.items():
        pairs = zip(contexts[name]["methylated"], contexts[name]["unmethylated"], strict=True)
        levels = [share(kept, kept + converted) for kept, converted in pairs]
        series.append(Series(range(1, len(levels) + 1), levels, name, colour))
    return Plot(
        f"M-bias, read {mate}",
        "The lines should be level. A bend at either end comes from making the library: ignore those cycles.",
        Axis("Cycle", whole=True),
        Axis("% methylated", 0, 1, scale=100),
        series,
        comparison="CpG methylation by cycle. Each line should be level.",
    )


def _levels(levels: Json) -> Plot:
    bins, heights = shares(levels["sites"])
    return Plot(
        "Methylation of sites",
        f"Sites of depth {levels['min_depth']} or more. In mammals, most CpG sites lie near either end.",
        Axis("% methylated", 0, 100),
        percent_of("sites"),
        [Series([100 * (number + 0.5) / len(bins) for number in bins], heights, mark="columns")],
        comparison="How methylated the sites are. Samples of one tissue should look alike.",
    )


def _depths(depths: list[int]) -> Plot:
    _, reaching = at_least(depths)
    points = [part for part in reaching[1:] if part and part >= 0.005]  # the tail can be very long
    return Plot(
        "Depth of sites",
        "The share of the reported sites that have so many calls.",
        Axis("Depth at least", 0, whole=True),
        percent_of("sites", 1),
        [Series(range(1, len(points) + 1), points)],
        comparison="The share of the reported sites that reach each depth.",
    )


def _contigs(metrics: Json) -> Table:
    rows = [
        (
            contig["name"],
            count(contig["sites"]),
            fold((contig["methylated"] + contig["unmethylated"]) / contig["sites"]),
            shown(_level(contig), percent),
        )
        for contig in metrics["contigs"]
    ]
    hint = "The reported sites of the contigs with most calls. Spiked-in controls and organelles stand out here."
    return Table("By contig", hint, rows, ("Contig", "Sites", "Mean depth", "Methylated"))


def _controls(controls: list[Json]) -> Table:
    rows = [
        (
            control["name"],
            control["kind"],
            count(sum(sum(states.values()) for states in control["calls"].values())),
            *(shown(_level(control["calls"][context]), percent) for context in ("CpG", "CHH")),
        )
        for control in controls
    ]
    hint = "The methylation of spiked-in DNA. Its calls are kept out of the sample's levels."
    return Table("Controls", hint, rows, ("Contig", "Kind", "Calls", "CpG", "CHH"))
