"""A sample's metrics: as data for the report, as Picard's DuplicationMetrics, and as `samtools flagstat` prints them.

`by_flag` counts records by [library, flag] before duplicates are marked; `duplicates` is what `find_duplicates` gave,
or its counts.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pygpu import __version__
from pygpu.alignments.batch import HIGHEST_MAPQ
from pygpu.alignments.duplicates import OPTICAL_DUPLICATE, PAIR_DUPLICATE, SINGLE_DUPLICATE, Duplicates
from pygpu.alignments.stats.histograms import FAILED_OFFSET, MAPQ, MAPQ_OF_MATES_APART
from pygpu.formats import bam
from pygpu.formats.bam import FLAGS
from pygpu.formats.tables import escape_cell
from pygpu.runtime.kernels import Int64s

NOT_PRIMARY = bam.SECONDARY | bam.SUPPLEMENTARY
_COLUMNS = (
    "LIBRARY UNPAIRED_READS_EXAMINED READ_PAIRS_EXAMINED SECONDARY_OR_SUPPLEMENTARY_RDS UNMAPPED_READS "
    "UNPAIRED_READ_DUPLICATES READ_PAIR_DUPLICATES READ_PAIR_OPTICAL_DUPLICATES PERCENT_DUPLICATION "
    "ESTIMATED_LIBRARY_SIZE"
)


@dataclass(frozen=True)
class MappingSummary:
    """Counts of reads: a pair is two."""

    reads: int
    mapped: int
    properly_paired: int
    duplicates: int


def count_flags(by_flag: Int64s, having: int, lacking: int) -> int:
    """Count the records with all the bits of `having` and none of `lacking`, like samtools' -f and -F."""
    return int(by_flag[..., (np.arange(FLAGS) & (having | lacking)) == having].sum())


def summarise(by_flag: Int64s, duplicates: Int64s) -> MappingSummary:
    return MappingSummary(
        reads=count_flags(by_flag, 0, NOT_PRIMARY),
        mapped=count_flags(by_flag, 0, NOT_PRIMARY | bam.UNMAPPED),
        properly_paired=count_flags(by_flag, bam.PROPER_PAIR, NOT_PRIMARY),
        duplicates=int(duplicates[:, SINGLE_DUPLICATE].sum() + 2 * duplicates[:, PAIR_DUPLICATE].sum()),
    )


def _library_size(pairs: int, distinct: int) -> int | str:
    """Solve Lander and Waterman's distinct = size x (1 - exp(-pairs / size)) for the library's size, by bisection."""
    if not 0 < distinct < pairs:
        return ""
    low, high = float(distinct), float(pairs) ** 2
    for _ in range(100):
        size = (low + high) / 2
        low, high = (size, high) if -size * math.expm1(-pairs / size) < distinct else (low, size)
    return int(low)


def duplication_metrics(name: str, libraries: Sequence[str], by_flag: Int64s, duplicates: Duplicates) -> str:
    distances = ",".join(map(str, sorted(set(duplicates.optical_distances.values()))))
    lines = [
        "## htsjdk.samtools.metrics.StringHeader",
        f"# MarkDuplicates INPUT=[{name}] written by pygpu {__version__} in the format of Picard",
        "## htsjdk.samtools.metrics.StringHeader",
        f"# OPTICAL_DUPLICATE_PIXEL_DISTANCE={distances}",
        "",
        "## METRICS CLASS\tpicard.sam.DuplicationMetrics",
        _COLUMNS.replace(" ", "\t"),
    ]
    for library, flags, counts in zip(libraries, by_flag, duplicates.counts.tolist(), strict=True):
        mapped, unmapped = count_flags(flags, 0, NOT_PRIMARY | bam.UNMAPPED), count_flags(flags, bam.UNMAPPED, 0)
        pairs = count_flags(flags, bam.FIRST, NOT_PRIMARY | bam.UNMAPPED | bam.MATE_UNMAPPED)
        single, paired, optical = counts[SINGLE_DUPLICATE], counts[PAIR_DUPLICATE], counts[OPTICAL_DUPLICATE]
        row = [escape_cell(library), mapped - 2 * pairs, pairs, flags.sum() - mapped - unmapped, unmapped]
        row += [single, paired, optical]
        row += [f"{(single + 2 * paired) / max(mapped, 1):.6f}", _library_size(pairs - optical, pairs - paired)]
        lines.append("\t".join(map(str, row)))
    return "\n".join(lines) + "\n\n"


