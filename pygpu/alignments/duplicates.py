"""Mark duplicates by the rule of Picard's MarkDuplicates.

Pairs of one library are duplicates if both their unclipped 5' ends and strands agree. Reads with no mapped
mate are duplicates if that one end agrees, and lose to any pair that has the end. The copy with the highest
sum of qualities of 15 or more is kept, and among equals the first in the input. Bisulfite reads must also
come from the same original strand (OT or OB). A copy with a read that failed the filters loses to those that have none.

There are three steps. `duplicate_keys` gives each mapped primary record a small key, and the keys are sorted apart
from the records. `find_duplicates` classifies the sorted keys. `mark_duplicates` flags the sorted records.

Shards store the keys, as `Records`, so their layout is a file format:

- key: the read's `_end`, then READ_GROUP_BITS for its library
- label: its template's number
- data, first word (its rank): the mate's `_end`, then _SCORE_BITS for the inverted score
- data, second word: its `flow_cell_location`
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import AlignedBatch, failed_filters, mapped_mate, unclipped_five_prime
from pygpu.alignments.encoding import NOT_MARKABLE
from pygpu.alignments.optical import find_optical, flow_cell_location
from pygpu.formats import bam
from pygpu.formats.fasta.reference import PADDING
from pygpu.formats.fastq.records import PHRED
from pygpu.reads.read_groups import MOST_READ_GROUPS, READ_GROUP_BITS
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

KEPT, SINGLE_DUPLICATE, PAIR_DUPLICATE, OPTICAL_DUPLICATE, _CLASSES = range(5)
_GOOD_QUALITY, _HIGHEST_READ_SCORE, _SCORE_BITS = 15, 16383, 15
_FAILED_SHIFT = 7  # brings a failed copy's score under 256, which a read of 30 good bases exceeds
# These stand in place of the mate's end. A pair is classified at its lower end only, so its higher end serves just to
# outrank single reads, which sort after all pairs.
_HIGHER_END, _SINGLE = 0, (1 << 37) - 1
_OVERHANG_BITS = 23
_DATA_WORDS = 2


class _SortedKeys(NamedTuple):
    """In order of end and library, then of the mate's end, and then from the best copy to the worst."""

    key: Int64s
    rank: Int64s
    template: Int64s


@portable
def _end(batch: AlignedBatch, record: int) -> int:
    """Pack the unclipped 5' position, the strand, and the original strand of a bisulfite read.

    A long clip can put that position beyond the padding, on another contig. It then becomes a negative number, made
    of its own contig and the overhang.
    """
    position, contig = unclipped_five_prime(batch, record), batch.contig[record]
    overhang = max(batch.genome.starts[contig] - position, position - batch.genome.ends[contig])
    if overhang >= PADDING:
        position = -((contig << _OVERHANG_BITS) | min(overhang, (1 << _OVERHANG_BITS) - 1))
    return 4 * position + 2 * batch.reverse[record] + batch.original_strand[record]


@portable
def _quality_score(batch: AlignedBatch, read: int) -> int:
    total, cursor = 0, batch.reads.qualities[read]
    while cursor < batch.reads.qualities[read] + batch.reads.length[read]:
        quality = batch.text[cursor] - PHRED
        total, cursor = total + quality * (quality >= _GOOD_QUALITY), cursor + 1
    return min(total, _HIGHEST_READ_SCORE)


@kernel()
def _write_key(item: int, batch: AlignedBatch, primaries: Int64s, library: int, keys: Int64s, words: Int64s) -> None:
    """Make the duplicate key of the record primaries[item]. If a pair's ends are equal, read 1 has the lower."""
    record = primaries[item]
    read, end = batch.read[record], _end(batch, record)
    mate = mapped_mate(batch, read)
    other_end, score, location = _HIGHER_END, 0, 0
    if mate < 0:
        other_end, score = _SINGLE, _quality_score(batch, read)
    elif 2 * end + (read & 1) < 2 * _end(batch, mate) + (~read & 1):
        other_end, score = _end(batch, mate), _quality_score(batch, read) + _quality_score(batch, read ^ 1)
        group = (batch.read_group << 1) | batch.reverse[mate if read & 1 else record]  # and read 1's strand
        location = flow_cell_location(batch.text, batch.reads.name[read], batch.reads.name_length[read], group)
    if failed_filters(batch, read) or (mate >= 0 and failed_filters(batch, read ^ 1)):
        score >>= _FAILED_SHIFT
    keys[item] = (end << READ_GROUP_BITS) | library
    words[_DATA_WORDS * item] = (other_end << _SCORE_BITS) | ((1 << _SCORE_BITS) - 1 - score)
    words[_DATA_WORDS * item + 1] = location


