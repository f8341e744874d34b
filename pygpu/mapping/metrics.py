"""Counts of a run's records: as data for the report, and in the formats of Picard and samtools."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pygpu import __version__
from pygpu.formats import bam
from pygpu.mapping.duplicates import OPTICAL_DUPLICATE, PAIR_DUPLICATE, SINGLE_DUPLICATE
from pygpu.mapping.quality import HIGHEST
from pygpu.mapping.tallies import INSERT, MAPQ, SPLIT_MAPQ
from pygpu.runtime.kernels import Int64s

FLAGS = 1 << 12
_EXTRA = bam.SECONDARY | bam.SUPPLEMENTARY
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


def _count(by_flag: Int64s, having: int, lacking: int) -> int:
    return int(by_flag[..., np.arange(FLAGS) & (having | lacking) == having].sum())


def summarise(by_flag: Int64s, verdicts: Int64s) -> MappingSummary:
    """Take the counts by library and flag, and by library and duplicate verdict."""
    return MappingSummary(
        reads=_count(by_flag, 0, _EXTRA),
        mapped=_count(by_flag, 0, _EXTRA | bam.UNMAPPED),
        properly_paired=_count(by_flag, bam.PROPER_PAIR, _EXTRA),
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
        mapped, unmapped = _count(flags, 0, _EXTRA | bam.UNMAPPED), _count(flags, bam.UNMAPPED, 0)
        pairs = _count(flags, bam.FIRST, _EXTRA | bam.UNMAPPED | bam.MATE_UNMAPPED)
        singles, doubles, optical = counts[SINGLE_DUPLICATE], counts[PAIR_DUPLICATE], counts[OPTICAL_DUPLICATE]
        row = [library, mapped - 2 * pairs, pairs, flags.sum() - mapped - unmapped, unmapped, singles, doubles, optical]
        row += [f"{(singles + 2 * doubles) / max(mapped, 1):.6f}", _library_size(pairs - optical, pairs - doubles)]
        lines.append("\t".join(map(str, row)))
    return "\n".join(lines) + "\n\n"


def flagstat(by_flag: Int64s, verdicts: Int64s, tallies: Int64s, marked: int) -> str:
    """Return what `samtools flagstat` would print."""
    summary, total, paired = summarise(by_flag, verdicts), int(by_flag.sum()), _count(by_flag, bam.PAIRED, _EXTRA)
    singletons = _count(by_flag, bam.PAIRED | bam.MATE_UNMAPPED, _EXTRA | bam.UNMAPPED)

    def with_share(part: int, label: str, whole: int) -> tuple[int, str]:
        return (
            part,
            f"{label} ({f'{100 * float(np.float32(part) / np.float32(whole)):.2f}%' if whole else 'N/A'} : N/A)",
        )

    lines = [
        (total, "in total (QC-passed reads + QC-failed reads)"),
        (summary.reads, "primary"),
        (_count(by_flag, bam.SECONDARY, 0), "secondary"),
        (_count(by_flag, bam.SUPPLEMENTARY, bam.SECONDARY), "supplementary"),
        (marked, "duplicates"),
        (summary.duplicates, "primary duplicates"),
        with_share(_count(by_flag, 0, bam.UNMAPPED), "mapped", total),
        with_share(summary.mapped, "primary mapped", summary.reads),
        (paired, "paired in sequencing"),
        (paired // 2, "read1"),
        (paired // 2, "read2"),
        with_share(summary.properly_paired, "properly paired", paired),
        (_count(by_flag, bam.PAIRED, _EXTRA | bam.UNMAPPED | bam.MATE_UNMAPPED), "with itself and mate mapped"),
        with_share(singletons, "singletons", paired),
        (tallies[SPLIT_MAPQ].sum(), "with mate mapped to a different chr"),
        (tallies[SPLIT_MAPQ, 5:].sum(), "with mate mapped to a different chr (mapQ>=5)"),
    ]
    return "".join(f"{count} + 0 {label}\n" for count, label in lines)


def mapping_metrics(by_flag: Int64s, verdicts: Int64s, tallies: Int64s, marked: bool) -> dict[str, Any]:
    summary, paired = summarise(by_flag, verdicts), _count(by_flag, bam.PAIRED, _EXTRA)
    inserts = np.trim_zeros(tallies[INSERT], "b")
    median = int(inserts.cumsum().searchsorted(inserts.sum() / 2)) if len(inserts) else None
    return {
        "summary": {
            **asdict(summary),
            "paired": paired,
            "duplicates": summary.duplicates if marked else None,
            "optical_duplicates": 2 * int(verdicts[:, OPTICAL_DUPLICATE].sum()) if marked else None,
            "secondary": _count(by_flag, bam.SECONDARY, 0),
            "supplementary": _count(by_flag, bam.SUPPLEMENTARY, bam.SECONDARY),
        },
        "mapq": tallies[MAPQ, : HIGHEST + 1].tolist(),
        **({"insert_size": {"median": median, "histogram": inserts.tolist()}} if paired else {}),
    }
