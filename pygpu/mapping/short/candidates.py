"""Turn hits into candidate placements: one for each diagonal, scored without gaps."""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import TRANSITION, Sequences, converted_base
from pygpu.formats.bases import EACH_BASE, PER_WORD, differences, where_base, word_at
from pygpu.formats.fasta.reference import Genome, contig_at
from pygpu.mapping.short.hits import COMMONNESS_BITS, diagonal_of, hit_key, strand_of
from pygpu.mapping.short.scoring import DIFFERENCE, END_BONUS, GAP_EXTEND, GAP_OPEN, MISMATCH
from pygpu.mapping.short.strands import Strands
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import prefetch
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

LONGEST_GAP = 100  # between two diagonals that one alignment may join
NEIGHBOURS = 16  # looked at on each side of a candidate
_AHEAD = 8
_PLACE_BITS = 10  # which hold LONGEST_QUERY, rounded up to whole words
_PLACE, _SCORE_AT = (1 << _PLACE_BITS) - 1, 2 * _PLACE_BITS


class Candidates(NamedTuple):
    """Rows sort as their hits do. Spans are 0-based and half-open in the strand; scores include end bonuses."""

    hit: Int64s  # the one from the rarest seed
    contig: Int32s
    score: Int16s
    start: Int16s
    end: Int16s
    # What the candidate may score once gaps join it to its neighbours, and how far below and above their
    # diagonals lie. A candidate that is such a piece of a better one has the estimate 0, and is passed over.
    estimate: Int16s
    below: Int16s
    above: Int16s
    joined: Int16s  # how far above lies the diagonal of the neighbour that adds most


class Search(NamedTuple):
    """All that is known about a batch. Strand s has the candidates first[s] to first[s + 1]."""

    genome: Genome
    strands: Strands
    candidates: Candidates
    first: Int64s
    bottom: int  # see copies.py
    favoured: Bytes  # by candidate: whether the library's preparation makes it likelier


@portable
def sequences_of(search: Search) -> Sequences:
    return Sequences(search.strands.words, search.genome.words, search.bottom)


@portable
def candidates_of(search: Search, read: int) -> tuple[int, int]:
    return search.first[2 * read], search.first[2 * read + 2]


@kernel()
def _merge(item: int, earlier: Int64s, count: int, added: Int64s, added_count: int, merged: Int64s) -> None:
    if item < count:
        merged[item + upper_bound(added, 0, added_count, earlier[item] - 1)] = earlier[item]
    else:
        merged[item - count + upper_bound(earlier, 0, count, added[item - count])] = added[item - count]


@kernel()
def _flag_new_diagonals(row: int, hits: Int64s, flags: Bytes) -> None:
    flags[row] = row == 0 or ((hits[row] ^ hits[row - 1]) >> COMMONNESS_BITS) != 0


@kernel()
def _find_first(strand: int, hits: Int64s, count: int, first: Int64s) -> None:
    first[strand] = upper_bound(hits, 0, count, hit_key(strand, 0, 1) - 1)


@portable
def _score_ungapped(search: Search, row: int) -> None:
    """Find the best stretch of the diagonal. Among equals it is the first, and the shortest.

    A stretch is packed as its score, its end counted down, and its start, so that the best is the largest.
    """
    genome, strands, candidates = search.genome, search.strands, search.candidates
    strand, diagonal = strand_of(candidates.hit[row]), diagonal_of(candidates.hit[row])
    length, first_word = strands.length[strand >> 1], strands.first_word[strand]
    best = current = int32((END_BONUS << _SCORE_AT) | (_PLACE << _PLACE_BITS))  # the best that ends here
    empty, offset = int32(_PLACE << _PLACE_BITS), 0
    while offset < length:
        word = strands.words[first_word + (offset >> 4)]
        ignored = TRANSITION * where_base(word, converted_base(search.bottom, diagonal)) if search.bottom else 0
        equal = differences(word | ignored, word_at(genome.words, diagonal + offset) | ignored) ^ EACH_BASE
        beyond = EACH_BASE >> (4 * (length - offset)) if length - offset < PER_WORD else 0
        gains = (equal & ~beyond) * DIFFERENCE + beyond * MISMATCH  # each is MISMATCH too high
        for base in range(PER_WORD):
            gain = int32((gains >> (60 - 4 * base)) & 15) << _SCORE_AT
            empty = int32(empty + 1 - (1 << _PLACE_BITS))
            current = max(int32(current + gain - (MISMATCH << _SCORE_AT) - (1 << _PLACE_BITS)), empty)
            best = max(best, current)
        offset += PER_WORD
    start = min(current & _PLACE, length)
    best = max(
        best, (((((current >> _SCORE_AT) + END_BONUS) << _PLACE_BITS) | (_PLACE - length)) << _PLACE_BITS) | start
    )
    start, end = best & _PLACE, _PLACE - ((best >> _PLACE_BITS) & _PLACE)
    candidates.score[row], candidates.start[row], candidates.end[row] = best >> _SCORE_AT, start, end
    candidates.contig[row] = contig_at(genome, diagonal + ((start + end) >> 1))


