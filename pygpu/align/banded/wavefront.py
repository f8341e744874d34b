"""Banded Smith-Waterman on a GPU: an anti-diagonal wavefront across threads, on packed 16-bit DPX instructions.

A group of threads scores two bands at once, one in each half of a register. Each thread keeps sixteen
columns in registers and runs one row behind the thread to its left. So in one step it needs the deletion
that its left neighbour made in the step before, and the insertion that its right neighbour makes first
thing in this step. Both come by shuffle.

A half holds | score + _BIAS: 12 bits | the thread's column: 4 bits |. So a row's maximum comes with its column, and
since nothing falls below 0, one 32-bit sum serves both halves.
"""

from pygpu.align.banded.recurrence import NARROWEST_BAND, Bands, BandScoring, Ends, Sequences, converted_base
from pygpu.align.banded.trace_queue import TraceQueue, group_of
from pygpu.align.banded.walk import Matrix, walk_back
from pygpu.formats.bases import EACH_BASE, NO_BASE, PER_WORD, A, C, G, T, word_at
from pygpu.runtime.device.bits import int32, shift_right, trailing_zeros, uint32
from pygpu.runtime.device.blocks import block_thread, shared
from pygpu.runtime.device.spans import Span, part_from, stack, store_four
from pygpu.runtime.device.subwarps import strided_range, subwarp_sync, thread_rank
from pygpu.runtime.device.unsigned_simd import halves_add_max, halves_max3, permute_bytes
from pygpu.runtime.device.warps import WARP, shuffle_down, shuffle_up, shuffle_xor, warp_max
from pygpu.runtime.kernels import Int16s, Int32s, inlined, kernel, portable

WARP_BANDS = 2 * WARP  # of the narrowest width
_COLUMNS, _COLUMN_BITS = NARROWEST_BAND, 4
_BIAS = 1536  # more than a mismatch can cost, or a gap of two bases
_BOTH = 0x10001  # times a number, gives it in both halves
_FLOOR = (_BIAS << _COLUMN_BITS) * _BOTH
_LAST_ROW = 0xFFF
_BLOCK = 128  # threads
_CODES = 8  # the low three bits of a query's code tell A, C, G, T and NO_BASE apart
_LOW_CODE_BITS = (_CODES - 1) * EACH_BASE
_TABLE_ROOM = 2 * _CODES * _BLOCK
_EACH_BASE = EACH_BASE >> 32


@portable
def _query_word(sequences: Sequences, query: int, length: int, row: int) -> int:
    """Return the low three bits of the bases from a row on, with those of NO_BASE after the query."""
    after = shift_right(-1, 4 * max(length - row, 0)) if length - row < PER_WORD else 0
    return (word_at(sequences.queries, query + min(row, length)) | after) & _LOW_CODE_BITS


@portable
def _gather_bits(codes: int, bit: int) -> int:
    """Gather one bit of eight codes in the highest byte. `bit` is 0, 1 or 2."""
    pairs = uint32(uint32(uint32(codes) & uint32(_EACH_BASE << bit)) * uint32(9))
    return uint32(uint32(pairs & uint32(0x18181818 << bit)) * uint32(0x208208 >> bit))


@portable
def _with_plane(plane: int, word: int, bit: int) -> int:
    """Shift one bit of each of a word's bases into the low end of a bit plane."""
    return permute_bytes(permute_bytes(_gather_bits(word, bit), _gather_bits(word >> 32, bit), 0x73), plane, 0x5410)


@portable
def _with_planes(planes: tuple[int, int, int], word: int) -> tuple[int, int, int]:
    """The planes are the two low bits of each code, and whether it is none of A, C, G and T."""
    others = (word | (word >> 1)) >> 2
    return _with_plane(planes[0], word, 0), _with_plane(planes[1], word, 1), _with_plane(planes[2], others, 0)


@portable
def _tabulate(table: Span, first: int, planes: tuple[int, int, int], converted: int) -> None:
    """Give each base a bit for each of 31 targets that it matches, from the highest bit down."""
    odd, high, plain = planes[0], planes[1], uint32(~planes[2] & uint32(0xFFFFFFFE))
    is_c, is_g = uint32(plain & odd & ~high), uint32(plain & ~odd & high)
    table[first + A * _BLOCK] = uint32(plain & ~odd & ~high) | (is_g if converted == A else uint32(0))
    table[first + C * _BLOCK], table[first + G * _BLOCK] = is_c, is_g
    table[first + T * _BLOCK] = uint32(plain & odd & high) | (is_c if converted == T else uint32(0))


@portable
def _move(points: int, columns: int) -> int:
    """Return what a 32-bit sum must add, to change both halves by so many points and columns."""
    return uint32((points * _COLUMNS + columns) * _BOTH)


@portable
def _ranked(row_best: int, half: int, row: int, last_row: int, bonus: int) -> int:
    """Put the row between a half's score and its column, so that the largest value follows the tie rule."""
    twice = permute_bytes(row_best, 0, 0x3232 if half else 0x1010)
    ranked = uint32(uint32(twice & uint32(0xFFF0000F)) | uint32((_LAST_ROW - row) << _COLUMN_BITS))
    return uint32(ranked + uint32(bonus << 20)) if row == last_row else ranked


