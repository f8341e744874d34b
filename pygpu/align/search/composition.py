"""Composition-based statistics: correct a query's scores for its low-complexity regions, position by position.

A score is the log-odds of a pair of letters against chance, and a matrix takes chance to be the background. In a
biased region, chance is the distribution p of the letter's neighbours. So a target letter b scores less there, by
ln(sum of p(a) exp(lambda s(a, b)) over a) / lambda. An unrelated query then gains nothing on average, whatever the
target is made of, and the usual lambda and K hold. This has the aim of composition-based statistics (Schäffer et al.
2001; Yu and Altschul 2005), which change one matrix for a whole pair and so need a mask for short regions.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Coded, span_of
from pygpu.align.engine.params import TABLE_ROW
from pygpu.align.scoring.options import ChosenScheme
from pygpu.align.scoring.scheme import AMINO_ACIDS, BASES
from pygpu.align.search.low_complexity import (
    LONGEST_PERIOD,
    NAT,
    ONE,
    PSEUDOCOUNTS,
    REACH,
    Background,
    ViterbiPaths,
    background_of,
    find_low_complexity,
    last_region,
    logarithm,
)
from pygpu.formats.fasta.sequence_batch import SequenceBatch, prefix_sum
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.device.simd import CPU_SIMD_WIDTH
from pygpu.runtime.device.simd_elements import aligned
from pygpu.runtime.device.spans import after, stack
from pygpu.runtime.kernels import Bytes, Int16s, Int64s, kernel, portable

# In the order of AMINO_ACIDS. They are Robinson and Robinson's (1991), for which BLAST's lambda and K were found.
_AMINO_ACID_FREQUENCIES = (
    0.07805, 0.05129, 0.04487, 0.05364, 0.01925, 0.04264, 0.06295, 0.07377, 0.02199, 0.05142,
    0.09019, 0.05744, 0.02243, 0.03856, 0.05203, 0.07120, 0.05841, 0.01330, 0.03216, 0.06441,
)  # fmt: skip
_RARE = 0.005  # stands for the frequency of an ambiguous letter that matches itself, such as B, so that its runs count
_PROTEIN_FIDELITY, _DNA_FIDELITY = 0.5, 0.8
_WIDEST_ODDS = 7  # nats, either way: a file may give ambiguous letters any scores, and sums of odds must fit a word
_POINTS_PER_NAT = 26  # about
# In a region that is almost wholly predictable, all corrected scores are near 0, so an alignment would cross it for
# free. So a large correction gets a surcharge.
_SURCHARGE_FROM, _SURCHARGE, _MOST_SURCHARGE = NAT // 4, 8, NAT // 10  # threshold, divisor of the excess, cap
_CONTEXT = 6  # letters on either side of two places in a repeat, whose likeness says that the places are in phase
_MARGIN = 2  # units beyond a repeat's ends that are corrected too: after an indel, so few are not found by themselves
_LEAST_REACH = 24  # in a repeat; it is more for a long period
_OFFSETS = 2 * (_LEAST_REACH + 2 * LONGEST_PERIOD) + 1
_MOST_RAISED = NAT // 4  # a letter that a region lacks scores more, but no more than this, or gaps would pay
# Two sequences may share a short repeat unit by chance, but a long one is a sign of homology, as among zinc fingers.
# So a repeat's first units keep their plain scores: one unit for every this many letters of its period.
_LETTERS_PER_KEPT_UNIT = 9
_LITTLE_LEFT = 2  # a query is repetitive if the correction divides its score against itself by more than this
LETTERS_AT_ONCE = 1 << 22  # of the queries: a profile takes about 64 bytes for each
SATURATED = 16_000  # points, for an E-value below 1e-180: a pair that reaches this keeps its plain score


class CompositionModel(NamedTuple):
    """A scoring scheme in points, which are fixed-point scores: `scale` points make one unit of the matrix."""

    codes: Bytes  # of each byte
    letters: int
    scale: int
    scores: Int64s  # at the query's code x letters + the target's
    gap_open: int
    gap_extend: int
    odds: Int64s  # laid out as the scores: exp(lambda s) in ONEs, over its mean in the background
    nat: int  # ONE x the points in a nat, over NAT
    background: Background


class Profiles(NamedTuple):
    """A query profile of corrected scores for each biased query, striped as in Farrar (2007). Others take no room.

    With H vectors to a letter, the score of position i against letter b is in element i // H of vector b x H + i % H.
    """

    scores: Int16s
    firsts: Int64s  # each query's first vector
    heights: Int64s  # H
    repetitive: Bytes  # see _LITTLE_LEFT


def _ungapped_decay(scores: NDArray[np.float64], frequencies: NDArray[np.float64]) -> float:
    """Return the lambda at which exp(lambda s) has a mean of 1."""
    low, high = 0.0, 2.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if frequencies @ np.exp(middle * scores) @ frequencies < 1 else (low, middle)
    return high


def model_of(chosen: ChosenScheme) -> CompositionModel:
    """The scheme must be one that has Karlin-Altschul parameters."""
    scheme, letters = chosen.scheme, len(chosen.scheme.matrix)
    frequencies, scores = np.zeros(TABLE_ROW), scheme.matrix.astype(np.float64)
    usual = scheme.codes[list((BASES if chosen.dna else AMINO_ACIDS).encode())]
    frequencies[usual] = 0.25 if chosen.dna else _AMINO_ACID_FREQUENCIES
    decay = _ungapped_decay(scores[np.ix_(usual, usual)], frequencies[usual])
    plain_odds = np.exp(np.clip(decay * scores, -_WIDEST_ODDS, _WIDEST_ODDS))
    odds = np.rint(ONE * plain_odds / (frequencies[:letters] @ plain_odds)).astype(np.int64).ravel()
    frequencies[np.flatnonzero((frequencies[:letters] == 0) & (scores.diagonal() > 0))] = _RARE
    scale = math.ceil(_POINTS_PER_NAT * decay)
    gaps = (min(SATURATED // 2, scale * cost) for cost in (scheme.gap_open, scheme.gap_extend))
    points, nat = scale * scheme.matrix.astype(np.int64).ravel(), round(ONE * scale / decay / NAT)
    background = background_of(frequencies, _DNA_FIDELITY if chosen.dna else _PROTEIN_FIDELITY)
    return CompositionModel(scheme.codes, letters, scale, points, next(gaps), next(gaps), odds, nat, background)


@portable
def place_in(profiles: Profiles, query: int, position: int) -> int:
    """Return where a position's score against letter 0 is. Each further letter is a height of vectors on."""
    element, vector = divmod(position, profiles.heights[query])
    return (profiles.firsts[query] + vector) * CPU_SIMD_WIDTH + element


