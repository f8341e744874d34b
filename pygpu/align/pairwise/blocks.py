"""Take pairs through the engine, in blocks that fit the device and come in the order of the output."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pygpu.align.engine.api import align_pairs, score_all, score_pairs
from pygpu.align.engine.arrays import Coded, Pairs, Paths
from pygpu.align.engine.parts import pairs_at_once
from pygpu.align.inputs.sources import SequenceSource, check_letters, cuts, letters_at_once
from pygpu.align.results.paths import on_host
from pygpu.align.scoring.scheme import Scheme
from pygpu.errors import InputError
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s


class PairBlock(NamedTuple):
    queries: SequenceSource
    targets: SequenceSource
    all_pairs: bool  # and then the targets change fastest

    @property
    def size(self) -> int:
        return len(self.queries.batch) * (len(self.targets.batch) if self.all_pairs else 1)

    def pairs(self, backend: Backend) -> Pairs:
        rows = backend.xp.arange(self.size, dtype=np.int64)
        return Pairs(*divmod(rows, len(self.targets.batch) or 1)) if self.all_pairs else Pairs(rows, rows)


class PairwiseJob(NamedTuple):
    backend: Backend
    whole: PairBlock
    scheme: Scheme
    band: int | None
    advance: Callable[[int], None]


def paired(queries: SequenceSource, targets: SequenceSource, all_pairs: bool) -> PairBlock:
    if not all_pairs and len(queries.batch) != len(targets.batch):
        raise InputError(
            f"unequal record counts: {len(queries.batch):,} in {queries.name} and {len(targets.batch):,} in "
            f"{targets.name}. Records are aligned one to one; for each against each, give --all-pairs"
        )
    return PairBlock(queries, targets, all_pairs)


def _blocks(backend: Backend, whole: PairBlock, traced: bool) -> Iterator[PairBlock]:
    queries, targets, all_pairs = whole
    most_pairs, most_letters = pairs_at_once(backend), letters_at_once(backend)
    if all_pairs and traced:  # as if each CIGAR had all the operations that it can
        shorter = min(int(np.diff(side.batch.offsets).max(initial=0)) for side in (queries, targets))
        most_pairs = min(most_pairs, max(1, most_letters // (2 * shorter + 1)))
    if not all_pairs:
        for rows in cuts(most_pairs, most_letters, queries.batch.offsets, targets.batch.offsets):
            yield PairBlock(queries.part(rows), targets.part(rows), False)
    elif parts := [targets.part(rows) for rows in cuts(most_pairs, most_letters, targets.batch.offsets)]:
        most_queries = 1 if len(parts) > 1 else most_pairs // len(targets.batch)
        for rows in cuts(most_queries, most_letters, queries.batch.offsets):
            part = queries.part(rows)
            yield from (PairBlock(part, other, True) for other in parts)


def _coded_blocks(job: PairwiseJob, traced: bool) -> Iterator[tuple[PairBlock, Coded, Coded]]:
    """Yield each block with its queries and targets on the device. Targets that repeat are copied only once."""
    backend, scheme, sent = job.backend, job.scheme, None
    for block in _blocks(backend, job.whole, traced):
        if sent is None:  # check the letters of the later blocks too, before any work
            for part, source in (block.queries, job.whole.queries), (block.targets, job.whole.targets):
                if len(part.batch) < len(source.batch):
                    check_letters(backend, source, scheme)
        queries = block.queries.coded(backend, scheme)
        if block.targets is not sent:
            sent, targets = block.targets, block.targets.coded(backend, scheme)
        yield block, queries, targets
        job.advance(block.size)


def scored_blocks(job: PairwiseJob) -> Iterator[tuple[PairBlock, Int32s]]:
    """Yield each block with its scores, on the host."""
    for block, queries, targets in _coded_blocks(job, False):
        if block.all_pairs and job.band is None:
            scores = score_all(job.backend, queries, targets, job.scheme).ravel()
        else:
            scores = score_pairs(job.backend, queries, targets, block.pairs(job.backend), job.scheme, job.band)
        yield block, job.backend.to_host(scores)


def aligned_blocks(job: PairwiseJob) -> Iterator[tuple[PairBlock, Paths]]:
    """Yield each block with its alignments, on the host."""
    for block, queries, targets in _coded_blocks(job, True):
        paths = align_pairs(job.backend, queries, targets, block.pairs(job.backend), job.scheme, job.band)
        yield block, on_host(job.backend, paths, pinned=block.size == job.whole.size)
