"""Three-letter seeding, as in Bismark and bwa-meth.

Each orientation of a read is converted, and looked up in the C-to-T or in the G-to-A converted reference: whichever
its template's strand implies. Hits in the first are of the original top strand (OT), and in the second of the bottom.
"""

import numpy as np

from pygpu.mapping.bisulfite.libraries import COMPLEMENTARY, EITHER, ORIGINAL, origins_of
from pygpu.mapping.index.converted_reference import bisulfite_convert
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.read_packing import PackedStrands
from pygpu.mapping.short.seeding import SeedCoverage, SoughtStrands, find_seed_hits
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel


@kernel()
def _convert(
    strand: int, strands: PackedStrands, paired: bool, origins: Bytes, words: Int64s, is_g_to_a: Bytes
) -> None:
    """Choose the conversion of one orientation of a read, and apply it. A template of EITHER origin is left blank.

    Read 1 of an original strand lies forward on the C-to-T reference, and reversed on the G-to-A one. For read 2, or
    for a complementary strand, it is the other way round.
    """
    origin = origins[strand >> (1 + paired)]
    is_g_to_a[strand] = (strand ^ ((strand >> 1) * paired) ^ origin) & 1
    if origin != EITHER:
        for word in range(strands.first_word[strand], strands.first_word[strand + 1]):
            words[word] = bisulfite_convert(strands.words[word], is_g_to_a[strand])


def converted_strands(
    backend: Backend, strands: PackedStrands, paired: bool, library: int
) -> tuple[list[SoughtStrands], Bytes]:
    """Return the one or two ways in which the strands are looked up, and by strand whether it is in both.

    In a non-directional library, a template whose bases leave doubt is tried both ways. In the other libraries, a
    template that is clearly of the wrong strands is left blank: part of it might align, and would seem methylated.
    """

    def convert(origins: Bytes) -> SoughtStrands:
        words = backend.xp.full_like(strands.words, -1)
        is_g_to_a = backend.empty(2 * len(strands.length), np.uint8)
        _convert(backend, len(is_g_to_a), strands, paired, origins.astype(np.uint8), words, is_g_to_a)
        return SoughtStrands(strands._replace(words=words), is_g_to_a)

    xp, origins = backend.xp, origins_of(backend, strands, paired)
    doubtful = origins == EITHER
    if library == EITHER:
        ways = [xp.where(doubtful, ORIGINAL, origins), xp.where(doubtful, COMPLEMENTARY, EITHER)]
    else:
        ways = [xp.where(doubtful, library, xp.where(origins == library, library, EITHER))]
    return list(map(convert, ways)), doubtful.repeat(2 << paired)


def find_converted_hits(
    backend: Backend, index: SeedIndex, ways: list[SoughtStrands], in_both: Bytes, most: int
) -> tuple[Int64s, SeedCoverage] | None:
    """As `find_seed_hits`, for what `converted_strands` gave."""
    first, *others = (find_seed_hits(backend, index, way.strands, most, way.g_to_a) for way in ways)
    if not others:
        return first
    if first is None or others[0] is None:
        return None
    (hits, one), (more, other), xp = first, others[0], backend.xp
    fewest = xp.where(in_both, xp.minimum(one.differences, other.differences), one.differences)
    return xp.concatenate([hits, more]), SeedCoverage(fewest, one.skipped | other.skipped)
