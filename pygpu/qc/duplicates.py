"""Find copies of a template among the reads, with no reference.

A copy has its original's lengths and prefixes, and differs from it in a few doubtful bases at most: see `signatures`.
Templates are taken from the highest sum of qualities down, equals in their order; each is kept unless it copies a kept
one. That is a greedy independent set, found in parallel rounds (Blelloch, Fineman and Shun 2012): a template gets its
verdict once a better one that it copies is kept, or none is left.

The external sort brings together each cluster of templates with the same lengths and prefixes. In a small cluster, a
template is compared with all the better ones. In a large one, such as an amplicon's, it looks up the hash of each
sequence that changing one or two of its doubtful bases gives, so its time does not grow with the cluster. As in a
trie, a first change is given up at the word by which no template begins like that. Hashes only bring templates
together: every verdict compares the bases.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import PER_WORD, N
from pygpu.qc.bloom import Bloom, add, empty_bloom, may_hold
from pygpu.qc.signatures import RANK_BITS, base_words, doubtful, is_copy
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
KEPT, WAITING, COPY = range(3)  # of a template's verdicts against each better one, the highest holds
_LEADERS = 32  # a cluster's best templates, with which every other is compared
_LOOK_UPS_PER_COMPARISON = 16  # that take about the same time, as most are given up
_HASHES = 2 * (LONGEST_SHORT_READ // PER_WORD + 1) + 1  # one for each word of the longest pair, and one before them


class _Round(NamedTuple):
    """The templates that are not known to be copies, a row each, by cluster and then best first."""

    words: Int64s
    start: Int64s  # of its signature in `words`
    first: Int64s  # the row at which its cluster starts
    cluster: Int64s  # its key in the sort
    state: Bytes
    mismatches: int
    enough: int  # the verdict that ends a template's search


class _Index(NamedTuple):
    """The rows of large clusters, by their hashes and then best first."""

    keys: Int64s  # a hash without its lowest bit
    rows: Int64s
    size: int
    whole: Bloom  # of the hashes
    beginnings: Bloom  # of the hashes of each template's first word, first two words and so on


@portable
def _weight(number: int, bit: int) -> int:
    """A hash adds up each base's code times the weight of its word and bit, so a change of base is one addition."""
    return scramble(wrapped_product(64 * number + bit + 1, 0x2545F4914F6CDD1D))


@portable
def _extend(hashed: int, word: int, number: int) -> int:
    for bit in range(0, 4 * PER_WORD, 4):
        hashed = wrapped_sum(hashed, wrapped_product((word >> bit) & 15, _weight(number, bit)))
    return hashed


@kernel(grain=1024)
def _hash(
    item: int, rows: Int64s, words: Int64s, starts: Int64s, clusters: Int64s, beginnings: Bloom, hashes: Int64s
) -> None:
    start, hashed = starts[rows[item]], clusters[rows[item]]
    for number in range(base_words(words[start])):
        hashed = _extend(hashed, words[start + 1 + number], number)
        add(beginnings, hashed)
    hashes[rows[item]] = hashed


@kernel()
def _add_all(item: int, hashes: Int64s, bloom: Bloom) -> None:
    add(bloom, hashes[item])


@portable
def _compare(now: _Round, row: int, better: int) -> int:
    if not is_copy(now.words, now.start[row], now.start[better], now.mismatches):
        return KEPT
    return COPY if now.state[better] == KEPT else WAITING


@portable
def _compare_all(now: _Round, row: int, first: int, last: int, verdict: int) -> int:
    for better in range(first, last):
        if verdict >= now.enough:
            break
        verdict = max(verdict, _compare(now, row, better))
    return verdict


@portable
def _look_up(now: _Round, index: _Index, row: int, hashed: int) -> int:
    """Judge a row by the best template that has this hash: no other with the same bases is kept before that goes."""
    key = hashed >> 1
    at, verdict = upper_bound(index.keys, 0, index.size, key - 1), KEPT
    while verdict == KEPT and at < index.size and index.keys[at] == key and index.rows[at] < row:
        if index.rows[at] >= now.first[row]:
            verdict = _compare(now, row, index.rows[at])
        at += 1
    return verdict


@portable
def _change_one(
    now: _Round, index: _Index, row: int, hashes: Int64s, change: int, first: int, places: int, verdict: int
) -> int:
    """Look up each further change of one doubtful base: at `places` of word `first`, and in the words after it.

    `hashes[n]` is that of the row's first n words, and `change` is what an earlier change of base adds to it.
    """
    start = now.start[row]
    count = base_words(now.words[start])
    hashed = wrapped_sum(hashes[count], change)
    for number in range(first, count):
        if number > first:
            places = doubtful(now.words, start, number)
            if change and places and not may_hold(index.beginnings, wrapped_sum(hashes[number], change)):
                break
        while places and verdict < now.enough:
            bit, places = trailing_zeros(places), places & (places - 1)
            own, weight = (now.words[start + 1 + number] >> bit) & 15, _weight(number, bit)
            for step in range(1, N + int(own >= N)):
                changed = wrapped_sum(hashed, wrapped_product(((own + step) & 3) - own, weight))
                if may_hold(index.whole, changed):
                    verdict = max(verdict, _look_up(now, index, row, changed))
    return verdict


