"""Measure the inserts of pairs, by mapping each mate on its own."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.alignments.batch import CONFIDENT_MAPQ, AlignedBatch, mapped_mate, unclipped_five_prime
from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.kernels import Int64s, kernel

Mask = NDArray[np.bool_]


class InsertSample(NamedTuple):
    """By pair, on the host. Positions and distances are those of the mates' unclipped 5' ends."""

    is_confident: Int64s  # whether both mates have CONFIDENT_MAPQ; if not, the other columns are 0
    size: Int64s  # as in `InsertModel`; 0 unless the mates are on opposite strands within LONGEST_INSERT
    start: Int64s  # of the forward mate, where there is a size
    same_strand: Int64s  # the distance, at least 1, of mates on one strand of one contig; else 0

    def rows(self, rows: Mask | slice) -> "InsertSample":
        return InsertSample._make(column[rows] for column in self)


_CONFIDENT, _SIZE, _START, _SAME_STRAND, _COLUMNS = range(5)


@kernel()
def _measure_insert(pair: int, batch: AlignedBatch, table: Int64s) -> None:
    """Fill in table[pair, column], which starts as zeros, with the columns of `InsertSample`."""
    own, mate, row = batch.first_record[2 * pair], mapped_mate(batch, 2 * pair), pair * _COLUMNS
    if mate >= 0 and min(batch.mapq[own], batch.mapq[mate]) >= CONFIDENT_MAPQ:
        table[row + _CONFIDENT] = 1
        if batch.contig[own] == batch.contig[mate]:
            forward, reverse = (mate, own) if batch.reverse[own] else (own, mate)
            start = unclipped_five_prime(batch, forward)
            distance = unclipped_five_prime(batch, reverse) - start
            if batch.reverse[own] == batch.reverse[mate]:
                table[row + _SAME_STRAND] = max(1, abs(distance))
            elif abs(distance + 1) <= LONGEST_INSERT:
                table[row + _SIZE], table[row + _START] = distance + 1, start


def measure_inserts(mapper: ShortReadMapper, batches: Iterable[ReadBatch]) -> InsertSample:
    backend, unpaired = mapper.backend, mapper.unpaired()

    def measure(reads: ReadBatch) -> Int64s:
        tables = []
        for batch in unpaired.align(reads):
            pairs = len(batch.reads.length) // 2
            table = backend.zeros(pairs * _COLUMNS, np.int64)
            _measure_insert(backend, pairs, batch, table)
            tables.append(backend.to_host(table))
        return np.concatenate(tables)

    table = np.concatenate([np.zeros(0, np.int64), *backend.map(measure, batches)])
    return InsertSample._make(table.reshape(-1, _COLUMNS).T.copy())
