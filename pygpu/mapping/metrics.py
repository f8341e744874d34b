"""Counts of a run's records, and Picard's duplication metrics file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pygpu import __version__
from pygpu.formats import bam
from pygpu.mapping.duplicates import OPTICAL_DUPLICATE, PAIR_DUPLICATE, SINGLE_DUPLICATE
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
