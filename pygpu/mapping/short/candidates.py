"""Turn seed hits into candidates, one for each diagonal: ungapped extension, and then one step of chaining.

A candidate is scored by the best ungapped segment of its diagonal. Segments on nearby diagonals may be the two sides of
an indel, so each is chained with its best neighbour on either side. That estimates its gapped score, and places its
band, before any dynamic programming is done.
"""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import TRANSITION, BandScoring, Sequences, converted_base
from pygpu.formats.bases import EACH_BASE, PER_WORD, differences, where_base, word_at
from pygpu.formats.fasta.reference import PADDING, Genome, contig_at
from pygpu.mapping.short.hit_keys import FREQUENCY_BITS, diagonal_of, hit_key, strand_of
from pygpu.mapping.short.read_packing import PackedStrands
from pygpu.mapping.short.scoring import ends_reached, substitution_cost
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32, shift_right
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

LONGEST_GAP = 100  # between two diagonals that are chained
NEIGHBOURS = 16  # candidates on each side that are tried for chaining
_PREFETCH_AHEAD = 8  # candidates
_EACH_BYTE = 0x0101010101010101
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


@kernel()
def _merge_sorted(item: int, earlier: Int64s, count: int, added: Int64s, added_count: int, merged: Int64s) -> None:
    """Merge two sorted arrays: each item finds its element's rank in the other. Of equals, the earlier goes first."""
    if item < count:
        merged[item + upper_bound(added, 0, added_count, earlier[item] - 1)] = earlier[item]
    else:
        merged[item - count + upper_bound(earlier, 0, count, added[item - count])] = added[item - count]


@kernel()
def _flag_new_diagonals(row: int, hits: Int64s, flags: Bytes) -> None:
    flags[row] = row == 0 or ((hits[row] ^ hits[row - 1]) >> FREQUENCY_BITS) != 0


@kernel()
def _find_first_row(strand: int, hits: Int64s, count: int, first: Int64s) -> None:
    first[strand] = upper_bound(hits, 0, count, hit_key(strand, 0, 1) - 1)


@portable
def mismatches_of(search: CandidateSearch, word: int, position: int) -> int:
    """Set the lowest bit of each base of a strand's word that differs from the genome's, from `position` on.

    A bisulfite conversion counts as a match.
    """
    ignored = TRANSITION * where_base(word, converted_base(search.ga_start, position)) if search.ga_start else 0
    return differences(word | ignored, word_at(search.genome.words, position) | ignored)


@portable
def _gains(scoring: BandScoring, equal: int, ambiguous: int, beyond: int) -> int:
    """Give each base that is in the low half of a byte of the masks its score + `mismatch`, in that byte."""
    return (
        (equal & _EACH_BYTE) * substitution_cost(scoring)
        + (ambiguous & _EACH_BYTE) * (scoring.mismatch - scoring.ambiguous)
        + (beyond & _EACH_BYTE) * scoring.ambiguous
    )


