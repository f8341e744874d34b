"""Call the methylation of each record's cytosines, as Bismark does, for its XM, XR and XG tags and its report."""

import numpy as np

from pygpu.alignments.batch import AlignedBatch, failed_filters, query_base, stored_span
from pygpu.alignments.stats.counts import ExtraCounts
from pygpu.formats import bam
from pygpu.formats.ascii import DOT
from pygpu.formats.bases import PER_WORD, C, G, where_base, word_at
from pygpu.formats.byte_cursor import put_byte, put_bytes
from pygpu.formats.contexts import CONTEXTS, call_letter, context_at
from pygpu.reads.batch import EncodedTags
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import reverse_bits, trailing_zeros
from pygpu.runtime.kernels import Int16s, Int32s, kernel, portable

# Shards store the counts, so their names and their order are a file format.
COUNT_NAMES = "conversions_0", "conversions_1"  # of single reads, and of pairs
# First come the calls by context, unmethylated and then methylated. Then come the templates by their strand (original
# top or bottom, or complementary to one of those), or by why they have none.
METHYLATED = len(CONTEXTS)
OT, OB, CTOT, CTOB, AMBIGUOUS, UNPLACED, _COUNTS = range(2 * METHYLATED, 2 * METHYLATED + 7)

XM, XR, XG = map(bam.tag, ("XM:Z", "XR:Z", "XG:Z"))
C_TO_T, G_TO_A = map(bam.tag, ("CT", "GA"))
_TAG_BYTES = 16  # of the three tags, less XM's letters


@portable
def _template_strand(batch: AlignedBatch, first_read: int) -> int:
    """Return the strand that the first mate with a MAPQ above 0 shows; failing that, AMBIGUOUS or UNPLACED."""
    outcome = UNPLACED
    for read in range(first_read, first_read + 1 + batch.paired):
        record = batch.first_record[read]
        if batch.mapq[record]:
            is_complementary = batch.original_strand[record] ^ batch.reverse[record] ^ (read - first_read)
            return OT + 2 * is_complementary + batch.original_strand[record]
        if batch.contig[record] >= 0 or batch.suboptimal_score[record]:  # as of a multi-mapper that was left unmapped
            outcome = AMBIGUOUS
    return outcome


@portable
def _put_tags(batch: AlignedBatch, record: int) -> int:
    """Write a record's tags, all but XM's letters. Return where the letter of query position 0 would be."""
    tags, is_ob, (start, end) = batch.record_tags, batch.original_strand[record], stored_span(batch, record)
    letters = put_bytes(tags.data, tags.start[record], XM, 3)
    read_conversion = G_TO_A if is_ob != batch.reverse[record] else C_TO_T
    cursor = put_bytes(tags.data, put_byte(tags.data, letters + end - start, 0), XR | (read_conversion << 24), 6)
    cursor = put_bytes(tags.data, cursor, XG | ((G_TO_A if is_ob else C_TO_T) << 24), 6)
    tags.length[record] = cursor - tags.start[record]
    return letters - start


@kernel()
def _measure_room(record: int, batch: AlignedBatch, room: Int32s) -> None:
    room[record] = batch.reads.length[batch.read[record]] + _TAG_BYTES


@kernel()
def _call(record: int, batch: AlignedBatch, records: int, counts: Int16s) -> None:
    """Write a record's tags into room that is filled with dots, and add to counts[kind, record].

    Calls count only in a primary record with a MAPQ above 0 whose read passed the filters.
    """
    read, words = batch.read[record], batch.genome.words
    is_primary, is_ob = record == batch.first_record[read], batch.original_strand[record]
    if is_primary and not read & batch.paired:
        counts[_template_strand(batch, read) * records + record] = 1
    if batch.contig[record] < 0:
        return
    is_counted = is_primary and not failed_filters(batch, read) and batch.mapq[record] > 0
    bases, length, reverse = batch.reads.bases[read], batch.reads.length[read], batch.reverse[record]
    position, place, letters = batch.reference_start[record], batch.query_start[record], _put_tags(batch, record)
    cytosine = G if is_ob else C  # as the forward strand has it
    for number in range(batch.cigar_start[record], batch.cigar_end[record]):
        size, kind = batch.cigar[number] >> 4, batch.cigar[number] & 15
        for first in range(0, size * (kind == bam.MATCH), PER_WORD):
            sites = reverse_bits(where_base(word_at(words, position + first), cytosine))
            step = first + (trailing_zeros(sites) >> 2)
            while sites and step < size:
                base = query_base(batch.text, bases, length, reverse, place + step)
                if (base | 2) == (cytosine | 2):  # a base's code and its transition's differ only in that bit
                    context, methylated = context_at(words, position + step, is_ob), int(base == cytosine)
                    batch.record_tags.data[letters + place + step] = call_letter(context, methylated)
                    if is_counted:
                        counts[(METHYLATED * methylated + context) * records + record] += 1
                sites ^= 1 << trailing_zeros(sites)
                step = first + (trailing_zeros(sites) >> 2)
        position, place = position + size * (kind != bam.INSERTION), place + size * (kind != bam.DELETION)


def no_calls(paired: bool) -> ExtraCounts:
    return {COUNT_NAMES[paired]: np.zeros(_COUNTS, np.int64)}


def call_cytosines(backend: Backend, batch: AlignedBatch) -> tuple[AlignedBatch, ExtraCounts]:
    """Return the batch with Bismark's tags, and its counts. methylKit needs those tags straight after NM and MD."""
    records = len(batch.read)
    room = backend.empty(records, np.int32)
    _measure_room(backend, records, batch, room)
    starts, size = backend.offsets(room)
    batch = batch._replace(record_tags=EncodedTags(backend.full(size, DOT, np.uint8), starts, batch.record_tags.length))
    counts = backend.zeros(_COUNTS * records, np.int16)  # which holds those of a short read
    _call(backend, records, batch, records, counts)
    totals = backend.take(backend.prefix_sums(counts), backend.arange(_COUNTS + 1, 0, records))
    return batch, {COUNT_NAMES[batch.paired]: np.diff(backend.to_host(totals))}
