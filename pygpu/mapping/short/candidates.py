"""Turn seed hits into candidates, one for each diagonal: ungapped extension, and then one step of chaining.

A candidate is scored by the best ungapped segment of its diagonal. Segments on nearby diagonals may be the two sides of
an indel, so each is chained with its best neighbour on either side. That estimates its gapped score, and places its
band, before any dynamic programming is done.
"""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import BandScoring, Sequences, mismatched_bases
from pygpu.formats.bases import EACH_BASE, PER_WORD
from pygpu.formats.fasta.reference import PADDING, Genome, contig_at
from pygpu.mapping.short.hit_keys import FREQUENCY_BITS, diagonal_of, hit_key, strand_of
from pygpu.mapping.short.read_packing import PackedStrands
from pygpu.mapping.short.scoring import ends_reached
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32, reverse_bits, shift_right, trailing_zeros
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

LONGEST_GAP = 100  # between two diagonals that are chained
NEIGHBOURS = 16  # candidates on each side that are tried for chaining
_PREFETCH_AHEAD = 8  # candidates
_TILE_STRANDS = 8
_OFFSET_BITS = 10  # for an offset in a strand: they hold LONGEST_QUERY, rounded up to whole words
_LAST_OFFSET, _SCORE_SHIFT = (1 << _OFFSET_BITS) - 1, 2 * _OFFSET_BITS


class DiagonalCandidates(NamedTuple):
    """By candidate, sorted by strand and then by diagonal."""

    hit: Int64s  # the key of the diagonal's hit from the rarest seed
    contig: Int32s  # the nearest to the middle of the segment
    score: Int16s  # of the best ungapped segment
    start: Int16s  # the segment, 0-based and half-open in the strand
    end: Int16s
    # The score once it is chained with its neighbours. It is 0 if the candidate is only a piece of a better one's
    # chain, and later stages then pass it over.
    estimate: Int16s
    below: Int16s  # how many diagonals below and above its own the neighbours lie that it can be chained with
    above: Int16s
    joined: Int16s  # the diagonal of the neighbour that adds most, less its own; 0 for none


class CandidateSearch(NamedTuple):
    """A batch's strands and their candidates, which every later stage takes."""

    genome: Genome  # for bisulfite reads, with both copies
    strands: PackedStrands
    candidates: DiagonalCandidates
    first: Int64s  # strand s has the rows from first[s] up to first[s + 1]
    scoring: BandScoring
    ga_start: int  # see index/converted_reference.py
    favoured: Bytes  # by candidate: whether the library's preparation makes it likelier, as at an RRBS cut site


@portable
def sequences_of(search: CandidateSearch) -> Sequences:
    return Sequences(search.strands.words, search.genome.words, search.ga_start)


@portable
def candidates_of(search: CandidateSearch, read: int) -> tuple[int, int]:
    """Return the half-open range of rows of both the read's strands."""
    return search.first[2 * read], search.first[2 * read + 2]


@portable
def candidate_count(read: int, search: CandidateSearch) -> int:
    return search.first[2 * read + 2] - search.first[2 * read]


@portable
def pair_candidate_count(pair: int, search: CandidateSearch) -> int:
    return search.first[4 * pair + 4] - search.first[4 * pair]


@portable
def _rank_among(hits: Int64s, first: Int64s, hit: int) -> int:
    """Return the index of the first of the sorted `hits` that is on this hit's diagonal or after it."""
    strand = strand_of(hit)
    return upper_bound(hits, first[strand], first[strand + 1], ((hit >> FREQUENCY_BITS) << FREQUENCY_BITS) - 1)


@kernel()
def _flag_new_diagonals(item: int, hits: Int64s, earlier: CandidateSearch, flags: Bytes) -> None:
    """Flag each diagonal's first hit, unless it has a candidate. That one then takes the hit, if its seed is rarer."""
    hit, known = hits[item], earlier.candidates.hit
    is_new = item == 0 or ((hit ^ hits[item - 1]) >> FREQUENCY_BITS) != 0
    if is_new:
        row = _rank_among(known, earlier.first, hit)
        if row < earlier.first[strand_of(hit) + 1] and ((hit ^ known[row]) >> FREQUENCY_BITS) == 0:
            known[row], is_new = min(hit, known[row]), False
    flags[item] = is_new


class _Added(NamedTuple):
    """The hits of the new candidates, sorted. Strand s has those from first[s] up to first[s + 1]."""

    hits: Int64s
    size: int
    first: Int64s


@kernel(grain=1024)
def _find_first_rows(tile: int, added: _Added, earlier_first: Int64s, edges: int, first: Int64s) -> None:
    """Fill in `added.first` and `first`, which have `edges` elements, for one tile of strands."""
    start, end = tile * _TILE_STRANDS, min((tile + 1) * _TILE_STRANDS, edges)
    low = upper_bound(added.hits, 0, added.size, hit_key(start, 0, 1) - 1)
    for strand in range(start, end):
        step = 1  # galloping, since most strands have a hit or two
        while low + step <= added.size and strand_of(added.hits[low + step - 1]) < strand:
            low, step = low + step, 2 * step
        low = upper_bound(added.hits, low, min(low + step - 1, added.size), hit_key(strand, 0, 1) - 1)
        added.first[strand], first[strand] = low, low + earlier_first[strand]


