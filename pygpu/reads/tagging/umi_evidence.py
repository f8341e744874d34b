"""Judge whether bases in reads' titles are UMIs or samples' indexes.

An index is the same, but for errors, in reads of any sequence. Random UMIs are shared only by chance. Between the two
lie fixed sets of tens or hundreds of values, which kits of both kinds have, and which take further evidence.

Copies of one read count once, so a deep or sorted library does not look as if it had few UMIs.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from pygpu.runtime.kernels import Int64s

BASES_IN_WORD, _LOW_BITS = 31, 0x1555555555555555  # a base takes two bits
BASES_COMPARED, _ERRORS_IN_COPY = 24, 3  # at the start of a read
_COMMONEST_READS = 4
# The bases are indexes if, among at least so many different reads, so many values make up such a share. A sample has
# four in 10x Genomics' kits, and more if libraries were joined. The smallest fixed sets of UMIs have 16 values.
_INDEX_RULES = (10, 1, 0.9), (50, 4, 0.75), (200, 12, 0.98)
# Nearly every lane has an index, so those rules see only so many reads. A prime step keeps pace with no pattern.
_ENOUGH_FOR_INDEX, _PRIME = 4096, 1_000_003
_FEWEST_IF_RANDOM, _FEWEST_IN_SET = 10, 50  # different reads
_READS_OF_INDEX = 10  # for each value, on average, where the reads are too few for a set
_BASES_PER_ERROR, _ERROR_RARITY = 8, 3  # a misread value has one error and one more in so many, and is so much rarer
_FEWEST_RANDOM_BASES, _MOST_OF_ONE_BASE = 4, 0.6  # a position is random if no base has more than that share
_OVER_CHANCE, _LARGEST_SET = 4, 2000  # random values recur at most so much oftener than by chance, or than in that set
_MOST_ARTEFACTS = 0.1  # share of the reads, whose values may be such as GGGGGGGG
_FEWEST_IN_PART = 3  # values of each half of a dual index
_FEWEST_COPIES, _MOST_COPIES = 20, 8  # pairs of copies to judge by; and more reads of one fragment may be an amplicon
_OVER_NEIGHBOURS = 20  # how many times commoner single reads' copies must be than reads that start one base apart


class Verdict(Enum):
    INDEX = auto()
    INDEX_BY_COPIES = auto()  # so it looks; but each fragment could be an amplicon, with a fixed set of UMIs
    RANDOM = auto()
    SET_OF_UMIS = auto()  # or of indexes that do no harm, as each molecule has one
    UNCLEAR_SET = auto()
    TOO_FEW = auto()

    @property
    def is_index(self) -> bool:
        return self in (Verdict.INDEX, Verdict.INDEX_BY_COPIES)


class Suffixes(NamedTuple):
    """A row for each template, in the file's order. All but the hash are bases of two bits, or -1 for none."""

    hashed: Int64s
    bases: Int64s
    first_part: Int64s  # of a value such as ACGT+TTGA
    last_part: Int64s
    other: Int64s  # Illumina's index; or, if the value is that, the bases that end the name
    read: Int64s  # its start
    mate: Int64s  # a single read is its own


def _differences(words: Int64s, others: Int64s) -> Int64s:
    changed = words ^ others
    return np.bitwise_count((changed | (changed >> 1)) & _LOW_BITS).astype(np.int64)


def _numbered(*columns: Int64s) -> Int64s:
    """Number the distinct rows of these columns."""
    numbers = np.unique(columns[0], return_inverse=True)[1]
    for column in columns[1:]:
        numbers = np.unique(numbers * len(column) + _numbered(column), return_inverse=True)[1]
    return numbers


def _pairs_alike(counts: Int64s) -> int:
    return int(counts @ (counts - 1)) // 2


