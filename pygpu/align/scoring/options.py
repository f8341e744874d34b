"""From the scoring options that a user gives, and the alphabet of the sequences, to a scheme for the engine."""

import logging
from dataclasses import dataclass
from os import PathLike
from typing import Literal, NamedTuple

import numpy as np

from pygpu.align.scoring.matrices import USUAL_GAPS, SubstitutionMatrix, load_matrix
from pygpu.align.scoring.scheme import (
    AMBIGUOUS,
    AMINO_ACIDS,
    BASES,
    LARGEST_GAP_OPEN,
    LARGEST_SCORE,
    UNKNOWN,
    Mode,
    Scheme,
)
from pygpu.errors import UsageError, check_choice, check_range
from pygpu.runtime.kernels import Bytes

logger = logging.getLogger(__name__)
_DEFAULT_MATCH, _DEFAULT_MISMATCH, _DNA_GAPS = 2, 3, (5, 2)  # as in blastn


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The scoring options of `pygpu align`. Penalties are positive, and a gap of L costs gap_open + L x gap_extend.

    What is left out follows the alphabet: +2, -3 with gaps of 5 and 2 for DNA; BLOSUM62 with 11 and 1 for protein.
    """

    match: int | None = None
    mismatch: int | None = None
    matrix: str | PathLike[str] | None = None
    gap_open: int | None = None
    gap_extend: int | None = None
    alphabet: Literal["auto", "dna", "protein"] = "auto"

    def __post_init__(self) -> None:
        check_choice("alphabet", self.alphabet, ("auto", "dna", "protein"))
        check_range("match", self.match, 1, LARGEST_SCORE)
        for name, most in ("mismatch", LARGEST_SCORE), ("gap_open", LARGEST_GAP_OPEN), ("gap_extend", LARGEST_SCORE):
            try:
                check_range(name, getattr(self, name), 0, most)
            except UsageError as error:
                raise UsageError(f"{error}. Penalties are given as positive numbers") from None
        if self.gap_open == self.gap_extend == 0:
            raise UsageError("a gap must cost something: raise --gap-open or --gap-extend")
        if not isinstance(self.matrix, str | PathLike | None):
            raise UsageError(f"matrix must be a name or a file's path, not {type(self.matrix).__name__}")
        if self.matrix is not None and (self.match, self.mismatch) != (None, None):
            raise UsageError("give --matrix, or --match and --mismatch, not both")


DEFAULT_SCORING = Scoring()


class ChosenScheme(NamedTuple):
    scheme: Scheme
    dna: bool
    name: str  # of the scores, without the gaps
    identity_codes: Bytes  # by byte: two letters count as identical if their entries are equal and not 0


def _by_byte(values: dict[str, int], otherwise: int) -> Bytes:
    table = np.full(256, otherwise, np.uint8)
    for letter, value in values.items():
        table[[ord(letter), ord(letter.lower())]] = value
    return table


def _uniform(scoring: Scoring, dna: bool) -> SubstitutionMatrix:
    """Return the matrix of one match and one mismatch score. N, or X in protein, does not match itself."""
    match = int(scoring.match or _DEFAULT_MATCH)
    mismatch = _DEFAULT_MISMATCH if scoring.mismatch is None else int(scoring.mismatch)
    letters, unknown = (BASES + "N", "N") if dna else (AMINO_ACIDS + "BZJUO*X", "X")
    scores = np.where(np.diag([letter != unknown for letter in letters]), match, -mismatch).astype(np.int32)
    return SubstitutionMatrix(f"match {match}, mismatch {mismatch}", letters, scores)


def _codes(letters: str, dna: bool) -> dict[str, int]:
    """A letter that the matrix lacks is scored as one that can stand for it, if the matrix has that."""
    codes = {letter: code for code, letter in enumerate(letters)}
    stand_ins = {"U": "T", "T": "U", **dict.fromkeys(AMBIGUOUS, "N")} if dna else dict.fromkeys("BZJUO", "X")
    return {**{letter: codes[other] for letter, other in stand_ins.items() if other in codes}, **codes}


def _suits_dna(matrix: SubstitutionMatrix) -> bool:
    return set("ACG") <= set(matrix.letters) <= set(BASES + AMBIGUOUS + "UX*-")


def given_matrix(scoring: Scoring) -> SubstitutionMatrix | None:
    """Load the matrix that the options name, if any, so that a bad one is refused before sequences are read."""
    if not isinstance(scoring, Scoring):
        raise UsageError(f'scoring must be a Scoring, such as Scoring(matrix="PAM30"), not {scoring!r:.60}')
    matrix = None if scoring.matrix is None else load_matrix(scoring.matrix)
    if matrix and scoring.alphabet == "dna" and not _suits_dna(matrix):
        raise UsageError(f"{matrix.name} is not for DNA: its letters are {matrix.letters}")
    return matrix


def leaves_alphabet_open(scoring: Scoring) -> bool:
    return scoring.alphabet == "auto" and scoring.matrix is None


def choose_scheme(
    scoring: Scoring, matrix: SubstitutionMatrix | None, mode: Mode, looks_like_dna: bool = False
) -> ChosenScheme:
    """Fill in the defaults.

    `matrix` is the result of `given_matrix`. `looks_like_dna` counts only if the scoring `leaves_alphabet_open`.
    """
    dna = _suits_dna(matrix) if matrix else looks_like_dna
    if scoring.alphabet != "auto":
        dna = scoring.alphabet == "dna"
    advice = ". If these are proteins, give --alphabet protein" * (dna and leaves_alphabet_open(scoring))
    alphabet = "an IUPAC letter of DNA or RNA" if dna else "an amino acid's letter or *"
    if matrix and matrix.name not in USUAL_GAPS:
        alphabet = f"one of {matrix.letters}, the letters of {matrix.name}"
    elif not matrix:
        uniform = dna or (scoring.match, scoring.mismatch) != (None, None)
        matrix = _uniform(scoring, dna) if uniform else load_matrix("BLOSUM62")
    usual_open, usual_extend = _DNA_GAPS if dna else USUAL_GAPS.get(matrix.name, USUAL_GAPS["BLOSUM62"])
    gap_open = int(usual_open if scoring.gap_open is None else scoring.gap_open)
    gap_extend = int(usual_extend if scoring.gap_extend is None else scoring.gap_extend)
    logger.info(
        "scoring: %s, %s, a gap costs %d + %d L", "DNA" if dna else "protein", matrix.name, gap_open, gap_extend
    )
    codes = _codes(matrix.letters, dna)
    identity_codes = {**{base: ord(base) for base in BASES}, "U": ord("T")} if dna else {x: ord(x) for x in codes}
    scheme = Scheme(_by_byte(codes, UNKNOWN), matrix.scores, gap_open, gap_extend, mode, alphabet, advice)
    return ChosenScheme(scheme, dna, matrix.name, _by_byte(identity_codes, 0))
