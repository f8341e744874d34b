"""`LooseReads`: reads in a file's order, of any read group, whose mates are yet to be found; and how to find them."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import COLON, NINE, ONE, SLASH, SPACE, TWO
from pygpu.formats.fastq.records import ReadColumns, same_text, set_name, template_name_length
from pygpu.reads.batch import ReadBatch
from pygpu.reads.packing import join_reads
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

# What a file says of a read: that it has no mate; which mate it is; or nothing, as a FASTQ title may.
SINGLE, FIRST, SECOND, UNNUMBERED = range(4)
MATE_BITS = 2
MATE_MASK = (1 << MATE_BITS) - 1


class LooseReads(NamedTuple):
    batch: ReadBatch  # as single reads; its tags lie in its text
    labels: Int64s  # by read: the index of its read group, and then MATE_BITS for which mate it is

    def rows(self, rows: Int64s | slice) -> "LooseReads":
        return LooseReads(self.batch.rows(rows), self.labels[rows])


def joined(backend: Backend, first: LooseReads, second: LooseReads) -> LooseReads:
    labels = backend.xp.concatenate([first.labels, second.labels])
    return LooseReads(join_reads(backend, first.batch, second.batch), labels)


def first_reads(
    backend: Backend, parts: Iterator[LooseReads], wanted: int
) -> tuple[LooseReads | None, Iterator[LooseReads]]:
    """Return the first `wanted` reads, whatever the size of a part; and then all the parts, those included."""
    if (first := next(parts, None)) is None:
        return None, parts
    while first.batch.size < wanted and (part := next(parts, None)):
        first = joined(backend, first, part)
    return first.rows(slice(wanted)), chain(iter([first]), parts)


@portable
def mate_in_title(text: Bytes, reads: ReadColumns, read: int) -> int:
    """The mate's number is in a final /1 or /2, or else starts Illumina's comment, such as 2:N:0:ACGT."""
    end = reads.name[read] + reads.name_length[read]
    is_comment = text[end] == SPACE and text[end + 2] == COLON and text[end + 4] == COLON
    is_numbered = text[end] == SLASH or (is_comment and text[end + 3] > NINE)
    return FIRST + text[end + 1] - ONE if is_numbered and ONE <= text[end + 1] <= TWO else UNNUMBERED


@kernel()
def _label_by_title(read: int, text: Bytes, reads: ReadColumns, read_group: int, labels: Int64s) -> None:
    labels[read] = (read_group << MATE_BITS) | mate_in_title(text, reads, read)


def loose_fastq(backend: Backend, batch: ReadBatch) -> LooseReads:
    labels = backend.empty(batch.size, np.int64)
    _label_by_title(backend, batch.size, batch.text, batch.reads, batch.read_group, labels)
    return LooseReads(batch, labels)


@kernel(grain=4096)
def _link(read: int, text: Bytes, reads: ReadColumns, labels: Int64s, by_name_alone: bool, links: Int32s) -> None:
    is_pair = (labels[read] ^ labels[read + 1]) == (FIRST ^ SECOND) and (labels[read] & MATE_MASK) != SINGLE
    links[read] = template_name_length(text, reads, read) if by_name_alone or is_pair else 0


def neighbour_links(backend: Backend, loose: LooseReads, by_name_alone: bool) -> Int32s:
    """Return by read the length of the template's name that it shares with the next read, or 0 if that is no mate.

    Unless `by_name_alone`, mates must also be of one read group, and labelled as the first and the second.
    """
    batch, links = loose.batch, backend.zeros(loose.batch.size, np.int32)
    _link(backend, batch.size - 1, batch.text, batch.reads, loose.labels, by_name_alone, links)
    return links


@kernel(grain=4096)
def pair_neighbours(
    read: int, text: Bytes, reads: ReadColumns, labels: Int64s, links: Int32s, order: Int64s, is_paired: Bytes
) -> None:
    """From the start of each chain of linked reads, take them two by two, as `bwa mem -p` does.

    Mates get their template's name, and the labels FIRST and SECOND. `order` swaps them if the second came first.
    """
    if read and links[read - 1]:
        return
    while links[read]:
        swap = int((labels[read] & MATE_MASK) == SECOND and (labels[read + 1] & MATE_MASK) == FIRST)
        for row in range(read, read + 2):
            if links[read] < reads.name_length[row]:
                set_name(text, reads.name[row], reads.name[row] + links[read], reads, row)
            mate = (row - read) ^ swap
            labels[row], order[read + mate], is_paired[row] = (labels[row] & ~MATE_MASK) | (FIRST + mate), row, 1
        if not links[read + 1]:
            return
        read += 2


@kernel(grain=4096)
def find_mates(
    read: int, text: Bytes, reads: ReadColumns, keys: Int64s, labels: Int64s, size: int, mates: Int64s
) -> None:
    """Among reads sorted by a key that mates share, find the only other one with this name, if it is the other mate.

    Different names may have one key. A name that more than two reads have gives no mate, which is -1.
    """
    namesakes, mate, length = 0, -1, reads.name_length[read]
    for step in range(-1, 2, 2):
        other = read + step
        while 0 <= other < size and keys[other] == keys[read] and namesakes < 2:
            if reads.name_length[other] == length and same_text(text, reads.name[read], reads.name[other], length):
                namesakes, mate = namesakes + 1, other
            other += step
    mates[read] = mate if namesakes == 1 and (labels[read] ^ labels[mate]) & MATE_MASK else -1