@portable
def _look_up_all(now: _Round, index: _Index, row: int, verdict: int) -> int:
    """Look up a row's own bases, then with one of them changed, and then with two."""
    start, hashes = now.start[row], stack(0, _HASHES)
    count, hashes[0] = base_words(now.words[start]), now.cluster[row]
    for number in range(count):
        hashes[number + 1] = _extend(hashes[number], now.words[start + 1 + number], number)
    verdict = max(verdict, _look_up(now, index, row, hashes[count]))
    if now.mismatches:
        verdict = _change_one(now, index, row, hashes, 0, -1, 0, verdict)
    for number in range(count if now.mismatches == MOST_CHANGES else 0):
        places = doubtful(now.words, start, number)
        while places and verdict < now.enough:
            bit, places = trailing_zeros(places), places & (places - 1)
            own, weight = (now.words[start + 1 + number] >> bit) & 15, _weight(number, bit)
            for step in range(1, N + int(own >= N)):
                change = wrapped_product(((own + step) & 3) - own, weight)
                verdict = _change_one(now, index, row, hashes, change, number, places, verdict)
    return verdict


@portable
def _looking_up_is_quicker(now: _Round, row: int) -> bool:
    start, changes = now.start[row], 0
    for number in range(base_words(now.words[start])):
        changes += 3 * count_ones(doubtful(now.words, start, number))
    look_ups = changes * changes // 2 if now.mismatches == MOST_CHANGES else changes * now.mismatches
    return now.mismatches <= MOST_CHANGES and look_ups < _LOOK_UPS_PER_COMPARISON * (row - now.first[row] - _LEADERS)


@kernel(grain=256)
def _judge(item: int, waiting: Int64s, now: _Round, index: _Index, verdicts: Bytes) -> None:
    row = waiting[item]
    after_leaders = min(row, now.first[row] + _LEADERS)
    verdict = _compare_all(now, row, now.first[row], after_leaders, KEPT)
    if after_leaders == row or not _looking_up_is_quicker(now, row):
        verdict = _compare_all(now, row, after_leaders, row, verdict)
    elif verdict < now.enough:
        verdict = _look_up_all(now, index, row, verdict)
    verdicts[item] = verdict


def _index(backend: Backend, hashes: Int64s, rows: Int64s, beginnings: Bloom) -> _Index:
    hashes, whole = hashes[rows], empty_bloom(backend, 32 * len(rows))
    _add_all(backend, len(rows), hashes, whole)
    order = backend.order(hashes >> 1)
    return _Index(hashes[order] >> 1, rows[order], len(rows), whole, beginnings)


def _warn_if_slow(clusters: Int64s, mismatches: int) -> None:
    if mismatches > MOST_CHANGES and bool((clusters[SLOW_CLUSTER:] == clusters[:-SLOW_CLUSTER]).any()):
        warn(
            "over %s reads start alike, as an amplicon's do, and with --dedup-mismatches above %d the time to compare "
            "them grows with the square of their number. The default is quick",
            f"{SLOW_CLUSTER:,}",
            MOST_CHANGES,
        )


def _copies(backend: Backend, piece: Records, mismatches: int) -> Iterator[Int64s]:
    """Yield the labels of the copies that each round finds."""
    xp, words = backend.xp, piece.data.view(np.int64)
    firsts = xp.searchsorted(piece.key, piece.key)
    order = backend.order((firsts << RANK_BITS) | (piece.label & ((1 << RANK_BITS) - 1)))
    starts, labels, clusters = backend.offsets(piece.size)[0][order] >> 3, piece.label[order], piece.key
    large = xp.searchsorted(clusters, clusters, side="right") - firsts > _LEADERS
    hashes, hashed = backend.zeros(len(order), np.int64), backend.where(large)
    beginnings = empty_bloom(backend, len(piece.data) * len(hashed) // len(order))  # a byte for a word
    _hash(backend, len(hashed), hashed, words, starts, clusters, beginnings, hashes)
    state = xp.full(len(order), WAITING, np.uint8)
    enough = WAITING  # in the first round nothing is kept yet, so no search can find more
    while len(waiting := backend.where(state == WAITING)):
        now = _Round(words, starts, xp.searchsorted(clusters, clusters), clusters, state, mismatches, enough)
        index, verdicts = (
            _index(backend, hashes, backend.where(large), beginnings),
            backend.empty(len(waiting), np.uint8),
        )
        _judge(backend, len(waiting), waiting, now, index, verdicts)
        state[waiting], enough = verdicts, COPY
        yield labels[backend.where(state == COPY)]
        left = backend.where(state != COPY)
        starts, labels, clusters, large, hashes, state = (
            column[left] for column in (starts, labels, clusters, large, hashes, state)
        )


def find_copies(backend: Backend, signatures: Iterable[Records], templates: int, mismatches: int) -> Bytes:
    """Take sorted pieces of signatures. Return, on the host, a flag for each template."""
    flags = np.zeros(templates, np.uint8)
    for piece in signatures:
        _warn_if_slow(piece.key, mismatches)
        for labels in _copies(backend, piece, mismatches):
            flags[backend.to_host(labels) >> RANK_BITS] = True
    return flags
