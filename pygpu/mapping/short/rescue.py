"""Mate rescue, as in BWA-MEM: align a mate by Smith-Waterman near a good candidate that has no good partner.

The window of proper insert sizes is tiled with bands. Each band in which the mate aligns gives one more hit, on the
diagonal where that alignment ends, which then becomes a candidate like any other.

That is too slow for the hundreds of copies that a repeat may have. But a fragment has about the same size in each. So
beside every other contending candidate, the mate gets one hit, at the insert size of the best pair.
"""

import numpy as np

from pygpu.align.banded.recurrence import Bands, Ends
from pygpu.align.banded.scores import score_bands
from pygpu.mapping.short.candidates import CandidateSearch, candidate_count, candidates_of, sequences_of
from pygpu.mapping.short.hit_keys import hit_key, log_frequency_of, strand_of
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.pairing import (
    ROW_BITS,
    Partners,
    count_tied,
    find_partners,
    insert_of,
    mate_diagonal,
    mate_window,
    rank_key,
)
from pygpu.mapping.short.read_packing import OPPOSITE_MATE_STRAND, strand_start
from pygpu.mapping.short.scoring import (
    SHORTEST_MAPPED,
    ScoreLimits,
    highest_score,
    needed_in_pair,
    needed_score,
    phred_of,
    substitution_cost,
)
from pygpu.mapping.short.seeding.following import SeedCoverage
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import keep_best, keep_subwarp_best
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_max
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable
from pygpu.runtime.uneven import uneven_kernel

MOST_TRIES = 10  # candidates of one read beside which its mate is sought
MOST_BANDS = 256  # for one read: there are fewer tries in the wide windows of a mate-pair library, but at least one
BAND_WIDTH = 128  # diagonals
NEAR_BEST = 25  # in matches: a candidate that is further below its read's best is not worth a try
NEAR_BEST_PAIR = 10  # nor is one whose pair cannot come this close to the best pair
POOR_PARTNER = 10  # in matches


