"""Pack both strands of each read as 4-bit codes, like the genome's, so that sixteen bases are compared at once.

Strand 2r is read r as it was sequenced, and strand 2r + 1 is its reverse complement.
"""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import QUERY_MARGIN
from pygpu.formats.bases import EACH_BASE, NO_BASE, PER_WORD, word_of_letters
from pygpu.formats.fastq.records import ReadColumns
from pygpu.mapping.short.scoring import SHORTEST_MAPPED
from pygpu.reads.batch import TRIMMED_AWAY, ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import wrapped_product
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

OPPOSITE_MATE_STRAND = 3  # XOR with a strand gives the mate's strand that faces it in a proper pair
_MARGIN_WORDS = QUERY_MARGIN // PER_WORD


class PackedStrands(NamedTuple):
    """Each strand starts at a word's first base, and is followed by NO_BASE. Ambiguous bases are NO_BASE too."""

    words: Int64s
    first_word: Int64s  # by strand, and then the end of the last
    length: Int32s  # by read


@portable
def strand_start(strands: PackedStrands, strand: int) -> int:
    """Return the position in `strands.words` of the strand's first base."""
    return strands.first_word[strand] * PER_WORD


@kernel()
def _count_words(strand: int, lengths: Int32s, counts: Int32s) -> None:
    """counts[0] is the margin before the first strand."""
    counts[strand + 1] = lengths[strand >> 1] // PER_WORD + 1
    if not strand:
        counts[0] = _MARGIN_WORDS


@kernel(subwarp=4)
def _pack(strand: int, text: Bytes, reads: ReadColumns, strands: PackedStrands) -> None:
    """A read that is too short is left blank: it has no seeds and matches nothing."""
    length, bases = strands.length[strand >> 1], reads.bases[strand >> 1]
    for word in strided_range(0, (length + PER_WORD - 1) >> 4 if length >= SHORTEST_MAPPED else 0):
        count = min(PER_WORD, length - PER_WORD * word)
        start = bases + (length - PER_WORD * word - count if strand & 1 else PER_WORD * word)
        codes = word_of_letters(text, start, count, strand & 1)
        blank = wrapped_product(((codes >> 2) | (codes >> 3)) & EACH_BASE, NO_BASE) | ((1 << (64 - 4 * count)) - 1)
        strands.words[strands.first_word[strand] + word] = codes | blank


def pack_strands(backend: Backend, batch: ReadBatch) -> PackedStrands:
    """A read that cleaning trimmed away gets the length 0, and so stays unmapped."""
    counts = backend.zeros(2 * batch.size + 1, np.int32)
    lengths = batch.reads.length if batch.qc_status is None else batch.reads.length * (batch.qc_status != TRIMMED_AWAY)
    _count_words(backend, 2 * batch.size, lengths, counts)
    first_word, size = backend.offsets(counts)
    strands = PackedStrands(backend.full(size + _MARGIN_WORDS, -1, np.int64), first_word[1:], lengths)
    _pack(backend, 2 * batch.size, batch.text, batch.reads, strands)
    return strands
