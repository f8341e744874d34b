"""Pack both strands of each read as 4-bit codes, like the genome's, so that sixteen bases are compared at once.

Strand 2r is read r as it was sequenced, and strand 2r + 1 is its reverse complement.
"""

from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import QUERY_MARGIN
from pygpu.formats.bases import NO_BASE, PER_WORD, N, code_of
from pygpu.formats.fastq.records import ReadColumns
from pygpu.mapping.short.scoring import SHORTEST_MAPPED
from pygpu.reads.batch import TRIMMED_AWAY, ReadBatch
from pygpu.runtime.backends.base import Backend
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
    counts[strand] = lengths[strand >> 1] // PER_WORD + 1


@kernel()
def _pack(strand: int, text: Bytes, reads: ReadColumns, strands: PackedStrands) -> None:
    length, bases = strands.length[strand >> 1], reads.bases[strand >> 1]
    if length < SHORTEST_MAPPED:
        return  # left blank, it has no seeds and matches nothing
    cursor, step, complement = (bases + length - 1, -1, 3) if strand & 1 else (bases, 1, 0)
    word = base = 0
    while base < length:
        code = code_of(text[cursor])
        word = (word << 4) | (code ^ complement if code < N else NO_BASE)
        base, cursor = base + 1, cursor + step
        if (base & 15) == 0:
            strands.words[strands.first_word[strand] + (base >> 4) - 1] = word
    if length & 15:
        blank_bits = 4 * (-length & 15)
        strands.words[strands.first_word[strand] + (length >> 4)] = (word << blank_bits) | ((1 << blank_bits) - 1)


def pack_strands(backend: Backend, batch: ReadBatch) -> PackedStrands:
    """A read that cleaning trimmed away gets the length 0, and so stays unmapped."""
    counts = backend.empty(2 * batch.size, np.int32)
    lengths = batch.reads.length if batch.qc_status is None else batch.reads.length * (batch.qc_status != TRIMMED_AWAY)
    _count_words(backend, len(counts), lengths, counts)
    first_word, size = backend.offsets(counts)
    words = backend.xp.full(size + 2 * _MARGIN_WORDS, -1, np.int64)
    strands = PackedStrands(words, first_word + _MARGIN_WORDS, lengths)
    _pack(backend, len(counts), batch.text, batch.reads, strands)
    return strands
