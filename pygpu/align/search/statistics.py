"""Bit scores and E-values by Karlin-Altschul statistics (1990), with BLAST's parameters and its length adjustment."""

import math
import sys
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.align.scoring.options import ChosenScheme
from pygpu.align.scoring.scheme import AMINO_ACIDS, BASES, UNKNOWN
from pygpu.align.search.karlin_altschul import DNA, DNA_EVEN_ONLY, DNA_UNGAPPED, PROTEIN, PROTEIN_CHECKSUMS
from pygpu.runtime.kernels import Int64s

Floats = NDArray[np.float64]


class KarlinAltschul(NamedTuple):
    decay: float  # lambda
    k: float
    alpha: float  # an alignment of score S has about alpha x S + beta columns
    beta: float
    even_only: bool = False  # then an odd score counts as the one below


class DatabaseSize(NamedTuple):
    sequences: int
    letters: int


class Significance(NamedTuple):
    bit_score: Floats
    evalue: Floats


class NoParameters(Exception):
    """BLAST has no parameters for this scoring. The message says why, and which scorings have them."""


def _listed(pairs: list[tuple[int, int]]) -> str:
    return ", ".join(f"{first}/{second}" for first, second in pairs)


def _for_protein(chosen: ChosenScheme, scores: NDArray[np.int32]) -> KarlinAltschul:
    """A matrix is known by its scores, whatever its name and its rows for ambiguous letters."""
    name = PROTEIN_CHECKSUMS.get(zlib.crc32(scores.astype(np.int8).tobytes()))
    if name is None and chosen.name == "BLOSUM80":
        raise NoParameters("This BLOSUM80 is in thirds of a bit, and BLAST's in halves. Give BLAST's as a file")
    if name is None:
        raise NoParameters(f"BLAST has no values for protein with {chosen.name}; it has them for BLOSUM62 and others")
    gaps = chosen.scheme.gap_open, chosen.scheme.gap_extend
    if gaps not in PROTEIN[name]:
        raise NoParameters(f"BLAST has values for {name} only with --gap-open/--gap-extend {_listed([*PROTEIN[name]])}")
    return KarlinAltschul(*PROTEIN[name][gaps], False)


def _for_dna(chosen: ChosenScheme, scores: NDArray[np.int32]) -> KarlinAltschul:
    """Scores with a common factor take the values of the reduced ones, scaled."""
    match, mismatch = int(scores[0, 0]), -int(scores[0, 1])
    scale = math.gcd(match, mismatch) or 1
    reduced = match // scale, mismatch // scale
    if reduced not in DNA or not np.array_equal(scores, np.where(np.eye(4), match, -mismatch)):
        raise NoParameters(f"BLAST has values for DNA only with --match/--mismatch {_listed([*DNA])}, or multiples")
    known = {(first * scale, second * scale): values for (first, second), values in DNA[reduced].items()}
    (least_open, least_extend), ungapped = DNA_UNGAPPED[reduced]
    gaps, least = (chosen.scheme.gap_open, chosen.scheme.gap_extend), (least_open * scale, least_extend * scale)
    if gaps not in known and (gaps[0] < least[0] or gaps[1] < least[1]):
        raise NoParameters(
            f"BLAST has values for match {match}, mismatch {mismatch} only with --gap-open/--gap-extend "
            f"{_listed([*known])}, and from {_listed([least])} up"
        )
    decay, k, alpha, beta = known.get(gaps, ungapped)
    return KarlinAltschul(decay / scale, k, alpha / scale, beta, reduced in DNA_EVEN_ONLY)


def parameters_of(chosen: ChosenScheme) -> KarlinAltschul:
    codes = chosen.scheme.codes[list((BASES if chosen.dna else AMINO_ACIDS).encode())]
    if UNKNOWN in codes:
        raise NoParameters(f"BLAST has no values for {chosen.name}")
    return (_for_dna if chosen.dna else _for_protein)(chosen, chosen.scheme.matrix[np.ix_(codes, codes)])


def _search_spaces(values: KarlinAltschul, query_lengths: Int64s, sequences: int, letters: int) -> Floats:
    """Return each query's effective search space, after BLAST's length adjustment.

    An alignment cannot start near a sequence's end, so every sequence is shortened by the length of an alignment with
    an E-value of 1. That length depends on the space that is left, so it is found by bisection. It is capped so that K
    x space is no less than the query's length or the database's.
    """
    lengths, places = np.unique(query_lengths, return_inverse=True)

    def space(lost: Int64s) -> Floats:
        return np.maximum(lengths - lost, 1) * np.maximum(letters - float(sequences) * lost, 1)

    low, high = np.zeros_like(lengths), np.minimum(lengths, letters // max(sequences, 1))
    while (low < high).any():
        middle = (low + high + 1) // 2
        starts = values.k * space(middle)
        fits = (starts >= np.maximum(lengths, letters)) & (
            middle <= values.alpha / values.decay * np.log(starts) + values.beta
        )
        low, high = np.where(fits, middle, low), np.where(fits, high, middle - 1)
    return space(low)[places]


def significance(
    values: KarlinAltschul | None, scores: Floats, query_lengths: Int64s, database: DatabaseSize
) -> Significance:
    if values is None:
        return Significance(np.full(len(scores), np.nan), np.full(len(scores), np.nan))
    spaces = _search_spaces(values, query_lengths, *database)
    counted = scores // 2 * 2 if values.even_only else scores
    bits = (values.decay * scores - math.log(values.k)) / math.log(2)
    return Significance(bits, np.exp(np.log(values.k * spaces) - values.decay * counted))


def least_scores(
    values: KarlinAltschul, evalue: float, query_lengths: Int64s, read: DatabaseSize, whole: bool
) -> Floats:
    """Return, for each query, a score below which no hit has this E-value or less.

    `read` is the size of the database so far. Unless that is the `whole` of it, the scores hold whatever follows, since
    they assume the least space that `_search_spaces` can give.
    """
    if whole:
        spaces = _search_spaces(values, query_lengths, *read)
    else:
        spaces = np.maximum(1, read.letters * np.minimum(query_lengths, 1 / values.k))
    highest = 2 * evalue if evalue < sys.float_info.min else evalue  # the smallest floats are coarse
    return (np.log(values.k * spaces) - math.log(highest + math.ulp(0))) / values.decay - 0.01


def evalue_text(evalue: float) -> str:
    """Round as BLAST's table does."""
    if evalue < 0.0009:
        return "0.0" if evalue < 1e-180 else f"{evalue:.2e}"
    return f"{evalue:.{3 if evalue < 0.1 else 2 if evalue < 1 else 1 if evalue < 10 else 0}f}"


def bit_score_text(bits: float) -> str:
    return f"{bits:.3e}" if bits > 99999 else str(int(bits)) if bits > 99.9 else f"{bits:.1f}"
