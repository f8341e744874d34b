"""The kernels that give a batch's reads the tags of their titles."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import COLON, NEWLINE
from pygpu.formats.bam.tags import tag_end
from pygpu.formats.byte_cursor import put_byte, put_text
from pygpu.formats.fastq.records import ReadColumns, line_end
from pygpu.reads.batch import EncodedTags, ReadBatch
from pygpu.reads.tagging.comments import TAG_GROWTH, TEXT_GROWTH, next_word, put_comment, put_text_tag_name, word_end
from pygpu.reads.tagging.encoded_tags import CB, RX, UMI_TAGS, place_of_tag, text_between, text_of_tag
from pygpu.reads.tagging.sam_text import looks_like_tag
from pygpu.reads.tagging.umi_names import barcode_start, find_umi, index_field, is_illumina_name, put_barcode
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.atomics import raise_to
from pygpu.runtime.kernels import Bytes, Int32s, kernel, portable

# Where to look for a UMI that is no tag. The second and third take only a likely length. MARKED_NAME allows any
# punctuation before the bases.
NOWHERE, ILLUMINA_NAME, LIKELY_NAME, ANY_NAME, MARKED_NAME, COMMENT_WORD = range(6)
WHOLE_INDEX, FIRST_INDEX, LATER_INDEX = range(6, 9)  # the parts of the last field of a comment such as 1:N:0:ACGT+TTGA
UMI_IN_TITLE, UMI_IN_TAG, NOTES = 4, 8, 16  # bits of a read's notes, above those of comments.py; and their values
SHORTEST_UMI, LONGEST_UMI = 4, 64
_ROOM_FOR_NAMES = 24  # of the tags RX, CB, BC and CO, with their types and their ends


class TitleRules(NamedTuple):
    umi_place: int
    copy_comments: bool
    replaces_tag: bool = False  # whether a UMI in that place wins over one in a tag


class _Titles(NamedTuple):
    """A batch's reads, and the tags that they came with."""

    text: Bytes
    reads: ReadColumns
    given: EncodedTags  # to be read only if `has_tags`
    has_tags: bool


@portable
def title_umi(text: Bytes, name: int, name_end: int, end: int, place: int) -> tuple[int, int, int, bool]:
    """Return what `find_umi` does, and whether the UMI follows an Illumina name.

    That name may be the comment's first word, where SRA keeps the one that it replaced.
    """
    word = next_word(text, name_end, end)
    if place >= WHOLE_INDEX:
        umi, first_end, umi_end = index_field(text, word, word_end(text, word))
        if umi == umi_end:  # the comment may have been joined to the name
            umi, first_end, umi_end = index_field(text, name, name_end)
        umi = min(first_end + 1, umi_end) if place == LATER_INDEX else umi
        return umi, umi, first_end if place == FIRST_INDEX else umi_end, False
    cell = umi = umi_end = name_end
    if NOWHERE < place < COMMENT_WORD:
        cell, umi, umi_end = find_umi(text, name, name_end, place == MARKED_NAME)
    if umi == umi_end and place != NOWHERE and word + 1 < end and text[word + 1] != COLON:  # as in 1:N:0:INDEX
        name, name_end = word, word_end(text, word)
        cell, umi, umi_end = find_umi(text, name, name_end, place == MARKED_NAME)
        if place == COMMENT_WORD and barcode_start(text, name, name_end) == name:
            cell, umi, umi_end = name, name, name_end
        elif looks_like_tag(text, name, name_end) or not (place == COMMENT_WORD or is_illumina_name(text, name, umi)):
            cell = umi = umi_end
    is_illumina = umi < umi_end and is_illumina_name(text, name, umi)
    is_likely = SHORTEST_UMI <= umi_end - umi <= LONGEST_UMI and (is_illumina or place == LIKELY_NAME)
    if place <= LIKELY_NAME and not is_likely:
        cell = umi = umi_end
    return cell, umi, umi_end, is_illumina


@portable
def title_ends(text: Bytes, reads: ReadColumns, read: int) -> tuple[int, int]:
    """Return where a read's whole name ends, with any part that its records lack; and where its comment does."""
    newline = name_end = word_end(text, reads.name[read] + reads.name_length[read])
    while text[newline] != NEWLINE:
        newline += 1
    return name_end, line_end(text, name_end, newline)


