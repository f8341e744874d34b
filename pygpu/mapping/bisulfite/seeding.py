"""Three-letter seeding, as in Bismark and bwa-meth.

Each orientation of a read is converted, and looked up in the C-to-T or in the G-to-A converted reference: whichever
its template's strand implies. Hits in the first are of the original top strand (OT), and in the second of the bottom.
"""

import numpy as np

from pygpu.mapping.bisulfite.libraries import COMPLEMENTARY, EITHER, ORIGINAL, origins_of
from pygpu.mapping.index.converted_reference import bisulfite_convert
from pygpu.mapping.short.read_packing import PackedStrands
from pygpu.mapping.short.seeding.look_up import NOT_SOUGHT, SoughtStrands
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, kernel


@kernel()
def _convert(
    strand: int, strands: PackedStrands, paired: bool, origins: Bytes, library: int, way: int, sought: SoughtStrands
) -> None:
    """Choose the conversion of one orientation of a read, and apply it, or leave it blank.

    Read 1 of an original strand lies forward on the C-to-T reference, and reversed on the G-to-A one. For read 2, or
    for a complementary strand, it is the other way round.
    """
    origin = origins[strand >> (1 + paired)]
    if origin == EITHER:
        origin, is_sought = (COMPLEMENTARY if way else ORIGINAL) if library == EITHER else library, True
    else:
        is_sought = not way and (library in (origin, EITHER))
    g_to_a = (strand ^ ((strand >> 1) * paired) ^ origin) & 1
    sought.g_to_a[strand] = g_to_a if is_sought else NOT_SOUGHT
    if is_sought:
        for word in range(strands.first_word[strand], strands.first_word[strand + 1]):
            sought.strands.words[word] = bisulfite_convert(strands.words[word], g_to_a)


def converted_strands(backend: Backend, strands: PackedStrands, paired: bool, library: int) -> list[SoughtStrands]:
    """Return the one or two ways in which the strands are looked up.

    In a non-directional library, a template whose bases leave doubt is tried both ways. In the other libraries, a
    template that is clearly of the wrong strands is left blank: part of it might align, and would seem methylated.
    """
    origins, count, ways = origins_of(backend, strands, paired), 2 * len(strands.length), []
    for way in range(1 + (library == EITHER)):
        blank = strands._replace(words=backend.full(len(strands.words), -1, np.int64))
        ways.append(SoughtStrands(blank, backend.empty(count, np.uint8)))
        _convert(backend, count, strands, paired, origins, library, way, ways[-1])
    return ways
