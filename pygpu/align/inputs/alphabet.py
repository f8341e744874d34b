"""Tell DNA from protein by the letters, or refuse to.

Every IUPAC letter of DNA is an amino acid's too. So each sequence has a look, and the looks of a pair say what that
pair is. One alphabet serves a whole run, and it is chosen only if no pair would get the other in other company.
"""

from enum import Enum, auto

import numpy as np

from pygpu.align.engine.arrays import Coded, stretch
from pygpu.align.inputs.sources import Source
from pygpu.align.scoring.scheme import AMBIGUOUS, Mode
from pygpu.errors import InputError
from pygpu.run_log import warn
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# Kinds of letter. The first four are the bases; a foreign letter is an amino acid's alone; the rest is refused later.
_N, _AMBIGUOUS, _FOREIGN, _NO_LETTER, _KINDS = range(4, 9)
_LETTERS = "A", "C", "G", "TU", "N", AMBIGUOUS[1:], "EFIJLOPQXZ*"

# Looks, from the least telling to the most.
(
    _EMPTY,
    _STRAY,  # ACGTE: DNA with a mistake, or a peptide
    _FEW_BASES,  # GATTACA
    _UNSURE,  # CASSGTGANT
    _FEW_AMINO_ACIDS,  # MKW: IUPAC letters, but mostly not bases
    _RUN_OF_BASES,  # AAAAAAAAAAAA: long, but with too few kinds of base to rule out a protein
    _DNA,
    _PROTEIN,
    _LOOKS,
) = range(9)
_ENOUGH_BASES, _ENOUGH_AMINO_ACIDS, _GLANCE = 12, 30, 32  # letters


class _Verdict(Enum):
    DNA = auto()
    PROTEIN = auto()
    UNSURE = auto()  # protein among proteins, and otherwise refused
    UNLIKE = auto()  # DNA against protein: likewise
    EITHER = auto()  # the alphabet cannot change its score: as DNA, it scores the same or is refused


@portable
def _look(counts: Int64s) -> int:
    bases, others = counts[0] + counts[1] + counts[2] + counts[3], counts[_AMBIGUOUS] + counts[_FOREIGN]
    length, common = bases + counts[_N] + others, 0
    for base in range(4):
        common += 32 * counts[base] > bases
    if bases >= _ENOUGH_BASES + others and 20 * counts[_FOREIGN] <= bases and common >= (4 if others else 3):
        return _DNA
    if counts[_FOREIGN]:
        return _STRAY if 4 * others <= length else _PROTEIN
    if 2 * others > length:
        return _PROTEIN if length >= _ENOUGH_AMINO_ACIDS else _FEW_AMINO_ACIDS
    if others:
        return _UNSURE
    return _RUN_OF_BASES if length >= _ENOUGH_BASES else _FEW_BASES if length else _EMPTY


@kernel(grain=4096, only="cpu")
def _find_look(number: int, sequences: Coded, kinds: Bytes, looks: Bytes) -> None:
    """The sequences hold letters here, not codes. Most show what they are in their first few."""
    (start, length), counts = stretch(sequences, number), stack(number, _KINDS)
    for kind in range(_KINDS):
        counts[kind] = 0
    for place in range(min(length, _GLANCE)):
        counts[kinds[sequences.codes[start + place]]] += 1
    others = counts[_AMBIGUOUS] + counts[_FOREIGN]
    only_bases = not others and min(counts[0], counts[1], counts[2], counts[3]) > 1
    if not (only_bases or (4 * counts[_FOREIGN] > _GLANCE and 2 * others > _GLANCE)):
        for place in range(_GLANCE, length):
            counts[kinds[sequences.codes[start + place]]] += 1
    looks[number] = _look(counts)