@kernel(grain=4096)
def _measure_room(read: int, titles: _Titles, rules: TitleRules, room: Int32s, any_work: Int32s) -> None:
    """Bound the bytes of a read's tags. Set any_work[0] if it may have a tag to add, or has a UMI."""
    text, reads, given, has_tags = titles
    name_end, end = title_ends(text, reads, read)
    _, umi, umi_end, _ = title_umi(text, reads.name[read], name_end, end, rules.umi_place)
    has_work = umi < umi_end or (rules.copy_comments and name_end < end)
    word = next_word(text, name_end, end)
    while word < end and not has_work:
        has_work = looks_like_tag(text, word, end)
        word = next_word(text, word_end(text, word), end)
    size = 0
    if has_work:
        growth = TAG_GROWTH + 2 * TEXT_GROWTH * int(rules.copy_comments)
        size = _ROOM_FOR_NAMES + name_end - reads.name[read] + growth * (end - name_end)
    room[read] = size + (given.length[read] if has_tags else 0)
    if has_work or (has_tags and text_of_tag(given, read, UMI_TAGS)[1] > 0):
        raise_to(any_work, 0, 1)


@portable
def _put_umi(data: Bytes, first: int, cursor: int, text: Bytes, cell: int, umi: int, end: int) -> int:
    """Add RX to the tags from `first` up to `cursor`, in place of any other; and CB, unless they have one."""
    old = place_of_tag(data, first, cursor, RX)
    if old < cursor:
        following = tag_end(data, old, cursor)
        cursor = put_text(data, old, data, following, cursor - following)
    cursor = put_byte(data, put_barcode(data, put_text_tag_name(data, cursor, RX), text, umi, end), 0)
    if cell < umi and place_of_tag(data, first, cursor, CB) == cursor:
        cursor = put_byte(data, put_barcode(data, put_text_tag_name(data, cursor, CB), text, cell, umi - 1), 0)
    return cursor


@kernel(grain=1024)
def _write_tags(read: int, titles: _Titles, rules: TitleRules, tags: EncodedTags, notes: Bytes) -> None:
    """Write a read's given tags, its comment's, and its name's. Its room ends at the next read's start."""
    text, reads, given, has_tags = titles
    data, first = tags.data, tags.start[read]
    cursor = put_text(data, first, given.data, given.start[read], given.length[read]) if has_tags else first
    name_end, end = title_ends(text, reads, read)
    spare = tags.start[read + 1] - TEXT_GROWTH * (end - name_end) if rules.copy_comments else -1
    cursor, note = put_comment(data, first, cursor, text, name_end, end, spare)
    cell, umi, umi_end, _ = title_umi(text, reads.name[read], name_end, end, rules.umi_place)
    has_umi = text_between(data, first, cursor, UMI_TAGS)[1] > 0
    if umi < umi_end and (rules.replaces_tag or not has_umi):
        cursor, note = _put_umi(data, first, cursor, text, cell, umi, umi_end), note | UMI_IN_TITLE
    elif has_umi:
        note |= UMI_IN_TAG
    tags.length[read], notes[read] = cursor - first, note


def tag_batch(
    backend: Backend, batch: ReadBatch, rules: TitleRules, any_work: Int32s
) -> tuple[ReadBatch, Bytes | None]:
    """Return the batch with its titles' tags, and notes on each read; or as it was, and None.

    `any_work` is one number for all of a lane's batches, 0 at first. While it stays so, a batch costs one launch.
    """
    sizes = backend.empty(batch.size, np.int32)
    given = EncodedTags(batch.text, batch.reads.name, sizes) if batch.tags is None else batch.tags
    titles = _Titles(batch.text, batch.reads, given, batch.tags is not None)
    _measure_room(backend, batch.size, titles, rules, sizes, any_work)
    if not backend.to_host(any_work)[0]:
        return batch, None
    starts, room = backend.offsets(sizes)
    tags, notes = EncodedTags(backend.empty(room, np.uint8), starts, sizes), backend.empty(batch.size, np.uint8)
    _write_tags(backend, batch.size, titles, rules, tags, notes)
    return batch._replace(tags=tags._replace(start=starts[:-1])), notes
