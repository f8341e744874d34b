"""De novo adapter detection: learn an adapter that is on no list, from evidence that only read-through gives.

In pairs, the adapter is the consensus of the overhangs that follow the mates' overlap. In single reads, each
overrepresented k-mer is extended to the consensus of the reads that hold it. Such a sequence may as well be a repeat, a
site in a vector, or a primer after heterogeneity spacers. But a sequence of the genome shows on both strands, and reads
start inside it as often as they end inside it. And a primer comes early, in reads that all start alike. "No signal" is
the poly-G that a two-colour instrument reads beyond the molecule's end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import LETTERS, N
from pygpu.qc.adapters.by_overlap import UNKNOWN_INSERT
from pygpu.qc.adapters.by_sequence import EARLIEST_START
from pygpu.qc.adapters.kmer_sample import (
    K,
    KmerSample,
    hamming_distance,
    kmer_codes,
    kmers_in,
    letters_of,
    reverse_complement,
)
from pygpu.qc.adapters.patterns import COMPARED_BASES
from pygpu.runtime.kernels import Bytes, Int32s, Int64s

# How reads show Illumina's P7 and P5, which end every library's molecules.
FLOW_CELL_ENDS = "ATCTCGTATGCCGTCTTCTGCTTG", "GTGTAGATCTCGGTGGTCGCCGTATCATT"
_POLY_A, _POLY_G = (int(kmers_in(letter * K)[0]) for letter in "AG")
_MOST_CANDIDATES = 100  # k-mers that are tried as an adapter's first
_SHORTEST_ADAPTER = 2 * K  # of an adapter's bases that the reads must agree on
_TO_FLOW_CELL, _TO_NO_SIGNAL = 56, 90  # the most bases from an adapter's start to each
_LONGEST_ADAPTER = 70  # with its index and the flow cell's end
_MOST_VARIED = 20  # the most of those that may vary, as an index and a UMI do
_SHORTEST_FRAGMENT = 15  # bases; fewer before a sequence look like a primer's spacer
_LONGEST_SPACER = 40
_MOST_OVERHANGS = 8  # that are kept for each mate
_FEWEST_PAIRS = 100  # whose overhangs must start alike for their consensus to be taken
_FEWEST_READS = 20  # that a consensus, a distance or a variety of fragments must rest on


class AdapterCandidate(NamedTuple):
    """An overrepresented sequence that is neither a repeat nor a primer at the reads' start."""

    sequence: str
    share: float  # of the reads, that hold it
    proven: bool  # whether the reads show read-through; if not, it may be a primer, and is not cut


class _KmerSpectrum(NamedTuple):
    """A sample's distinct k-mers in order, with their counts."""

    kmers: Int32s
    counts: Int64s

    def counts_of(self, kmers: Int64s) -> Int64s:
        rows = np.minimum(self.kmers.searchsorted(kmers.astype(np.int32)), len(self.kmers) - 1)
        return self.counts[rows] * (self.kmers[rows] == kmers)


def _consensus(copies: Bytes) -> tuple[Bytes, Bytes]:
    """Return each column's commonest base, and whether four in five of enough reads agree on it."""
    counts = np.array([(copies == code).sum(axis=0) for code in range(N)])
    total = counts.sum(axis=0)
    return counts.argmax(axis=0).astype(np.uint8), (total >= _FEWEST_READS) & (5 * counts.max(axis=0) >= 4 * total)


def _exact_consensus(copies: Bytes) -> str:
    """Return the consensus as far as the copies agree, or "" if that is short or under 60 % have it exactly.

    An adapter's copies differ only by sequencing errors, unlike a transposon's.
    """
    bases, agreed = _consensus(copies)
    bases = bases[: np.append(agreed, False).argmin()]
    if len(bases) < _SHORTEST_ADAPTER:
        return ""
    whole = copies[copies[:, len(bases) - 1] < N, : len(bases)]
    return letters_of(bases) if (whole == bases).all(axis=1).mean() >= 0.6 else ""


