"""`--depth` of `pygpu map` and `pygpu gather`: the files of `pygpu depth`, from the pass that writes the alignments.

The package `depth` is imported only by a run that needs it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.errors import UsageError, as_path, check_range
from pygpu.formats.fasta.alt_contigs import find_alt_contigs
from pygpu.formats.fasta.reference import LONGEST_CONTIG, Reference
from pygpu.formats.streams.inputs import stored_size
from pygpu.runtime.backends.base import Backend

if TYPE_CHECKING:
    from pygpu.depth.while_writing import DepthMeter

ALT_CONTIGS = "ALT contigs"  # among the options that shards share


class DepthRequest(NamedTuple):
    wanted: bool
    window: int | None
    regions: Path | None

    def meter(
        self, backend: Backend, genome: Reference, output: Path, multi_mappers: str, is_alt: NDArray[np.bool_]
    ) -> AbstractContextManager[DepthMeter | None]:
        """Depth is counted by the mapper's own rule for multi-mappers, and with its ALT contigs."""
        if not self.wanted:
            return nullcontext()
        from pygpu.depth.settings import DepthSettings
        from pygpu.depth.while_writing import DepthMeter

        settings = DepthSettings(self.window, self.regions, multi_mappers=multi_mappers)
        return closing(DepthMeter(backend, settings, genome, is_alt, output))

    def meter_for_shards(
        self, backend: Backend, genome: Reference, output: Path, options: Mapping[str, str] | str
    ) -> AbstractContextManager[DepthMeter | None]:
        """Like `meter`, from the options that the shards were mapped with.

        Those of format 1 are one string, which starts with the rule for multi-mappers and names no ALT contigs.
        """
        if not self.wanted:
            return nullcontext()
        if isinstance(options, str):
            stated, is_alt = options, find_alt_contigs(genome, None, False)
        else:
            stated = options["--multi-mappers"]
            is_alt = np.isin(np.arange(len(genome.names)), json.loads(options[ALT_CONTIGS]))
        return self.meter(backend, genome, output, next(re.finditer(r"\w+", stated))[0], is_alt)

    def outdated(self, output: Path) -> list[Path]:
        """Return the files of depth that go when `output` is written anew."""
        if not output.with_suffix(".depth.json").exists():
            return []
        from pygpu.depth.while_writing import outdated_depth

        return outdated_depth(output, self.wanted)


def checked_depth(depth: bool, window: int | None, regions: str | PathLike[str] | None, is_shard: bool) -> DepthRequest:
    if not depth and (window is not None or regions is not None):
        raise UsageError("--depth-window and --depth-regions need --depth")
    if window is not None and regions is not None:
        raise UsageError("--depth-window and --depth-regions exclude each other")
    if depth and is_shard:
        raise UsageError("with --shard, give --depth to pygpu gather, which has all the records")
    check_range("depth_window", window, 1, LONGEST_CONTIG)
    bed = None if regions is None else as_path("depth_regions", regions)
    stored_size([bed] if bed else [])
    return DepthRequest(depth, window, bed)
