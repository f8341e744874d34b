"""The null model: degree-preserving edge switching (Maslov and Sneppen, 2002). A-B and C-D become A-D and C-B.

A one-way edge is switched only with another such. No switch may make a loop, or join two vertices that are already
joined in any way. A shuffle is a Markov chain of a fixed number of attempts. Each is drawn by hashing the seed, the
shuffle's number and the attempt's. Attempts that fail count too, or some graphs would be likelier than others.

A sub-warp tries several attempts at once, and keeps those before the first that an earlier one may have affected. So
the result is that of making them one after the other.
"""

from typing import NamedTuple

import numpy as np

from pygpu.graph.engine import BOTH, IN, Graph, from_edges
from pygpu.graph.motifs.degree_order import OrientedGraph
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import (
    HASH_MULTIPLIER,
    count_ones,
    int32,
    scramble,
    shift_right,
    trailing_zeros,
    wrapped_product,
)
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import (
    ballot,
    from_rank,
    match_any,
    strided_range,
    subwarp_max,
    subwarp_size,
    subwarp_sum,
    subwarp_sync,
    thread_rank,
)
from pygpu.runtime.kernels import Int32s, Int64s, kernel, portable

_SWITCHES, _FEWEST_ATTEMPTS, _MOST_ATTEMPTS = 5, 10, 100  # for each edge: the switches aimed at, and the attempts
_TRIAL_ATTEMPTS = 1 << 14
_SOURCE, _TARGET, _NEXT, _RECORD = range(4)  # the fields of an edge's record, and its length
_NONE = -1


class ShufflePlan(NamedTuple):
    sources: Int32s  # the one-way edges come first
    targets: Int32s
    vertices: int
    edges: int
    one_way: int  # how many those are
    directed: bool
    bucket_bits: int
    attempts: int
    seed: int


class _EdgeSet(NamedTuple):
    """A hash table with chaining, which finds an edge by its ends in either order."""

    records: Int32s
    heads: Int32s
    bits: int


@portable
def _bucket(edges: _EdgeSet, a: int, b: int) -> int:
    return int32(
        shift_right(wrapped_product(scramble((min(a, b) << 32) | max(a, b)), HASH_MULTIPLIER), 64 - edges.bits)
    )


@portable
def _has(edges: _EdgeSet, bucket: int, a: int, b: int) -> bool:
    edge = edges.heads[bucket]
    while edge != _NONE:
        source, target = edges.records[edge * _RECORD + _SOURCE], edges.records[edge * _RECORD + _TARGET]
        if ((source == a) & (target == b)) | ((source == b) & (target == a)):
            return True
        edge = edges.records[edge * _RECORD + _NEXT]
    return False


@portable
def _insert(edges: _EdgeSet, bucket: int, edge: int, a: int, b: int) -> None:
    record = edge * _RECORD
    edges.records[record + _SOURCE], edges.records[record + _TARGET] = a, b
    edges.records[record + _NEXT], edges.heads[bucket] = edges.heads[bucket], edge


@portable
def _remove(edges: _EdgeSet, bucket: int, edge: int) -> None:
    before, following = edges.heads[bucket], edges.records[edge * _RECORD + _NEXT]
    if before == edge:
        edges.heads[bucket] = following
    else:
        while edges.records[before * _RECORD + _NEXT] != edge:
            before = edges.records[before * _RECORD + _NEXT]
        edges.records[before * _RECORD + _NEXT] = following


@portable
def _fill(edges: _EdgeSet, plan: ShufflePlan) -> None:
    """Insert all the plan's edges. Threads whose edges share a bucket take turns."""
    for bucket in strided_range(0, 1 << edges.bits):
        edges.heads[bucket] = _NONE
    subwarp_sync()
    for first in range(0, plan.edges, subwarp_size()):
        edge = min(first + thread_rank(), plan.edges - 1)
        bucket = _bucket(edges, plan.sources[edge], plan.targets[edge])
        own_turn = count_ones(match_any(bucket) & ((1 << thread_rank()) - 1))
        for turn in range(subwarp_max(int32(own_turn)) + 1):
            if turn == own_turn and edge == first + thread_rank():
                _insert(edges, bucket, edge, plan.sources[edge], plan.targets[edge])
            subwarp_sync()


@portable
def _before_conflict(switching: bool, buckets: tuple[int, int, int, int]) -> int:
    """Return the rank of the first thread that shares a bucket with an earlier thread's switch.

    If none does, return the sub-warp's size.
    """
    others, disturbed = ballot(switching) & ((1 << (subwarp_size() - 1)) - 1), False
    while others:
        other, others = trailing_zeros(others), others & (others - 1)
        for index in range(4):
            theirs = from_rank(buckets[index], other)
            shared = (theirs == buckets[0]) | (theirs == buckets[1]) | (theirs == buckets[2]) | (theirs == buckets[3])
            disturbed |= shared & (other < thread_rank())
    return trailing_zeros(ballot(disturbed) | (1 << subwarp_size()))


