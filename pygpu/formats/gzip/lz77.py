"""The LZ77 parse of Deflate: greedy, over a hash table that holds the last place of each 6-byte string.

A GPU's warp parses a block. Its threads look up 32 neighbouring places at once, and then extend each match together.
A run of one byte, as binned qualities have, stays out of the table: it repeats the byte before it.

A *token* has 16 bits. It is a literal byte; or LENGTHS + a match's length - 3, followed by minus its distance.
"""

from pygpu.formats.byte_cursor import get_bytes
from pygpu.runtime.device.atomics import atomic_max
from pygpu.runtime.device.bits import HASH_MULTIPLIER, count_ones, int32, shift_right, uint32, wrapped_product
from pygpu.runtime.device.blocks import shared
from pygpu.runtime.device.spans import after
from pygpu.runtime.device.subwarps import ballot, from_rank, strided_range, subwarp_size, subwarp_sync, thread_rank
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, inlined, kernel, portable

LENGTHS, END, PADDING, TOKEN_VALUES = (
    256,
    510,
    511,
    512,
)  # END follows a block's tokens, and PADDING fills its last four
SPARE_TOKENS = 8  # that a block needs, besides one for each byte
_SHORTEST_MATCH, _LONGEST_MATCH = 6, 256  # shorter ones come by chance among bases, and cost more than they save
_FAR, _WINDOW = 4096, 32768  # a far match needs one more byte to pay for its distance
_SLOTS = 2304  # a third more would save 0.5 % of a BAM, but leave room for a quarter fewer warps in shared memory
_TABLE_SIZE = _SLOTS + WARP  # each thread has a slot for what it does not look up
_TAG_BITS = 15  # a slot holds place << _TAG_BITS | more bits of the hash
_TAG = (1 << _TAG_BITS) - 1
_AHEAD = 160  # bytes


@portable
def first_token(bounds: Int64s, block: int) -> int:
    """Return where a block's tokens start, which is at a multiple of four."""
    return (bounds[block] + SPARE_TOKENS * block) & ~3


@inlined
def _first_rank(votes: int) -> int:
    """Return the lowest rank in a ballot. A GPU's `trailing_zeros` works on 64 bits, and takes twice as long."""
    return int32(count_ones(uint32(votes ^ uint32(votes - 1))) - 1)


@inlined
def _exchange(table: Int32s, slot: int, entry: int) -> int:
    """Put an entry in its slot and return the one that was there, as if the threads took turns. Entries must grow."""
    old = int32(table[slot])
    subwarp_sync()
    atomic_max(table, slot, entry)
    subwarp_sync()
    replaced = uint32(ballot(table[slot] != entry))
    while replaced:
        rank, replaced = _first_rank(replaced), uint32(replaced & (replaced - 1))
        its_slot, its_entry = from_rank(slot, rank), from_rank(entry, rank)
        if (its_slot == slot) & (its_entry < entry):
            old = its_entry
    return old


@inlined
def _look_up(table: Int32s, text: Bytes, place: int, last: int) -> int:
    """Enter a place in the table. Return how far back its string probably was, or 0, as for any place after `last`."""
    at = uint32(min(place, last))
    head, tail = uint32(get_bytes(text, at, 4)), uint32(get_bytes(text, at + 4, 2))
    is_run = uint32((head >> 8) | (tail << 24)) == head and uint32(head >> 16) == tail
    repeats = text[at - 1] == head & 255
    hashed = uint32(shift_right(wrapped_product(head | (tail << 32), HASH_MULTIPLIER), 32))
    slot = int32(_SLOTS + thread_rank() if is_run | (place > last) else (hashed * _SLOTS) >> 32)
    entry = int32((place << _TAG_BITS) | (hashed & _TAG))
    difference = int32(entry - _exchange(table, slot, entry))
    if slot >= _SLOTS:
        return int32((place <= last) & repeats)
    return int32(0 if (difference & _TAG != 0) | (difference > _WINDOW << _TAG_BITS) else difference >> _TAG_BITS)


@inlined
def _match_length(text: Bytes, at: int, distance: int, end: int) -> int:
    """Count the bytes from `at`, up to `end`, that repeat those so far before them."""
    reached = at
    while True:
        place = int32(reached + thread_rank())
        own = min(place, int32(end - 1))
        stops = uint32(ballot((text[uint32(own)] != text[uint32(own - distance)]) | (place >= end)))
        if stops:
            return int32(reached - at + _first_rank(stops))
        reached = int32(reached + subwarp_size())


@inlined
def _put_literals(text: Bytes, at: int, end: int, tokens: Int16s, count: int) -> int:
    """Append text[at:end] to so many tokens, and return how many there are then."""
    place, shift = int32(at + thread_rank()), int32(count - at)
    while place < end:
        tokens[uint32(place + shift)], place = text[uint32(place)], int32(place + subwarp_size())
    return int32(end + shift)


@kernel(grain=1, width=WARP, subwarp=WARP)
def tokenise(block: int, data: Bytes, bounds: Int64s, all_tokens: Int16s, counts: Int32s) -> None:
    """Turn data[bounds[block] : bounds[block + 1]], of under 65,500 bytes, into tokens. Four divides their count."""
    text, size = after(data, bounds[block]), int32(bounds[block + 1] - bounds[block])
    tokens, table = after(all_tokens, first_token(bounds, block)), shared(int32(0), _TABLE_SIZE)
    for slot in strided_range(0, _TABLE_SIZE):
        table[slot] = 0
    subwarp_sync()
    done, count, first, last = int32(0), int32(0), int32(1), int32(size - _SHORTEST_MATCH)
    while first <= last:
        place = int32(first + thread_rank())
        ahead = text[uint32(min(int32(place + _AHEAD), last))]
        own = _look_up(table, text, place, last)
        found = uint32(ballot((place >= done) & (own != 0)))
        while found:
            rank = _first_rank(found)
            at, distance = int32(first + rank), from_rank(own, rank)
            length = _match_length(text, at, distance, min(int32(at + _LONGEST_MATCH), size))
            if length >= int32(_SHORTEST_MATCH + (distance > _FAR)):
                count = _put_literals(text, done, at, tokens, count)
                if thread_rank() == 0:
                    tokens[uint32(count)], tokens[uint32(count) + 1] = LENGTHS + length - 3, -distance
                done, count = int32(at + length), int32(count + 2)
            found = uint32(ballot((place >= done) & (place > at) & (own != 0)))
        table[_SLOTS + thread_rank()] = ahead  # a use keeps the load, which brings the coming text into the cache
        first = int32(first + subwarp_size())
    count = _put_literals(text, done, size, tokens, count)
    for token in strided_range(count, (count | 3) + 1):
        tokens[token] = END if token == count else PADDING
    counts[block] = (count | 3) + 1
