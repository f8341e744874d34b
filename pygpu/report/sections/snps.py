"""The section on `pygpu snpmap`."""

from pygpu.report.numbers import count, percent, share
from pygpu.report.parts import Bars, Headline, Json, Panel, Section, Table

_STATUSES = "placed", "ambiguous", "uncertain", "conflict", "unmapped", "malformed"
_KINDS = {
    "reverse": "Reverse strand",
    "swapped": "Alleles swapped",
    "neither_allele": "Neither allele",
    "palindromic": "A/T or C/G",
    "other_chromosome": "Other chromosome",
}


def _plink(plink: Json) -> Table:
    rows = [[one["ending"], f"To flip, for {one['for']}", count(one["probes"])] for one in plink["flip_lists"]]
    rows += [
        [".exclude.txt", f"Placed, but {one['reason']}", count(one["probes"])] for one in plink["placed_but_excluded"]
    ]
    hint = f"They move {count(plink['moved'])} probes. Take the flip list of your genotypes' strand."
    return Table("PLINK's lists", hint, rows, ["File", "Content", "Probes"])


def section(metrics: Json) -> Section:
    summary = metrics["summary"]
    probes, placed = summary["probes"], summary["placed"]
    headlines = [
        Headline("Placed", share(placed, probes), percent, f"of {count(probes)} probes", overview=True),
        Headline("Ambiguous", share(summary["ambiguous"], probes), percent, "fit several places", overview=True),
        Headline("Reverse strand", share(summary["reverse"], placed), percent, "of placed probes"),
    ]
    statuses = [(status.capitalize(), summary[status]) for status in _STATUSES if status in summary]
    kinds = [(label, summary[key]) for key, label in _KINDS.items()]
    hint = "Swapped: the reference has an allele other than the first. A/T and C/G alleles do not show their strand."
    rows: list[list[Panel]] = [
        [
            Bars("Probes", "Only placed probes are in the VCF.", probes, statuses),
            Bars("Placed probes", hint, placed, kinds),
        ]
    ]
    if reasons := [[one["reason"], one["status"], count(one["probes"])] for one in metrics["reasons"]]:
        rows.append([Table("Reasons", "The .tsv file names these probes.", reasons, ["Reason", "Status", "Probes"])])
    if "plink" in metrics:
        rows.append([_plink(metrics["plink"])])
    return Section("Markers", "placed by their flanks", headlines, rows)