@portable
def _score_ungapped(search: CandidateSearch, row: int) -> None:
    """Find the diagonal's maximum-scoring segment (Kadane's algorithm): of equals, the first to end, and shortest.

    A segment is packed into an int32, so that one `max` compares scores and breaks ties:

      | score | _LAST_OFFSET - end: 10 bits | start: 10 bits |

    Bases beyond the strand's end, in its last word, score 0.
    """
    genome, strands, candidates, scoring = search.genome, search.strands, search.candidates, search.scoring
    strand, diagonal = strand_of(candidates.hit[row]), diagonal_of(candidates.hit[row])
    length, first_word = strands.length[strand >> 1], strands.first_word[strand]
    best = current = int32(
        (scoring.end_bonus << _SCORE_SHIFT) | (_LAST_OFFSET << _OFFSET_BITS)
    )  # the best that ends here
    empty, offset = int32(_LAST_OFFSET << _OFFSET_BITS), 0
    step = int32((scoring.mismatch << _SCORE_SHIFT) + (1 << _OFFSET_BITS))
    while offset < length:
        word = strands.words[first_word + (offset >> 4)]
        equal, ambiguous = mismatches_of(search, word, diagonal + offset) ^ EACH_BASE, shift_right(word, 3)
        beyond = EACH_BASE >> (4 * (length - offset)) if length - offset < PER_WORD else 0
        even, odd = _gains(scoring, equal >> 4, ambiguous >> 4, beyond >> 4), _gains(scoring, equal, ambiguous, beyond)
        for base in range(PER_WORD):
            gain = int32(((odd if base & 1 else even) >> (56 - 8 * (base >> 1))) & 255) << _SCORE_SHIFT
            empty = int32(empty + 1 - (1 << _OFFSET_BITS))
            current = max(int32(current + gain - step), empty)
            best = max(best, current)
        offset += PER_WORD
    # The segment that reaches the strand's end gains the bonus.
    start = min(current & _LAST_OFFSET, length)
    score_and_end = (((current >> _SCORE_SHIFT) + scoring.end_bonus) << _OFFSET_BITS) | (_LAST_OFFSET - length)
    best = max(best, (score_and_end << _OFFSET_BITS) | start)
    start, end = best & _LAST_OFFSET, _LAST_OFFSET - ((best >> _OFFSET_BITS) & _LAST_OFFSET)
    candidates.score[row], candidates.start[row], candidates.end[row] = best >> _SCORE_SHIFT, start, end
    candidates.contig[row] = contig_at(genome, diagonal + ((start + end + PADDING) >> 1))


@kernel()
def _score_candidate(
    row: int, search: CandidateSearch, count: int, earlier: DiagonalCandidates, earlier_first: Int64s
) -> None:
    """Score a candidate without gaps, or copy its earlier score if its strand has gained no diagonal."""
    candidates, strand = search.candidates, strand_of(search.candidates.hit[row])
    if search.first[strand + 1] - search.first[strand] == earlier_first[strand + 1] - earlier_first[strand]:
        old = earlier_first[strand] + row - search.first[strand]
        candidates.score[row], candidates.contig[row] = earlier.score[old], earlier.contig[old]
        candidates.start[row], candidates.end[row] = earlier.start[old], earlier.end[old]
        return
    if row + _PREFETCH_AHEAD < count:
        prefetch(search.genome.words, diagonal_of(candidates.hit[row + _PREFETCH_AHEAD]) >> 4)
        prefetch(search.genome.words, (diagonal_of(candidates.hit[row + _PREFETCH_AHEAD]) >> 4) + 8)
    _score_ungapped(search, row)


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
def _chain(row: int, search: CandidateSearch) -> None:
    """Add to a candidate's score the most that a neighbour gains it on the left, and on the right.

    Two segments chain if together they beat each alone. The one with the lower score, or of equals the later row, is
    then a piece of the other.
    """
    candidates = search.candidates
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
    """Return a search that also has a candidate for each new diagonal among the hits. This sorts `hits` in place."""
    with backend.timed("sorts"):
        hits.sort()
    if count := len(earlier.candidates.hit):
        added, hits = hits, backend.empty(count + len(hits), np.int64)
        _merge_sorted(backend, len(hits), earlier.candidates.hit, count, added, len(added), hits)
    flags = backend.empty(len(hits), np.bool_)
    _flag_new_diagonals(backend, len(hits), hits, flags.view(np.uint8))
    hits = hits[backend.where(flags)]
    candidates = backend.table(DiagonalCandidates, len(hits))._replace(hit=hits)
    first, favoured = backend.empty(len(earlier.first), np.int64), backend.zeros(len(hits), np.uint8)
    search = earlier._replace(candidates=candidates, first=first, favoured=favoured)
    _find_first_row(backend, len(search.first), hits, len(hits), search.first)
    _score_candidate(backend, len(hits), search, len(hits), earlier.candidates, earlier.first)
    _chain(backend, len(hits), search)
    return search
