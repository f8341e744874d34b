"""Banded Smith-Waterman on the CPU, by inter-sequence SIMD (Rognes 2011): one band in each element of a vector.

The elements are bytes where the scores fit, and otherwise have 16 bits. Subtraction stops at 0, as a local score does.
"""

from pygpu.align.banded.recurrence import (
    LONGEST_QUERY,
    NARROWEST_BAND,
    WIDEST_BAND,
    Bands,
    BandScoring,
    Ends,
    Sequences,
    converted_base,
)
from pygpu.align.banded.trace_queue import TraceQueue, group_of
from pygpu.align.banded.walk import Matrix, walk_back
from pygpu.formats.bases import PER_WORD, A, C, G, T, word_at
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH, add
from pygpu.runtime.device.simd_elements import if_equal, simd_width, vectors_from
from pygpu.runtime.device.spans import Span, prefetch, stack
from pygpu.runtime.device.unsigned_simd import (
    VECTOR_BYTES,
    Vector,
    bit_and,
    element_of,
    narrowed,
    repeated,
    subtract_or_zero,
    unsigned_max,
    zero_vector,
)
from pygpu.runtime.kernels import Int16s, Int32s, inlined, kernel, portable

_QUERY_ROOM = LONGEST_QUERY + PER_WORD
_TARGET_ROOM = _QUERY_ROOM + WIDEST_BAND
_BAND_ROOM = WIDEST_BAND + 1
_HIGHEST_BYTE = 255
_LINE_WORDS = 8  # of the cache


@portable
def _matched_bases(codes: Vector, unit: int, by_c: Vector, by_g: Vector) -> Vector:
    """Turn each code, which is given times `unit`, into a set with a bit for each base that it matches."""
    bases = if_equal(codes, repeated(codes, A * unit), repeated(codes, 1 << A), repeated(codes, 0))
    bases = if_equal(codes, repeated(codes, C * unit), by_c, bases)
    bases = if_equal(codes, repeated(codes, G * unit), by_g, bases)
    return if_equal(codes, repeated(codes, T * unit), repeated(codes, 1 << T), bases)


@portable
def _transpose(words: Span, starts: Span, lengths: Span, longest: int, by_c: Vector, by_g: Vector, sets: Span) -> None:
    """Give element e of sets[i] the `_matched_bases` of position starts[e] + i. Past lengths[e] they may be any."""
    gathered, elements = stack(0, VECTOR_BYTES), simd_width(by_c)
    for place in range(0, longest, PER_WORD):
        for element in range(elements):
            position = starts[element] + min(place, lengths[element])
            gathered[element] = word_at(words, position)
            prefetch(words, (position >> 4) + _LINE_WORDS)  # this also keeps the compiler from slow gather instructions
        for base in range(0, PER_WORD, 2):
            two = narrowed(by_c, gathered, 56 - 4 * base)
            sets[place + base] = _matched_bases(bit_and(two, repeated(two, 0xF0)), 16, by_c, by_g)
            sets[place + base + 1] = _matched_bases(bit_and(two, repeated(two, 0x0F)), 1, by_c, by_g)


@portable
def _load_bands(
    zero: Vector, sequences: Sequences, bands: Bands, members: Span, width: int, queries: Span, targets: Span
) -> tuple[int, Vector]:
    """Transpose the bases of a band for each element. Return the longest query's length, and those of all."""
    starts, lengths = stack(0, VECTOR_BYTES), stack(0, VECTOR_BYTES)
    conversions, rows = stack(0, VECTOR_BYTES), 0
    for element in range(simd_width(zero)):
        starts[element], lengths[element] = bands.query[members[element]], bands.length[members[element]]
        rows = max(rows, lengths[element])
    by_c, by_g, query_lengths = repeated(zero, 1 << C), repeated(zero, 1 << G), narrowed(zero, lengths, 0)
    _transpose(sequences.queries, starts, lengths, rows, by_c, by_g, queries)
    for element in range(simd_width(zero)):
        starts[element], lengths[element] = bands.low[members[element]], lengths[element] + width
        conversions[element] = converted_base(sequences.ga_start, starts[element])
    converted = narrowed(zero, conversions, 0)
    by_c = if_equal(converted, repeated(zero, T), repeated(zero, (1 << C) | (1 << T)), by_c)
    by_g = if_equal(converted, repeated(zero, A), repeated(zero, (1 << G) | (1 << A)), by_g)
    _transpose(sequences.targets, starts, lengths, rows + width, by_c, by_g, targets)
    return rows, query_lengths


