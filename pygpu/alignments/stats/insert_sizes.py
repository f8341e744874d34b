"""The insert sizes of a sample's proper pairs, for its metrics. The two orientations are kept apart, as by Picard."""

import numpy as np

from pygpu.alignments.stats.counts import JUMPS, SampleCounts
from pygpu.alignments.stats.histograms import INSERT_SIZE, INWARD, JUMP_BIN, OUTWARD
from pygpu.formats import bam
from pygpu.report.parts import Json
from pygpu.runtime.kernels import Int64s


def _sizes(orientation: str, counts: Int64s, bin_width: int) -> Json:
    counts = np.trim_zeros(counts, "b")
    median = int(counts.cumsum().searchsorted(counts.sum() / 2)) * bin_width + bin_width // 2 if len(counts) else None
    return {"orientation": orientation, "median": median, "bin_width": bin_width, "histogram": counts.tolist()}


def insert_size_metrics(counts: SampleCounts) -> Json:
    """Return the member `insert_size`, if there are pairs. It is of the commoner orientation, and holds the other."""
    if not counts.by_flag[:, (np.arange(bam.FLAGS) & bam.PAIRED) != 0].any():
        return {}
    inward, bin_width = counts.histograms[INSERT_SIZE], 1
    jumps = counts.extra.get(JUMPS, np.zeros((2, 0), np.int64))
    if jumps[INWARD].any():
        shorter = np.add.reduceat(inward, np.arange(0, len(inward), JUMP_BIN))
        inward, bin_width = jumps[INWARD] + np.pad(shorter, (0, len(jumps[INWARD]) - len(shorter))), JUMP_BIN
    both = [_sizes("inward", inward, bin_width), _sizes("outward", jumps[OUTWARD], JUMP_BIN)]
    commoner, other = sorted(both, key=lambda sizes: -sum(sizes["histogram"]))
    return {"insert_size": commoner | ({"other_orientation": other} if other["histogram"] else {})}
