"""Find near-duplicate templates by greedy clustering, with no reference.

A duplicate has its original's key, and differs from it in a few low-quality bases at most: see `keys`.
Templates are taken from the highest sum of qualities down, equals in their order; each is kept unless it duplicates a
kept one. That is a greedy maximal independent set, found in parallel rounds (Blelloch, Fineman and Shun 2012): a
template is decided once a better one that it duplicates is kept, or once none is left.

The external sort brings together each *cluster* of templates with the same key. In a small cluster, a template is
compared with all the better ones. In a large one, such as an amplicon's, its Hamming neighbours are looked up instead:
the hash of each sequence that changing one or two of its low-quality bases gives. So its time does not grow with the
cluster. As in a trie, a first change is given up at the word by which no template begins like that, which a Bloom
filter tells. Hashes only bring templates together: every decision compares the bases.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import PER_WORD, N
from pygpu.qc.dedup.bloom import Bloom, add, empty_bloom, may_hold
from pygpu.qc.dedup.keys import RANK_BITS, base_word_count, is_duplicate, low_quality_flags
from pygpu.reads.batch import LONGEST_SHORT_READ
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, scramble, trailing_zeros, wrapped_product, wrapped_sum
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

MOST_CHANGES = 2  # that are looked up; with more mismatches allowed, all of a cluster is compared
SLOW_CLUSTER = 50_000  # templates that a CPU takes half a minute to compare with each other
KEPT, UNDECIDED, DUPLICATE = range(3)  # each better template implies one of these states; the highest holds
_LEADERS = 32  # a cluster's best templates, with which every other is compared
_LOOK_UPS_PER_COMPARISON = 16  # that take about the same time, as most are given up
_HASHES = 2 * (LONGEST_SHORT_READ // PER_WORD + 1) + 1  # one for each word of the longest pair, and one before them


class _Round(NamedTuple):
    """The templates that are not known to be duplicates, a row each, by cluster and then best first."""

    words: Int64s
    start: Int64s  # of the packed template in `words`
    first: Int64s  # the row at which its cluster starts
    cluster: Int64s  # its key in the sort
    state: Bytes
    mismatches: int
    decisive: int  # the state that ends a template's search


class _HashIndex(NamedTuple):
    """The rows of large clusters, by their hashes and then best first."""

    keys: Int64s  # a hash without its lowest bit
    rows: Int64s
    size: int
    whole: Bloom  # of the hashes
    beginnings: Bloom  # of the hashes of each template's first word, first two words and so on


@portable
def _weight(number: int, bit: int) -> int:
    """A hash is the sum of each base's code times the weight of its word and bit, so a substitution just adds."""
    return scramble(wrapped_product(64 * number + bit + 1, 0x2545F4914F6CDD1D))


@portable
def _extend_hash(hashed: int, word: int, number: int) -> int:
    for bit in range(0, 4 * PER_WORD, 4):
        hashed = wrapped_sum(hashed, wrapped_product((word >> bit) & 15, _weight(number, bit)))
    return hashed


@kernel(grain=1024)
def _hash_template(
    item: int, rows: Int64s, words: Int64s, starts: Int64s, clusters: Int64s, beginnings: Bloom, hashes: Int64s
) -> None:
    start, hashed = starts[rows[item]], clusters[rows[item]]
    for number in range(base_word_count(words[start])):
        hashed = _extend_hash(hashed, words[start + 1 + number], number)
        add(beginnings, hashed)
    hashes[rows[item]] = hashed


@kernel()
def _list_keys(item: int, hashes: Int64s, rows: Int64s, bloom: Bloom, keys: Int64s) -> None:
    add(bloom, hashes[rows[item]])
    keys[item] = hashes[rows[item]] >> 1


@kernel()
def _find_firsts(row: int, clusters: Int64s, firsts: Int64s) -> None:
    firsts[row] = upper_bound(clusters, 0, row, clusters[row] - 1)


@kernel()
def _rank_in_cluster(row: int, piece: Records, size: int, firsts: Int64s, ranks: Int64s, large: Bytes) -> None:
    """Make keys that sort each cluster with its best first, and flag the clusters that have more than their leaders."""
    ranks[row] = (firsts[row] << RANK_BITS) | (piece.label[row] & ((1 << RANK_BITS) - 1))
    large[row] = firsts[row] + _LEADERS < size and piece.key[firsts[row] + _LEADERS] == piece.key[row]