def _verdict(lesser: int, greater: int, mode: Mode) -> _Verdict:
    """Judge a pair by its two looks."""
    if greater == _PROTEIN:
        return _Verdict.UNLIKE if lesser == _DNA else _Verdict.PROTEIN
    if greater == _FEW_AMINO_ACIDS:
        return _Verdict.UNSURE if lesser == _FEW_BASES else _Verdict.PROTEIN
    if greater == _EMPTY or (lesser == _EMPTY and mode != "global"):
        return _Verdict.EITHER
    if greater >= _RUN_OF_BASES:
        return _Verdict.DNA
    if _STRAY in (lesser, greater):
        return _Verdict.EITHER
    return _Verdict.UNSURE if greater == _UNSURE else _Verdict.DNA


class Guess:
    """The alphabet of some queries and of their targets, which may come in parts."""

    def __init__(self, threads: int, queries: Source, mode: Mode, all_pairs: bool) -> None:
        self._host, self._queries, self._mode, self._all_pairs = CpuBackend(threads), queries, mode, all_pairs
        self._kinds = np.full(256, _NO_LETTER, np.uint8)
        for kind, letters in enumerate(_LETTERS):
            self._kinds[list((letters + letters.lower()).encode())] = kind
        self._query_looks = self._looks(queries)
        self._examples: dict[_Verdict, tuple[str, str]] = {}  # a pair of each, with the more telling sequence first
        self._warned = False

    def _looks(self, source: Source) -> Bytes:
        """No sequence at all looks like an empty one."""
        batch, looks = source.batch, np.full(max(1, len(source.batch)), _EMPTY, np.uint8)
        _find_look(self._host, len(batch), Coded(batch.letters, batch.offsets), self._kinds, looks)
        return looks

    def _kinds_of_pair(self, target_looks: Bytes) -> list[tuple[int, int]]:
        """Return a query and a target for each pair of looks that meet."""

        def firsts(values: Bytes) -> list[int]:
            return sorted(int(np.argmax(values == value)) for value in np.flatnonzero(np.bincount(values)))

        if self._all_pairs:
            return [(query, target) for target in firsts(target_looks) for query in firsts(self._query_looks)]
        return [(pair, pair) for pair in firsts(self._query_looks * _LOOKS + target_looks)]

    def is_dna(self, targets: Source) -> bool:
        """Judge by these targets and those before them."""
        target_looks, examples = self._looks(targets), self._examples
        for query, target in self._kinds_of_pair(target_looks):
            sides = (self._query_looks[query], self._queries, query), (target_looks[target], targets, target)
            greater, lesser = sorted(sides, key=lambda side: -int(side[0]))
            names = [
                source.describe(number) if len(source.batch) else source.name for _, source, number in (greater, lesser)
            ]
            examples.setdefault(_verdict(lesser[0], greater[0], self._mode), (names[0], names[1]))
        self._check()
        return _Verdict.PROTEIN not in examples

    def _check(self) -> None:
        examples, choose = self._examples, "give --alphabet dna or --alphabet protein"
        if _Verdict.UNLIKE in examples:
            protein, dna = examples[_Verdict.UNLIKE]
            if _Verdict.PROTEIN not in examples:
                raise InputError(
                    f"{dna} looks like DNA, and {protein} like protein. Nothing is translated: "
                    f"if they are of one kind, {choose}"
                )
            if _Verdict.DNA not in examples and not self._warned:
                self._warned = True
                warn("%s looks like DNA, but is taken as protein like the rest. Nothing is translated", dna)
        if _Verdict.PROTEIN in examples and _Verdict.DNA in examples:
            raise InputError(
                f"{' and '.join(examples[_Verdict.DNA])} would be aligned as DNA, but {examples[_Verdict.PROTEIN][0]} "
                f"looks like protein. If all are of one kind, {choose}; if not, take each kind in a run of its own"
            )
        if _Verdict.PROTEIN not in examples and _Verdict.UNSURE in examples:
            raise InputError(
                f"the letters of {' and '.join(examples[_Verdict.UNSURE])} fit both DNA and protein, which score "
                f"differently: {choose}"
            )
