"""Learn a lane's insert sizes from its own pairs."""

from collections.abc import Iterator

import numpy as np

from pygpu.alignments.batch import AlignedBatch, mapped_mate, unclipped_five_prime
from pygpu.mapping.short.insert_size import PAIRS_TO_LEARN_FROM, InsertSize, fit_insert_model
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.reads.batch import ReadBatch, peek
from pygpu.runtime.kernels import Int64s, kernel

CONFIDENT_MAPQ = 20


@kernel()
def _measure_insert(pair: int, batch: AlignedBatch, inserts: Int64s) -> None:
    """From one unclipped 5' end to the other; 0 if the mates do not face inwards, and -1 unless both are confident."""
    own, mate = batch.first_record[2 * pair], mapped_mate(batch, 2 * pair)
    inserts[pair] = -1
    if mate >= 0 and min(batch.mapq[own], batch.mapq[mate]) >= CONFIDENT_MAPQ:
        forward, reverse = (mate, own) if batch.reverse[own] else (own, mate)
        opposite = batch.contig[own] == batch.contig[mate] and batch.reverse[own] != batch.reverse[mate]
        size = unclipped_five_prime(batch, reverse) + 1 - unclipped_five_prime(batch, forward) if opposite else 0
        inserts[pair] = max(0, size)


def _insert_sizes(mapper: ShortReadMapper, reads: ReadBatch) -> Int64s:
    """Return, on the host, the insert of each pair whose mates both place with confidence on their own."""
    backend, parts = mapper.backend, []
    for batch in mapper.unpaired().align(reads):
        inserts = backend.empty(len(batch.reads.length) // 2, np.int64)
        _measure_insert(backend, len(inserts), batch, inserts)
        parts.append(backend.to_host(inserts))
    inserts = np.concatenate(parts)
    return inserts[inserts >= 0]


def with_insert_models(
    mapper: ShortReadMapper, batches: Iterator[ReadBatch], lane: str, stated: InsertSize | None
) -> Iterator[tuple[ShortReadMapper, Iterator[ReadBatch]]]:
    """Yield a lane's pairs in consecutive runs, each with a mapper that has their insert-size model."""
    first_pairs, batches = peek(batches, PAIRS_TO_LEARN_FROM)
    sizes = mapper.backend.map(lambda reads: _insert_sizes(mapper, reads), first_pairs)
    inserts = np.concatenate([np.zeros(0, np.int64), *sizes])
    yield mapper._replace(insert_model=fit_insert_model(mapper.backend, inserts, lane)), batches
