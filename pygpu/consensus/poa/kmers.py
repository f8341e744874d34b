"""The k-mers that a read shares with the graph.

A node's k-mer is the one that ends there, along heaviest edges. The read's k-mers go into a hash table, which lies in
the graph's `cells`. A k-mer has two bits for each letter, with the last letter lowest.
"""

from typing import NamedTuple

from pygpu.consensus.poa.graph import DEPTH, FIRST_LINK, ROW_SIZE, PoaGraph
from pygpu.runtime.device.bits import int32
from pygpu.runtime.device.spans import part_from
from pygpu.runtime.device.subwarps import match_any, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.kernels import Int32s, portable

KMER_LENGTH = 11  # bits 1 and 2 of an ASCII letter tell A, C, G and T apart
_MASK = (1 << (2 * KMER_LENGTH)) - 1
_HASH_MULTIPLIER = 0x9E3779B1


class KmerIndex(NamedTuple):
    table: Int32s  # by bucket, the last column at which one of its k-mers ends
    of_columns: Int32s  # the k-mer that ends at each column of the read
    of_ranks: Int32s  # and at each rank of the graph
    counters: Int32s  # for the caller: one for each row, and three for each column


@portable
def scratch_words(rows: int, length: int) -> int:
    return 8 * length + 2 * rows + 2


@portable
def _bucket(kmer: int, length: int) -> int:
    return (((kmer * _HASH_MULTIPLIER) & 0xFFFFFFFF) * 4 * length) >> 32


@portable
def _kmers_of_ranks(graph: PoaGraph, count: int, of_ranks: Int32s) -> None:
    """Each thread walks back from its rank, until it has a whole k-mer or meets a rank whose k-mer is known."""
    of_ranks[0] = 0
    for first in range(1, count, subwarp_size()):
        subwarp_sync()
        own = rank = min(first + thread_rank(), count - 1)
        kmer = bits = 0
        while rank >= first and bits < 2 * KMER_LENGTH:
            kmer |= ((graph.rows[rank * ROW_SIZE] >> 1) & 3) << bits
            rank, bits = graph.rows[rank * ROW_SIZE + FIRST_LINK] >> 1, bits + 2
            if subwarp_size() == 1:
                break
        of_ranks[own] = (kmer | (of_ranks[rank] << bits)) & _MASK if bits < 2 * KMER_LENGTH else kmer
    subwarp_sync()


@portable
def index_kmers(graph: PoaGraph, count: int, length: int) -> KmerIndex:
    table, word = graph.cells, int32(0)
    of_columns, of_ranks = part_from(table, 4 * length, word), part_from(table, 5 * length + 1, word)
    for bucket in strided_range(0, 4 * length):
        table[bucket] = 0
    subwarp_sync()
    kmer = 0
    for first in range(1, length + 1, subwarp_size()):
        column = min(first + thread_rank(), length)
        for back in range(min(subwarp_size(), KMER_LENGTH) - 1, -1, -1):  # a lone thread rolls its last k-mer on
            kmer = ((kmer << 2) | ((graph.letters[max(column - back, 0)] >> 1) & 3)) & _MASK
        if (match_any(int32(_bucket(kmer, length))) >> thread_rank()) == 1:
            table[_bucket(kmer, length)] = column
        of_columns[column] = kmer
        subwarp_sync()
    _kmers_of_ranks(graph, count, of_ranks)
    return KmerIndex(table, of_columns, of_ranks, part_from(table, 5 * length + 1 + count, word))


@portable
def flag_repeated(kmers: KmerIndex, length: int, flags: Int32s) -> None:
    """Flag the table's columns whose k-mers also occur earlier in the read."""
    for column in strided_range(0, length + 1):
        flags[column] = 0
    subwarp_sync()
    for column in strided_range(KMER_LENGTH, length + 1):
        kept = kmers.table[_bucket(kmers.of_columns[column], length)]
        if (kept != column) & (kmers.of_columns[kept] == kmers.of_columns[column]):
            flags[kept] = 1
    subwarp_sync()


@portable
def shared_column(graph: PoaGraph, kmers: KmerIndex, rank: int, length: int, further: int) -> int:
    """Return the column of the read at which this rank's k-mer ends, or 0 if the read lacks it.

    The match must also extend `further` letters back.
    """
    kmer = kmers.of_ranks[rank]
    column = kmers.table[_bucket(kmer, length)]
    shortest = min(column, graph.rows[rank * ROW_SIZE + DEPTH])
    column *= (kmers.of_columns[column] == kmer) & (shortest >= KMER_LENGTH + further)
    if further and column:
        for _ in range(further):
            rank = graph.rows[rank * ROW_SIZE + FIRST_LINK] >> 1
        column *= kmers.of_ranks[rank] == kmers.of_columns[column - further]
    return column
