"""A bisulfite run's counts: as data for the report, and as Bismark's alignment report, whose labels MultiQC needs."""

from collections.abc import Collection
from typing import Any

from pygpu import __version__
from pygpu.formats.contexts import CONTEXTS, UNKNOWN
from pygpu.mapping.bisulfite import calls
from pygpu.mapping.bisulfite.libraries import LIBRARIES, ORIGINAL
from pygpu.runtime.kernels import Int64s

REPORT_SUFFIXES = "_bismark_SE_report.txt", "_bismark_PE_report.txt"  # MultiQC ends the sample's name at _bismark
_CONTEXTS = dict(zip(CONTEXTS, ("CpG", "CHG", "CHH", "Unknown"), strict=True))
_STRANDS = {  # its name; the conversions of read 1, read 2 and the genome; what it is
    calls.TOP: ("OT", ("CT", "GA", "CT"), "(converted) top strand"),
    calls.BOTTOM: ("OB", ("CT", "GA", "GA"), "(converted) bottom strand"),
    calls.COPY_OF_TOP: ("CTOT", ("GA", "CT", "CT"), "complementary to (converted) top strand"),
    calls.COPY_OF_BOTTOM: ("CTOB", ("GA", "CT", "GA"), "complementary to (converted) bottom strand"),
}


def bisulfite_metrics(counts: Int64s, libraries: Collection[int]) -> dict[str, Any]:
    return {
        "libraries": [LIBRARIES[library] for library in sorted(libraries)],
        "strands": {name: int(counts[strand]) for strand, (name, _, _) in _STRANDS.items()},
        "calls": {
            name: {"methylated": int(counts[calls.METHYLATED + context]), "unmethylated": int(counts[context])}
            for context, name in _CONTEXTS.items()
        },
    }


def alignment_report(name: str, paired: bool, counts: Int64s, libraries: Collection[int]) -> str:
    total, unique = counts[calls.TOP :].sum(), counts[calls.TOP : calls.AMBIGUOUS].sum()
    methylated, unmethylated = counts[calls.METHYLATED : calls.TOP], counts[: calls.METHYLATED]
    reads = "Sequence pairs" if paired else "Sequences"
    best = "paired-end alignments with a unique best hit"
    best = best if paired else "alignments with a unique best hit from the different alignments"
    directional = (
        "Option '--directional' specified (default mode): alignments to complementary strands (CTOT, CTOB) were "
        "ignored (i.e. not performed)"
    )
    lines = [
        f"Bismark report for: {name} (written by pygpu {__version__} in the format of Bismark)",
        *[directional] * (set(libraries) == {ORIGINAL}),
        "",
        "Final Alignment report",
        "=" * 22,
        f"{reads} analysed in total:\t{total}",
        f"Number of {best}:\t{unique}",
        f"Mapping efficiency:\t{100 * unique / max(total, 1):.1f}%",
        f"{reads} with no alignments under any condition:\t{counts[calls.UNPLACED]}",
        f"{reads} did not map uniquely:\t{counts[calls.AMBIGUOUS]}",
        f"{reads} which were discarded because genomic sequence could not be extracted:\t0",
        "",
        *(
            f"{'/'.join(conversions[:: 2 - paired])}:\t{counts[strand]}\t({meaning})"
            for strand, (_, conversions, meaning) in _STRANDS.items()
        ),
        "",
        "Final Cytosine Methylation Report",
        "=" * 33,
        f"Total number of C's analysed:\t{(methylated + unmethylated)[:UNKNOWN].sum()}",
    ]
    for state, by_context in ("methylated", methylated), ("unmethylated", unmethylated):
        lines += ["", *(f"Total {state} C's in {label} context:\t{by_context[c]}" for c, label in _CONTEXTS.items())]
    lines.append("")
    for context, label in _CONTEXTS.items():
        if called := methylated[context] + unmethylated[context]:
            detail = " (CN or CHN)" * (context == UNKNOWN)
            lines.append(f"C methylated in {label} context{detail}:\t{100 * methylated[context] / called:.1f}%")
    return "\n".join(lines) + "\n"
