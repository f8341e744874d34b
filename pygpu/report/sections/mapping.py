"""The section on `pygpu map`."""

from pygpu.report.histograms import density, percent_of, shares
from pygpu.report.numbers import bases, count, percent, share, short
from pygpu.report.parts import Axis, Bars, Headline, Json, Panel, Plot, Section, Series

_CONFIDENT = 30


def section(metrics: Json) -> Section:
    summary = metrics["summary"]
    panels: list[Panel] = [
        _counts(summary),
        Plot(
            "Mapping quality",
            "MAPQ 30 claims one wrong place in 1,000. Reads at 0 fit several places equally well.",
            Axis("MAPQ", whole=True),
            percent_of("mapped reads"),
            [Series(*shares(metrics["mapq"]), mark="columns")],
        ),
    ]
    if inserts := metrics.get("insert_size"):
        panels += [_insert_plot(sizes) for sizes in (inserts, inserts.get("other_orientation")) if sizes]
    if (bisulfite := metrics.get("bisulfite")) and bisulfite["libraries"]:
        hint = (
            f"Mapped as {' and '.join(bisulfite['libraries'])}. OT and OB are the converted top and bottom strands, "
            "and are alike unless one was captured; CTOT and CTOB are their complements."
        )
        panels.append(
            Bars("Bisulfite strands", hint, sum(bisulfite["strands"].values()), [*bisulfite["strands"].items()])
        )
    return Section("Mapping", "paired reads" if summary["paired"] else "single reads", _headlines(metrics), [panels])


def _faces_outwards(sizes: Json) -> bool:
    """The earliest metrics files have only inward pairs, and do not say so."""
    return bool(sizes.get("orientation") == "outward")


def _insert_plot(sizes: Json) -> Plot:
    title, pairs = "Insert size", "inward proper pairs"
    hint = "The fragments' lengths. Size selection gives one peak; nucleosomes, amplicons or joined libraries, several."
    if _faces_outwards(sizes):
        title, pairs = "Insert size, facing outwards", "outward proper pairs"
        hint = "The distances between the mates of a mate-pair library. Its inward pairs hold no junction."
    return Plot(
        title,
        hint,
        Axis("Insert size (bp)", 0, whole=True),
        percent_of(f"{pairs}, per bp"),
        [Series(*density(sizes["histogram"], step=sizes.get("bin_width", 1)), mark="columns")],
        comparison=f"From {pairs}. Libraries made together should peak at the same sizes.",
    )


def _headlines(metrics: Json) -> list[Headline]:
    summary = metrics["summary"]
    reads, mapped, paired, duplicates = (summary[key] for key in ("reads", "mapped", "paired", "duplicates"))
    marked = "not marked" if duplicates is None else "of mapped reads"
    headlines = [
        Headline("Mapped", share(mapped, reads), percent, f"of {short(reads)} reads", overview=True),
        Headline(f"MAPQ ≥ {_CONFIDENT}", share(sum(metrics["mapq"][_CONFIDENT:]), mapped), percent, "of mapped reads"),
        Headline("Duplicates", share(duplicates, mapped), percent, marked, overview=True),
    ]
    if "insert_size" in metrics:
        proper, inserts = summary["properly_paired"], metrics["insert_size"]
        note = "median, facing outwards" if _faces_outwards(inserts) else "median"
        headlines += [
            Headline("Properly paired", share(proper, paired), percent, f"{count(proper)} reads", overview=True),
            Headline("Insert size", inserts["median"], bases, note, overview=True),
        ]
    return headlines


def _counts(summary: Json) -> Bars:
    rows = [
        ("Mapped", summary["mapped"]),
        ("Properly paired", summary["properly_paired"] if summary["paired"] else None),
        ("Unmapped", summary["reads"] - summary["mapped"]),
        ("Failed the filters (flag 0x200)", summary.get("failed_filters") or None),
        ("Duplicates", summary["duplicates"]),
        ("Optical duplicates", summary["optical_duplicates"]),
        ("Supplementary", summary["supplementary"]),
        ("Secondary", summary["secondary"]),
    ]
    hint = (
        "As shares of all reads. Supplementary records are the other parts of split reads, or better fits on ALT "
        "contigs; secondary, other places."
    )
    return Bars("Reads and records", hint, summary["reads"], [(label, n) for label, n in rows if n is not None])