def _chance_alike(values: Int64s) -> float:
    """Return the share of all pairs of these values that are equal."""
    return _pairs_alike(np.unique(values, return_counts=True)[1]) / max(1, len(values) * (len(values) - 1) // 2)


def _different_reads(values: Int64s, reads: Int64s) -> Int64s:
    """Return in order the first row of each read of each value, less the misreadings of its few commonest reads."""
    _, rows, copies = np.unique(_numbered(values, reads), return_index=True, return_counts=True)
    rows, kept = rows[np.lexsort((-copies, values[rows]))], []
    for _ in range(_COMMONEST_READS):
        is_first = np.diff(values[rows], prepend=-1) != 0
        kept.append(rows[is_first])
        rows = rows[_differences(reads[rows], reads[kept[-1]][is_first.cumsum() - 1]) > _ERRORS_IN_COPY]
    return np.sort(np.concatenate([*kept, rows]))


def _share_of_commonest(bases: Int64s, copies: Int64s, counts: Int64s, how_many: int, errors: int) -> float:
    """By value, `copies` are of all reads, and `counts` of different ones. Each value takes its misreadings with it."""
    left = np.ones(len(bases), bool)
    for _ in range(how_many):
        distances = _differences(bases, bases[top := (counts * left * (copies.max() + 1) + copies * left).argmax()])
        left &= (distances > 0) & ((distances > errors) | (_ERROR_RARITY * copies > copies[top]))
    return float(counts[~left].sum() / counts.sum())


def _is_random(bases: Int64s, counts: Int64s, length: int) -> bool:
    """`bases` are by different read, and `counts` by value."""
    places = range(min(length, BASES_IN_WORD))
    shares = np.array([np.bincount((bases >> 2 * place) & 3, minlength=4) for place in places]) / len(bases)
    if (shares.max(axis=1) <= _MOST_OF_ONE_BASE).sum() < _FEWEST_RANDOM_BASES:
        return False
    rising = np.sort(counts)
    usual = rising[rising.cumsum() - rising < (1 - _MOST_ARTEFACTS) * len(bases)]
    allowed = max(_OVER_CHANCE * (shares**2).sum(axis=1).prod(), 1 / _LARGEST_SET)
    return bool(_pairs_alike(usual) <= allowed * _pairs_alike(usual.sum(keepdims=True)))


def _judge_parts(different: Suffixes) -> Verdict | None:
    """The halves of a duplex UMI are drawn apart from one set. Those of a dual index are tied, or of two sets."""
    first, last = different.first_part, different.last_part
    each = _chance_alike(first), _chance_alike(last)
    if 2 * (last < 0).sum() > len(last) or _FEWEST_IN_PART * max(each) > 1:
        return None
    are_tied = 2 * _chance_alike(different.bases) > min(each)
    across = 2 * _chance_alike(np.concatenate([first, last])) - sum(each) / 2  # that a first part equals a last one
    return Verdict.INDEX if are_tied or 4 * across < min(each) else Verdict.SET_OF_UMIS


def _judge_copies(found: Suffixes, chance: float, paired: bool) -> Verdict:
    """Copies of a molecule share its UMI. An index that PCR adds they share only by `chance`.

    Different molecules can start at one place too, but about as many then start one base apart.
    """
    fragments = _numbered(found.read, found.mate)
    is_used = np.bincount(fragments)[fragments] <= _MOST_COPIES
    copies = _pairs_alike(np.bincount(fragments[is_used]))
    agreeing = _pairs_alike(np.bincount(_numbered(fragments, found.hashed)[is_used]))
    if copies < _FEWEST_COPIES or 2 * is_used.sum() < len(is_used):
        return Verdict.UNCLEAR_SET
    if 2 * agreeing >= (1 + chance) * copies:  # half-way from chance to all
        return Verdict.SET_OF_UMIS
    starts, shifted = np.sort(found.read[is_used] & ((1 << 2 * (BASES_COMPARED - 1)) - 1)), found.read[is_used] >> 2
    neighbours = (starts.searchsorted(shifted, "right") - starts.searchsorted(shifted)).sum()
    are_copies = copies > neighbours * (1 if paired else _OVER_NEIGHBOURS)
    return Verdict.INDEX_BY_COPIES if are_copies and agreeing <= 2 * (chance * copies + 1) else Verdict.UNCLEAR_SET


def _judge_set(found: Suffixes, different: Suffixes, paired: bool) -> Verdict:
    """They are indexes if both the name and Illumina's comment have them, or if each has its reads together."""
    if (found.bases == found.other).mean() > 0.5 or (np.diff(different.bases) == 0).mean() > 0.5:
        return Verdict.INDEX
    return _judge_parts(different) or _judge_copies(found, _chance_alike(different.bases), paired)


def _has_few_values(found: Suffixes, length: int) -> bool:
    _, firsts, values, copies = np.unique(found.hashed, return_index=True, return_inverse=True, return_counts=True)
    counts, errors = np.bincount(values[_different_reads(values, found.read)]), 1 + length // _BASES_PER_ERROR
    return any(
        counts.sum() >= fewest and _share_of_commonest(found.bases[firsts], copies, counts, most, errors) >= share
        for fewest, most, share in _INDEX_RULES
    )


def judge(found: Suffixes, length: int, may_be_one_umi: bool, paired: bool) -> tuple[int, Verdict]:
    """Return the number of distinct values too. Their usual `length` is in letters."""
    some = np.arange(min(len(found.hashed), _ENOUGH_FOR_INDEX)) * _PRIME % max(1, len(found.hashed))
    if _has_few_values(Suffixes._make(column[some] for column in found), length):
        return len(np.unique(found.hashed)), Verdict.INDEX
    rows = _different_reads(values := _numbered(found.hashed), found.read)
    counts = np.bincount(values[rows])
    if len(rows) >= _FEWEST_IF_RANDOM and _is_random(found.bases[rows], counts, length):
        return len(counts), Verdict.RANDOM
    if len(rows) >= _FEWEST_IN_SET:
        return len(counts), _judge_set(found, Suffixes._make(column[rows] for column in found), paired)
    is_index = (len(counts) == 1 and not may_be_one_umi) or 0 < _READS_OF_INDEX * len(counts) <= len(rows)
    return len(counts), Verdict.INDEX if is_index else Verdict.TOO_FEW
