"""Seed in three letters: each strand of a read is looked up in the copy of the genome that its library allows."""

import numpy as np

from pygpu.mapping.bisulfite.libraries import COMPLEMENTARY, EITHER, ORIGINAL, origins_of
from pygpu.mapping.index.converted_reference import in_three_letters
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.seeds import Coverage, find_hits
from pygpu.mapping.short.strands import Strands
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel


@kernel()
def _convert(strand: int, strands: Strands, paired: bool, origins: Bytes, words: Int64s, bottom: Bytes) -> None:
    """Read 1 of an original strand lies forward on the top copy, and reversed on the bottom. EITHER leaves a blank."""
    origin = origins[strand >> (1 + paired)]
    bottom[strand] = (strand ^ ((strand >> 1) * paired) ^ origin) & 1
    if origin != EITHER:
        for word in range(strands.first_word[strand], strands.first_word[strand + 1]):
            words[word] = in_three_letters(strands.words[word], bottom[strand])


def find_converted_hits(
    backend: Backend, index: SeedIndex, strands: Strands, paired: bool, library: int, most: int
) -> tuple[Int64s, Coverage] | None:
    """As `find_hits`. In a non-directional library, a template whose bases leave doubt is tried both ways.

    In the others, one that is clearly of the other kind gets no hits: part of it might align, as if methylated.
    """

    def search(origins: Bytes) -> tuple[Int64s, Coverage] | None:
        words, bottom = backend.xp.full_like(strands.words, -1), backend.empty(2 * len(strands.length), np.uint8)
        _convert(backend, len(bottom), strands, paired, origins.astype(np.uint8), words, bottom)
        return find_hits(backend, index, strands._replace(words=words), most, bottom)

    xp, origins = backend.xp, origins_of(backend, strands, paired)
    doubtful = origins == EITHER
    if library != EITHER:
        return search(xp.where(doubtful, library, xp.where(origins == library, library, EITHER)))
    first, second = search(xp.where(doubtful, ORIGINAL, origins)), search(xp.where(doubtful, COMPLEMENTARY, EITHER))
    if first is None or second is None:
        return None
    (hits, one), (more, other) = first, second
    fewest = xp.where(doubtful.repeat(2 << paired), xp.minimum(one.differences, other.differences), one.differences)
    return xp.concatenate([hits, more]), Coverage(fewest, one.skipped | other.skipped)