@kernel()
def _word_starts(row: int, order: Int64s, offsets: Int64s, starts: Int64s) -> None:
    starts[row] = offsets[order[row]] >> 3


@kernel()
def _flag_left(row: int, state: Bytes, left: Bytes) -> None:
    left[row] = state[row] != DUPLICATE


@portable
def _compare(current: _Round, row: int, better: int) -> int:
    """Return the state that one better template implies for a row."""
    if not is_duplicate(current.words, current.start[row], current.start[better], current.mismatches):
        return KEPT
    return DUPLICATE if current.state[better] == KEPT else UNDECIDED


@portable
def _compare_all(current: _Round, row: int, first: int, last: int, state: int) -> int:
    for better in range(first, last):
        if state >= current.decisive:
            break
        state = max(state, _compare(current, row, better))
    return state


@portable
def _look_up(current: _Round, index: _HashIndex, row: int, hashed: int) -> int:
    """Return the state that the best template with this hash implies for a row.

    The others with the same bases need no look: none of them can be kept until that one is removed.
    """
    key = hashed >> 1
    at, state = upper_bound(index.keys, 0, index.size, key - 1), KEPT
    while state == KEPT and at < index.size and index.keys[at] == key and index.rows[at] < row:
        if index.rows[at] >= current.first[row]:
            state = _compare(current, row, index.rows[at])
        at += 1
    return state


@portable
def _change_one(
    current: _Round, index: _HashIndex, row: int, hashes: Int64s, change: int, first: int, flags: int, state: int
) -> int:
    """Look up each further change of one low-quality base: at the `flags` of word `first`, and in the words after it.

    `hashes[n]` is the hash of the row's first n words, and `change` is what an earlier change of base adds to it. A
    called base has three alternatives, and an N has four.
    """
    start = current.start[row]
    count = base_word_count(current.words[start])
    hashed = wrapped_sum(hashes[count], change)
    for number in range(first, count):
        if number > first:
            flags = low_quality_flags(current.words, start, number)
            if change and flags and not may_hold(index.beginnings, wrapped_sum(hashes[number], change)):
                break
        while flags and state < current.decisive:
            bit, flags = trailing_zeros(flags), flags & (flags - 1)
            own, weight = (current.words[start + 1 + number] >> bit) & 15, _weight(number, bit)
            for step in range(1, N + int(own >= N)):
                changed = wrapped_sum(hashed, wrapped_product(((own + step) & 3) - own, weight))
                if may_hold(index.whole, changed):
                    state = max(state, _look_up(current, index, row, changed))
    return state


@portable
def _look_up_all(current: _Round, index: _HashIndex, row: int, state: int) -> int:
    """Look up a row's own bases, then with one of them changed, and then with two."""
    start, hashes = current.start[row], stack(0, _HASHES)
    count, hashes[0] = base_word_count(current.words[start]), current.cluster[row]
    for number in range(count):
        hashes[number + 1] = _extend_hash(hashes[number], current.words[start + 1 + number], number)
    state = max(state, _look_up(current, index, row, hashes[count]))
    if current.mismatches:
        state = _change_one(current, index, row, hashes, 0, -1, 0, state)
    for number in range(count if current.mismatches == MOST_CHANGES else 0):
        flags = low_quality_flags(current.words, start, number)
        while flags and state < current.decisive:
            bit, flags = trailing_zeros(flags), flags & (flags - 1)
            own, weight = (current.words[start + 1 + number] >> bit) & 15, _weight(number, bit)
            for step in range(1, N + int(own >= N)):
                change = wrapped_product(((own + step) & 3) - own, weight)
                state = _change_one(current, index, row, hashes, change, number, flags, state)
    return state


@portable
def _looking_up_is_quicker(current: _Round, row: int) -> bool:
    start, changes = current.start[row], 0
    for number in range(base_word_count(current.words[start])):
        changes += 3 * count_ones(low_quality_flags(current.words, start, number))
    look_ups = changes * changes // 2 if current.mismatches == MOST_CHANGES else changes * current.mismatches
    comparisons = row - current.first[row] - _LEADERS
    return current.mismatches <= MOST_CHANGES and look_ups < _LOOK_UPS_PER_COMPARISON * comparisons


