"""Learn adapters that are on no list, from evidence that only reading past a fragment's end gives.

A sequence that is common, exact and follows any base may as well be a repeat, a site in a vector, or a primer after
spacers. But a sequence of the genome shows on both strands, and reads start inside it as often as they end inside it.
And a primer comes early, in reads that all start alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import LETTERS, N
from pygpu.qc.read_through import COMPARED, EARLIEST, UNKNOWN
from pygpu.qc.sampling import WORD, Sample, letters_of, mismatches, other_strand, spelled, words_in
from pygpu.runtime.kernels import Bytes, Int32s, Int64s

# How reads show Illumina's P7 and P5, which end every library's molecules.
FLOW_CELL_ENDS = "ATCTCGTATGCCGTCTTCTGCTTG", "GTGTAGATCTCGGTGGTCGCCGTATCATT"
_POLY_A, _POLY_G = (int(words_in(letter * WORD)[0]) for letter in "AG")
_CANDIDATES = 100
_SHORTEST = 2 * WORD  # of an adapter's bases that the reads must agree on
_TO_FLOW_CELL, _TO_NO_SIGNAL = 56, 90  # the most bases from an adapter's start
_LONGEST_ADAPTER = 70  # with its index and the flow cell's end
_INDEX = 20  # the most of those that may vary, as an index and a UMI do
_SHORTEST_FRAGMENT = 15
_LONGEST_SPACER = 40
_MOST_TAILS = 8
_PAIRS_TO_SPELL = 100


class Suspect(NamedTuple):
    """A sequence that is no repeat and no primer at the reads' start."""

    sequence: str
    share: float  # of the reads
    proven: bool


class _Spectrum(NamedTuple):
    """A sample's distinct k-mers in order, with their counts."""

    words: Int32s
    counts: Int64s

    def copies(self, words: Int64s) -> Int64s:
        rows = np.minimum(self.words.searchsorted(words.astype(np.int32)), len(self.words) - 1)
        return self.counts[rows] * (self.words[rows] == words)


def _consensus(copies: Bytes) -> tuple[Bytes, Bytes]:
    """Return each column's commonest base, and whether four in five of 20 or more reads agree on it."""
    counts = np.array([(copies == code).sum(axis=0) for code in range(N)])
    total = counts.sum(axis=0)
    return counts.argmax(axis=0).astype(np.uint8), (total >= 20) & (5 * counts.max(axis=0) >= 4 * total)


def _agreed(copies: Bytes) -> str:
    """Return the bases that the copies start with, if most have them exactly, unlike a transposon's."""
    bases, agreed = _consensus(copies)
    bases = bases[: np.append(agreed, False).argmin()]
    if len(bases) < _SHORTEST:
        return ""
    whole = copies[copies[:, len(bases) - 1] < N, : len(bases)]
    return letters_of(bases) if (whole == bases).all(axis=1).mean() >= 0.6 else ""


