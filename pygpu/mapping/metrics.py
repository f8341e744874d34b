"""Counts of a run's records: as data for the report, and in the formats of Picard and samtools."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pygpu import __version__
from pygpu.formats import bam
from pygpu.formats.bam import FLAGS
from pygpu.formats.tables import as_text
from pygpu.mapping.duplicates import OPTICAL_DUPLICATE, PAIR_DUPLICATE, SINGLE_DUPLICATE
from pygpu.mapping.short.mapq import HIGHEST
from pygpu.mapping.tallies import FAILED_MAPQ, INSERT, MAPQ, SPLIT_MAPQ
from pygpu.runtime.kernels import Int64s

EXTRA = bam.SECONDARY | bam.SUPPLEMENTARY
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
    return int(by_flag[..., (np.arange(FLAGS) & (having | lacking)) == having].sum())


def summarise(by_flag: Int64s, verdicts: Int64s) -> MappingSummary:
    """Take the counts by library and flag, and by library and duplicate verdict."""
    return MappingSummary(
        reads=count_flags(by_flag, 0, EXTRA),
        mapped=count_flags(by_flag, 0, EXTRA | bam.UNMAPPED),
        properly_paired=count_flags(by_flag, bam.PROPER_PAIR, EXTRA),
        duplicates=int(verdicts[:, SINGLE_DUPLICATE].sum() + 2 * verdicts[:, PAIR_DUPLICATE].sum()),
    )


def _library_size(pairs: int, distinct: int) -> int | str:
    """Solve Lander and Waterman's distinct = size x (1 - exp(-pairs / size)) for the size."""
    if not 0 < distinct < pairs:
        return ""
    low, high = float(distinct), float(pairs) ** 2
    for _ in range(100):
        size = (low + high) / 2
        low, high = (size, high) if -size * math.expm1(-pairs / size) < distinct else (low, size)
    return int(low)


def duplication_metrics(name: str, libraries: Sequence[str], by_flag: Int64s, verdicts: Int64s) -> str:
    lines = [
        "## htsjdk.samtools.metrics.StringHeader",
        f"# MarkDuplicates INPUT=[{name}] written by pygpu {__version__} in the format of Picard",
        "",
        "## METRICS CLASS\tpicard.sam.DuplicationMetrics",
        _COLUMNS.replace(" ", "\t"),
    ]
    for library, flags, counts in zip(libraries, by_flag, verdicts.tolist(), strict=True):
        mapped, unmapped = count_flags(flags, 0, EXTRA | bam.UNMAPPED), count_flags(flags, bam.UNMAPPED, 0)
        pairs = count_flags(flags, bam.FIRST, EXTRA | bam.UNMAPPED | bam.MATE_UNMAPPED)
        singles, doubles, optical = counts[SINGLE_DUPLICATE], counts[PAIR_DUPLICATE], counts[OPTICAL_DUPLICATE]
        row = [as_text(library), mapped - 2 * pairs, pairs, flags.sum() - mapped - unmapped, unmapped]
        row += [singles, doubles, optical]
        row += [f"{(singles + 2 * doubles) / max(mapped, 1):.6f}", _library_size(pairs - optical, pairs - doubles)]
        lines.append("\t".join(map(str, row)))
    return "\n".join(lines) + "\n\n"


def flagstat(by_flag: Int64s, tallies: Int64s, by_high_byte: Int64s) -> str:
    """Return what `samtools flagstat` would print. `by_high_byte` counts the records once duplicates are marked."""
    marked = np.zeros(FLAGS, np.int64)
    marked[::256] = by_high_byte

    def both(having: int, lacking: int, counts: Int64s = by_flag) -> list[int]:
        """Count the records that passed the filters, and those that failed."""
        return [count_flags(counts, having, lacking | bam.QC_FAIL), count_flags(counts, having | bam.QC_FAIL, lacking)]

    def with_shares(parts: list[int], label: str, wholes: list[int]) -> tuple[list[int], str]:
        shares = (
            f"{100 * float(np.float32(part) / np.float32(whole)):.2f}%" if whole else "N/A"
            for part, whole in zip(parts, wholes, strict=True)
        )
        return parts, f"{label} ({' : '.join(shares)})"

    total, primary, paired = both(0, 0), both(0, EXTRA), both(bam.PAIRED, EXTRA)
    split = tallies[SPLIT_MAPQ, : 2 * FAILED_MAPQ].reshape(2, -1)
    lines = [
        (total, "in total (QC-passed reads + QC-failed reads)"),
        (primary, "primary"),
        (both(bam.SECONDARY, 0), "secondary"),
        (both(bam.SUPPLEMENTARY, bam.SECONDARY), "supplementary"),
        (both(bam.DUPLICATE, 0, marked), "duplicates"),
        (both(bam.DUPLICATE, EXTRA, marked), "primary duplicates"),
        with_shares(both(0, bam.UNMAPPED), "mapped", total),
        with_shares(both(0, EXTRA | bam.UNMAPPED), "primary mapped", primary),
        (paired, "paired in sequencing"),
        (both(bam.FIRST, EXTRA), "read1"),
        (both(bam.SECOND, EXTRA), "read2"),
        with_shares(both(bam.PROPER_PAIR, EXTRA), "properly paired", paired),
        (both(bam.PAIRED, EXTRA | bam.UNMAPPED | bam.MATE_UNMAPPED), "with itself and mate mapped"),
        with_shares(both(bam.PAIRED | bam.MATE_UNMAPPED, EXTRA | bam.UNMAPPED), "singletons", paired),
        (split.sum(axis=1).tolist(), "with mate mapped to a different chr"),
        (split[:, 5:].sum(axis=1).tolist(), "with mate mapped to a different chr (mapQ>=5)"),
    ]
    return "".join(f"{passed} + {failed} {label}\n" for (passed, failed), label in lines)


def mapping_metrics(by_flag: Int64s, verdicts: Int64s, tallies: Int64s, marked: bool) -> dict[str, Any]:
    summary, paired = summarise(by_flag, verdicts), count_flags(by_flag, bam.PAIRED, EXTRA)
    inserts = np.trim_zeros(tallies[INSERT], "b")
    median = int(inserts.cumsum().searchsorted(inserts.sum() / 2)) if len(inserts) else None
    return {
        "summary": {
            **asdict(summary),
            "paired": paired,
            "failed_filters": count_flags(by_flag, bam.QC_FAIL, EXTRA),
            "duplicates": summary.duplicates if marked else None,
            "optical_duplicates": 2 * int(verdicts[:, OPTICAL_DUPLICATE].sum()) if marked else None,
            "secondary": count_flags(by_flag, bam.SECONDARY, 0),
            "supplementary": count_flags(by_flag, bam.SUPPLEMENTARY, bam.SECONDARY),
        },
        "mapq": tallies[MAPQ, : HIGHEST + 1].tolist(),
        **({"insert_size": {"median": median, "histogram": inserts.tolist()}} if paired else {}),
    }
