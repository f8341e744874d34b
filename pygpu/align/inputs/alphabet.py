"""Tell DNA from protein by the letters, or refuse to.

Every IUPAC letter of DNA is also an amino acid's, so no single letter proves DNA. Each sequence is put in a class by
its counts of letters, and the two classes of a pair give that pair's alphabet. One alphabet serves a whole run. It is
chosen only if no pair would be scored with the other alphabet in a run with other sequences.
"""

from enum import Enum, auto

import numpy as np

from pygpu.align.engine.arrays import Coded, span_of
from pygpu.align.inputs.sources import SequenceSource
from pygpu.align.scoring.scheme import AMBIGUOUS, Mode
from pygpu.errors import InputError
from pygpu.run_log import warn
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

# Kinds of letter. The first four are the bases; a byte that is no letter is refused later, when it is encoded.
_N, _AMBIGUOUS, _PROTEIN_ONLY, _NO_LETTER, _KINDS = range(4, 9)
_LETTERS = "A", "C", "G", "TU", "N", AMBIGUOUS[1:], "EFIJLOPQXZ*"

# Classes of sequence, from the weakest evidence to the strongest.
(
    _EMPTY,
    _STRAY,  # ACGTE: DNA with a mistake, or a peptide
    _FEW_BASES,  # GATTACA
    _UNSURE,  # CASSGTGANT
    _FEW_AMINO_ACIDS,  # MKW: IUPAC letters, but mostly not bases
    _RUN_OF_BASES,  # AAAAAAAAAAAA: long, but with too few kinds of base to rule out a protein
    _DNA,
    _PROTEIN,
    _CLASSES,
) = range(9)
_ENOUGH_BASES, _ENOUGH_AMINO_ACIDS, _PREFIX = 12, 30, 32  # letters


class _Alphabet(Enum):
    DNA = auto()
    PROTEIN = auto()
    UNSURE = auto()  # protein among proteins, and otherwise refused
    MIXED = auto()  # DNA against protein: treated as UNSURE is
    EITHER = auto()  # the alphabet cannot change its score: as DNA, it scores the same or is refused


@portable
def _classify(counts: Int64s) -> int:
    """Return a sequence's class, given its count of each kind of letter."""
    bases, others = counts[0] + counts[1] + counts[2] + counts[3], counts[_AMBIGUOUS] + counts[_PROTEIN_ONLY]
    length, common = bases + counts[_N] + others, 0
    for base in range(4):
        common += 32 * counts[base] > bases
    if bases >= _ENOUGH_BASES + others and 20 * counts[_PROTEIN_ONLY] <= bases and common >= (4 if others else 3):
        return _DNA
    if counts[_PROTEIN_ONLY]:
        return _STRAY if 4 * others <= length else _PROTEIN
    if 2 * others > length:
        return _PROTEIN if length >= _ENOUGH_AMINO_ACIDS else _FEW_AMINO_ACIDS
    if others:
        return _UNSURE
    return _RUN_OF_BASES if length >= _ENOUGH_BASES else _FEW_BASES if length else _EMPTY


@kernel(grain=4096, only="cpu")
def _classify_sequence(number: int, sequences: Coded, kinds: Bytes, classes: Bytes) -> None:
    """The sequences hold ASCII letters, not codes. Only a prefix is counted, if that settles the class."""
    (start, length), counts = span_of(sequences, number), stack(number, _KINDS)
    for kind in range(_KINDS):
        counts[kind] = 0
    for place in range(min(length, _PREFIX)):
        counts[kinds[sequences.codes[start + place]]] += 1
    others = counts[_AMBIGUOUS] + counts[_PROTEIN_ONLY]
    only_bases = not others and min(counts[0], counts[1], counts[2], counts[3]) > 1
    if not (only_bases or (4 * counts[_PROTEIN_ONLY] > _PREFIX and 2 * others > _PREFIX)):
        for place in range(_PREFIX, length):
            counts[kinds[sequences.codes[start + place]]] += 1
    classes[number] = _classify(counts)


