"""The 11-mers that a read shares with the graph, along the heaviest way into each node. They use the graph's cells."""

from typing import NamedTuple

from pygpu.consensus.poa.graph import DEPTH, FIRST_LINK, ROW_SIZE, Graph
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.spans import part_from
from pygpu.runtime.device.subwarps import match_any, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, portable

SEED = 11  # letters, of which bits 1 and 2 tell A, C, G and T apart
_MASK = (1 << (2 * SEED)) - 1
_SCRAMBLER = 0x9E3779B1


class Seeds(NamedTuple):
    table: Int32s  # by bucket, the last column at which one of its seeds ends
    of_columns: Int32s
    of_ranks: Int32s
    counters: Int32s  # for the caller: one for each row, and three for each column


@portable
def scratch_words(rows: int, length: int) -> int:
    return 8 * length + 2 * rows + 2


@portable
def _bucket(seed: int, length: int) -> int:
    return (((seed * _SCRAMBLER) & 0xFFFFFFFF) * 4 * length) >> 32


@portable
def _spell_ranks(graph: Graph, count: int, of_ranks: Int32s) -> None:
    """Each member walks back from its rank, until it has a whole seed or meets one of an earlier round."""
    of_ranks[0] = 0
    for first in range(1, count, subwarp_size()):
        subwarp_sync()
        own = rank = min(first + thread_rank(), count - 1)
        seed = bits = 0
        while rank >= first and bits < 2 * SEED:
            seed |= ((graph.rows[rank * ROW_SIZE] >> 1) & 3) << bits
            rank, bits = graph.rows[rank * ROW_SIZE + FIRST_LINK] >> 1, bits + 2
            if subwarp_size() == 1:
                break
        of_ranks[own] = (seed | (of_ranks[rank] << bits)) & _MASK if bits < 2 * SEED else seed
    subwarp_sync()


@portable
def index_seeds(graph: Graph, count: int, length: int) -> Seeds:
    table, word = graph.cells, int32(0)
    of_columns, of_ranks = part_from(table, 4 * length, word), part_from(table, 5 * length + 1, word)
    for bucket in strided_range(0, 4 * length):
        table[bucket] = 0
    subwarp_sync()
    seed = 0
    for first in range(1, length + 1, subwarp_size()):
        column = min(first + thread_rank(), length)
        for back in range(min(subwarp_size(), SEED) - 1, -1, -1):  # a lone member has the rest from its last round
            seed = ((seed << 2) | ((graph.letters[max(column - back, 0)] >> 1) & 3)) & _MASK
        if (match_any(int32(_bucket(seed, length))) >> thread_rank()) == 1:
            table[_bucket(seed, length)] = column
        of_columns[column] = seed
        subwarp_sync()
    _spell_ranks(graph, count, of_ranks)
    return Seeds(table, of_columns, of_ranks, part_from(table, 5 * length + 1 + count, word))


@portable
def flag_repeated(seeds: Seeds, length: int, flags: Int32s) -> None:
    """Flag the table's columns whose seeds also occur earlier in the read."""
    for column in strided_range(0, length + 1):
        flags[column] = 0
    subwarp_sync()
    for column in strided_range(SEED, length + 1):
        kept = seeds.table[_bucket(seeds.of_columns[column], length)]
        if (kept != column) & (seeds.of_columns[kept] == seeds.of_columns[column]):
            flags[kept] = 1
    subwarp_sync()


@portable
def shared_column(graph: Graph, seeds: Seeds, rank: int, length: int, further: int) -> int:
    """Return the column at which the read has the seed that ends at this rank and `further` more letters, or 0."""
    seed = seeds.of_ranks[rank]
    column = seeds.table[_bucket(seed, length)]
    shortest = min(column, graph.rows[rank * ROW_SIZE + DEPTH])
    column *= (seeds.of_columns[column] == seed) & (shortest >= SEED + further)
    if further and column:
        for _ in range(further):
            rank = graph.rows[rank * ROW_SIZE + FIRST_LINK] >> 1
        column *= seeds.of_ranks[rank] == seeds.of_columns[column - further]
    return column