@kernel()
def _move_candidate(old: int, earlier: DiagonalCandidates, added: _Added, candidates: DiagonalCandidates) -> None:
    row = old + _rank_among(added.hits, added.first, earlier.hit[old])
    candidates.hit[row], candidates.contig[row] = earlier.hit[old], earlier.contig[old]
    candidates.start[row], candidates.end[row] = earlier.start[old], earlier.end[old]
    candidates.score[row], candidates.estimate[row] = earlier.score[old], earlier.estimate[old]
    candidates.below[row], candidates.above[row] = earlier.below[old], earlier.above[old]
    candidates.joined[row] = earlier.joined[old]


@portable
def mismatches_in(search: CandidateSearch, strand: int, diagonal: int, offset: int, start: int, end: int) -> int:
    """As `mismatched_bases` for the strand's word at `offset`, but only from `start` up to `end`, and with no N."""
    word = search.strands.words[search.strands.first_word[strand] + (offset >> 4)]
    wrong = mismatched_bases(sequences_of(search), word, diagonal + offset) & ~shift_right(word, 3)
    if offset < start:
        wrong &= EACH_BASE >> (4 * (start - offset))
    return wrong & ~(EACH_BASE >> (4 * (end - offset))) if end - offset < PER_WORD else wrong


@portable
def _score_ungapped(search: CandidateSearch, row: int, hit: int) -> None:
    """Find the diagonal's maximum-scoring segment (Kadane's algorithm): of equals, the first to end, and shortest.

    It steps from one mismatch to the next. A segment is packed into an int32, so that one `max` compares scores and
    breaks ties:

      | score | _LAST_OFFSET - end: 10 bits | start: 10 bits |
    """
    strands, candidates, scoring = search.strands, search.candidates, search.scoring
    strand, diagonal = strand_of(hit), diagonal_of(hit)
    length, first_word = strands.length[strand >> 1], strands.first_word[strand]
    none = int32(_LAST_OFFSET << _OFFSET_BITS)  # the empty segment at the strand's start
    on_match = int32((scoring.match << _SCORE_SHIFT) - (1 << _OFFSET_BITS))
    on_mismatch = int32((scoring.match + scoring.mismatch) << _SCORE_SHIFT)  # as it is first counted a match
    on_ambiguous = int32((scoring.match + scoring.ambiguous) << _SCORE_SHIFT)
    # The best segment that ends before base b is `origin + b x on_match`, for each b up to the next mismatch.
    best = origin = int32(none + (scoring.end_bonus << _SCORE_SHIFT))
    for offset in range(0, length, PER_WORD):
        word = strands.words[first_word + (offset >> 4)]
        wrong = mismatched_bases(sequences_of(search), word, diagonal + offset)
        if length - offset < PER_WORD:
            wrong &= ~(EACH_BASE >> (4 * (length - offset)))
        wrong, ambiguous = reverse_bits(wrong), reverse_bits(word) << 3
        while wrong:
            lowest, base = wrong & -wrong, int32(offset + (trailing_zeros(wrong) >> 2))
            best = max(best, int32(origin + int32(base * on_match)))
            restart = int32(none + int32((base + 1) * int32(1 - (1 << _OFFSET_BITS) - on_match)))
            cost = on_ambiguous if ambiguous & lowest else on_mismatch
            origin = int32(max(origin, int32(restart + cost)) - cost)  # in this order it cannot overflow
            wrong ^= lowest
    best = max(best, int32(origin + length * on_match + (scoring.end_bonus << _SCORE_SHIFT)))
    start, end = best & _LAST_OFFSET, _LAST_OFFSET - ((best >> _OFFSET_BITS) & _LAST_OFFSET)
    candidates.score[row], candidates.start[row], candidates.end[row] = best >> _SCORE_SHIFT, start, end
    candidates.hit[row], candidates.contig[row] = (
        hit,
        contig_at(search.genome, diagonal + ((start + end + PADDING) >> 1)),
    )


@kernel()
def _score_candidate(
    item: int, added: _Added, earlier_hits: Int64s, earlier_first: Int64s, search: CandidateSearch
) -> None:
    if item + _PREFETCH_AHEAD < added.size:
        soon = diagonal_of(added.hits[item + _PREFETCH_AHEAD]) >> 4
        for word in soon, soon + 8, soon + 10:
            prefetch(search.genome.words, word)
    hit = added.hits[item]
    _score_ungapped(search, item + _rank_among(earlier_hits, earlier_first, hit), hit)