def _candidates(sample: Sample, spectrum: _Spectrum) -> Int32s:
    """Return the commonest k-mers that follow more than one base, or poly-A."""
    words, counts = spectrum
    common = (counts >= max(50, len(sample.lengths) // 500)) & (words != _POLY_A) & (words != _POLY_G)
    words, counts = words[common], counts[common]
    by_base = np.zeros((len(words), N + 2), np.int64)  # the last column is for poly-A
    for places in np.array_split(sample.find(words), 16):  # all of an amplicon's k-mers are common
        before = np.where(sample.word_at(places - WORD) == _POLY_A, N + 1, sample.codes.take(places - 1))
        np.add.at(by_base, (words.searchsorted(sample.word_at(places)), before), 1)
    varied = 20 * by_base[:, :N].max(axis=1) < 19 * by_base[:, :N].sum(axis=1)
    ends_poly_a = spelled(words)[:, 0] != LETTERS.index("A")
    chosen = np.where(2 * by_base[:, N + 1] > counts, ends_poly_a, varied)
    words, counts = words[chosen], counts[chosen]
    return words[np.argsort(-counts, kind="stable")[:_CANDIDATES]]


def _follows_many_fragments(sample: Sample, places: Int64s) -> bool:
    """Count each fragment's end once, since one small RNA can be most of a library. Look past a poly-A tail."""
    before = sample.word_at(places - WORD)
    if 2 * (before == _POLY_A).sum() > len(places):
        return len(np.unique(sample.word_at(places - sample.locate(places)[1]))) >= 20
    ends, counts = np.unique(before[before >= 0], return_counts=True)
    if len(ends):
        ends = ends[mismatches(ends, ends[counts.argmax()]) > 3]  # not the commonest, with errors
    return len(ends) >= 20 and np.bincount(ends & 3).max() < 0.6 * len(ends)


def _is_whole(spectrum: _Spectrum, words: Int64s) -> bool:
    """Say if a sequence's k-mers are neither a tandem repeat's, nor a commoner sequence's after a few chance bases."""
    counts = spectrum.copies(words)
    return len(np.unique(words)) == len(words) and bool(2 * counts[0] > counts.max())


def _on_both_strands(samples: Sequence[Sample], word: int, copies: int) -> bool:
    return 5 * sum(int((sample.words == other_strand(word)).sum()) for sample in samples) > copies


def _holds(sample: Sample, places: Int64s, words: Int64s, within: int) -> Int64s:
    """Return how far after each place the first of these k-mers starts, or `within` if it is no nearer."""
    rows, cycles = sample.locate(places)
    width = sample.codes.shape[1]
    columns = np.minimum(cycles[:, None] + np.arange(within) + WORD - 1, width - 1)
    found = np.isin(sample.words.reshape(-1, width)[rows[:, None], columns], words)
    return np.where(found.any(axis=1), found.argmax(axis=1), within)


def _leads_to(sample: Sample, places: Int64s, words: Int64s) -> int | None:
    """Return how far after the places these k-mers come, if most reads reach them past constant bases and an index."""
    rows, cycles = sample.locate(places)
    distances = _holds(sample, places, words, _TO_NO_SIGNAL)
    reached = distances < _TO_NO_SIGNAL
    if reached.sum() < 20:
        return None
    distance = int(np.median(distances[reached]))
    _, agreed = _consensus(sample.bases_at(places, distance))
    long_enough = sample.lengths[rows] - cycles >= distance + WORD
    return distance if (~agreed).sum() <= _INDEX and 2 * reached[long_enough].sum() >= long_enough.sum() else None


def _ends_the_molecule(sample: Sample, places: Int64s, like_spacers: bool) -> bool:
    """Say if the flow cell follows within an adapter's length or, where it does not show, no signal until the end."""
    flow_cell = _leads_to(sample, places, np.concatenate([words_in(end) for end in FLOW_CELL_ENDS]))
    if flow_cell is not None:
        return flow_cell <= _TO_FLOW_CELL
    silence = _leads_to(sample, places, np.array([_POLY_G]))
    if silence is None or like_spacers:
        return False
    rows, cycles = sample.locate(places)
    left = sample.lengths[rows] - cycles
    last_words = sample.word_at(places + left - WORD)[left >= silence + 2 * WORD]
    return 2 * int((last_words == _POLY_G).sum()) > max(20, len(last_words))


def _goes_on(sample: Sample, places: Int64s) -> bool:
    """Say if the reads agree for longer than any adapter, as in a gene's constant region or a transposon."""
    bases, agreed = _consensus(sample.bases_at(places, _LONGEST_ADAPTER + 2))
    no_signal = np.bincount(bases[-WORD:]).max() >= WORD - 2
    return bool(agreed[-1] and (~agreed).sum() <= 3 and not no_signal)


def _share_alike(sample: Sample, places: Int64s) -> float:
    """Return the greatest share of the reads that have one k-mer before these places. An amplicon's all have."""
    rows, cycles = sample.locate(places)
    words = sample.words.reshape(len(sample.lengths), -1)[rows]
    words = np.sort(np.where(np.arange(words.shape[1]) < cycles[:, None], words, -1))
    words, counts = np.unique(words[(words >= 0) & (np.diff(words, prepend=-1) > 0)], return_counts=True)
    common = counts > 1
    return int(counts[common][mismatches(words[common], _POLY_A) > 2].max(initial=0)) / len(places)


def _judge(sample: Sample, spectrum: _Spectrum, places: Int64s, known_words: Int64s) -> Suspect | None:
    """Take the places of a k-mer that may be an adapter's first."""
    places = places[np.unique(sample.locate(places)[0], return_index=True)[1]]
    if not _follows_many_fragments(sample, places) or not (sequence := _agreed(sample.bases_at(places, COMPARED))):
        return None
    words, (rows, cycles) = words_in(sequence), sample.locate(places)
    if not _is_whole(spectrum, words) or 5 * spectrum.copies(other_strand(words[:1]))[0] > len(places):
        return None
    lengths, fragments = sample.lengths[rows], cycles[cycles > -EARLIEST]  # adapter dimers have no fragment
    starting_inside = int(np.isin(sample.words[WORD - 1 :: sample.codes.shape[1]], words[1 - EARLIEST :]).sum())
    ending_inside = cycles[(lengths - cycles < len(sequence)) & (lengths >= np.median(lengths))]  # not by trimming
    if (
        10 * starting_inside > max(len(ending_inside), len(places) // 10)
        or np.median(fragments) < _SHORTEST_FRAGMENT
        or 4 * (_holds(sample, places, known_words, _TO_NO_SIGNAL) < _TO_NO_SIGNAL).sum() > len(places)
    ):
        return None
    # Fragments have any size, so reads end inside an adapter: later than spacers reach, unless none is as short.
    like_spacers = 10 * int((fragments < _SHORTEST_FRAGMENT).sum()) > len(fragments)
    alike = _share_alike(sample, places)
    ending = int((ending_inside > _LONGEST_SPACER * like_spacers).sum())
    at_every_size = ending >= max(12, 10 * starting_inside) and alike < 0.1
    if (at_every_size and not _goes_on(sample, places)) or _ends_the_molecule(sample, places, like_spacers):
        return Suspect(sequence, len(places) / len(sample.lengths), proven=True)
    if like_spacers or alike > 0.8 or np.bincount(fragments).max() > 0.8 * len(fragments):
        return None
    return Suspect(sequence, len(places) / len(sample.lengths), proven=False)


def in_single_reads(sample: Sample, known: Sequence[str]) -> Suspect | None:
    """Return the commonest proven adapter, or else the commonest suspect."""
    spectrum = _Spectrum(*np.unique(sample.words[sample.words >= 0], return_counts=True))
    candidates = _candidates(sample, spectrum)
    places, known_words = sample.find(candidates), np.array([words_in(adapter)[0] for adapter in known], np.int64)
    words, ends = sample.word_at(places), [*known, *FLOW_CELL_ENDS]
    judged = (_judge(sample, spectrum, places[words == word], known_words) for word in candidates)
    suspects = [one for one in judged if one and not any(one.sequence[:WORD] in old for old in ends)]
    return max(suspects, key=lambda suspect: suspect.proven, default=None)


def _after_overlaps(sample: Sample, inserts: Int32s) -> Int64s:
    rows = np.flatnonzero((inserts != UNKNOWN) & (inserts < sample.lengths))
    return rows * sample.codes.shape[1] + inserts[rows]


def common_tails(mates: Sequence[Sample], mate: int, inserts: Int32s) -> list[str]:
    """Return the first bases that several of a mate's reads have after the overlap, and that are not the genome's.

    Mates also overlap if their fragment starts and ends with the same unit of a repeat. What follows then varies,
    or shows on both strands. Tails too short to look up count only if most agree.
    """
    sample = mates[mate]
    places = _after_overlaps(sample, inserts)
    found, words = sample.bases_at(places, WORD), sample.word_at(places)
    words, counts = np.unique(words[words >= 0], return_counts=True)
    tails = {letters_of(spelled(words[row])): counts[row] for row in np.argsort(-counts, kind="stable")[:_MOST_TAILS]}
    by_base = np.array([(found == code).sum(axis=0) for code in range(N)])
    commonest = by_base.argmax(axis=0)
    agreeing = ((found == commonest) | (found == N)).all(axis=1).sum()
    if 2 * agreeing > len(found):
        tails.setdefault(letters_of(np.where(by_base.any(axis=0), commonest, N)), agreeing)
    return [
        tail
        for tail, count in tails.items()
        if count >= min(3, len(inserts) / 10) and ("N" in tail or not _on_both_strands(mates, words_in(tail)[0], count))
    ]


def in_pairs(sample: Sample, inserts: Int32s, tails: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return the adapter that starts with the commonest unknown tail, if it follows many fragments."""
    places = _after_overlaps(sample, inserts)
    for tail in tails:
        if "N" not in tail and all(mismatches(words_in(tail)[0], words_in(old)[0]) > 3 for old in known):
            own = places[sample.word_at(places) == words_in(tail)[0]]
            if len(own) >= _PAIRS_TO_SPELL and _follows_many_fragments(sample, own):
                return [sequence] if (sequence := _agreed(sample.bases_at(own, COMPARED))) else []
    return []
