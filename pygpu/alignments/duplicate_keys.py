"""Give each mapped primary record a small key, by which duplicates are found apart from the records.

Shards store the keys, as `Records`, so their layout is a file format:

- key: the read's `_end`, then READ_GROUP_BITS for its library
- label: its template's number
- data, first word (its rank): the mate's `_end`, then SCORE_BITS for the inverted score
- data, second word: its `flow_cell_location`
- data, any further words: its cell barcode and UMI, as in umis.py
"""

import numpy as np

from pygpu.alignments.batch import AlignedBatch, failed_filters, mapped_mate, quality_sum, unclipped_five_prime
from pygpu.alignments.encoding import NOT_MARKABLE
from pygpu.alignments.flow_cells import flow_cell_location
from pygpu.alignments.umis import with_barcodes
from pygpu.formats import bam
from pygpu.formats.fasta.reference import PADDING
from pygpu.reads.read_groups import READ_GROUP_BITS
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

_HIGHEST_READ_SCORE, SCORE_BITS = 16383, 15
_FAILED_SHIFT = 7  # brings a failed copy's score under 256, which a read of 30 good bases exceeds
# These stand in place of the mate's end. A pair is classified at its lower end only, so its higher end serves just to
# outrank single reads, which sort after all pairs.
HIGHER_END, SINGLE = 0, (1 << 37) - 1
_OVERHANG_BITS = 23
PLAIN_WORDS = 2  # of the data of a key with no barcodes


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
    return min(quality_sum(batch, read), _HIGHEST_READ_SCORE)


@kernel()
def _flag_primary(record: int, batch: AlignedBatch, labels: Int64s, flags: Bytes) -> None:
    flags[record] = labels[record] != NOT_MARKABLE and not batch.flag[record] & bam.SECONDARY


@kernel()
def _write_key(
    item: int, batch: AlignedBatch, primaries: Int64s, labels: Int64s, library: int, keys: Records, words: Int64s
) -> None:
    """Make the duplicate key of the record primaries[item]. If a pair's ends are equal, read 1 has the lower.

    `words` is the keys' data.
    """
    record = primaries[item]
    read, end = batch.read[record], _end(batch, record)
    mate = mapped_mate(batch, read)
    other_end, score, location = HIGHER_END, 0, 0
    if mate < 0:
        other_end, score = SINGLE, _quality_score(batch, read)
    elif 2 * end + (read & 1) < 2 * _end(batch, mate) + (~read & 1):
        other_end, score = _end(batch, mate), _quality_score(batch, read) + _quality_score(batch, read ^ 1)
        name, length = batch.reads.name[read], batch.reads.name_length[read]
        strand = batch.reverse[mate if read & 1 else record]  # of read 1
        location = flow_cell_location(batch.text, name, length, batch.read_group, strand)
    if failed_filters(batch, read) or (mate >= 0 and failed_filters(batch, read ^ 1)):
        score >>= _FAILED_SHIFT
    keys.key[item], keys.label[item] = (end << READ_GROUP_BITS) | library, labels[record]
    keys.size[item] = 8 * PLAIN_WORDS
    words[PLAIN_WORDS * item] = (other_end << SCORE_BITS) | ((1 << SCORE_BITS) - 1 - score)
    words[PLAIN_WORDS * item + 1] = location


def duplicate_keys(
    backend: Backend, batch: AlignedBatch, records: Records, library: int, use_umis: bool, all_read_2: bool
) -> Records:
    """Return a key for each mapped primary record. `records` are the batch's, from `encode_records`."""
    flags = backend.empty(len(records.label), np.uint8)
    _flag_primary(backend, len(flags), batch, records.label, flags)
    primaries = backend.where(flags)
    words = backend.empty(PLAIN_WORDS * len(primaries), np.int64)
    plain = backend.table(Records, len(primaries))._replace(data=words.view(np.uint8))
    _write_key(backend, len(primaries), batch, primaries, records.label, library, plain, words)
    return (
        with_barcodes(backend, batch, primaries, plain, all_read_2) if use_umis and len(batch.read_tags.data) else plain
    )