@portable
def _chained_score(search: CandidateSearch, left: int, right: int) -> int:
    """Estimate the score of two segments with a gap between them; 0 unless `left` both starts and ends first.

    A base that both segments use costs one match, and so does one that neither they nor the gap account for.
    """
    candidates, scoring = search.candidates, search.scoring
    if candidates.start[left] >= candidates.start[right] or candidates.end[left] >= candidates.end[right]:
        return 0
    shift = diagonal_of(candidates.hit[right]) - diagonal_of(candidates.hit[left])
    overlap = candidates.end[left] - candidates.start[right] + max(0, -shift)
    cost = scoring.match * abs(overlap) + scoring.gap_open + scoring.gap_extend * abs(shift)
    return candidates.score[left] + candidates.score[right] - cost


@portable
def neighbours_of(search: CandidateSearch, row: int, reach: int, most: int) -> tuple[int, int]:
    """Return the half-open range of the strand's rows within `reach` diagonals of this one, up to `most` a side."""
    hits, strand = search.candidates.hit, strand_of(search.candidates.hit[row])
    low, high, diagonal = row, row + 1, diagonal_of(hits[row])
    while low > max(search.first[strand], row - most) and diagonal - diagonal_of(hits[low - 1]) <= reach:
        low -= 1
    while high < min(search.first[strand + 1], row + 1 + most) and diagonal_of(hits[high]) - diagonal <= reach:
        high += 1
    return low, high


@kernel()
def _chain(row: int, search: CandidateSearch, first_added: Int64s) -> None:
    """Add to a candidate's score the most that a neighbour gains it on the left, and on the right.

    Two segments chain if together they beat each alone. The one with the lower score, or of equals the later row, is
    then a piece of the other.
    """
    candidates, strand = search.candidates, strand_of(search.candidates.hit[row])
    if first_added[strand] == first_added[strand + 1]:
        return  # it has no new neighbour
    score, diagonal = candidates.score[row], diagonal_of(candidates.hit[row])
    left_gain = right_gain = below = above = joined = 0
    is_piece = False
    low, high = neighbours_of(search, row, LONGEST_GAP, NEIGHBOURS)
    for other in range(low, high):
        on_left, on_right = _chained_score(search, other, row), _chained_score(search, row, other)
        if max(on_left, on_right) > max(score, candidates.score[other]):
            is_piece |= candidates.score[other] > score or (candidates.score[other] == score and other < row)
            shift = diagonal_of(candidates.hit[other]) - diagonal
            joined = shift if max(on_left, on_right) - score > max(left_gain, right_gain) else joined
            left_gain, right_gain = max(left_gain, on_left - score), max(right_gain, on_right - score)
            below, above = max(below, -shift), max(above, shift)
    candidates.estimate[row] = 0 if is_piece else score + left_gain + right_gain
    candidates.below[row], candidates.above[row], candidates.joined[row] = below, above, joined


@kernel()
def _best_estimate(read: int, search: CandidateSearch, best: Int32s) -> None:
    candidates, (first, last), best[read] = search.candidates, candidates_of(search, read), 0
    for row in range(first, last):
        ends = ends_reached(candidates.start[row], candidates.end[row], search.strands.length[read])
        best[read] = max(best[read], candidates.estimate[row] - search.scoring.end_bonus * ends)


def best_estimates(backend: Backend, search: CandidateSearch) -> Int32s:
    """Return by read the highest estimate of its candidates, less the end bonuses of their own segments; or 0."""
    best = backend.empty(len(search.strands.length), np.int32)
    _best_estimate(backend, len(best), search, best)
    return best


def empty_search(
    backend: Backend, genome: Genome, strands: PackedStrands, scoring: BandScoring, ga_start: int = 0
) -> CandidateSearch:
    """Return a search with no candidates, for `add_candidates`."""
    first = backend.zeros(len(strands.first_word), np.int64)
    candidates = backend.table(DiagonalCandidates, 0)
    return CandidateSearch(genome, strands, candidates, first, scoring, ga_start, backend.empty(0, np.uint8))


def add_candidates(backend: Backend, earlier: CandidateSearch, hits: Int64s) -> CandidateSearch:
    """Return a search that also has a candidate for each new diagonal among the hits. It uses up both arguments."""
    if not len(hits):
        return earlier
    with backend.timed("sorts"):
        hits.sort()
    flags, edges = backend.empty(len(hits), np.uint8), len(earlier.first)
    _flag_new_diagonals(backend, len(hits), hits, earlier, flags)
    hits = backend.take(hits, backend.where(flags))
    added, old = _Added(hits, len(hits), backend.empty(edges, np.int64)), len(earlier.candidates.hit)
    search = earlier._replace(
        candidates=backend.table(DiagonalCandidates, old + added.size),
        first=backend.empty(edges, np.int64),
        favoured=backend.zeros(old + added.size, np.uint8),
    )
    _find_first_rows(backend, -(-edges // _TILE_STRANDS), added, earlier.first, edges, search.first)
    _move_candidate(backend, old, earlier.candidates, added, search.candidates)
    _score_candidate(backend, added.size, added, earlier.candidates.hit, earlier.first, search)
    _chain(backend, old + added.size, search, added.first)
    return search
