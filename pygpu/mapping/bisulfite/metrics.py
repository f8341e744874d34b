"""A bisulfite run's counts: as data for the report, and as Bismark's alignment report, whose labels MultiQC needs."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from pygpu import __version__
from pygpu.alignments.finish import ExtraResults, printable_name
from pygpu.alignments.stats.counts import SampleCounts
from pygpu.formats.contexts import CONTEXTS, UNKNOWN
from pygpu.mapping.bisulfite import calls
from pygpu.mapping.bisulfite.libraries import LIBRARIES, ORIGINAL
from pygpu.runtime.kernels import Int64s

LIBRARIES_NOTE = "bisulfite_libraries"  # the lanes' kinds of library, as indices in LIBRARIES; shards store it
_MAPPED_TO_USE = 0.25  # lower than for other reads, since under half of a sound library from few cells may map
_REPORT_SUFFIXES = "_bismark_SE_report.txt", "_bismark_PE_report.txt"  # MultiQC ends the sample's name at _bismark
_CONTEXTS = dict(zip(CONTEXTS, ("CpG", "CHG", "CHH", "Unknown"), strict=True))
_STRANDS = {  # its name; the conversions of read 1, read 2 and the genome; what it is
    calls.OT: ("OT", ("CT", "GA", "CT"), "(converted) top strand"),
    calls.OB: ("OB", ("CT", "GA", "GA"), "(converted) bottom strand"),
    calls.CTOT: ("CTOT", ("GA", "CT", "CT"), "complementary to (converted) top strand"),
    calls.CTOB: ("CTOB", ("GA", "CT", "GA"), "complementary to (converted) bottom strand"),
}


def _metrics(counts: Int64s, libraries: Collection[int]) -> dict[str, Any]:
    return {
        "libraries": [LIBRARIES[library] for library in sorted(libraries)],
        "strands": {name: int(counts[strand]) for strand, (name, _, _) in _STRANDS.items()},
        "calls": {
            name: {"methylated": int(counts[calls.METHYLATED + context]), "unmethylated": int(counts[context])}
            for context, name in _CONTEXTS.items()
        },
    }


def _alignment_report(name: str, paired: bool, counts: Int64s, libraries: Collection[int]) -> str:
    total, unique = counts[calls.OT :].sum(), counts[calls.OT : calls.AMBIGUOUS].sum()
    methylated, unmethylated = counts[calls.METHYLATED : calls.OT], counts[: calls.METHYLATED]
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


def report_headings(output: Path) -> dict[str, str]:
    """Return the endings of the reports that an earlier run may have left, for `staged_results`."""
    return dict.fromkeys(_REPORT_SUFFIXES, f": {printable_name(output)} (written by pygpu")


def bisulfite_results(output: Path, counts: SampleCounts) -> ExtraResults:
    """Return the metrics, and a report each for single reads and for pairs. Untreated reads get nothing."""
    by_pairing = {paired: counts.extra[name] for paired, name in enumerate(calls.COUNT_NAMES) if name in counts.extra}
    if not by_pairing:
        return ExtraResults()
    name, libraries = printable_name(output), counts.notes[LIBRARIES_NOTE]
    reports = {
        _REPORT_SUFFIXES[paired]: _alignment_report(name, bool(paired), own, libraries)
        for paired, own in by_pairing.items()
    }
    total = np.sum([*by_pairing.values()], axis=0)
    return ExtraResults({"bisulfite": _metrics(total, libraries)}, reports, _MAPPED_TO_USE)