def duplicate_keys(backend: Backend, batch: AlignedBatch, records: Records, library: int) -> Records:
    """Return a key for each mapped primary record. `records` are the batch's, from `encode_records`."""
    primaries = backend.where((records.label != NOT_MARKABLE) & ((batch.flag & bam.SECONDARY) == 0))
    keys, words = backend.empty(len(primaries), np.int64), backend.empty(_DATA_WORDS * len(primaries), np.int64)
    _write_key(backend, len(primaries), batch, primaries, library, keys, words)
    sizes = backend.xp.full(len(primaries), 8 * _DATA_WORDS, np.int32)
    return Records(keys, records.label[primaries], sizes, words.view(np.uint8))


@kernel()
def _classify(row: int, keys: _SortedKeys, bins: Int32s, starts_set: Bytes, is_duplicate: Bytes) -> None:
    """Compare a key with the one before it, and flag its template if it is a duplicate.

    Its bin is library x _CLASSES + its class. A set is a pair that is kept, followed by its duplicates.
    """
    other_end, kind = keys.rank[row] >> _SCORE_BITS, KEPT
    if row and keys.key[row] == keys.key[row - 1]:
        if other_end == _SINGLE:
            kind = SINGLE_DUPLICATE
        elif other_end != _HIGHER_END and other_end == (keys.rank[row - 1] >> _SCORE_BITS):
            kind = PAIR_DUPLICATE
    if kind != KEPT:
        is_duplicate[keys.template[row]] = 1
    bins[row] = (keys.key[row] & (MOST_READ_GROUPS - 1)) * _CLASSES + kind
    starts_set[row] = kind != PAIR_DUPLICATE


def no_duplicates(libraries: int) -> Int64s:
    return np.zeros((libraries, _CLASSES), np.int64)


def find_duplicates(
    backend: Backend, sorted_keys: Iterable[Records], templates: int, libraries: int
) -> tuple[Bytes, Int64s]:
    """Return a flag for each template, and counts[library, class] on the host. Equal keys must share a piece.

    An optical duplicate also counts as a PAIR_DUPLICATE.
    """
    is_duplicate = backend.zeros(templates, np.uint8)

    def count(bins: Int32s) -> Int64s:
        return backend.tally(bins, libraries * _CLASSES).reshape(libraries, _CLASSES)

    def classify(piece: Records) -> Int64s:
        ranks, locations = (piece.data.view(np.int64)[word::_DATA_WORDS].copy() for word in range(_DATA_WORDS))
        order = backend.order(piece.label)  # the keys of several shards are not in the input's order
        for column in ranks, piece.key:
            order = order[backend.order(column[order])]
        keys = _SortedKeys(piece.key, ranks[order], piece.label[order])
        bins, starts_set = backend.empty(len(order), np.int32), backend.empty(len(order), np.uint8)
        _classify(backend, len(order), keys, bins, starts_set, is_duplicate)
        counts = count(bins)
        counts[:, OPTICAL_DUPLICATE] = count(bins[find_optical(backend, starts_set, locations[order])]).sum(axis=1)
        return counts

    return is_duplicate, sum(backend.map(classify, sorted_keys), no_duplicates(libraries))


@kernel()
def _mark(record: int, records: Records, starts: Int64s, is_duplicate: Bytes, high_bytes: Bytes) -> None:
    high_byte = starts[record] + bam.FLAG_AT + 1
    if records.label[record] != NOT_MARKABLE and is_duplicate[records.label[record]]:
        records.data[high_byte] |= bam.DUPLICATE >> 8
    high_bytes[record] = records.data[high_byte]


def mark_duplicates(backend: Backend, records: Records, is_duplicate: Bytes) -> Int64s:
    """Flag the duplicates' primary and secondary records. Return the count of records by their flag's high byte."""
    high_bytes = backend.empty(len(records.key), np.uint8)
    _mark(backend, len(high_bytes), records, backend.offsets(records.size)[0], is_duplicate, high_bytes)
    return backend.tally(high_bytes, bam.FLAGS >> 8)