def _classify_pair(lesser: int, greater: int, mode: Mode) -> _Alphabet:
    """Return a pair's alphabet, given the weaker and the stronger of its two classes."""
    if greater == _PROTEIN:
        return _Alphabet.MIXED if lesser == _DNA else _Alphabet.PROTEIN
    if greater == _FEW_AMINO_ACIDS:
        return _Alphabet.UNSURE if lesser == _FEW_BASES else _Alphabet.PROTEIN
    if greater == _EMPTY or (lesser == _EMPTY and mode != "global"):
        return _Alphabet.EITHER
    if greater >= _RUN_OF_BASES:
        return _Alphabet.DNA
    if _STRAY in (lesser, greater):
        return _Alphabet.EITHER
    return _Alphabet.UNSURE if greater == _UNSURE else _Alphabet.DNA


class AlphabetGuess:
    """The alphabet of some queries and of their targets, which may come in parts."""

    def __init__(self, threads: int, queries: SequenceSource, mode: Mode, all_pairs: bool) -> None:
        self._host, self._queries, self._mode, self._all_pairs = CpuBackend(threads), queries, mode, all_pairs
        self._kinds = np.full(256, _NO_LETTER, np.uint8)
        for kind, letters in enumerate(_LETTERS):
            self._kinds[list((letters + letters.lower()).encode())] = kind
        self._query_classes = self._classes(queries)
        self._examples: dict[_Alphabet, tuple[str, str]] = {}  # a pair of each, with the stronger class first
        self._warned = False

    def _classes(self, source: SequenceSource) -> Bytes:
        """An input with no sequences counts as one empty sequence."""
        batch, classes = source.batch, np.full(max(1, len(source.batch)), _EMPTY, np.uint8)
        _classify_sequence(self._host, len(batch), Coded(batch.letters, batch.offsets), self._kinds, classes)
        return classes

    def _example_pairs(self, target_classes: Bytes) -> list[tuple[int, int]]:
        """Return the first query and target for each combination of classes that is aligned."""

        def firsts(values: Bytes) -> list[int]:
            return sorted(int(np.argmax(values == value)) for value in np.flatnonzero(np.bincount(values)))

        if self._all_pairs:
            return [(query, target) for target in firsts(target_classes) for query in firsts(self._query_classes)]
        return [(pair, pair) for pair in firsts(self._query_classes * _CLASSES + target_classes)]

    def is_dna(self, targets: SequenceSource) -> bool:
        """Decide from these targets and those of earlier calls. Raise InputError if the evidence conflicts."""
        target_classes, examples = self._classes(targets), self._examples
        for query, target in self._example_pairs(target_classes):
            sides = (self._query_classes[query], self._queries, query), (target_classes[target], targets, target)
            greater, lesser = sorted(sides, key=lambda side: -int(side[0]))
            names = [
                source.describe(number) if len(source.batch) else source.name for _, source, number in (greater, lesser)
            ]
            examples.setdefault(_classify_pair(lesser[0], greater[0], self._mode), (names[0], names[1]))
        self._check()
        return _Alphabet.PROTEIN not in examples

    def _check(self) -> None:
        examples, choose = self._examples, "give --alphabet dna or --alphabet protein"
        if _Alphabet.MIXED in examples:
            protein, dna = examples[_Alphabet.MIXED]
            if _Alphabet.PROTEIN not in examples:
                raise InputError(
                    f"{dna} looks like DNA, and {protein} like protein. Nothing is translated: "
                    f"if they are of one kind, {choose}"
                )
            if _Alphabet.DNA not in examples and not self._warned:
                self._warned = True
                warn("%s looks like DNA, but is taken as protein like the rest. Nothing is translated", dna)
        if _Alphabet.PROTEIN in examples and _Alphabet.DNA in examples:
            raise InputError(
                f"{' and '.join(examples[_Alphabet.DNA])} would be aligned as DNA, but "
                f"{examples[_Alphabet.PROTEIN][0]} looks like protein. "
                f"If all are of one kind, {choose}; if not, take each kind in a run of its own"
            )
        if _Alphabet.PROTEIN not in examples and _Alphabet.UNSURE in examples:
            raise InputError(
                f"the letters of {' and '.join(examples[_Alphabet.UNSURE])} fit both DNA and protein, which score "
                f"differently: {choose}"
            )
