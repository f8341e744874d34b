"""Weigh the alignments that contend for a read by the qualities of their mismatched bases.

A score treats all mismatches alike, but one at a poor base says much less against a place than one at a good base. So
the places are chosen, and MAPQ is computed, by a *likelihood* in Phred: the score, with a discount for each mismatch at
a poor base. Reported scores and CIGARs do not change.

Gapped contenders are traced back for this, which also tells where they start: scoring a band tells only where an
alignment ends. The start decides its end bonus, and which bases it shares with other alignments.
"""

import math
from typing import NamedTuple

import numpy as np

from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.bases import PER_WORD
from pygpu.formats.fastq.records import PHRED
from pygpu.mapping.short.candidates import CandidateSearch, mismatches_in
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.mapping.short.scoring import phred_of, substitution_cost
from pygpu.mapping.short.traceback import TracedAlignments, trace_alignments
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

CONTENDING = 24  # matches below a read's best. A mate makes up for no more than UNPAIRED_PENALTY, which is 17
_VARIANT_RATE = 1e-3  # of a base of the sample from the reference's
_QUALITY_STEP, _STEPS, _DISCOUNT_BITS = 3, 12, 5  # qualities share a discount in steps; a base above them has none


def _mismatch_cost(error: float) -> float:
    """Return, in Phred, how much less likely a given other base is than the reference's, at this rate of errors."""
    return -10 * math.log10((error + _VARIANT_RATE) / 3 / (1 - error))


def _discount(step: int) -> int:
    """Return the share of a good base's cost that a mismatch is spared, in units of 2 ** -_DISCOUNT_BITS."""
    error = min(10 ** (-(_QUALITY_STEP * step + 1) / 10), 2 / 3)
    return round((1 << _DISCOUNT_BITS) * (1 - _mismatch_cost(error) / _mismatch_cost(0)))


_DISCOUNTS = sum(_discount(step) << (_DISCOUNT_BITS * step) for step in range(_STEPS))


class _Qualities(NamedTuple):
    text: Bytes
    first: Int64s  # by read


@portable
def _mismatch_discounts(
    search: CandidateSearch, qualities: _Qualities, strand: int, start: int, end: int, diagonal: int
) -> int:
    """Sum the discounts of the mismatches among a strand's bases from `start` up to `end`, on this diagonal."""
    length, total = search.strands.length[strand >> 1], 0
    for offset in range(start & -PER_WORD, end, PER_WORD):
        wrong = mismatches_in(search, strand, diagonal, offset, start, end)
        while wrong:
            base = leading_zeros(wrong) >> 2
            wrong ^= 1 << (60 - 4 * base)
            place = length - 1 - offset - base if strand & 1 else offset + base
            quality = qualities.text[qualities.first[strand >> 1] + place] - PHRED
            if 0 <= quality < _QUALITY_STEP * _STEPS:  # a read with no qualities has -1
                total += (_DISCOUNTS >> (_DISCOUNT_BITS * (quality // _QUALITY_STEP))) & ((1 << _DISCOUNT_BITS) - 1)
    return total


@portable
def _in_phred(search: CandidateSearch, discounts: int) -> int:
    return (discounts * phred_of(search.scoring, substitution_cost(search.scoring))) >> _DISCOUNT_BITS


@kernel()
def _weigh_ungapped(
    row: int,
    search: CandidateSearch,
    extended: Extensions,
    bests: Int16s,
    qualities: _Qualities,
    likelihoods: Int16s,
    gapped: Bytes,
) -> None:
    """Write a candidate's likelihood. Flag it if it is a gapped contender, which still needs its discounts."""
    hit, score, discounts = search.candidates.hit[row], extended.score[row], 0
    contends = score >= max(1, bests[strand_of(hit) >> 1] - search.scoring.match * CONTENDING)
    gapped[row] = contends and extended.width[row] != 0
    if contends and not extended.width[row]:
        start, end = extended.start[row], extended.end[row]
        discounts = _mismatch_discounts(search, qualities, strand_of(hit), start, end, diagonal_of(hit))
    likelihoods[row] = phred_of(search.scoring, score) + _in_phred(search, discounts)


@kernel()
def _weigh_gapped(
    item: int,
    search: CandidateSearch,
    extended: Extensions,
    qualities: _Qualities,
    rows: Int32s,
    traces: TracedAlignments,
    cigar: Int32s,
    likelihoods: Int16s,
) -> None:
    row, place, position, discounts = rows[item], traces.start[item], traces.position[item], 0
    extended.start[row], strand = place, strand_of(search.candidates.hit[row])
    for operation in range(traces.first_operation[item], traces.last_operation[item]):
        size, kind = cigar[operation] >> 4, cigar[operation] & 15
        if kind == MATCH:
            discounts += _mismatch_discounts(search, qualities, strand, place, place + size, position - place)
        place, position = place + size * (kind != DELETION), position + size * (kind != INSERTION)
    likelihoods[row] += _in_phred(search, discounts)


def weigh_alignments(
    backend: Backend, search: CandidateSearch, extended: Extensions, bests: Int16s, reads: ReadBatch
) -> Int16s:
    """Return each candidate's likelihood, which is 0 if its score is. Correct `extended.start` for the contenders.

    `bests` has each read's highest score.
    """
    qualities, count = _Qualities(reads.text, reads.reads.qualities), len(extended.score)
    likelihoods, gapped = backend.empty(count, np.int16), backend.empty(count, np.uint8)
    _weigh_ungapped(backend, count, search, extended, bests, qualities, likelihoods, gapped)
    rows = backend.cast(backend.where(gapped), np.int32)
    traces, cigar = trace_alignments(backend, search, extended, rows)
    _weigh_gapped(backend, len(rows), search, extended, qualities, rows, traces, cigar, likelihoods)
    return likelihoods
