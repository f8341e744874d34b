"""The C-to-T and G-to-A converted reference, for three-letter mapping of bisulfite reads as in Bismark and bwa-meth.

The genome is laid out twice, forward both times:

  [ C-to-T copy, for reads of the top strand ][ G-to-A copy, for reads of the bottom strand ]
  0                                           ga_start

Only seeding sees converted bases. Alignment uses two unconverted copies, and lets a read's T match a C in the first,
and its A match a G in the second. A position thus tells the strand, so mates, bands and rescue windows each stay with
one. `ga_start` is 0 when the reads are not bisulfite-treated.
"""

from dataclasses import replace

import numpy as np

from pygpu.formats.bases import PER_WORD, C, G, where_base
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel, portable


@portable
def bisulfite_convert(word: int, g_to_a: int) -> int:
    """Convert a word of packed bases: every C to T or, if `g_to_a`, every G to A. Either flips bit 1 of the code."""
    return word ^ (where_base(word, G if g_to_a else C) << 1)


@kernel(grain=1 << 16)
def _convert(word: int, words: Int64s, size: int, converted: Int64s) -> None:
    converted[word], converted[size + word] = bisulfite_convert(words[word], 0), bisulfite_convert(words[word], 1)


def copy_length(genome: Genome) -> int:
    """Count the positions of one copy, with its padding. The G-to-A copy starts there."""
    return len(genome.words) * PER_WORD


def convert_reference(backend: Backend, genome: Genome) -> Int64s:
    """Return the packed bases of the C-to-T copy and then of the G-to-A copy, which are what is indexed."""
    converted = backend.empty(2 * len(genome.words), genome.words.dtype)
    _convert(backend, len(genome.words), genome.words, len(genome.words), converted)
    return converted


def with_second_copy(backend: Backend, reference: Reference) -> Reference:
    """Move the bases to the first half of two copies, so that `two_copy_genome` need not make a second and a third."""
    words = reference.genome.words
    return replace(reference, genome=reference.genome._replace(words=backend.join([words] * 2)[: len(words)]))


def two_copy_genome(backend: Backend, genome: Genome) -> Genome:
    """Return two unconverted copies to align with. Contig c of the second is contig c + `genome.contigs`."""
    words = genome.words.base
    if words is None or words.nbytes != 2 * genome.words.nbytes:
        words = backend.join([genome.words] * 2)
    on_host = map(backend.to_host, (genome.starts, genome.ends))
    starts, ends = (backend.to_device(np.append(edges, edges + copy_length(genome))) for edges in on_host)
    return Genome(words, starts, ends, 2 * genome.contigs)