@kernel()
def _score(row: int, search: Search, count: int, earlier: Candidates, earlier_first: Int64s) -> None:
    """A strand that has gained no diagonal keeps its earlier scores."""
    candidates, strand = search.candidates, strand_of(search.candidates.hit[row])
    if search.first[strand + 1] - search.first[strand] == earlier_first[strand + 1] - earlier_first[strand]:
        old = earlier_first[strand] + row - search.first[strand]
        candidates.score[row], candidates.contig[row] = earlier.score[old], earlier.contig[old]
        candidates.start[row], candidates.end[row] = earlier.start[old], earlier.end[old]
        return
    if row + _AHEAD < count:
        prefetch(search.genome.words, diagonal_of(candidates.hit[row + _AHEAD]) >> 4)
        prefetch(search.genome.words, (diagonal_of(candidates.hit[row + _AHEAD]) >> 4) + 8)
    _score_ungapped(search, row)


@portable
def _joined_score(candidates: Candidates, left: int, right: int) -> int:
    """Estimate the score of two stretches and the gap between them; 0 if they are not in that order."""
    if candidates.start[left] >= candidates.start[right] or candidates.end[left] >= candidates.end[right]:
        return 0
    shift = diagonal_of(candidates.hit[right]) - diagonal_of(candidates.hit[left])
    overlap = candidates.end[left] - candidates.start[right] + max(0, -shift)
    return candidates.score[left] + candidates.score[right] - abs(overlap) - GAP_OPEN - GAP_EXTEND * abs(shift)


@portable
def neighbours_of(search: Search, row: int, reach: int, most: int) -> tuple[int, int]:
    """Return the rows within `reach` diagonals of this one, up to `most` on each side."""
    hits, strand = search.candidates.hit, strand_of(search.candidates.hit[row])
    low, high, diagonal = row, row + 1, diagonal_of(hits[row])
    while low > max(search.first[strand], row - most) and diagonal - diagonal_of(hits[low - 1]) <= reach:
        low -= 1
    while high < min(search.first[strand + 1], row + 1 + most) and diagonal_of(hits[high]) - diagonal <= reach:
        high += 1
    return low, high


@kernel()
def _chain(row: int, search: Search) -> None:
    candidates = search.candidates
    score, diagonal = candidates.score[row], diagonal_of(candidates.hit[row])
    left_gain = right_gain = below = above = joined = 0
    is_piece = False
    low, high = neighbours_of(search, row, LONGEST_GAP, NEIGHBOURS)
    for other in range(low, high):
        on_left, on_right = _joined_score(candidates, other, row), _joined_score(candidates, row, other)
        if max(on_left, on_right) > max(score, candidates.score[other]):
            is_piece |= candidates.score[other] > score or (candidates.score[other] == score and other < row)
            shift = diagonal_of(candidates.hit[other]) - diagonal
            joined = shift if max(on_left, on_right) - score > max(left_gain, right_gain) else joined
            left_gain, right_gain = max(left_gain, on_left - score), max(right_gain, on_right - score)
            below, above = max(below, -shift), max(above, shift)
    candidates.estimate[row] = 0 if is_piece else score + left_gain + right_gain
    candidates.below[row], candidates.above[row], candidates.joined[row] = below, above, joined


def empty_search(backend: Backend, genome: Genome, strands: Strands, bottom: int = 0) -> Search:
    first = backend.zeros(len(strands.first_word), np.int64)
    return Search(genome, strands, backend.table(Candidates, 0), first, bottom, backend.empty(0, np.uint8))


def add_hits(backend: Backend, earlier: Search, hits: Int64s) -> Search:
    """Return a search that has these hits' diagonals too. This sorts them in place."""
    with backend.timed("sorts"):
        hits.sort()
    if count := len(earlier.candidates.hit):
        added, hits = hits, backend.empty(count + len(hits), np.int64)
        _merge(backend, len(hits), earlier.candidates.hit, count, added, len(added), hits)
    flags = backend.empty(len(hits), np.bool_)
    _flag_new_diagonals(backend, len(hits), hits, flags.view(np.uint8))
    hits = hits[backend.where(flags)]
    candidates = backend.table(Candidates, len(hits))._replace(hit=hits)
    first, favoured = backend.empty(len(earlier.first), np.int64), backend.zeros(len(hits), np.uint8)
    search = earlier._replace(candidates=candidates, first=first, favoured=favoured)
    _find_first(backend, len(search.first), hits, len(hits), search.first)
    _score(backend, len(hits), search, len(hits), earlier.candidates, earlier.first)
    _chain(backend, len(hits), search)
    return search
