"""Find a read's own tags inside kernels."""

from pygpu.formats.ascii import MINUS, SLASH
from pygpu.formats.bam import tag
from pygpu.formats.bam.tags import TEXT, tag_end
from pygpu.formats.byte_cursor import get_bytes
from pygpu.reads.batch import EncodedTags
from pygpu.runtime.device.bits import scramble
from pygpu.runtime.kernels import Bytes, portable

RX, CB, BC, CO = map(tag, ("RX", "CB", "BC", "CO"))  # the UMI, the cell's barcode, the sample's, and a comment
# Lists of tags, 16 bits each, with the preferred one lowest. UB and UR are the corrected and the raw UMI of Cell Ranger
# and STARsolo, and CR is the raw cell barcode.
UMI_TAGS, _CELL_TAGS, _MI = RX | (tag("UB") << 16) | (tag("UR") << 32), CB | (tag("CR") << 16), tag("MI")


@portable
def place_of_tag(data: Bytes, at: int, end: int, name: int) -> int:
    """Return where a tag starts among the whole tags from `at` up to `end`, or else `end`."""
    while at < end and get_bytes(data, at, 2) != name:
        at = tag_end(data, at, end) or end
    return at


@portable
def text_between(data: Bytes, first: int, end: int, names: int) -> tuple[int, int]:
    """Return the start and length of the text of the first of these tags that has any, or else zeros.

    A lone dash is no text: STARsolo writes it for a barcode that it rejected.
    """
    while names:
        at, names = place_of_tag(data, first, end, names & 0xFFFF), names >> 16
        length = tag_end(data, at, end) - at - 4 if at < end and data[at + 2] == TEXT else 0
        if length > 1 or (length == 1 and data[at + 3] != MINUS):
            return at + 3, length
    return 0, 0


@portable
def text_of_tag(tags: EncodedTags, row: int, names: int) -> tuple[int, int]:
    """Like `text_between`, for the tags of one row."""
    if not tags.length[row]:
        return 0, 0
    return text_between(tags.data, tags.start[row], tags.start[row] + tags.length[row], names)


@portable
def hash_onto(hashed: int, text: Bytes, start: int, end: int) -> int:
    for place in range(start, end):
        hashed = scramble(hashed ^ text[place])
    return hashed


@portable
def hash_origin(tags: EncodedTags, row: int) -> int:
    """Hash what copies share exactly: the cell's barcode, and the molecule's ID (MI). With neither, return 0.

    The end of an ID from its last slash, such as /A, tells only the strand (SAM's tag specification).
    """
    start, length = text_of_tag(tags, row, _CELL_TAGS)
    hashed = hash_onto(scramble(length), tags.data, start, start + length)
    start, length = text_of_tag(tags, row, _MI)
    end = start + length
    for place in range(start + 1, start + length):
        end = place if tags.data[place] == SLASH else end
    return hash_onto(hashed, tags.data, start, end)


@portable
def hash_barcodes(hashed: int, tags: EncodedTags, row: int) -> int:
    """Add a read's UMI and its `hash_origin` to a hash."""
    start, length = text_of_tag(tags, row, UMI_TAGS)
    return scramble(hash_onto(scramble(hashed ^ length), tags.data, start, start + length) ^ hash_origin(tags, row))
