"""Place a read by its first seed that the index holds only once. That is far cheaper than mapping it."""

from pygpu.formats.bases import N, code_of
from pygpu.mapping.index.seed_index import SeedIndex, bucket_of
from pygpu.mapping.index.syncmers import LONGEST_SEED, SHORTEST_SEED, SYNCMER_GAP
from pygpu.mapping.short.seeding.look_up import matching_entries, position_of
from pygpu.runtime.device.subwarps import strided_range, subwarp_max
from pygpu.runtime.kernels import Bytes, portable

_OFFSETS = 24  # the most seeds that are tried, from a read's 5' end
BASES_USED = _OFFSETS + LONGEST_SEED - 1
_PLACE_BITS = 48
_LOW_BITS = 0x0555555555555555  # of each base in a key


@portable
def _unique_hit(index: SeedIndex, key: int, length: int, g_to_a: int) -> int:
    """Return the only reference position that has these bases, which take two bits each; or else -1.

    With a bisulfite index they are sought in one converted copy, and the position is the unconverted reference's.
    """
    if index.ga_start:  # G, which is 10, loses its high bit; or C, which is 01, gains it
        low_bits = (key & _LOW_BITS) << 1
        key = key & (_LOW_BITS | low_bits) if g_to_a else key | low_bits
    key = (g_to_a << (2 * LONGEST_SEED)) | (key << (2 * (LONGEST_SEED - length)))
    bucket = bucket_of(key, index.prefix)
    low, high = matching_entries(index, index.buckets[bucket], index.buckets[bucket + 1], key, length)
    return position_of(index, low) - index.ga_start * g_to_a if high - low == 1 else -1


@portable
def locate(index: SeedIndex, text: Bytes, first: int, size: int) -> tuple[int, int, int]:
    """Place the read that has `size` letters from text[first]. All threads of the sub-warp must call this.

    Return the seed's position or -1, whether the read is reversed, and the bound of the fragment at the read's 5' end.
    """
    length = max(SHORTEST_SEED, min(size - SYNCMER_GAP + 1, LONGEST_SEED))
    found = 0  # | _OFFSETS less the offset | position, and then 1 if reversed: _PLACE_BITS |
    forward = reverse = taken = plain_from = 0
    for offset in strided_range(0, min(_OFFSETS, size - length + 1)):
        while taken < offset + length and not found:
            code, taken = code_of(text[first + taken]), taken + 1
            forward = ((forward << 2) | (code & 3)) & ((1 << (2 * length)) - 1)
            reverse = (reverse >> 2) | ((~code & 3) << (2 * length - 2))
            plain_from = taken if code >= N else plain_from
        for way in range(4 if index.ga_start else 2):
            if not found and offset >= plain_from:
                position = _unique_hit(index, reverse if way & 1 else forward, length, way >> 1)
                if position >= 0:
                    found = ((_OFFSETS - offset) << _PLACE_BITS) | (position << 1) | (way & 1)
    found = subwarp_max(found)
    offset, position = _OFFSETS - (found >> _PLACE_BITS), (found & ((1 << _PLACE_BITS) - 1)) >> 1
    return position if found else -1, found & 1, position + length + offset if found & 1 else position - offset
