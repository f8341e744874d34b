"""The part of a duplicate key that holds a template's cell barcode, its molecule's ID and its UMI.

It is a word with a hash of the first two, or 0; and then the UMI's text in upper case, padded with zeros to whole
words. A template with none of them has no such part.

A UMI of two parts has the part of the key's own end first. So the two strands of a duplex molecule, whose reads have
A-B and B-A, get the same text.
"""

from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import AlignedBatch
from pygpu.formats.ascii import LOWER_A, LOWER_CASE_BIT, MINUS, PLUS, UNDERSCORE
from pygpu.formats.byte_cursor import MEASURING, put_byte, put_bytes, put_text
from pygpu.formats.fastq.records import same_text
from pygpu.reads.loose import SECOND, mate_in_title
from pygpu.reads.tagging.encoded_tags import UMI_TAGS, hash_origin, text_of_tag
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import scramble
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

_WORD = 8


class Barcodes(NamedTuple):
    """A row for each duplicate key. A UMI is `length` letters of the keys' data, from `start`."""

    cell: Int64s  # `hash_origin`
    umi: Int64s  # a hash, or 0
    start: Int64s
    length: Int32s


@portable
def letter_hash(place: int, letter: int) -> int:
    """A text's hash is the exclusive or of these (Zobrist hashing), so one letter can be changed in constant time."""
    return scramble((place << 8) | letter)


@portable
def _text_hash(data: Bytes, start: int, length: int) -> int:
    hashed = 0
    for place in range(length):
        hashed ^= letter_hash(place, data[start + place])
    return hashed


@portable
def _is_separator(letter: int) -> bool:
    return letter == MINUS or letter == PLUS or letter == UNDERSCORE  # `in` compiles to a loop


@portable
def _put_letters(data: Bytes, cursor: int, text: Bytes, start: int, length: int) -> int:
    for place in range(start, start + length):
        letter = text[place]
        letter = MINUS if _is_separator(letter) else letter - LOWER_CASE_BIT * (letter >= LOWER_A)
        cursor = put_byte(data, cursor, letter)
    return cursor


@portable
def _put_umi(data: Bytes, cursor: int, batch: AlignedBatch, read: int, all_read_2: bool) -> int:
    """Write read 1's UMI, or else read 2's. Mates with different UMIs of one part each have a half of the pair's."""
    text = batch.read_tags.data
    start, length = text_of_tag(batch.read_tags, read - (read & batch.paired), UMI_TAGS)
    other, other_length = text_of_tag(batch.read_tags, read | batch.paired, UMI_TAGS)
    if not length:
        start, length = other, other_length
    separators = separator = 0
    for place in range(length):
        if _is_separator(text[start + place]):
            separators, separator = separators + 1, place
    if separators == 1:
        other, other_length, length = start + separator + 1, length - separator - 1, separator
    elif separators or not other_length or (length == other_length and same_text(text, start, other, length)):
        return _put_letters(data, cursor, text, start, length)
    is_lone_read_2 = not batch.paired and (all_read_2 or mate_in_title(batch.text, batch.reads, read) == SECOND)
    if read & batch.paired or is_lone_read_2:
        start, length, other, other_length = other, other_length, start, length
    cursor = put_byte(data, _put_letters(data, cursor, text, start, length), MINUS)
    return _put_letters(data, cursor, text, other, other_length)


@kernel()
def _extend_key(
    item: int,
    batch: AlignedBatch,
    primaries: Int64s,
    plain: Records,
    all_read_2: bool,
    measuring: bool,
    starts: Int64s,
    keys: Records,
) -> None:
    """Copy the data of the key of the record primaries[item], and add its barcodes. Plain keys are all of one size."""
    read, first = batch.read[primaries[item]], MEASURING if measuring else starts[item]
    cursor = put_text(keys.data, first, plain.data, item * plain.size[item], plain.size[item])
    origin = hash_origin(batch.read_tags, read - (read & batch.paired))
    if not origin:
        origin = hash_origin(batch.read_tags, read | batch.paired)
    end = _put_umi(keys.data, cursor + _WORD, batch, read, all_read_2)
    if origin or end > cursor + _WORD:
        put_bytes(keys.data, cursor, origin, _WORD)
        cursor = put_bytes(keys.data, end, 0, (first - end) & (_WORD - 1))
    keys.size[item] = cursor - first


def with_barcodes(
    backend: Backend, batch: AlignedBatch, primaries: Int64s, plain: Records, all_read_2: bool
) -> Records:
    """Extend the keys of these records by their templates' barcodes.

    A single read counts as read 2 if its title says so, or with `all_read_2`.
    """
    keys = plain._replace(size=backend.empty(len(primaries), np.int32))
    _extend_key(backend, len(primaries), batch, primaries, plain, all_read_2, True, plain.key, keys)
    starts, size = backend.offsets(keys.size)
    keys = keys._replace(data=backend.empty(size, np.uint8))
    _extend_key(backend, len(primaries), batch, primaries, plain, all_read_2, False, starts, keys)
    return keys


@kernel()
def _read_barcodes(row: int, data: Bytes, starts: Int64s, ends: Int64s, barcodes: Barcodes) -> None:
    start, end = starts[row] + _WORD, ends[row]
    while end > start and not data[end - 1]:
        end -= 1
    barcodes.cell[row] = load_word(data, starts[row]) if start <= ends[row] else 0
    barcodes.start[row], barcodes.length[row] = start, max(0, end - start)
    barcodes.umi[row] = _text_hash(data, start, end - start)


def read_barcodes(backend: Backend, data: Bytes, starts: Int64s, ends: Int64s) -> Barcodes:
    """`starts` and `ends` bound this part of each key in `data`."""
    barcodes = backend.table(Barcodes, len(starts))
    _read_barcodes(backend, len(starts), data, starts, ends, barcodes)
    return barcodes