@kernel(grain=1, width=32, subwarp=32)
def _shuffle(
    item: int, plan: ShufflePlan, first_number: int, step: int, records: Int32s, heads: Int32s, switches: Int64s
) -> None:
    """Make shuffle number first_number + item * step in its part of `records`, and count its switches."""
    records = after(records, item * plan.edges * _RECORD)
    edges = _EdgeSet(records, after(heads, item << plan.bucket_bits), plan.bucket_bits)
    _fill(edges, plan)
    stream, attempt, own_switches = scramble(scramble(~plan.seed) ^ (first_number + item * step)), 0, 0
    while attempt < plan.attempts:
        word = scramble(stream ^ wrapped_product(attempt + thread_rank(), HASH_MULTIPLIER))
        one = (shift_right(word, 32) * plan.edges) >> 32
        first, last = (0, plan.one_way) if one < plan.one_way else (plan.one_way, plan.edges)
        word = scramble(word)
        other, turned = first + ((shift_right(word, 32) * (last - first)) >> 32), word & (one >= plan.one_way)
        a, b = records[one * _RECORD + _SOURCE], records[one * _RECORD + _TARGET]
        c, d = records[other * _RECORD + (_SOURCE ^ turned)], records[other * _RECORD + (_TARGET ^ turned)]
        ab, cd, ad, cb = _bucket(edges, a, b), _bucket(edges, c, d), _bucket(edges, a, d), _bucket(edges, c, b)
        switching = a != d and c != b and not _has(edges, ad, a, d) and not _has(edges, cb, c, b)
        made = min(_before_conflict(switching, (ab, cd, ad, cb)), plan.attempts - attempt)
        subwarp_sync()
        if switching and thread_rank() < made:
            _remove(edges, ab, one)
            _remove(edges, cd, other)
            _insert(edges, ad, one, a, d)
            _insert(edges, cb, other, c, b)
            own_switches += 1
        subwarp_sync()
        attempt += made
    switches[item] = subwarp_sum(own_switches)


def _run_shuffles(backend: Backend, plan: ShufflePlan, numbers: range) -> tuple[Int32s, Int64s]:
    count = len(numbers)
    records, switches = backend.empty(count * plan.edges * _RECORD, np.int32), backend.empty(count, np.int64)
    heads = backend.empty(count << plan.bucket_bits, np.int32)
    _shuffle(backend, count, plan, numbers.start, numbers.step, records, heads, switches)
    return records, switches


def plan_shuffles(backend: Backend, oriented: OrientedGraph, seed: int) -> ShufflePlan:
    """Choose the number of attempts from the share that succeed in a trial, which is the same for every seed."""
    xp, edges = backend.xp, len(oriented.lows)
    order = backend.order((oriented.graph.ways[oriented.entries] == BOTH).astype(np.int64))
    lows, entries = oriented.lows[order], oriented.entries[order]
    highs, ways = oriented.graph.neighbours[entries], oriented.graph.ways[entries]
    ends = xp.where(ways == IN, highs, lows), xp.where(ways == IN, lows, highs)
    one_way, bits = int(xp.count_nonzero(ways != BOTH)), min(31, edges.bit_length() + 1)
    trial = ShufflePlan(*ends, oriented.each, edges, one_way, oriented.first_way != BOTH, bits, _TRIAL_ATTEMPTS, 0)
    made = int(_run_shuffles(backend, trial, range(1))[1][0])
    needed = -(-_SWITCHES * _TRIAL_ATTEMPTS // max(1, made))
    if needed > _MOST_ATTEMPTS:
        share = 100 * made / _TRIAL_ATTEMPTS
        warn("only %.1f%% of switches can be made, so the shuffles may stay close to the network", share)
    return trial._replace(attempts=min(max(needed, _FEWEST_ATTEMPTS), _MOST_ATTEMPTS) * edges, seed=seed)


def shuffled(backend: Backend, plan: ShufflePlan, numbers: range) -> Graph:
    """Return the shuffles of these numbers as one graph, side by side."""
    xp, count, records = backend.xp, len(numbers), _run_shuffles(backend, plan, numbers)[0]
    firsts = xp.arange(count, dtype=np.int32)[:, None] * plan.vertices
    sources, targets = (records[end::_RECORD].reshape(count, plan.edges) + firsts for end in (_SOURCE, _TARGET))
    del records
    if plan.directed:
        mutual = np.s_[:, plan.one_way :]
        sources, targets = xp.hstack([sources, targets[mutual]]), xp.hstack([targets, sources[mutual]])
    return from_edges(backend, count * plan.vertices, sources.ravel(), targets.ravel(), plan.directed)