def flagstat(by_flag: Int64s, histograms: Int64s, by_high_byte: Int64s) -> str:
    """Return what `samtools flagstat` would print. `by_high_byte` counts the records once duplicates are marked."""
    marked = np.zeros(FLAGS, np.int64)
    marked[::256] = by_high_byte

    def both(having: int, lacking: int, counts: Int64s = by_flag) -> list[int]:
        """Count the records that passed the filters, and those that failed."""
        return [count_flags(counts, having, lacking | bam.QC_FAIL), count_flags(counts, having | bam.QC_FAIL, lacking)]

    def with_percent(parts: list[int], label: str, wholes: list[int]) -> tuple[list[int], str]:
        shares = (
            f"{100 * float(np.float32(part) / np.float32(whole)):.2f}%" if whole else "N/A"
            for part, whole in zip(parts, wholes, strict=True)
        )
        return parts, f"{label} ({' : '.join(shares)})"

    total, primary, paired = both(0, 0), both(0, NOT_PRIMARY), both(bam.PAIRED, NOT_PRIMARY)
    apart = histograms[MAPQ_OF_MATES_APART, : 2 * FAILED_OFFSET].reshape(2, -1)
    lines = [
        (total, "in total (QC-passed reads + QC-failed reads)"),
        (primary, "primary"),
        (both(bam.SECONDARY, 0), "secondary"),
        (both(bam.SUPPLEMENTARY, bam.SECONDARY), "supplementary"),
        (both(bam.DUPLICATE, 0, marked), "duplicates"),
        (both(bam.DUPLICATE, NOT_PRIMARY, marked), "primary duplicates"),
        with_percent(both(0, bam.UNMAPPED), "mapped", total),
        with_percent(both(0, NOT_PRIMARY | bam.UNMAPPED), "primary mapped", primary),
        (paired, "paired in sequencing"),
        (both(bam.FIRST, NOT_PRIMARY), "read1"),
        (both(bam.SECOND, NOT_PRIMARY), "read2"),
        with_percent(both(bam.PROPER_PAIR, NOT_PRIMARY), "properly paired", paired),
        (both(bam.PAIRED, NOT_PRIMARY | bam.UNMAPPED | bam.MATE_UNMAPPED), "with itself and mate mapped"),
        with_percent(both(bam.PAIRED | bam.MATE_UNMAPPED, NOT_PRIMARY | bam.UNMAPPED), "singletons", paired),
        (apart.sum(axis=1).tolist(), "with mate mapped to a different chr"),
        (apart[:, 5:].sum(axis=1).tolist(), "with mate mapped to a different chr (mapQ>=5)"),
    ]
    return "".join(f"{passed} + {failed} {label}\n" for (passed, failed), label in lines)


def mapping_metrics(by_flag: Int64s, duplicates: Duplicates, histograms: Int64s, marked: bool) -> dict[str, Any]:
    summary, paired = summarise(by_flag, duplicates.counts), count_flags(by_flag, bam.PAIRED, NOT_PRIMARY)
    marking = {"optical_distance": duplicates.optical_distances, "reads_with_umis": duplicates.reads_with_umis}
    return {
        "summary": {
            **asdict(summary),
            "paired": paired,
            "failed_filters": count_flags(by_flag, bam.QC_FAIL, NOT_PRIMARY),
            "duplicates": summary.duplicates if marked else None,
            "optical_duplicates": 2 * int(duplicates.counts[:, OPTICAL_DUPLICATE].sum()) if marked else None,
            "secondary": count_flags(by_flag, bam.SECONDARY, 0),
            "supplementary": count_flags(by_flag, bam.SUPPLEMENTARY, bam.SECONDARY),
        },
        **({"duplicate_marking": marking} if marked else {}),
        "mapq": histograms[MAPQ, : HIGHEST_MAPQ + 1].tolist(),
    }