def _candidate_kmers(sample: KmerSample, spectrum: _KmerSpectrum) -> Int32s:
    """Return the commonest k-mers that may be an adapter's first: they follow varied bases, or end a poly-A tail."""
    kmers, counts = spectrum
    common = (counts >= max(50, len(sample.lengths) // 500)) & (kmers != _POLY_A) & (kmers != _POLY_G)
    kmers, counts = kmers[common], counts[common]
    by_base = np.zeros((len(kmers), N + 2), np.int64)  # the last column is for poly-A
    for places in np.array_split(sample.find(kmers), 16):  # all of an amplicon's k-mers are common
        before = np.where(sample.kmer_at(places - K) == _POLY_A, N + 1, sample.codes.take(places - 1))
        np.add.at(by_base, (kmers.searchsorted(sample.kmer_at(places)), before), 1)
    varied = 20 * by_base[:, :N].max(axis=1) < 19 * by_base[:, :N].sum(axis=1)
    ends_poly_a = kmer_codes(kmers)[:, 0] != LETTERS.index("A")
    chosen = np.where(2 * by_base[:, N + 1] > counts, ends_poly_a, varied)
    kmers, counts = kmers[chosen], counts[chosen]
    return kmers[np.argsort(-counts, kind="stable")[:_MOST_CANDIDATES]]


def _follows_many_fragments(sample: KmerSample, places: Int64s) -> bool:
    """Say whether many different sequences come before these places.

    Each counts once, since one small RNA can be most of a library. After poly-A tails, the reads' first k-mers are
    counted.
    """
    before = sample.kmer_at(places - K)
    if 2 * (before == _POLY_A).sum() > len(places):
        return len(np.unique(sample.kmer_at(places - sample.locate(places)[1]))) >= _FEWEST_READS
    ends, counts = np.unique(before[before >= 0], return_counts=True)
    if len(ends):
        ends = ends[hamming_distance(ends, ends[counts.argmax()]) > 3]  # not the commonest, with errors
    return len(ends) >= _FEWEST_READS and np.bincount(ends & 3).max() < 0.6 * len(ends)


def _is_true_start(spectrum: _KmerSpectrum, kmers: Int64s) -> bool:
    """Say whether a sequence's k-mers are neither a tandem repeat's, nor a commoner one's after chance bases."""
    counts = spectrum.counts_of(kmers)
    return len(np.unique(kmers)) == len(kmers) and bool(2 * counts[0] > counts.max())


def _on_both_strands(samples: Sequence[KmerSample], kmer: int, copies: int) -> bool:
    """Say whether a k-mer's reverse complement has over a fifth as many copies as it has."""
    return 5 * sum(len(sample.find(reverse_complement(kmer))) for sample in samples) > copies


def _distances_to(sample: KmerSample, places: Int64s, kmers: Int64s, within: int) -> Int64s:
    """Return how far after each place the first of these k-mers starts, or `within` if it is no nearer."""
    rows, cycles = sample.locate(places)
    width = sample.codes.shape[1]
    columns = np.minimum(cycles[:, None] + np.arange(within) + K - 1, width - 1)
    found = np.isin(sample.kmers.reshape(-1, width)[rows[:, None], columns], kmers)
    return np.where(found.any(axis=1), found.argmax(axis=1), within)


def _typical_distance(sample: KmerSample, places: Int64s, kmers: Int64s) -> int | None:
    """Return the median distance from the places to these k-mers, or None.

    Most reads that are long enough must reach them, past bases that are constant but for an index and a UMI.
    """
    rows, cycles = sample.locate(places)
    distances = _distances_to(sample, places, kmers, _TO_NO_SIGNAL)
    reached = distances < _TO_NO_SIGNAL
    if reached.sum() < _FEWEST_READS:
        return None
    distance = int(np.median(distances[reached]))
    _, agreed = _consensus(sample.bases_at(places, distance))
    long_enough = sample.lengths[rows] - cycles >= distance + K
    return distance if (~agreed).sum() <= _MOST_VARIED and 2 * reached[long_enough].sum() >= long_enough.sum() else None


def _ends_the_molecule(sample: KmerSample, places: Int64s, like_spacers: bool) -> bool:
    """Say whether P5 or P7 follows within an adapter's length or, if neither shows, no signal to the reads' end.

    The second is no proof if the places are `like_spacers`, that is, if many come early in their reads.
    """
    flow_cell = _typical_distance(sample, places, np.concatenate([kmers_in(end) for end in FLOW_CELL_ENDS]))
    if flow_cell is not None:
        return flow_cell <= _TO_FLOW_CELL
    no_signal = _typical_distance(sample, places, np.array([_POLY_G]))
    if no_signal is None or like_spacers:
        return False
    rows, cycles = sample.locate(places)
    left = sample.lengths[rows] - cycles
    last_kmers = sample.kmer_at(places + left - K)[left >= no_signal + 2 * K]
    return 2 * int((last_kmers == _POLY_G).sum()) > max(_FEWEST_READS, len(last_kmers))


def _outlasts_any_adapter(sample: KmerSample, places: Int64s) -> bool:
    """Say whether the reads agree for longer than any adapter, as in a gene's constant region or a transposon."""
    bases, agreed = _consensus(sample.bases_at(places, _LONGEST_ADAPTER + 2))
    no_signal = np.bincount(bases[-K:]).max() >= K - 2
    return bool(agreed[-1] and (~agreed).sum() <= 3 and not no_signal)


def _amplicon_share(sample: KmerSample, places: Int64s) -> float:
    """Return the greatest share of the reads that have the same k-mer before these places: all, in an amplicon."""
    rows, cycles = sample.locate(places)
    kmers = sample.kmers.reshape(len(sample.lengths), -1)[rows]
    kmers = np.sort(np.where(np.arange(kmers.shape[1]) < cycles[:, None], kmers, -1))
    kmers, counts = np.unique(kmers[(kmers >= 0) & (np.diff(kmers, prepend=-1) > 0)], return_counts=True)
    common = counts > 1
    return int(counts[common][hamming_distance(kmers[common], _POLY_A) > 2].max(initial=0)) / len(places)


def _classify(
    sample: KmerSample, spectrum: _KmerSpectrum, places: Int64s, known_kmers: Int64s
) -> AdapterCandidate | None:
    """Decide whether the k-mer at these places starts an adapter: proven, possible, or None.

    It is proven if reads end inside it at every fragment size, or if the molecule's end follows it.
    """
    places = places[np.unique(sample.locate(places)[0], return_index=True)[1]]
    if not _follows_many_fragments(sample, places):
        return None
    if not (sequence := _exact_consensus(sample.bases_at(places, COMPARED_BASES))):
        return None
    kmers, (rows, cycles) = kmers_in(sequence), sample.locate(places)
    if not _is_true_start(spectrum, kmers) or 5 * spectrum.counts_of(reverse_complement(kmers[:1]))[0] > len(places):
        return None
    lengths, fragments = sample.lengths[rows], cycles[cycles > -EARLIEST_START]  # adapter dimers have no fragment
    starting_inside = int(np.isin(sample.kmers[K - 1 :: sample.codes.shape[1]], kmers[1 - EARLIEST_START :]).sum())
    ending_inside = cycles[(lengths - cycles < len(sequence)) & (lengths >= np.median(lengths))]  # not by trimming
    # Not an adapter: a sequence that reads start inside, that comes early, or that a known adapter follows.
    if (
        10 * starting_inside > max(len(ending_inside), len(places) // 10)
        or np.median(fragments) < _SHORTEST_FRAGMENT
        or 4 * (_distances_to(sample, places, known_kmers, _TO_NO_SIGNAL) < _TO_NO_SIGNAL).sum() > len(places)
    ):
        return None
    # Fragments have any size, so reads end inside an adapter: later than spacers reach, unless none is as short.
    like_spacers = 10 * int((fragments < _SHORTEST_FRAGMENT).sum()) > len(fragments)
    alike = _amplicon_share(sample, places)
    ending = int((ending_inside > _LONGEST_SPACER * like_spacers).sum())
    at_every_size = ending >= max(12, 10 * starting_inside) and alike < 0.1
    read_through = at_every_size and not _outlasts_any_adapter(sample, places)
    if read_through or _ends_the_molecule(sample, places, like_spacers):
        return AdapterCandidate(sequence, len(places) / len(sample.lengths), proven=True)
    if like_spacers or alike > 0.8 or np.bincount(fragments).max() > 0.8 * len(fragments):
        return None
    return AdapterCandidate(sequence, len(places) / len(sample.lengths), proven=False)


def adapter_in_single_reads(sample: KmerSample, known: Sequence[str]) -> AdapterCandidate | None:
    """Return the commonest proven adapter that is not `known`, or else the commonest possible one."""
    spectrum = _KmerSpectrum(*np.unique(sample.kmers[sample.kmers >= 0], return_counts=True))
    first_kmers = _candidate_kmers(sample, spectrum)
    places, known_kmers = sample.find(first_kmers), np.array([kmers_in(adapter)[0] for adapter in known], np.int64)
    kmers, ends = sample.kmer_at(places), [*known, *FLOW_CELL_ENDS]
    classified = (_classify(sample, spectrum, places[kmers == kmer], known_kmers) for kmer in first_kmers)
    plausible = [one for one in classified if one and not any(one.sequence[:K] in old for old in ends)]
    return max(plausible, key=lambda candidate: candidate.proven, default=None)


def _overhang_places(sample: KmerSample, inserts: Int32s) -> Int64s:
    """Return the place of the first base after the insert, in each read that is longer than its insert."""
    rows = np.flatnonzero((inserts != UNKNOWN_INSERT) & (inserts < sample.lengths))
    return rows * sample.codes.shape[1] + inserts[rows]


def common_overhangs(mates: Sequence[KmerSample], mate: int, inserts: Int32s) -> list[str]:
    """Return the first bases that several of a mate's reads have after the overlap, unless they are the genome's.

    Mates also overlap if their fragment starts and ends with the same unit of a repeat. What follows then varies, or
    shows on both strands. Overhangs shorter than a k-mer count only if most agree.
    """
    sample = mates[mate]
    places = _overhang_places(sample, inserts)
    found, kmers = sample.bases_at(places, K), sample.kmer_at(places)
    kmers, counts = np.unique(kmers[kmers >= 0], return_counts=True)
    overhangs = {
        letters_of(kmer_codes(kmers[row])): counts[row] for row in np.argsort(-counts, kind="stable")[:_MOST_OVERHANGS]
    }
    by_base = np.array([(found == code).sum(axis=0) for code in range(N)])
    commonest = by_base.argmax(axis=0)
    agreeing = ((found == commonest) | (found == N)).all(axis=1).sum()
    if 2 * agreeing > len(found):
        overhangs.setdefault(letters_of(np.where(by_base.any(axis=0), commonest, N)), agreeing)
    return [
        overhang
        for overhang, count in overhangs.items()
        if count >= min(3, len(inserts) / 10)
        and ("N" in overhang or not _on_both_strands(mates, kmers_in(overhang)[0], count))
    ]


def adapter_in_pairs(sample: KmerSample, inserts: Int32s, overhangs: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return, in a list, the adapter that starts with the commonest unknown overhang that follows many fragments."""
    places = _overhang_places(sample, inserts)
    for overhang in overhangs:
        if "N" not in overhang and all(hamming_distance(kmers_in(overhang)[0], kmers_in(old)[0]) > 3 for old in known):
            own = places[sample.kmer_at(places) == kmers_in(overhang)[0]]
            if len(own) >= _FEWEST_PAIRS and _follows_many_fragments(sample, own):
                return [sequence] if (sequence := _exact_consensus(sample.bases_at(own, COMPARED_BASES))) else []
    return []
