"""Bisulfite reads are mapped to the genome laid out twice, forward both times.

In the first copy, that of the top strand, a read's T matches a C. In the second, from the position `bottom` on, its
A matches a G. So mates, bands and rescue windows each stay with one strand. For other reads, `bottom` is 0.
"""

from pygpu.formats.bases import PER_WORD, where_base
from pygpu.formats.contexts import C, G
from pygpu.formats.fasta.reference import Genome
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel, portable


@portable
def in_three_letters(word: int, is_bottom: int) -> int:
    return word ^ (where_base(word, G if is_bottom else C) << 1)


@kernel(grain=1 << 16)
def _convert(word: int, words: Int64s, size: int, converted: Int64s) -> None:
    converted[word], converted[size + word] = in_three_letters(words[word], 0), in_three_letters(words[word], 1)


def bottom_of(genome: Genome) -> int:
    return len(genome.words) * PER_WORD


def converted_twice(backend: Backend, genome: Genome) -> Int64s:
    """Return the words of both copies in three letters, for their index."""
    converted = backend.empty(2 * len(genome.words), genome.words.dtype)
    _convert(backend, len(genome.words), genome.words, len(genome.words), converted)
    return converted


def doubled_genome(backend: Backend, genome: Genome) -> Genome:
    starts, ends = (backend.xp.concatenate([edges, edges + bottom_of(genome)]) for edges in genome[1:3])
    return Genome(backend.xp.concatenate([genome.words] * 2), starts, ends, 2 * genome.contigs)