@portable
def _four_from(cells: Span, first: int) -> tuple[int, int, int, int]:
    return uint32(cells[first]), uint32(cells[first + 1]), uint32(cells[first + 2]), uint32(cells[first + 3])


@inlined
def _fill_row(
    cells: Span, insertions: Span, deletion: int, flags: int, ambiguous: int, has_right: bool, scoring: BandScoring
) -> tuple[int, int]:
    """Bring a thread's columns down one row. Return the deletion that leaves them, and their maximum.

    Each half of `flags` has a bit for each column that matches, from the highest down, and each of `ambiguous` is 1 for
    NO_BASE. A deletion is never below the score 0, which so is every cell's floor.
    """
    gap_first, gap_next, last = -scoring.gap_open - scoring.gap_extend, -scoring.gap_extend, _COLUMNS - 1
    reward, spared = scoring.match + scoring.mismatch, uint32((scoring.mismatch - scoring.ambiguous) * _COLUMNS)
    mismatch = uint32(_move(-scoring.mismatch, 0) + ambiguous * spared)
    one = uint32(min(scoring.match, 1))  # a product with it moves a sum off the units that the maxima keep busy
    from_right = row_best = uint32(0)
    for column in range(_COLUMNS):
        # One shift serves five columns, since a flag may stand for any power of two up to the scores' unit.
        power = (last - column) % 5
        matched = uint32(flags >> uint32(last - column - power)) & uint32(_BOTH << power)
        rewarded = uint32(cells[column] + uint32(matched) * int32(reward * (_COLUMNS >> power)))
        diagonal = uint32(rewarded * one + mismatch)
        insertion = uint32(insertions[(column + 1) & last]) if column < last else from_right
        cells[column] = cell = halves_max3(diagonal, insertion, deletion)
        right, left = ((column + 1) & last) - column, ((column - 1) & last) - column
        floor = _FLOOR + (column + right) * _BOTH
        deletion = halves_max3(cell + _move(gap_first, right), deletion + _move(gap_next, right), floor)
        extension = ((gap_next * _COLUMNS + left) & 0xFFFF) * _BOTH
        insertions[column] = halves_add_max(insertion, extension, cell + _move(gap_first, left))
        if column & 1:
            row_best = halves_max3(row_best, cells[column - 1], cell)
        if column == 0:
            from_right = uint32(shuffle_down(insertions[0], 1))
            from_right = from_right if has_right else uint32(_FLOOR)
    return deletion, row_best


@inlined
def _fill(
    sequences: Sequences,
    bands: Bands,
    a: int,
    b: int,
    group_bits: int,
    scoring: BandScoring,
    matrix: Span,
    keeps_matrix: bool,
) -> tuple[int, int]:
    """Return the best `_ranked` cell of this thread's columns, in the bands a and b. The whole warp must call it.

    A row of the matrix has the first four columns of every group, then the next four, and so on.
    """
    group, lane = int32(1 << group_bits), int32(thread_rank())
    rank = int32(lane & (group - 1))
    length_a, length_b = int32(bands.length[a]), int32(bands.length[b])
    query_a, query_b = bands.query[a], bands.query[b]
    target_a, target_b = bands.low[a] + _COLUMNS * rank, bands.low[b] + _COLUMNS * rank
    converted_a = int32(converted_base(sequences.ga_start, bands.low[a]))
    converted_b = int32(converted_base(sequences.ga_start, bands.low[b]))
    rows, blank = warp_max(max(length_a, length_b)), (uint32(0), uint32(0), uint32(0))
    planes_a = _with_planes(blank, word_at(sequences.targets, target_a - rank))
    planes_b = _with_planes(blank, word_at(sequences.targets, target_b - rank))
    table, table_a = shared(uint32(0), _TABLE_ROOM), int32(block_thread())
    table_b = int32(table_a + _CODES * _BLOCK)
    table[table_a + (NO_BASE & 7) * _BLOCK] = table[table_b + (NO_BASE & 7) * _BLOCK] = 1

    cells, insertions = stack(uint32(0), _COLUMNS), stack(uint32(0), _COLUMNS)
    for column in range(_COLUMNS):
        cells[column] = insertions[column] = 0
    bonus, deletion = int32(scoring.end_bonus), uint32(_FLOOR)
    lowest_with_right = int32(_LAST_ROW if rank == group - 1 else 1)  # the first row that an insertion enters
    best_a = best_b = uint32(0)
    bases_a = bases_b = 0

    step, last_step = int32(0), int32(rows + group - 1)
    while step < last_step:
        row = int32(step - rank)
        if (step & 15) == 0:
            bases_a = _query_word(sequences, query_a, length_a, row)
            bases_b = _query_word(sequences, query_b, length_b, row)
            planes_a = _with_planes(planes_a, word_at(sequences.targets, target_a + min(row, length_a) + PER_WORD))
            planes_b = _with_planes(planes_b, word_at(sequences.targets, target_b + min(row, length_b) + PER_WORD))
            _tabulate(table, table_a, planes_a, converted_a)
            _tabulate(table, table_b, planes_b, converted_b)
        if row == 0:  # what the steps before it made has no meaning
            for column in range(_COLUMNS):
                cells[column], insertions[column] = _FLOOR + _move(bonus, column), _FLOOR
            best_a = best_b = uint32(0)
        pause = int32(step + 1) if step < group - 1 else min(last_step, int32((step | 15) + 1))
        while step < pause:
            entry_a = uint32(table[int32(table_a + shift_right(bases_a, 60) * _BLOCK)])
            entry_b = uint32(table[int32(table_b + shift_right(bases_b, 60) * _BLOCK)])
            flags = permute_bytes(entry_a << uint32(step & 15), entry_b << uint32(step & 15), 0x7632)
            ambiguous = permute_bytes(entry_a, entry_b, 0x5410) & uint32(_BOTH)
            has_right = row >= lowest_with_right
            deletion, row_best = _fill_row(cells, insertions, deletion, flags, ambiguous, has_right, scoring)
            deletion = uint32(shuffle_up(deletion, 1))
            deletion = deletion if rank else uint32(_FLOOR)
            best_a = max(best_a, _ranked(row_best, 0, row, int32(length_a - 1), bonus))
            best_b = max(best_b, _ranked(row_best, 1, row, int32(length_b - 1), bonus))
            if keeps_matrix and 0 <= row < rows:
                for four in range(0, _COLUMNS, 4):
                    place = (
                        row * _COLUMNS * WARP
                        + ((_COLUMNS * rank + four) * (WARP >> group_bits))
                        + 4 * (lane >> group_bits)
                    )
                    store_four(matrix, place, _four_from(cells, four))
            bases_a, bases_b, step, row = bases_a << 4, bases_b << 4, int32(step + 1), int32(row + 1)
    return best_a, best_b


