"""The section on `pygpu qc` and `pygpu map --qc`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, zip_longest

from pygpu.report.histograms import at_least, density, percent_of, shares
from pygpu.report.numbers import Format, bases, count, percent, share, short, shown
from pygpu.report.parts import Axis, Bars, Headline, Json, Panel, Plot, Points, Section, Series, Table

_FILTERS = {
    "low_quality_reads": "Too many poor bases",
    "too_many_N_reads": "Too many N",
    "low_complexity_reads": "Low complexity",
    "too_short_reads": "Too short",
    "too_long_reads": "Too long",
    "duplicate_reads": "Duplicate",
}
_BASE_COLOURS = {"A": "green", "C": "blue", "G": "orange", "T": "red", "N": "grey"}
_STAGES = "before", "after"
_CYCLE = Axis("Cycle", 1, whole=True)


def section(metrics: Json) -> Section:
    mates = [1, 2] if "read2_before_filtering" in metrics else [1]
    rows: list[Sequence[Panel]] = [[_filters(metrics), _trimming(metrics), _totals(metrics, mates)]]
    rows += [_cycles(metrics, mate) for mate in mates]
    rows += [_distributions(metrics, mates), _library(metrics), _adapters(metrics)]
    return Section("Reads", metrics["summary"]["sequencing"], _headlines(metrics), rows)


def _summaries(metrics: Json) -> list[Json]:
    return [metrics["summary"][f"{stage}_filtering"] for stage in _STAGES]


def _keeps_all(metrics: Json) -> bool:
    """Say whether these are of `map --qc`, which flags the reads that `qc` would drop."""
    return "reference" in metrics["pygpu"]


def _passed_label(metrics: Json) -> str:
    return "Passed" if _keeps_all(metrics) else "Kept"


def _has_qualities(metrics: Json, stage: str) -> bool:
    """Reads from FASTA have none."""
    return any(
        any(metrics.get(f"read{mate}_{stage}_filtering", {}).get("mean_quality_histogram", ())) for mate in (1, 2)
    )


def _quality_rates(metrics: Json, key: str) -> list[float | None]:
    """Return a share of the bases that have qualities, before and after filtering."""
    return [
        metrics["summary"][f"{stage}_filtering"][key] if _has_qualities(metrics, stage) else None for stage in _STAGES
    ]


def _headlines(metrics: Json) -> list[Headline]:
    before, after = _summaries(metrics)
    reads, duplication = before["total_reads"], metrics["duplication"]
    q30_before, q30 = _quality_rates(metrics, "q30_rate")
    cut = metrics.get("adapter_cutting", {}).get("adapter_trimmed_reads")
    how = "of reads, estimated" if duplication["estimated"] else "of reads"
    passed = f"{count(after['total_reads'])} reads" + "; all are kept" * _keeps_all(metrics)
    return [
        Headline("Raw reads", reads, short, f"{short(before['total_bases'])} bases", overview=True),
        Headline(_passed_label(metrics), share(after["total_reads"], reads), percent, passed, overview=True),
        Headline("Q30 bases", q30, percent, f"{shown(q30_before, percent)} before", overview=True),
        Headline(
            "With adapter", share(cut, reads), percent, "not sought" if cut is None else f"{count(cut)} reads", True
        ),
        Headline("Duplicate sequences", duplication["rate"] if reads else None, percent, how),
    ]


def _filters(metrics: Json) -> Bars:
    labels = {"passed_filter_reads": _passed_label(metrics), **_FILTERS}
    rows = [(label, metrics["filtering_result"][key]) for key, label in labels.items()]
    hint = "Each read is counted once, with its mate if that fails, so the rows add up to the input."
    hint += " The alignments keep them all, and flag only those that fail themselves." * _keeps_all(metrics)
    return Bars("What became of the reads", hint, sum(reads for _, reads in rows), rows)


def _trimming(metrics: Json) -> Bars:
    trimming, adapters = metrics["trimming"], metrics.get("adapter_cutting")
    rows = [
        ("Adapters", adapters["adapter_trimmed_bases"]) if adapters else ("Adapters (off)", 0),
        ("Poly-G tails" if trimming["poly_g"] else "Poly-G tails (off)", trimming["poly_g_bases"]),
        ("Poor ends", trimming["quality_bases"]),
        ("Fixed clipping", trimming["clipped_bases"]),
        ("Masked as N", trimming["masked_bases"]),
    ]
    hint = "As shares of all bases read. Poly-G is what a two-colour instrument reads when the signal is lost."
    return Bars("Bases trimmed or masked", hint, _summaries(metrics)[0]["total_bases"], rows)


def _totals(metrics: Json, mates: Sequence[int]) -> Table:
    stages = _summaries(metrics)

    def row(label: str, key: str, style: Format) -> list[str]:
        return [
            label,
            *(shown(stage[key] if stage["total_reads"] or style is count else None, style) for stage in stages),
        ]

    rows = [row("Reads", "total_reads", count), row("Bases", "total_bases", count)]
    for quality in 20, 30:
        rows.append([f"Q{quality}", *(shown(rate, percent) for rate in _quality_rates(metrics, f"q{quality}_rate"))])
    rows.append(row("GC", "gc_content", percent))
    for mate in mates:
        reads = (metrics[f"read{mate}_{stage}_filtering"] for stage in _STAGES)
        means = (share(read["total_bases"], read["total_reads"]) for read in reads)
        rows.append([f"Read {mate} length", *(shown(mean, bases) for mean in means)])
    hint = "Q20 and Q30 are the shares of bases with an error rate of at most 1 % and 0.1 %. Lengths are means."
    return Table("Before and after", hint, rows, ["", "Before", "After"])


def _pair(points: Callable[[str], Points]) -> list[Series]:
    return [Series(*points("before"), "Before", "grey", "dashes"), Series(*points("after"), "After")]


def _by_cycle(values: Sequence[float | None]) -> Points:
    return range(1, len(values) + 1), values


def _cycles(metrics: Json, mate: int) -> list[Plot]:
    stages = {stage: metrics[f"read{mate}_{stage}_filtering"] for stage in _STAGES}
    content = {stage: read["content_curves"] for stage, read in stages.items()}
    highest = max((y or 0 for curves in content.values() for base in _BASE_COLOURS for y in curves[base]), default=0)
    hints = {
        "before": "Level lines are expected. Lines that part at the end point to adapters or poly-G.",
        "after": "Trimming should level the end. A pattern in the first cycles comes from the library's preparation.",
    }
    quality = Plot(
        f"Quality by cycle, read {mate}",
        "Higher is better, and a slow fall along the read is normal. A sharp dip is a failed cycle.",
        _CYCLE,
        Axis("Mean Phred quality", 0, reach=40),
        _pair(lambda stage: _by_cycle(stages[stage]["quality_curves"]["mean"])),
        comparison="After filtering. A line below the others is a poorer run or lane.",
    )
    return [quality] + [
        Plot(
            f"Bases {stage}, read {mate}",
            hints[stage],
            _CYCLE,
            percent_of("bases", max(0.5, highest)),  # one scale for both, so that they can be compared
            [Series(*_by_cycle(content[stage][base]), base, colour) for base, colour in _BASE_COLOURS.items()],
        )
        for stage in _STAGES
    ]


def _distributions(metrics: Json, mates: Sequence[int]) -> list[Plot]:
    def both_mates(key: str, spread: Callable[[list[float]], Points] = shares) -> list[Series]:
        def points(stage: str) -> Points:
            histograms = [metrics[f"read{mate}_{stage}_filtering"][key] for mate in mates]
            return spread([sum(counts) for counts in zip_longest(*histograms, fillvalue=0)])

        return _pair(points)

    reads = percent_of("reads")
    return [
        Plot(
            "Quality of whole reads",
            "Most reads should lie to the right. The filters remove the tail on the left.",
            Axis("Mean Phred quality", 0, whole=True),
            reads,
            both_mates("mean_quality_histogram"),
        ),
        Plot(
            "GC content of reads",
            "One genome gives one broad peak. A second peak suggests contamination or adapter dimers.",
            Axis("GC (%)", 0, 100),
            reads,
            both_mates("gc_histogram"),
            comparison="After filtering. Samples of one species and protocol should coincide.",
        ),
        Plot(
            "Read length",
            "The share of reads that reach each length. Where the lines part, trimming has shortened reads.",
            Axis("Length at least (bp)", 0, whole=True),
            percent_of("reads", 1),
            both_mates("length_histogram", at_least),
        ),
    ]


def _library(metrics: Json) -> list[Plot]:
    copies = metrics["duplication"]["histogram"]
    plots = [
        Plot(
            "Copies of each sequence",
            "Reads with no duplicate are at 1. A long tail means too much PCR, or amplicons.",
            Axis(f"Copies ({len(copies)} or more at the right end)", whole=True),
            percent_of("reads"),
            [Series(*shares(copies, first=1), mark="columns")],
        )
    ]
    if inserts := metrics.get("insert_size"):
        apart = shown(share(inserts["unknown"], inserts["unknown"] + sum(inserts["histogram"])), percent)
        hint = f"Inserts shorter than a read run into the adapter. Not shown: the pairs that do not overlap, {apart}."
        series = Series(*density(inserts["histogram"]), mark="columns")
        axes = Axis("Insert size (bp)", 0, whole=True), percent_of("overlapping pairs, per bp")
        plots.append(Plot("Insert size from overlaps", hint, *axes, [series]))
    if adapters := metrics.get("adapter_cutting"):
        reads = _summaries(metrics)[0]["total_reads"]
        after_the_last = [0] * (metrics["read1_before_filtering"]["total_cycles"] - len(adapters["positions"]))
        cut = [share(so_far, reads) for so_far in accumulate(adapters["positions"] + after_the_last)]
        plots.append(
            Plot(
                "Adapter content",
                "Reads whose adapter has begun by each cycle. A step at the start means adapter dimers.",
                _CYCLE,
                replace(percent_of("reads"), reach=0.01),
                [Series(*_by_cycle(cut))],
                comparison="Reads whose adapter has begun by each cycle. Higher lines have shorter inserts.",
            )
        )
    return plots


def _adapters(metrics: Json) -> list[Table]:
    found = metrics.get("adapter_cutting", {}).get("adapters", [])
    rows = [[f"{one['name']} (read {one['mate']}, {one['source']})", one["sequence"]] for one in found]
    return [Table("Adapters", "The sequences that were sought in the reads.", rows)] if rows else []