@portable
def _bands_in_window(search: CandidateSearch, row: int, model: InsertModel) -> int:
    low, high = mate_window(search, row, model)
    return max(0, (high - low) // BAND_WIDTH + 1)


@portable
def _best_pair(search: CandidateSearch, partners: Partners, read: int) -> tuple[int, int, bool]:
    """Return the read's candidate with the highest sum of its estimate and its partner's, and that sum; or -1 and 0.

    Also say whether the likeliest pairs give the read two places.
    """
    estimate, (first, last) = search.candidates.estimate, candidates_of(search, read)
    best, best_sum, best_rank, top, second = -1, 0, 0, 0, 0
    for row in strided_range(first, last):
        if partners.row[row] >= 0:
            together = estimate[row] + estimate[partners.row[row]]
            if together >= best_sum and rank_key(search, row, together) > best_rank:
                best, best_sum, best_rank = row, together, rank_key(search, row, together)
            likelihood = phred_of(search.scoring, estimate[row]) + partners.support[row]
            top, second = max(top, likelihood), max(second, min(top, likelihood))
    return subwarp_argmax(best_rank, best), subwarp_max(best_sum), count_tied(top, second) > 1


@portable
def _reads_through(search: CandidateSearch, row: int, partner: int) -> bool:
    """Say whether both mates score about their insert's size, so that the rest of each is adapter."""
    estimate, match, insert = search.candidates.estimate, search.scoring.match, insert_of(search, row, partner)
    return max(abs(estimate[row] - match * insert), abs(estimate[partner] - match * insert)) <= match * POOR_PARTNER


@portable
def _projected_hit(search: CandidateSearch, partners: Partners, model: InsertModel, row: int, insert: int) -> int:
    """Return the mate's hit at this insert size from a candidate; 0 if its partner is there, or the contig is not."""
    (low, high), diagonal, hit = (
        mate_window(search, row, model),
        mate_diagonal(search, row, insert),
        search.candidates.hit[row],
    )
    is_new = partners.row[row] < 0 or insert_of(search, row, partners.row[row]) != insert
    if is_new and low <= diagonal <= high:
        return hit_key(strand_of(hit) ^ OPPOSITE_MATE_STRAND, diagonal, 1 << log_frequency_of(hit))
    return 0


@uneven_kernel(candidate_count)
def _choose_windows(
    read: int,
    search: CandidateSearch,
    coverage: SeedCoverage,
    partners: Partners,
    model: InsertModel,
    limits: ScoreLimits,
    band_counts: Int32s,
    projected: Int64s,
) -> None:
    """Choose the read's candidates beside which its mate is sought: set their `projected` hits and numbers of bands.

    A candidate qualifies if an alignment that seeding may have missed could bring the pair near the best; or, if that
    is tied anyway, beyond it. It gets bands only if its partner lacks POOR_PARTNER and a third of the mate's length.
    """
    scoring, estimate, mate_length = search.scoring, search.candidates.estimate, search.strands.length[read ^ 1]
    (first, last), (leader, best_pair, is_tied) = candidates_of(search, read), _best_pair(search, partners, read)
    insert = insert_of(search, leader, partners.row[leader]) if leader >= 0 else 0
    to_reach, best = best_pair + 1 if is_tied else best_pair - scoring.match * NEAR_BEST_PAIR, 0
    for row in strided_range(first, last):
        best = max(best, estimate[row])
    needed = needed_score(scoring, limits, search.strands.length[read], 0)
    lowest, perfect = max(subwarp_max(best) - scoring.match * NEAR_BEST, needed), highest_score(scoring, mate_length)
    tries = max(1, min(MOST_TRIES, MOST_BANDS * BAND_WIDTH // (model.longest - model.shortest + 1)))
    chosen, size = stack(0, MOST_TRIES), 0
    for row in strided_range(first, last if mate_length >= SHORTEST_MAPPED else first):
        mate_strand = strand_of(search.candidates.hit[row]) ^ OPPOSITE_MATE_STRAND
        best_unseen = perfect - substitution_cost(scoring) * coverage.differences[mate_strand]
        if estimate[row] >= max(lowest, to_reach - best_unseen):
            partner_score = estimate[partners.row[row]] if partners.row[row] >= 0 else 0
            if leader >= 0 and partner_score < best_unseen:
                projected[row] = _projected_hit(search, partners, model, row, insert)
            is_poor = 3 * (perfect - partner_score) > scoring.match * (3 * POOR_PARTNER + mate_length)
            if is_poor and not (partner_score and _reads_through(search, row, partners.row[row])):
                key = (rank_key(search, row, estimate[row]) << ROW_BITS) | (row - first)
                size = keep_best(chosen, size, tries, key)
    for rank in range(keep_subwarp_best(chosen, size, tries)):
        row = first + (chosen[rank] & ((1 << ROW_BITS) - 1))
        band_counts[row] = _bands_in_window(search, row, model)


@kernel()
def _list_bands(
    row: int, search: CandidateSearch, model: InsertModel, first_band: Int64s, bands: Bands, owners: Int32s
) -> None:
    """Tile a candidate's window with bands. `owners` gets the candidate of each."""
    strand = strand_of(search.candidates.hit[row]) ^ OPPOSITE_MATE_STRAND
    for band in range(first_band[row], first_band[row + 1]):
        bands.query[band], bands.length[band] = strand_start(search.strands, strand), search.strands.length[strand >> 1]
        bands.low[band] = mate_window(search, row, model)[0] + BAND_WIDTH * (band - first_band[row])
        owners[band] = row


@kernel()
def _band_to_hit(
    band: int, search: CandidateSearch, bands: Bands, ends: Ends, owners: Int32s, limits: ScoreLimits, hits: Int64s
) -> None:
    """Write the hit of the diagonal on which the band's alignment ends, or 0 if it scores too little."""
    strand = strand_of(search.candidates.hit[owners[band]]) ^ OPPOSITE_MATE_STRAND
    fits = ends.score[band] >= needed_in_pair(search.scoring, limits, bands.length[band], 0)
    hits[band] = hit_key(strand, bands.low[band] + ends.column[band], 1) if fits else 0


def rescue_mates(
    backend: Backend,
    search: CandidateSearch,
    coverage: SeedCoverage,
    model: InsertModel,
    limits: ScoreLimits,
    most_bands: int,
) -> Int64s | None:
    """Return the keys of new hits, or None if that takes over `most_bands`.

    Hits from bands count as coming from unique seeds.
    """
    partners = find_partners(backend, search, search.candidates.estimate, model)
    band_counts, projected = backend.zeros(len(partners.row), np.int32), backend.zeros(len(partners.row), np.int64)
    _choose_windows(
        backend, len(search.strands.length), search, coverage, partners, model, limits, band_counts, projected
    )
    first_band, count = backend.offsets(band_counts)
    if count > most_bands:
        return None
    bands, owners, hits = backend.table(Bands, count), backend.empty(count, np.int32), backend.empty(count, np.int64)
    _list_bands(backend, len(band_counts), search, model, first_band, bands, owners)
    ends = score_bands(backend, sequences_of(search), bands, BAND_WIDTH, search.scoring)
    _band_to_hit(backend, count, search, bands, ends, owners, limits, hits)
    hits = backend.join([hits, projected])
    return backend.take(hits, backend.where(hits))