@portable
def _store(ends: Ends, band: int, ranked: int, rank: int, group: int, wanted: bool) -> None:
    """Write a band's end. Among the group's threads that have the best score and row, the last has the column."""
    best, distance = int32(ranked >> 4), int32(1)
    while distance < group:
        best, distance = max(best, shuffle_xor(best, distance)), int32(distance << 1)
    column, distance = int32(_COLUMNS * rank + (ranked & 15) if int32(ranked >> 4) == best else 0), int32(1)
    while distance < group:
        column, distance = max(column, shuffle_xor(column, distance)), int32(distance << 1)
    if wanted and rank == 0:
        ends.score[band], ends.column[band] = (best >> 16) - _BIAS, column
        ends.row[band] = _LAST_ROW - (best & _LAST_ROW)


@kernel(only="cuda", width=_BLOCK, subwarp=WARP)
def score_wavefront(
    warp: int, sequences: Sequences, bands: Bands, count: int, width: int, scoring: BandScoring, ends: Ends
) -> None:
    """Write the best score and its cell for as many bands as fill a warp. recurrence.py has the tie rule."""
    group_bits = trailing_zeros(width) - _COLUMN_BITS
    band, group = ((warp * WARP + thread_rank()) >> group_bits) << 1, int32(1 << group_bits)
    a, b = min(band, count - 1), min(band + 1, count - 1)
    best_a, best_b = _fill(sequences, bands, a, b, group_bits, scoring, stack(uint32(0), 1), False)
    _store(ends, a, best_a, int32(thread_rank() & (group - 1)), group, band < count)
    _store(ends, b, best_b, int32(thread_rank() & (group - 1)), group, band < count)


@kernel(only="cuda", width=_BLOCK, subwarp=WARP)
def trace_wavefront(
    worker: int,
    workers: int,
    groups: int,
    sequences: Sequences,
    queue: TraceQueue,
    scoring: BandScoring,
    room: int,
    cells: Int16s,
    cigar: Int32s,
) -> None:
    """Trace a warp's share of the groups of bands that fill one, each in the same `room` of the `cells`."""
    for group in range(worker, groups, workers):
        group_bits, first, size = group_of(queue, group, WARP_BANDS, 1)
        band = (thread_rank() >> group_bits) << 1
        a, b = queue.members[first + min(band, size - 1)], queue.members[first + min(band + 1, size - 1)]
        _fill(sequences, queue.bands, a, b, group_bits, scoring, part_from(cells, worker * room, uint32(0)), True)
        subwarp_sync()
        for band in strided_range(0, size):
            origin, four_step = worker * room + 8 * (band >> 1) + (band & 1), (4 * WARP_BANDS) >> group_bits
            matrix = Matrix(cells, origin, _COLUMNS * WARP_BANDS, four_step, 2, _COLUMN_BITS, _BIAS)
            walk_back(sequences, queue, queue.members[first + band], _COLUMNS << group_bits, scoring, matrix, cigar)
        subwarp_sync()
