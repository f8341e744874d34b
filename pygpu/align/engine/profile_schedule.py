"""Lay two sets of sequences out for the kernels of query_profile.py, and launch them."""

import numpy as np

from pygpu.align.engine import query_profile
from pygpu.align.engine.arrays import Coded
from pygpu.align.engine.params import PAD, DpParams, dp_params
from pygpu.align.engine.parts import gpu_scratch, parts_of, simd_width_of
from pygpu.align.engine.query_profile import (
    CPU_SEGMENT,
    GPU_SEGMENT,
    GPU_SUBWARP,
    GPU_SUBWARPS_PER_BLOCK,
    Channels,
    RowSequences,
)
from pygpu.align.scoring.scheme import Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores
from pygpu.runtime.device.simd_elements import aligned
from pygpu.runtime.kernels import Int32s, Int64s

_GPU_SUBWARPS_AT_ONCE = 16_384  # about twice as many as a large card holds
_CPU_ROWS = 2048  # that a thread takes at once, so that their border stays in the cache


class _SortedSet:
    """A set of sequences, longest first."""

    def __init__(self, backend: Backend, sequences: Coded, stride: int) -> None:
        lengths = backend.xp.diff(sequences.offsets)
        self.sequences, self.stride, self.numbers = sequences, stride, backend.order(-lengths)
        self.lengths = lengths[self.numbers]
        self.count, self.letters = len(lengths), int(lengths.sum())


def _channels(backend: Backend, side: _SortedSet, chosen: slice, groups: int, segment: int, subwarp: int) -> Channels:
    """Deal the chosen sequences out to the channels, to and fro, so that the channels are about equally long."""
    elements, numbers = simd_width_of(backend), side.numbers[chosen]
    count, channels = len(numbers), groups * elements
    turn, seat = np.divmod(np.arange(count), channels)
    channel = np.where(turn & 1, channels - 1 - seat, seat)
    segments = np.zeros((turn[-1] + 2, channels), np.int64)
    segments[turn + 1, channel] = -(-backend.to_host(side.lengths[chosen]) // segment)
    before = segments.cumsum(axis=0)
    first_tiles = np.append(0, np.cumsum(-(-before[-1].reshape(groups, elements).max(axis=1) // subwarp)))
    firsts = (first_tiles[channel // elements] * subwarp + before[turn, channel]) * elements + channel % elements
    size = int(first_tiles[-1]) * subwarp * elements
    codes, continues = aligned(backend, size * segment), aligned(backend, size)
    codes[:], continues[:], owners = PAD, 0, backend.xp.full(size, -1, np.int32)
    laid = Channels(codes, owners, continues, backend.to_device(first_tiles), groups, side.stride)
    query_profile.fill_channel(
        backend, count, side.sequences, numbers, backend.to_device(firsts), segment, elements, laid
    )
    return laid


def _on_gpu(backend: Backend, columns: _SortedSet, rows: _SortedSet, params: DpParams, scores: Int32s) -> None:
    """Take enough SIMD groups to fill the card, and for the longest row sequence to finish no later than the rest."""
    longest = int(rows.lengths[0])
    wanted, fitting = -(-_GPU_SUBWARPS_AT_ONCE * longest // rows.letters), 1 + gpu_scratch(backend) // (16 * longest)
    groups = min(-(-columns.count // 2), wanted, fitting)
    channels = _channels(backend, columns, slice(None), groups, GPU_SEGMENT, GPU_SUBWARP)
    kernel = query_profile.score_by_profile_extend_1 if params.gap_extend == 1 else query_profile.score_by_profile
    for part in parts_of(backend, rows.lengths, 8 * groups):
        numbers = rows.numbers[part.items]
        row_set = RowSequences(rows.sequences, numbers, part.places, len(numbers), 1, part.size, rows.stride)
        border = aligned(backend, 4 * groups * part.size)
        subwarps = -(-row_set.total // GPU_SUBWARPS_PER_BLOCK) * GPU_SUBWARPS_PER_BLOCK * groups
        kernel(backend, subwarps, channels, row_set, params, Scores(0), border, scores)
        del border  # before the next is made


def _on_cpu(backend: Backend, columns: _SortedSet, rows: _SortedSet, params: DpParams, scores: Int32s) -> None:
    per_subwarp = max(1, _CPU_ROWS * rows.count // rows.letters)
    starts: Int64s = backend.offsets(rows.lengths)[0][:-1]
    places = starts - starts[np.arange(rows.count) // per_subwarp * per_subwarp]
    row_set = RowSequences(rows.sequences, rows.numbers, places, rows.count, per_subwarp, 0, rows.stride)
    border_size = 2 * CPU_SIMD_WIDTH * int((places + rows.lengths).max())

    def score_groups(groups: slice) -> None:
        chosen = slice(groups.start * CPU_SIMD_WIDTH, groups.stop * CPU_SIMD_WIDTH)
        count = groups.stop - groups.start
        channels, border = _channels(backend, columns, chosen, count, CPU_SEGMENT, 1), aligned(backend, border_size)
        query_profile.score_by_profile(
            backend, -(-rows.count // per_subwarp) * count, channels, row_set, params, Scores(0), border, scores
        )

    parts = parts_of(backend, columns.lengths[::CPU_SIMD_WIDTH], 2 * CPU_SIMD_WIDTH)
    list(backend.map(score_groups, (part.items for part in parts)))


def score_all_int16(backend: Backend, queries: Coded, targets: Coded, scheme: Scheme) -> Int32s:
    """Return the local scores, query by query. One above `safe_score` may be too low."""
    columns, rows = _SortedSet(backend, queries, len(targets.offsets) - 1), _SortedSet(backend, targets, 1)
    scores = backend.zeros(columns.count * rows.count, np.int32)
    on_cpu = backend.name == "cpu"
    # The larger set fills a CPU's SIMD elements (the columns), and a GPU's sub-warps (the rows).
    if (columns.count < rows.count) == on_cpu:
        columns, rows, scheme = rows, columns, scheme._replace(matrix=scheme.matrix.T)
    if columns.letters and rows.letters:
        (_on_cpu if on_cpu else _on_gpu)(backend, columns, rows, dp_params(backend, scheme), scores)
    return scores
