"""Mate rescue: where a good candidate has no good partner, align the mate to every place where one could be."""

import numpy as np

from pygpu.align.banded.recurrence import Bands, Ends
from pygpu.align.banded.scores import score_bands
from pygpu.mapping.short.candidates import Search, candidates_of, sequences_of
from pygpu.mapping.short.hits import hit_key, strand_of
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.pairing import ROW_BITS, Partners, find_partners, mate_window, ranked
from pygpu.mapping.short.scoring import (
    DIFFERENCE,
    LOWEST_PAIRED_SCORE,
    LOWEST_SCORE,
    SCORING,
    SHORTEST_READ,
    perfect_score,
)
from pygpu.mapping.short.seeds import Coverage
from pygpu.mapping.short.strands import start_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import keep_best, keep_subwarp_best
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

TRIES = 10  # for one read
WIDTH = 128  # a window is tiled with bands
NEAR_BEST = 25  # a candidate further below its read's best is not worth a try
MARGIN = 10  # nor is one whose pair cannot come this close to the best pair


@portable
def _tiles(search: Search, row: int, model: InsertModel) -> int:
    low, high = mate_window(search, row, model)
    return max(0, (high - low) // WIDTH + 1)


@kernel(subwarp=8)
def _plan(read: int, search: Search, coverage: Coverage, partners: Partners, model: InsertModel, tiles: Int32s) -> None:
    """Set how many bands to search beside each of the read's candidates."""
    estimate, mate_length = search.candidates.estimate, search.strands.length[read ^ 1]
    first, last = candidates_of(search, read)
    best = best_pair = 0
    for row in strided_range(first, last):
        best = max(best, estimate[row])
        if partners.row[row] >= 0:
            best_pair = max(best_pair, estimate[row] + estimate[partners.row[row]])
    best, best_pair, chosen, size = subwarp_max(best), subwarp_max(best_pair), stack(0, TRIES), 0
    for row in strided_range(first, last):
        if estimate[row] >= max(best - NEAR_BEST, LOWEST_SCORE) and mate_length >= SHORTEST_READ:
            found = estimate[partners.row[row]] if partners.row[row] >= 0 else 0
            mate_strand = strand_of(search.candidates.hit[row]) ^ 3
            hope = perfect_score(mate_length) - DIFFERENCE * coverage.differences[mate_strand]
            if 3 * found < 2 * mate_length and estimate[row] + hope >= best_pair - MARGIN:
                size = keep_best(chosen, size, TRIES, (ranked(search, row, estimate[row]) << ROW_BITS) | (row - first))
    for place in range(keep_subwarp_best(chosen, size, TRIES)):
        row = first + (chosen[place] & ((1 << ROW_BITS) - 1))
        tiles[row] = _tiles(search, row, model)


@kernel()
def _list_bands(row: int, search: Search, model: InsertModel, first_band: Int64s, bands: Bands, owners: Int32s) -> None:
    strand = strand_of(search.candidates.hit[row]) ^ 3
    for band in range(first_band[row], first_band[row + 1]):
        bands.query[band], bands.length[band] = start_of(search.strands, strand), search.strands.length[strand >> 1]
        bands.low[band] = mate_window(search, row, model)[0] + WIDTH * (band - first_band[row])
        owners[band] = row


@kernel()
def _to_hit(band: int, search: Search, bands: Bands, ends: Ends, owners: Int32s, hits: Int64s) -> None:
    """Give 0 for a band in which the mate does not fit."""
    strand = strand_of(search.candidates.hit[owners[band]]) ^ 3
    fits = ends.score[band] >= LOWEST_PAIRED_SCORE
    hits[band] = hit_key(strand, bands.low[band] + ends.column[band], 1) if fits else 0


def rescue_mates(backend: Backend, search: Search, coverage: Coverage, model: InsertModel) -> Int64s:
    """Return new hits, which count as coming from unique seeds."""
    partners = find_partners(backend, search, search.candidates.estimate, model)
    tiles = backend.zeros(len(partners.row), np.int32)
    _plan(backend, len(search.strands.length), search, coverage, partners, model, tiles)
    first_band, count = backend.offsets(tiles)
    bands, owners, hits = backend.table(Bands, count), backend.empty(count, np.int32), backend.empty(count, np.int64)
    _list_bands(backend, len(tiles), search, model, first_band, bands, owners)
    ends = score_bands(backend, sequences_of(search), bands, WIDTH, SCORING)
    _to_hit(backend, count, search, bands, ends, owners, hits)
    return hits[backend.where(hits)]
