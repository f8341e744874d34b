"""Closed syncmers (Edgar 2021) with k = 16 and s = 9: the positions at which seeds start.

A 16-mer is a closed syncmer if the first or the last of its eight 9-mers has the lowest hash, alone or tied. That
depends on the 16-mer only, so a read and the reference choose the same positions wherever they match. About one
position in four is chosen, and at least one in any seven: so an exact match of SURE_SEED bases always holds a seed.

A seed is the k-mer of SHORTEST_SEED to LONGEST_SEED bases that starts at a syncmer. The k-mers are not canonical: the
index has the reference's forward strand, and both strands of a read are looked up. Stored indexes depend on every
constant here.
"""

from pygpu.formats.bases import PER_WORD, plain_bases, two_bit, word_at
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import uint32
from pygpu.runtime.kernels import Int16s, Int64s, kernel, portable

SHORTEST_SEED, LONGEST_SEED = 19, 29  # bases
SYNCMER_GAP = 7  # any so many consecutive positions have a syncmer
SURE_SEED = SHORTEST_SEED + SYNCMER_GAP - 1
_SMER_BASES, _SMERS = 9, 8  # s, and the k - s + 1 s-mers of a syncmer
_MULTIPLIER = 0x2545F << (32 - 2 * _SMER_BASES)  # odd, and shifted so that only the lowest s-mer's bits affect the hash
_OFFSET = 0x9E3779B9
LAST_BASE = PER_WORD - 1  # in a word's mask, base b has the bit LAST_BASE - b
MASK_BITS = (1 << PER_WORD) - 1  # masks are stored as int16, so reading one extends its sign


@portable
def kmer_at(words: Int64s, position: int) -> int:
    """Return the k-mer of LONGEST_SEED bases at `position`, two bits a base with the first highest.

    An ambiguous base reads as A, C, G or T: `unambiguous_length` says how much of the k-mer is real.
    """
    two_words = (two_bit(word_at(words, position)) << 31) | (two_bit(word_at(words, position + PER_WORD)) >> 1)
    return two_words >> (63 - 2 * LONGEST_SEED)


@portable
def unambiguous_length(words: Int64s, position: int) -> int:
    """Count the bases from `position` on, up to 32, before the first that is not A, C, G or T."""
    length = plain_bases(word_at(words, position))
    return length if length < PER_WORD else length + plain_bases(word_at(words, position + PER_WORD))


@portable
def _smer_hash(bases: int, smer: int) -> int:
    """Hash s-mer number `smer`, from 0, of the 16-mer in the low 32 bits of `bases`."""
    return uint32(uint32(bases >> (2 * (_SMERS - 1 - smer))) * uint32(_MULTIPLIER) + uint32(_OFFSET))


@portable
def _is_syncmer(bases: int) -> bool:
    """Judge the 16-mer in the low 32 bits of `bases`."""
    lowest_inner = _smer_hash(bases, 1)
    for smer in range(2, _SMERS - 1):
        lowest_inner = min(lowest_inner, _smer_hash(bases, smer))
    return min(_smer_hash(bases, 0), _smer_hash(bases, _SMERS - 1)) <= lowest_inner


@portable
def next_syncmer(words: Int64s, position: int) -> int:
    """Return the first syncmer from `position` on. An ambiguous base reads as A, C, G or T."""
    two_words = (two_bit(word_at(words, position)) << 32) | two_bit(word_at(words, position + PER_WORD))
    first = SYNCMER_GAP - 1
    for base in range(SYNCMER_GAP - 2, -1, -1):
        first = base if _is_syncmer(two_words >> (32 - 2 * base)) else first
    return position + first


@portable
def syncmers_in_word(words: Int64s, word: int) -> int:
    """Return a mask of the syncmers that start in a word, less those with an ambiguous base in their shortest seed."""
    two_words = (two_bit(words[word]) << 32) | two_bit(words[word + 1])
    mask = 0
    for base in range(PER_WORD):
        mask = (mask << 1) | _is_syncmer(two_words >> (32 - 2 * base))
    if plain_bases(words[word] | words[word + 1] | words[word + 2]) < PER_WORD:
        for base in range(PER_WORD):
            if (mask >> (LAST_BASE - base)) & 1 and unambiguous_length(words, word * PER_WORD + base) < SHORTEST_SEED:
                mask ^= 1 << (LAST_BASE - base)
    return mask


@kernel(grain=1 << 14)
def _mark_word(word: int, words: Int64s, masks: Int16s) -> None:
    masks[word] = syncmers_in_word(words, word)


def mark_syncmers(backend: Backend, words: Int64s) -> Int16s:
    """Return `syncmers_in_word` for each word of packed bases. The last two words must be padding."""
    masks = backend.zeros(len(words), "int16")
    _mark_word(backend, len(words) - 2, words, masks)
    return masks
