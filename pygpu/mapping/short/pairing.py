"""Pairing: find each candidate's best partner, the mate's candidate with which it makes the likeliest proper pair.

Also `rank_key`, the order in which every stage breaks ties between candidates.
"""

from typing import NamedTuple

import numpy as np

from pygpu.mapping.short.candidates import CandidateSearch
from pygpu.mapping.short.hit_keys import diagonal_of, hit_key, strand_of
from pygpu.mapping.short.insert_size import NOT_PROPER, InsertModel
from pygpu.mapping.short.read_packing import OPPOSITE_MATE_STRAND
from pygpu.mapping.short.scoring import PHRED_PER_MATCH, phred_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble, shift_right
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.subwarps import subwarp_max, subwarp_sum
from pygpu.runtime.kernels import Int16s, Int32s, kernel, portable

UNPAIRED_PENALTY = 17 * PHRED_PER_MATCH  # for mates that are not placed as a proper pair; BWA-MEM's -U
MOST_PARTNERS = 256  # that are looked at for one candidate: satellites offer thousands
TIE_PHRED = 3  # an alignment that is less likely than another by less is as good
ROW_BITS = 22  # that are free below a rank key, for a candidate's number among its read's
_HASH_BITS = 24


class Partners(NamedTuple):
    """By candidate."""

    row: Int32s  # the partner; -1 for none
    support: Int16s  # the partner's score less the insert's penalty, in Phred


@portable
def rank_key(search: CandidateSearch, row: int, value: int) -> int:
    """Return a key that orders candidates by `value`, and breaks ties alike on every run. From the highest bit down:

      | value | favoured: 1 bit | a hash of the direction and of the unclipped 5' position: 24 bits |

    The hash spreads a repeat's reads evenly over its copies, and yet sends the duplicates of a read to the same copy.
    """
    hit = search.candidates.hit[row]
    reverse = strand_of(hit) & 1
    five_prime = diagonal_of(hit) + reverse * search.strands.length[strand_of(hit) >> 1]
    hashed = shift_right(scramble((five_prime << 1) | reverse), 64 - _HASH_BITS)
    return (((value << 1) | search.favoured[row]) << _HASH_BITS) | hashed


@portable
def count_tied(top: int, second: int) -> int:
    """Given each thread's two highest likelihoods, or zeros, count those that are as good as the sub-warp's highest.

    The count is exact up to 2.
    """
    lowest = max(1, subwarp_max(top) - TIE_PHRED + 1)
    return min(2, subwarp_sum(int(top >= lowest) + int(second >= lowest)))


@portable
def mate_diagonal(search: CandidateSearch, row: int, insert: int) -> int:
    """Return the diagonal of the mate's opposite strand, if the pair has this insert size."""
    hit = search.candidates.hit[row]
    read = strand_of(hit) >> 1
    if strand_of(hit) & 1:
        return diagonal_of(hit) + search.strands.length[read] - insert
    return diagonal_of(hit) + insert - search.strands.length[read ^ 1]


@portable
def insert_of(search: CandidateSearch, row: int, partner: int) -> int:
    """Return the insert size of two mates' candidates, which is negative if they face outwards."""
    distance = diagonal_of(search.candidates.hit[partner]) - mate_diagonal(search, row, 0)
    return -distance if strand_of(search.candidates.hit[row]) & 1 else distance


@portable
def mate_window(search: CandidateSearch, row: int, model: InsertModel) -> tuple[int, int]:
    """Return the lowest and the highest diagonal of a proper mate, within the contig."""
    near, far = mate_diagonal(search, row, model.shortest), mate_diagonal(search, row, model.longest)
    contig, mate = search.candidates.contig[row], (strand_of(search.candidates.hit[row]) >> 1) ^ 1
    lowest = search.genome.starts[contig] - search.strands.length[mate]
    return max(min(near, far), lowest), min(max(near, far), search.genome.ends[contig])


@portable
def best_partner(
    search: CandidateSearch, row: int, scores: Int16s, in_phred: bool, model: InsertModel
) -> tuple[int, int]:
    """Return the mate's candidate that supports this one most, and its support; or -1 and 0. `rank_key` breaks ties."""
    partner, support, best = -1, 0, 0
    hits, strand = search.candidates.hit, strand_of(search.candidates.hit[row]) ^ OPPOSITE_MATE_STRAND
    low, high = mate_window(search, row, model)
    other = upper_bound(hits, search.first[strand], search.first[strand + 1], hit_key(strand, low, 1) - 1)
    last = min(search.first[strand + 1], other + MOST_PARTNERS)
    while other < last and diagonal_of(hits[other]) <= high:
        penalty = model.penalty[insert_of(search, row, other) - model.shortest]
        value = (scores[other] if in_phred else phred_of(search.scoring, scores[other])) - penalty
        if penalty != NOT_PROPER and value > 0 and value >= support and rank_key(search, other, value) > best:
            partner, support, best = other, value, rank_key(search, other, value)
        other += 1
    return partner, support


@kernel()
def _find_partner(
    row: int, search: CandidateSearch, scores: Int16s, in_phred: bool, model: InsertModel, partners: Partners
) -> None:
    found = best_partner(search, row, scores, in_phred, model) if scores[row] else (-1, 0)
    partners.row[row], partners.support[row] = found


def find_partners(
    backend: Backend, search: CandidateSearch, scores: Int16s, model: InsertModel | None, in_phred: bool = False
) -> Partners:
    """Pair by these scores, which are by candidate. One that scores 0 takes no part; with no model, none does."""
    if not model:
        return Partners(backend.full(len(scores), -1, np.int32), backend.zeros(len(scores), np.int16))
    partners = backend.table(Partners, len(scores))
    _find_partner(backend, len(scores), search, scores, in_phred, model, partners)
    return partners