class _Query(NamedTuple):
    number: int
    codes: Bytes  # its own
    length: int
    profiles: Profiles


@portable
def _add_letter(model: CompositionModel, sums: Int64s, code: int, weight: int) -> int:
    """Add a letter's odds against each target letter. Return the weight that it had."""
    if not (weight and model.background.frequencies[code]):
        return 0
    for letter in range(model.letters):
        sums[letter] += weight * model.odds[code * model.letters + letter]
    return weight


@portable
def _correct(
    model: CompositionModel, query: _Query, position: int, sums: Int64s, weight: int, only_lower: bool
) -> None:
    """Write one position's corrected score against each target letter.

    `sums` has its neighbours' weighted odds against each letter, and `weight` is their total weight.
    """
    own, scores = query.codes[position], query.profiles.scores
    if not (weight and model.background.frequencies[own]):
        return
    place = place_in(query.profiles, query.number, position)
    step = query.profiles.heights[query.number] * CPU_SIMD_WIDTH
    whole = logarithm(model.background, weight * ONE)
    for letter in range(model.letters):
        nats = max(logarithm(model.background, 1 + sums[letter]) - whole, -_MOST_RAISED)
        nats += min(max(0, nats - _SURCHARGE_FROM) // _SURCHARGE, _MOST_SURCHARGE)
        score = model.scores[own * model.letters + letter] - (nats * model.nat + ONE // 2) // ONE
        scores[place + letter * step] = min(score, scores[place + letter * step]) if only_lower else score


@portable
def _correct_by_window(model: CompositionModel, query: _Query, first: int, end: int, state: int) -> None:
    """Correct a biased region. A letter's neighbours are the region's others within the state's reach."""
    reach, weight, sums = REACH[state], PSEUDOCOUNTS[state], stack(first, TABLE_ROW)
    for letter in range(model.letters):
        sums[letter] = weight * ONE
    for position in range(first, min(end, first + reach)):
        weight += _add_letter(model, sums, query.codes[position], 1)
    for position in range(first, end):
        if position + reach < end:
            weight += _add_letter(model, sums, query.codes[position + reach], 1)
        if position - reach > first:
            weight += _add_letter(model, sums, query.codes[position - reach - 1], -1)
        _correct(model, query, position, sums, weight + _add_letter(model, sums, query.codes[position], -1), False)
        _add_letter(model, sums, query.codes[position], 1)


@portable
def _alike(query: _Query, position: int, offset: int) -> bool:
    low, high = min(position, position + offset), max(position, position + offset)
    return low >= 0 and high < query.length and query.codes[low] == query.codes[high]


@portable
def _copies(query: _Query, first: int, end: int, period: int) -> int:
    """Count the letters from `first` up to `end` that equal the one a period before."""
    copies = 0
    for position in range(first, end):
        copies += _alike(query, position, -period)
    return copies


@portable
def _kept_letters(query: _Query, first: int, end: int, period: int) -> int:
    """Return how many of a repeat's first letters keep their plain scores.

    None do if a short period fits nearly as well, since the long one may be a multiple of it.
    """
    copies = _copies(query, first + period, end, period)
    for short in range(1, min(period, _LETTERS_PER_KEPT_UNIT)):
        if 3 * _copies(query, first + period, end, short) >= 2 * copies:
            return 0
    return period * (period // _LETTERS_PER_KEPT_UNIT)


@portable
def _correct_repeat(model: CompositionModel, query: _Query, first: int, end: int, period: int) -> None:
    """Correct a tandem repeat. A letter's neighbours are weighted by how well they are in phase with it.

    The weight doubles for each letter that the two contexts share, so the phase may slip at an indel.
    """
    reach, likeness = _LEAST_REACH + 2 * period, stack(first, _OFFSETS)
    sums, weights = stack(first, TABLE_ROW), stack(first, TABLE_ROW)
    kept = _kept_letters(query, first, end, period)
    margin = 0 if kept else _MARGIN * min(period, _LETTERS_PER_KEPT_UNIT)
    corrected = max(0, first + kept - margin)
    for offset in range(-reach, reach + 1):
        likeness[reach + offset] = 0
        for position in range(corrected - _CONTEXT - 1, corrected + _CONTEXT):
            likeness[reach + offset] += _alike(query, position, offset)
    for position in range(corrected, min(query.length, end + margin)):
        for code in range(model.letters):
            sums[code] = weights[code] = 0
        for offset in range(-reach, reach + 1):
            likeness[reach + offset] += _alike(query, position + _CONTEXT, offset)
            likeness[reach + offset] -= _alike(query, position - _CONTEXT - 1, offset)
            if offset and first <= position + offset < end:
                context = likeness[reach + offset] - _alike(query, position, offset)
                weights[query.codes[position + offset]] += 1 << context
        weight = 0
        for code in range(model.letters):
            weight += _add_letter(model, sums, code, weights[code])
        _correct(model, query, position, sums, weight, True)


@kernel(grain=4, only="cpu")
def _make_profile(
    number: int, queries: Coded, model: CompositionModel, regions: ViterbiPaths, profiles: Profiles
) -> None:
    """Write one query's plain profile, and then correct each region of its two Viterbi paths, from last to first."""
    (start, length), height = span_of(queries, number), profiles.heights[number]
    if not height:
        return
    query = _Query(number, after(queries.codes, start), length, profiles)
    for position in range(height * CPU_SIMD_WIDTH):
        place = place_in(profiles, number, position)
        for letter in range(model.letters):
            score = model.scores[query.codes[position] * model.letters + letter] if position < length else 0
            profiles.scores[place + letter * height * CPU_SIMD_WIDTH] = score
    end = length
    while end:
        first, state = last_region(regions.windows[start + end - 1])
        if state:
            _correct_by_window(model, query, first, end, state)
        end = first
    end = length
    while end:
        second_unit, period = last_region(regions.repeats[start + end - 1])
        if period:
            first = max(0, second_unit - period)
            _correct_repeat(model, query, first, end, period)
        end = second_unit
    plain = kept = 0
    for position in range(length):
        own = query.codes[position]
        plain += max(0, model.scores[own * model.letters + own])
        kept += max(0, profiles.scores[place_in(profiles, number, position) + own * height * CPU_SIMD_WIDTH])
    profiles.repetitive[number] = _LITTLE_LEFT * kept < plain


def profiles_of(host: CpuBackend, model: CompositionModel, queries: SequenceBatch) -> Profiles:
    coded, count = Coded(model.codes[queries.letters], queries.offsets), len(queries)
    regions, biased = host.table(ViterbiPaths, len(coded.codes)), np.empty(count, np.int64)
    find_low_complexity(host, count, coded, model.background, regions, biased)
    heights = biased * -(-np.diff(queries.offsets) // CPU_SIMD_WIDTH)
    firsts = prefix_sum(heights * model.letters)
    profiles = Profiles(aligned(host, int(firsts[-1]) * CPU_SIMD_WIDTH), firsts, heights, np.zeros(count, np.uint8))
    _make_profile(host, count, coded, model, regions, profiles)
    return profiles
