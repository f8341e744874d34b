"""The sequence context of a cytosine (CpG, CHG or CHH, where H is not G), and its letter in Bismark's XM tag.

On the bottom strand a cytosine is a G of the reference, and its context lies to the left.
"""

from pygpu.formats.bases import LETTERS, N, base_at
from pygpu.runtime.kernels import Int64s, portable

CONTEXTS = CPG, CHG, CHH, UNKNOWN = range(4)  # UNKNOWN: an ambiguous base or the contig's end hides it
A, C, G, T = map(LETTERS.index, "ACGT")
_CALL_LETTERS = int.from_bytes(b"zxhuZXHU", "little")


@portable
def context_of(first: int, second: int, bottom: int) -> int:
    """Take the two bases that follow a cytosine on its strand, as the reference's top strand has them."""
    guanine = C if bottom else G
    if first == guanine:
        return CPG
    if first >= N or second >= N:
        return UNKNOWN
    return CHG if second == guanine else CHH


@portable
def context_at(words: Int64s, position: int, bottom: int) -> int:
    step = -1 if bottom else 1
    return context_of(base_at(words, position + step), base_at(words, position + 2 * step), bottom)


@portable
def call_letter(context: int, methylated: int) -> int:
    return (_CALL_LETTERS >> (8 * (4 * methylated + context))) & 255
