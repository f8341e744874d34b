"""The options of a measurement of depth, and the windows that they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pygpu.depth.coverage import DepthScope
from pygpu.depth.weights import MULTI_MAPPERS, DepthRules
from pygpu.depth.windows import fixed_windows
from pygpu.errors import InputError, UsageError, check_choice, check_range, check_share
from pygpu.formats.bed import Intervals, read_bed
from pygpu.formats.fasta.reference import LONGEST_CONTIG, Reference
from pygpu.pileup.filters import ReadFilters
from pygpu.report.parts import Json
from pygpu.run_log import warn
from pygpu.runtime.kernels import Int64s

DEFAULT_WINDOW = 1000


@dataclass(frozen=True)
class DepthSettings:
    """As the keywords of `measure_depth`, which must have these defaults too."""

    window: int | None = None
    regions: Path | None = None
    min_mapq: int = 0
    exclude_flags: int = 1796
    include_flags: int = 0
    mate_overlaps: str = "once"
    multi_mappers: str = "best"
    gc_normalisation: str = "median"
    max_n: float = 0.1
    control: Path | None = None

    def __post_init__(self) -> None:
        check_range("window", self.window, 1, LONGEST_CONTIG)
        check_range("min_mapq", self.min_mapq, 0, 255)
        check_range("exclude_flags", self.exclude_flags, 0, 0xFFFF)
        check_range("include_flags", self.include_flags, 0, 0xFFFF)
        check_choice("mate_overlaps", self.mate_overlaps, ("once", "twice"))
        check_choice("multi_mappers", self.multi_mappers, MULTI_MAPPERS)
        check_choice("gc_normalisation", self.gc_normalisation, ("median", "mean", "none"))
        check_share("max_n", self.max_n)
        if self.window is not None and self.regions is not None:
            raise UsageError("give a window or regions, not both")

    def rules(self) -> DepthRules:
        filters = ReadFilters(self.min_mapq, self.exclude_flags, self.include_flags)
        return DepthRules(filters, MULTI_MAPPERS.index(self.multi_mappers), self.mate_overlaps == "once")

    def reported(self) -> Json:
        return {
            "window": None if self.regions else self.window or DEFAULT_WINDOW,
            "regions": self.regions and self.regions.name,
            "min_mapq": self.min_mapq,
            "multi_mappers": self.multi_mappers,
            "gc_normalisation": self.gc_normalisation,
            "control": self.control and self.control.name,
        }

    def windows(self, reference: Reference, files: Sequence[tuple[str, Int64s]]) -> tuple[Intervals, list[str]]:
        """Return the windows, on contigs that every file lists, and their names if they are regions.

        A file is its name, and the reference's number for each contig of its header.
        """
        (first, contigs), names = files[0], list[str]()
        if self.regions:
            windows, names = read_bed(self.regions, reference)
        else:
            windows = fixed_windows(reference, contigs, self.window or DEFAULT_WINDOW)
        present = np.unique(windows.contig if self.regions else contigs)
        for name, listed in files:
            if len(missing := present[~np.isin(present, listed)]):
                raise InputError(
                    f"{name} was made against another reference than {self.regions or first}: "
                    f"it lacks the contig {reference.names[missing[0]]}"
                )
        if not self.regions and (unlisted := len(reference.names) - len(contigs)):
            warn("%s does not list %s of the reference's contigs, which are left out", first, unlisted)
        return windows, names

    def scope(self, reference: Reference, windows: Intervals, is_alt: NDArray[np.bool_]) -> DepthScope:
        """If all windows lie on ALT contigs, those are what the user wants measured, and are like any others."""
        return DepthScope(reference, windows, bool(self.regions), is_alt & ~is_alt[windows.contig].all())
