"""Find a read's own tags inside kernels."""

from pygpu.formats.bam import tag
from pygpu.formats.bam.tags import TEXT, tag_end
from pygpu.formats.byte_cursor import get_bytes
from pygpu.reads.batch import EncodedTags
from pygpu.runtime.device.bits import scramble
from pygpu.runtime.kernels import Bytes, portable

RX, CB, BC, CO = map(tag, ("RX", "CB", "BC", "CO"))  # the UMI, the cell's barcode, the sample's, and a comment


@portable
def place_of_tag(data: Bytes, at: int, end: int, name: int) -> int:
    """Return where a tag starts among the whole tags from `at` up to `end`, or else `end`."""
    while at < end and get_bytes(data, at, 2) != name:
        at = tag_end(data, at, end) or end
    return at


@portable
def text_between(data: Bytes, at: int, end: int, name: int) -> tuple[int, int]:
    """Return the start and length of a text tag's value. The length is 0 if there is no such tag."""
    at = place_of_tag(data, at, end, name)
    if at == end or data[at + 2] != TEXT:
        return 0, 0
    return at + 3, max(0, tag_end(data, at, end) - at - 4)


@portable
def text_of_tag(tags: EncodedTags, row: int, name: int) -> tuple[int, int]:
    """Like `text_between`, for the tags of one row."""
    if not tags.length[row]:
        return 0, 0
    return text_between(tags.data, tags.start[row], tags.start[row] + tags.length[row], name)


@portable
def hash_onto(hashed: int, text: Bytes, start: int, end: int) -> int:
    for place in range(start, end):
        hashed = scramble(hashed ^ text[place])
    return hashed


@portable
def hash_barcodes(hashed: int, tags: EncodedTags, row: int) -> int:
    """Add a read's UMI and cell barcode to a hash."""
    start, length = text_of_tag(tags, row, RX)
    hashed = hash_onto(scramble(hashed ^ length), tags.data, start, start + length)
    start, length = text_of_tag(tags, row, CB)
    return hash_onto(scramble(hashed ^ length), tags.data, start, start + length)
