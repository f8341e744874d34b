"""Seed in three rounds, each on the reads that the candidates so far leave in doubt.

1. The rare ones among the sparse seeds. They settle most reads.
2. Dense seeds, but few common ones: this round is to find a read's best alignment, which tells how sure it must be.
3. Common seeds too, until no alignment that could change the result can have been missed, or the work's limit is met.
"""

import numpy as np

from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.candidates import CandidateSearch, add_candidates
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.read_packing import PackedStrands
from pygpu.mapping.short.seeding.demand import seeds_wanted
from pygpu.mapping.short.seeding.following import EVERY_SEED, MOST_HITS, Effort, SeedCoverage, follow_seeds, no_coverage
from pygpu.mapping.short.seeding.look_up import NOT_SOUGHT, RARE_HITS, SoughtStrands, dense_seeds, sparse_seeds
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_CHEAP_HITS = 8
_SPARSE = Effort(most_hits=0, rare=_CHEAP_HITS, searched=0)
_LIGHT = Effort(most_hits=_CHEAP_HITS, rare=_CHEAP_HITS, searched=1)
_FULL = Effort(most_hits=MOST_HITS, rare=RARE_HITS, searched=4)


@kernel()
def _combine(strand: int, one: SeedCoverage, other: SeedCoverage, other_g_to_a: Bytes, both: SeedCoverage) -> None:
    fewest = other.differences[strand] if other_g_to_a[strand] != NOT_SOUGHT else EVERY_SEED
    both.differences[strand] = min(one.differences[strand], fewest)
    both.skipped[strand] = one.skipped[strand] | other.skipped[strand]


def _combined(backend: Backend, ways: list[SoughtStrands], coverages: list[SeedCoverage]) -> SeedCoverage:
    """A strand that is sought in two ways is covered only as well as in the worse."""
    if len(ways) == 1:
        return coverages[0]
    both = backend.table(SeedCoverage, len(ways[1].g_to_a))
    _combine(backend, len(both.skipped), coverages[0], coverages[1], ways[1].g_to_a, both)
    return both


def seed_candidates(
    backend: Backend,
    index: SeedIndex,
    search: CandidateSearch,
    ways: list[SoughtStrands],
    model: InsertModel | None,
    most_hits: int,
) -> tuple[CandidateSearch, SeedCoverage] | None:
    """Fill an empty search with the candidates that seeds give, or return None if there are over `most_hits` hits.

    `ways` has the strands as they are looked up: once, or for a non-directional bisulfite library twice.
    """
    coverages = [no_coverage(backend, search.strands) for _ in ways]
    wants = backend.full(len(search.strands.length), EVERY_SEED, np.uint8)
    tables = [sparse_seeds(backend, index, way) for way in ways]
    for effort in _SPARSE, _LIGHT, _FULL:
        if effort is not _SPARSE:
            wants = seeds_wanted(backend, search, _combined(backend, ways, coverages), model)
        if effort is _LIGHT:
            reads = backend.where(wants)
            tables = [dense_seeds(backend, index, way, reads, RARE_HITS) for way in ways]
        for seeds, coverage in zip(tables, coverages, strict=True):
            room = most_hits - len(search.candidates.hit)
            if (hits := follow_seeds(backend, index, search.strands, seeds, wants, effort, coverage, room)) is None:
                return None
            search = add_candidates(backend, search, hits)
    return search, _combined(backend, ways, coverages)


def search_all_seeds(
    backend: Backend, index: SeedIndex, strands: PackedStrands, most_hits: int, rare: int
) -> tuple[Int64s, SeedCoverage] | None:
    """Give every strand the last round's search at once, for a caller that wants more than its best alignments.

    Return the keys of the hits and the coverage, or None if there are over `most_hits`.
    """
    reads, coverage = len(strands.length), no_coverage(backend, strands)
    sought = SoughtStrands(strands, backend.zeros(2 * reads, np.uint8))
    seeds, wants = (
        dense_seeds(backend, index, sought, backend.arange(reads), rare),
        backend.full(reads, EVERY_SEED, np.uint8),
    )
    hits = follow_seeds(backend, index, strands, seeds, wants, _FULL._replace(rare=rare), coverage, most_hits)
    return None if hits is None else (hits, coverage)
