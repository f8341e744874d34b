"""The section on `pygpu depth`."""

import math
from bisect import bisect_left
from itertools import accumulate
from statistics import median

from pygpu.report.histograms import percent_of
from pygpu.report.numbers import count, fold, percent, rounded, share, shown
from pygpu.report.parts import Axis, Headline, Json, Plot, Section, Series, Table

_HEADLINE_DEPTHS, _OVERVIEW_DEPTHS = (1, 10, 20, 30), (20, 30)
_LEAST_PLOTTED_DEPTH = 10


def section(metrics: Json) -> Section:
    settings = metrics["settings"]
    subtitle = [f"{count(settings['window'])} bp windows"] if settings["window"] else []
    subtitle += [f"regions of {settings['regions']}"] if settings["regions"] else []
    subtitle += [f"against {settings['control']}"] if settings["control"] else []
    rows = [[plot] for plot in _tracks(metrics["track"], settings["control"])]
    below = _coverage(metrics["covered"]), _gc_bias(metrics["gc_bias"]), _counting(metrics)
    return Section("Depth", ", ".join(subtitle), _headlines(metrics), [*rows, below])


def _covered(metrics: Json, depth: int) -> Headline:
    plain, full = (
        shares[depth] if depth < len(shares) else 0
        for shares in (metrics["covered"], metrics.get("covered_with_duplicates", []))
    )
    note = "of the regions' bases" if metrics["settings"]["regions"] else "of bases"
    note += " other than N" * bool(metrics["summary"].get("n_bases"))
    if "covered_with_duplicates" in metrics:
        note += f"; {percent(full)} with duplicates"
    return Headline(f"Covered ≥ {fold(depth)}", plain, percent, note, depth in _OVERVIEW_DEPTHS)


def _headlines(metrics: Json) -> list[Headline]:
    summary = metrics["summary"]
    masked, windows = summary["masked_windows"], summary["windows"]
    note = f"median window {shown(summary['median_depth'], fold)}"
    means = [Headline("Mean depth", summary["mean_depth"], fold, note, True)]
    if "covered_with_duplicates" in metrics:
        means.append(Headline("With duplicates", summary["mean_depth_with_duplicates"], fold, "mean depth", True))
    return [
        *means,
        *(_covered(metrics, depth) for depth in _HEADLINE_DEPTHS),
        Headline("Masked windows", share(masked, windows), percent, f"{count(masked)} of {count(windows)}"),
        Headline("Noise", summary["noise_after"], rounded, f"{shown(summary['noise_before'], rounded)} before", True),
    ]


def _tracks(track: Json, control: str | None) -> list[Plot]:
    names, lengths = ([contig[key] for contig in track["contigs"]] for key in ("name", "length"))
    starts = [0, *accumulate(lengths)]
    x = [starts[contig] + position for contig, position in zip(track["contig"], track["position"], strict=True)]
    if len(names) == 1:
        unit, size = ("Mb", 1e6) if lengths[0] >= 2e6 else ("kb", 1e3)
        genome = Axis(f"Position on {names[0]} ({unit})", 0, lengths[0], scale=1 / size)
    else:
        labels = [name.removeprefix("chr") for name in names] if len(names) > 10 else names
        genome = Axis("Contig", 0, starts[-1], bands=list(zip(labels, lengths, strict=True)))
    # Satellites and organelles would press everything else onto the axis.
    depths = [depth for depth in track["depth"] if depth]
    ceiling = 3 * median(depths) if depths else 1
    against = "the control" if control else "the typical window"
    return [
        Plot(
            "Depth along the genome",
            "Each point is a window, or a run of them, before normalisation. Points beyond the scale lie on its edge.",
            genome,
            Axis("Mean depth", 0, ceiling if max(depths, default=0) > ceiling else None),
            [Series(x, track["depth"], colour="grey", mark="dots")],
        ),
        Plot(
            "Normalised depth",
            f"0 is as deep as {against}. In a diploid genome, a run of points on a dashed line is a gain or loss.",
            genome,
            Axis("log2 ratio", -2, 2),
            [Series(x, track["log2"], mark="dots")],
            guides=[(math.log2(3 / 2), "3 copies"), (-1, "1 copy")],
        ),
    ]


def _coverage(covered: list[float]) -> Plot:
    # Plot up to the depth that only 1 % of the covered bases reach: the tail can run to a depth of many thousands.
    least = covered[1] / 100 if len(covered) > 1 else 0
    points = covered[: max(bisect_left(covered, -least, key=lambda part: -part), _LEAST_PLOTTED_DEPTH) + 1]
    return Plot(
        "Coverage",
        "The share of bases that reach each depth. The steeper the fall, the more even the coverage.",
        Axis("Depth at least", 0, whole=True),
        percent_of("bases", 1),
        [Series(range(len(points)), points)],
        comparison="The share of bases that reach each depth. Lines further right are deeper samples.",
    )


def _gc_bias(bias: Json) -> Plot:
    gc, windows = bias["gc"], bias["windows"]
    # A GC content with very few windows gives a ratio that is mostly noise.
    least = min(max(windows, default=0) / 5, 20)
    kept = [index for index, number in enumerate(windows) if number > least]
    x = [gc[index] for index in kept]
    before, after = ([bias[stage][index] for index in kept] for stage in ("before", "after"))
    return Plot(
        "GC bias",
        "Depth by the windows' GC content, where that is not rare. Normalisation should bring the curve to 1.",
        Axis("GC (%)", whole=True),
        Axis("Relative depth", 0, reach=2),
        [Series(x, after, "After"), Series(x, before, "Before", "grey", "dashes")],
        comparison="Before normalisation. A sample and its control should bend alike.",
    )


def _counting(metrics: Json) -> Table:
    settings, summary = metrics["settings"], metrics["summary"]
    rows = [
        ("Records in the file", count(summary["records"])),
        ("Reads counted", count(summary["counted_reads"])),
        ("Mean depth with duplicates", shown(summary.get("mean_depth_with_duplicates"), fold)),
        ("N bases left out", shown(summary.get("n_bases"), count)),
        ("Least MAPQ", count(settings["min_mapq"])),
        ("Multi-mappers", settings["multi_mappers"]),
        ("GC normalisation", settings["gc_normalisation"]),
        ("Noise before", shown(summary["noise_before"], rounded)),
        ("Noise after", shown(summary["noise_after"], rounded)),
    ]
    hint = (
        "Noise is a robust standard deviation of the windows' log2 ratios. The lower, the smaller the events that show."
    )
    return Table("Counting", hint, rows)
