"""Where seeds may start. Reads and reference use the same rule, so they choose the same places.

A position is an anchor if, of the eight 9-mers in its next 16 bases, the first or the last has the lowest
hash (a closed syncmer). About one position in four is, and one in any seven: so an exact match of
SHORTEST_SEED + 6 bases always holds a seed.
"""

from pygpu.formats.bases import PER_WORD, plain_bases, two_bit, word_at
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, uint32
from pygpu.runtime.kernels import Int16s, Int64s, kernel, portable

SHORTEST_SEED, LONGEST_SEED = 19, 29
_SMALL, _CHOICES = 9, 8
_MULTIPLIER = 0x2545F << (32 - 2 * _SMALL)  # odd, and shifted so that only a 9-mer's bits count
_OFFSET = 0x9E3779B9


@portable
def key_at(words: Int64s, position: int) -> int:
    """Return LONGEST_SEED bases, two bits each."""
    both = (two_bit(word_at(words, position)) << 31) | (two_bit(word_at(words, position + PER_WORD)) >> 1)
    return both >> (63 - 2 * LONGEST_SEED)


@portable
def plain_length(words: Int64s, position: int) -> int:
    """Count the bases, up to 32, before the first ambiguous one."""
    length = plain_bases(word_at(words, position))
    return length if length < PER_WORD else length + plain_bases(word_at(words, position + PER_WORD))


@portable
def _hash(bases: int, choice: int) -> int:
    return uint32(uint32(bases >> (2 * (_CHOICES - 1 - choice))) * uint32(_MULTIPLIER) + uint32(_OFFSET))


@kernel(grain=1 << 14)
def _mark(word: int, words: Int64s, marks: Int16s, counts: Int16s) -> None:
    both = (two_bit(words[word]) << 32) | two_bit(words[word + 1])
    mark = 0
    for base in range(PER_WORD):
        bases = both >> (32 - 2 * base)
        inner = _hash(bases, 1)
        for choice in range(2, _CHOICES - 1):
            inner = min(inner, _hash(bases, choice))
        mark = (mark << 1) | (min(_hash(bases, 0), _hash(bases, _CHOICES - 1)) <= inner)
    if plain_bases(words[word] | words[word + 1] | words[word + 2]) < PER_WORD:
        for base in range(PER_WORD):
            if (mark >> (15 - base)) & 1 and plain_length(words, word * PER_WORD + base) < SHORTEST_SEED:
                mark ^= 1 << (15 - base)
    marks[word], counts[word] = mark, count_ones(mark)


def mark_anchors(backend: Backend, words: Int64s) -> tuple[Int16s, Int16s]:
    """Return a mask for each word, with its first base in bit 15, and the number of bits set in it.

    The last two words must be padding.
    """
    marks, counts = (backend.zeros(len(words), "int16") for _ in range(2))
    _mark(backend, len(words) - 2, words, marks, counts)
    return marks, counts
