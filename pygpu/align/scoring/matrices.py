"""Substitution matrices, by name or from a file in NCBI's format."""

import functools
import os
import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio.Align import substitution_matrices

from pygpu.align.scoring.scheme import LARGEST_SCORE, MOST_LETTERS
from pygpu.errors import InputError
from pygpu.formats.streams.inputs import open_input
from pygpu.runtime.kernels import Int32s

# BLAST's gap costs. Its BLOSUM80 is in half bits and this one in thirds, so its 10 and 1 are scaled up.
USUAL_GAPS = {
    "BLOSUM45": (14, 2),
    "BLOSUM50": (13, 2),
    "BLOSUM62": (11, 1),
    "BLOSUM80": (15, 2),
    "BLOSUM90": (10, 1),
    "PAM30": (9, 1),
    "PAM70": (10, 1),
    "PAM250": (14, 2),
}
_LARGEST_FILE = 1 << 20


class SubstitutionMatrix(NamedTuple):
    name: str  # for messages; only a built-in one is in USUAL_GAPS
    letters: str  # in upper case
    scores: Int32s  # by the query's letter, then the target's


@functools.cache
def _named(name: str) -> SubstitutionMatrix:
    matrix = substitution_matrices.load(name)  # type: ignore[no-untyped-call, unused-ignore]
    return SubstitutionMatrix(name, "".join(matrix.alphabet), np.array(matrix, np.int32))


def _letters(place: str, words: list[str]) -> str:
    for word in words:
        if not re.fullmatch(r"[!-~]", word):
            raise InputError(f"{place}: expected the letters that head a matrix's columns, found {word[:20]!r}")
        if words.count(word) > 1:
            raise InputError(f"{place}: the letter {word} heads two columns; case is ignored")
    if len(words) > MOST_LETTERS:
        raise InputError(f"{place}: a matrix may have at most {MOST_LETTERS} letters, and this has {len(words)}")
    return "".join(words)


def _scores(place: str, words: list[str], count: int) -> list[int]:
    if len(words) != count:
        raise InputError(f"{place}: expected a letter and then {count} scores, found {len(words)} after the first word")
    for word in words:
        if not re.fullmatch(r"[-+]?[0-9]{1,9}(\.0*)?", word) or abs(float(word)) > LARGEST_SCORE:
            raise InputError(
                f"{place}: expected a whole number from -{LARGEST_SCORE} to {LARGEST_SCORE}, found {word[:20]!r}"
            )
    return [int(float(word)) for word in words]


def _read(path: Path) -> SubstitutionMatrix:
    with open_input(path) as stream:
        text = stream.read(_LARGEST_FILE + 1)
    if len(text) > _LARGEST_FILE:
        raise InputError(f"{path}: a matrix file may take at most {_LARGEST_FILE:,} bytes")
    letters, rows = "", {}
    for number, line in enumerate(text.decode(errors="replace").splitlines(), 1):
        place, words = f"{path}: line {number}", re.findall(r'[^\s,;"]+', line.partition("#")[0].upper())
        if words and not letters:
            letters = _letters(place, words)
        elif words:
            scores = _scores(place, words[1:], len(letters))
            if words[0] not in set(letters) or words[0] in rows:
                raise InputError(f"{place}: expected one row for each of {letters}, found a further one, {words[0]!r}")
            rows[words[0]] = scores
    if missing := "".join(letter for letter in letters if letter not in rows):
        raise InputError(f"{path}: expected one row for each of {letters}, found none for {missing}")
    if not letters:
        raise InputError(f"{path}: expected a matrix, found nothing")
    return SubstitutionMatrix(
        f"the matrix in {path}", letters, np.array([rows[letter] for letter in letters], np.int32)
    )


def load_matrix(given: str | PathLike[str]) -> SubstitutionMatrix:
    """Take a name or a path. A built-in name wins over a file of that name."""
    if isinstance(given, str) and given.upper() in USUAL_GAPS:
        return _named(given.upper())
    if not os.path.exists(given):  # noqa: PTH110 (Path's raises for a folder that may not be entered)
        raise InputError(f"the matrix {given} is not a file, nor one of {', '.join(USUAL_GAPS)}")
    return _read(Path(given))
