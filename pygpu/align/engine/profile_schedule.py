"""Share out the work of profiles.py."""

import numpy as np

from pygpu.align.engine import query_profile
from pygpu.align.engine.arrays import Coded
from pygpu.align.engine.params import PAD, Rules, rules_of
from pygpu.align.engine.parts import gpu_scratch, lanes_of, parts_of
from pygpu.align.engine.query_profile import CPU_SEGMENT, GPU_SEGMENT, GPU_TEAM, GPU_TEAMS, Runs, Tracks
from pygpu.align.scoring.scheme import Scheme
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, Scores
from pygpu.runtime.device.simd_elements import aligned
from pygpu.runtime.kernels import Int32s, Int64s

_GPU_RUNS_AT_ONCE = 16_384  # about twice the teams that a large card holds
_CPU_ROWS = 2048  # that a thread takes at once, so that their border stays in the cache


class _Side:
    """A set of sequences, longest first."""

    def __init__(self, backend: Backend, sequences: Coded, stride: int) -> None:
        lengths = backend.xp.diff(sequences.offsets)
        self.sequences, self.stride, self.numbers = sequences, stride, backend.order(-lengths)
        self.lengths = lengths[self.numbers]
        self.count, self.letters = len(lengths), int(lengths.sum())


def _tracks(backend: Backend, side: _Side, chosen: slice, bundles: int, segment: int, team: int) -> Tracks:
    """Deal the sequences out to the tracks, to and fro."""
    lanes, numbers = lanes_of(backend), side.numbers[chosen]
    count, tracks = len(numbers), bundles * lanes
    turn, seat = np.divmod(np.arange(count), tracks)
    track = np.where(turn & 1, tracks - 1 - seat, seat)
    segments = np.zeros((turn[-1] + 2, tracks), np.int64)
    segments[turn + 1, track] = -(-backend.to_host(side.lengths[chosen]) // segment)
    before = segments.cumsum(axis=0)
    first_tiles = np.append(0, np.cumsum(-(-before[-1].reshape(bundles, lanes).max(axis=1) // team)))
    firsts = (first_tiles[track // lanes] * team + before[turn, track]) * lanes + track % lanes
    size = int(first_tiles[-1]) * team * lanes
    codes, continues = aligned(backend, size * segment), aligned(backend, size)
    codes[:], continues[:], owners = PAD, 0, backend.xp.full(size, -1, np.int32)
    laid = Tracks(codes, owners, continues, backend.to_device(first_tiles), bundles, side.stride)
    query_profile.lay_track(backend, count, side.sequences, numbers, backend.to_device(firsts), segment, lanes, laid)
    return laid


def _on_gpu(backend: Backend, columns: _Side, rows: _Side, rules: Rules, scores: Int32s) -> None:
    """Take enough bundles to fill the card, and for the longest run to end before the others do."""
    longest = int(rows.lengths[0])
    wanted, fitting = -(-_GPU_RUNS_AT_ONCE * longest // rows.letters), 1 + gpu_scratch(backend) // (16 * longest)
    bundles = min(-(-columns.count // 2), wanted, fitting)
    tracks = _tracks(backend, columns, slice(None), bundles, GPU_SEGMENT, GPU_TEAM)
    sweep = query_profile.sweep_by_ones if rules.gap_extend == 1 else query_profile.sweep
    for part in parts_of(backend, rows.lengths, 8 * bundles):
        numbers = rows.numbers[part.items]
        runs = Runs(rows.sequences, numbers, part.places, len(numbers), 1, part.size, rows.stride)
        border = aligned(backend, 4 * bundles * part.size)
        teams = -(-runs.total // GPU_TEAMS) * GPU_TEAMS * bundles
        sweep(backend, teams, tracks, runs, rules, Scores(0), border, scores)
        del border  # before the next is made


def _on_cpu(backend: Backend, columns: _Side, rows: _Side, rules: Rules, scores: Int32s) -> None:
    together = max(1, _CPU_ROWS * rows.count // rows.letters)
    starts: Int64s = backend.offsets(rows.lengths)[0][:-1]
    places = starts - starts[np.arange(rows.count) // together * together]
    runs = Runs(rows.sequences, rows.numbers, places, rows.count, together, 0, rows.stride)
    border_size = 2 * CPU_SIMD_WIDTH * int((places + rows.lengths).max())

    def sweep(bundles: slice) -> None:
        chosen, count = (
            slice(bundles.start * CPU_SIMD_WIDTH, bundles.stop * CPU_SIMD_WIDTH),
            bundles.stop - bundles.start,
        )
        tracks, border = _tracks(backend, columns, chosen, count, CPU_SEGMENT, 1), aligned(backend, border_size)
        query_profile.sweep(backend, -(-rows.count // together) * count, tracks, runs, rules, Scores(0), border, scores)

    parts = parts_of(backend, columns.lengths[::CPU_SIMD_WIDTH], 2 * CPU_SIMD_WIDTH)
    list(backend.map(sweep, (part.items for part in parts)))


def sweep_all(backend: Backend, queries: Coded, targets: Coded, scheme: Scheme) -> Int32s:
    """Return the local scores, query by query. One above `safe_score` may be too low."""
    columns, rows = _Side(backend, queries, len(targets.offsets) - 1), _Side(backend, targets, 1)
    scores = backend.zeros(columns.count * rows.count, np.int32)
    on_cpu = backend.name == "cpu"
    if (columns.count < rows.count) == on_cpu:  # a CPU needs many sequences to fill its lanes, and a GPU its teams
        columns, rows, scheme = rows, columns, scheme._replace(matrix=scheme.matrix.T)
    if columns.letters and rows.letters:
        (_on_cpu if on_cpu else _on_gpu)(backend, columns, rows, rules_of(backend, scheme), scores)
    return scores