@kernel(grain=256)
def _classify(item: int, undecided: Int64s, current: _Round, index: _HashIndex, new_states: Bytes) -> None:
    """Find an undecided template's state for this round, from those of the better templates in its cluster."""
    row = undecided[item]
    after_leaders = min(row, current.first[row] + _LEADERS)
    state = _compare_all(current, row, current.first[row], after_leaders, KEPT)
    if after_leaders == row or not _looking_up_is_quicker(current, row):
        state = _compare_all(current, row, after_leaders, row, state)
    elif state < current.decisive:
        state = _look_up_all(current, index, row, state)
    new_states[item] = state


def _build_index(backend: Backend, hashes: Int64s, rows: Int64s, beginnings: Bloom) -> _HashIndex:
    keys, whole = backend.empty(len(rows), np.int64), empty_bloom(backend, 32 * len(rows))
    _list_keys(backend, len(rows), hashes, rows, whole, keys)
    order = backend.order(keys)
    return _HashIndex(backend.take(keys, order), backend.take(rows, order), len(rows), whole, beginnings)


def _cluster_firsts(backend: Backend, clusters: Int64s) -> Int64s:
    firsts = backend.empty(len(clusters), np.int64)
    _find_firsts(backend, len(clusters), clusters, firsts)
    return firsts


def _warn_if_slow(clusters: Int64s, mismatches: int) -> None:
    if mismatches > MOST_CHANGES and bool((clusters[SLOW_CLUSTER:] == clusters[:-SLOW_CLUSTER]).any()):
        warn(
            "over %s reads start alike, as an amplicon's do, and with --dedup-mismatches above %d the time to compare "
            "them grows with the square of their number. The default is quick",
            f"{SLOW_CLUSTER:,}",
            MOST_CHANGES,
        )


def _duplicate_labels(backend: Backend, piece: Records, mismatches: int) -> Iterator[Int64s]:
    """Take a sorted piece of whole clusters. Yield the labels of the duplicates that each round finds."""
    words, clusters, size = piece.data.view(np.int64), piece.key, len(piece.key)
    ranks, starts, large = (backend.empty(size, element) for element in (np.int64, np.int64, np.uint8))
    _rank_in_cluster(backend, size, piece, size, _cluster_firsts(backend, clusters), ranks, large)
    order = backend.order(ranks)
    _word_starts(backend, size, order, backend.prefix_sums(piece.size), starts)
    labels, hashes, hashed = backend.take(piece.label, order), backend.zeros(size, np.int64), backend.where(large)
    beginnings = empty_bloom(backend, len(piece.data) * len(hashed) // size)  # a byte for a word
    _hash_template(backend, len(hashed), hashed, words, starts, clusters, beginnings, hashes)
    state = backend.full(size, UNDECIDED, np.uint8)
    decisive = UNDECIDED  # in the first round nothing is kept yet, so no search can find more
    while len(undecided := backend.find(state, UNDECIDED)):
        current = _Round(words, starts, _cluster_firsts(backend, clusters), clusters, state, mismatches, decisive)
        index = _build_index(backend, hashes, backend.where(large), beginnings)
        new_states, is_left = backend.empty(len(undecided), np.uint8), backend.empty(len(state), np.uint8)
        _classify(backend, len(undecided), undecided, current, index, new_states)
        backend.put(state, undecided, new_states)
        yield backend.take(labels, backend.find(state, DUPLICATE))
        _flag_left(backend, len(state), state, is_left)
        left, decisive = backend.where(is_left), DUPLICATE
        starts, labels, clusters, large, hashes, state = (
            backend.take(column, left) for column in (starts, labels, clusters, large, hashes, state)
        )


def find_duplicates(backend: Backend, pieces: Iterable[Records], templates: int, mismatches: int) -> Bytes:
    """Take the sorted pieces of `duplicate_keys`. Return, on the host, whether each template is a duplicate."""
    flags = np.zeros(templates, np.uint8)
    for piece in pieces:
        _warn_if_slow(piece.key, mismatches)
        for labels in _duplicate_labels(backend, piece, mismatches):
            flags[backend.to_host(labels) >> RANK_BITS] = True
    return flags