@inlined
def _fill(
    zero: Vector,
    sequences: Sequences,
    bands: Bands,
    members: Span,
    width: int,
    scoring: BandScoring,
    matrix: Span,
    keeps_matrix: bool,
) -> tuple[Vector, Vector, Vector]:
    """Return the best score of the band members[e] in element e, then its row, and the columns to its right."""
    queries, targets = stack(zero, _QUERY_ROOM), stack(zero, _TARGET_ROOM)
    rows, rows_left = _load_bands(zero, sequences, bands, members, width, queries, targets)
    one, bonus = repeated(zero, 1), repeated(zero, scoring.end_bonus)
    reward = repeated(zero, scoring.match + scoring.mismatch)
    gap_first, gap_next = repeated(zero, scoring.gap_open + scoring.gap_extend), repeated(zero, scoring.gap_extend)
    cells, insertions = stack(zero, _BAND_ROOM), stack(zero, _BAND_ROOM)
    for column in range(width + 1):
        cells[column], insertions[column] = bonus, zero
    best = best_row = best_to_right = zero
    for row in range(rows):
        base = if_equal(rows_left, zero, zero, queries[row])
        mismatch = if_equal(base, zero, repeated(zero, scoring.ambiguous), repeated(zero, scoring.mismatch))
        deletion = row_best = to_right = zero
        for column in range(width):
            gain = if_equal(bit_and(base, targets[row + column]), zero, zero, reward)
            insertion = insertions[column + 1]
            # A deletion never gains by opening after a deletion, so the next one need not wait for this cell.
            undeleted = unsigned_max(subtract_or_zero(add(cells[column], gain), mismatch), insertion)
            cells[column] = cell = unsigned_max(undeleted, deletion)
            deletion = unsigned_max(subtract_or_zero(deletion, gap_next), subtract_or_zero(undeleted, gap_first))
            insertions[column] = unsigned_max(subtract_or_zero(insertion, gap_next), subtract_or_zero(cell, gap_first))
            row_best = unsigned_max(row_best, cell)
            to_right = if_equal(row_best, cell, zero, add(to_right, one))
            if keeps_matrix:
                matrix[row * width + column] = cell
        higher = unsigned_max(best, add(row_best, if_equal(rows_left, one, bonus, zero)))
        best_row = if_equal(higher, best, best_row, repeated(zero, row))
        best_to_right = if_equal(higher, best, best_to_right, to_right)
        best, rows_left = higher, subtract_or_zero(rows_left, one)
    return best, best_row, best_to_right


@portable
def _score(
    zero: Vector,
    sequences: Sequences,
    bands: Bands,
    first: int,
    last: int,
    width: int,
    scoring: BandScoring,
    ends: Ends,
) -> None:
    """Score the bands from `first` up to `last`, a vector at a time."""
    members, found = stack(0, VECTOR_BYTES), stack(zero, 3)
    while first < last:
        for element in range(simd_width(zero)):
            members[element] = min(first + element, last - 1)
        found[0], found[1], found[2] = _fill(zero, sequences, bands, members, width, scoring, found, False)
        for element in range(min(simd_width(zero), last - first)):
            ends.score[first], ends.row[first] = element_of(found, 0, element), element_of(found, 1, element)
            ends.column[first], first = width - 1 - element_of(found, 2, element), first + 1


@kernel(grain=16, only="cpu")
def score_vectors(
    group: int, sequences: Sequences, bands: Bands, count: int, width: int, scoring: BandScoring, ends: Ends
) -> None:
    """Write the best score and its cell for the VECTOR_BYTES bands of a group. recurrence.py has the tie rule."""
    first, last, longest = group * VECTOR_BYTES, min(count, (group + 1) * VECTOR_BYTES), 0
    for band in range(first, last):
        longest = max(longest, bands.length[band])
    if scoring.match * longest + scoring.end_bonus + max(scoring.end_bonus, scoring.mismatch) <= _HIGHEST_BYTE:
        _score(zero_vector(8), sequences, bands, first, last, width, scoring, ends)
    else:
        _score(zero_vector(16), sequences, bands, first, last, width, scoring, ends)


@kernel(grain=1, only="cpu")
def trace_vectors(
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
    """Trace a worker's share of the groups of CPU_SIMD_WIDTH bands, each in the same `room` of the `cells`."""
    members, zero = stack(0, CPU_SIMD_WIDTH), zero_vector(16)
    vectors = vectors_from(cells, worker * room // CPU_SIMD_WIDTH, zero)
    for group in range(worker, groups, workers):
        doublings, first, size = group_of(queue, group, CPU_SIMD_WIDTH, 0)
        width = NARROWEST_BAND << doublings
        for element in range(CPU_SIMD_WIDTH):
            members[element] = queue.members[first + min(element, size - 1)]
        _fill(zero, sequences, queue.bands, members, width, scoring, vectors, True)
        for element in range(size):
            matrix = Matrix(
                cells, worker * room + element, width * CPU_SIMD_WIDTH, 4 * CPU_SIMD_WIDTH, CPU_SIMD_WIDTH, 0, 0
            )
            walk_back(sequences, queue, members[element], width, scoring, matrix, cigar)
