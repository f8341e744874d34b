"""A small consumer of the pileup, of the kind that a variant caller starts from: the alleles at each position.

Where mates overlap, read 2 gives way at the positions at which read 1 has a good base or a deletion.
"""

from contextlib import contextmanager

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.reading import open_alignments
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bases import N, bam_code, base_at
from pygpu.formats.fasta.reference import read_reference
from pygpu.pileup.axis import ReferenceAxis, contig_of, reference_axis
from pygpu.pileup.bases import ReadBases, base_quality, bases_of, read_base
from pygpu.pileup.cigar import CigarOperation, before_cigar, index_at, next_operation
from pygpu.pileup.claims import Claimants, ClaimRule, Claims, claim_bit, is_claimed, open_row
from pygpu.pileup.counts import CountPile, PositionCounts, counter_at, window_for
from pygpu.pileup.filters import PileupReads, ReadFilters, describe_read
from pygpu.pileup.mates import MatedBatch, is_due, pair_mates
from pygpu.pileup.sweep import sweep
from pygpu.runtime.device.atomics import atomic_add
from pygpu.runtime.kernels import Bytes, kernel, portable

CHANNELS = "A", "C", "G", "T", "N", "quality", "deletion", "insertion", "clip"
QUALITY, DELETION, INSERTION, CLIP = range(N + 1, len(CHANNELS))
_SHOWING = bam.ALIGNED_KINDS | (1 << bam.DELETION)  # the operations that show an allele at each of their positions


@kernel()
def _describe(record: int, batch: BamBatch, filters: ReadFilters, reads: PileupReads) -> None:
    describe_read(batch, record, filters, reads)


@portable
def _shows(data: Bytes, bases: ReadBases, operation: CigarOperation, position: int, min_quality: int) -> bool:
    return operation.kind == bam.DELETION or base_quality(data, bases, index_at(operation, position)) >= min_quality


@kernel()
def _claim(item: int, batch: BamBatch, claimants: Claimants, claims: Claims, min_quality: int) -> None:
    record, row = claimants.record[item], claimants.first_row[item]
    bases, operation = bases_of(batch, record), before_cigar(batch, record)
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        if (_SHOWING >> operation.kind) & 1:
            for position in range(max(operation.start, claimants.low[item]), min(operation.end, claimants.high[item])):
                if _shows(batch.data, bases, operation, position, min_quality):
                    row = open_row(claims, claimants, item, row, position)
                    claims.bits[row] |= 1 << claim_bit(position)


@portable
def _channel_of(shown: int, axis: ReferenceAxis, position: int) -> int:
    if shown == 0:  # "="
        return min(base_at(axis.words, position + axis.shifts[contig_of(axis, position)]), N)
    channel = 0
    while channel < N and bam_code(channel) != shown:
        channel += 1
    return channel


@kernel()
def _count(
    item: int, first: int, mated: MatedBatch, axis: ReferenceAxis, min_quality: int, counts: PositionCounts
) -> None:
    """An insertion or soft clip counts at the position before it or, if it leads the read, at the read's start."""
    batch, record = mated.batch, first + item
    if not is_due(mated, record):
        return
    bases, operation, row = bases_of(batch, record), before_cigar(batch, record), mated.links.claim_row[record]
    fragment = mated.links.fragment[record]
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        if operation.kind == bam.INSERTION or operation.kind == bam.SOFT_CLIP:
            anchor = max(operation.start - 1, batch.fields.start[record])
            claimed, row = is_claimed(mated.claims, mated.claim_rows, fragment, row, anchor)
            if not claimed and anchor < batch.fields.limit[record]:
                channel = INSERTION if operation.kind == bam.INSERTION else CLIP
                atomic_add(counts.counters, counter_at(counts, anchor, channel), 1)
        elif (_SHOWING >> operation.kind) & 1:
            for position in range(operation.start, operation.end):
                claimed, row = is_claimed(mated.claims, mated.claim_rows, fragment, row, position)
                if claimed or not _shows(batch.data, bases, operation, position, min_quality):
                    continue
                channel, index = DELETION, index_at(operation, position)
                if operation.kind != bam.DELETION:
                    channel = _channel_of(read_base(batch.data, bases, index), axis, position)
                    quality = base_quality(batch.data, bases, index)
                    atomic_add(counts.counters, counter_at(counts, position, QUALITY), quality)
                atomic_add(counts.counters, counter_at(counts, position, channel), 1)


@contextmanager
def mated_batches(backend, fasta, path, batch_bytes, filters, min_quality=0, mates_once=True):
    """Give a file's contig names, its axis, and its batches for the sweep."""

    def described(batches):
        for batch in batches:
            reads = backend.table(PileupReads, batch.size)
            _describe(backend, batch.size, batch, filters, reads)
            yield batch, reads

    def claim(batch, reads, claimants, claims):
        _claim(backend, len(claimants.record), batch, claimants, claims, min_quality)

    reference = read_reference(backend, fasta)
    with open_alignments(backend, path, batch_bytes) as file:
        contigs, batches = file.read(reference, path.parent)
        mated = pair_mates(backend, described(batches), ClaimRule(_SHOWING, claim) if mates_once else None)
        yield file.header.names, reference_axis(backend, file.header, reference.genome, contigs), mated


def count_alleles(backend, fasta, path, batch_bytes, filters, min_quality=0, mates_once=True):
    """Return the counts that are not 0, by contig, position and channel."""

    def count(mated, first, last, counts):
        _count(backend, last - first, first, mated, axis, min_quality, counts)

    found = {}
    with mated_batches(backend, fasta, path, batch_bytes, filters, min_quality, mates_once) as (names, axis, mated):
        starts = backend.to_host(axis.starts).tolist()
        pile = CountPile(backend, count, len(CHANNELS), axis.length, window_for(batch_bytes))
        for counts, size in sweep(backend, mated, pile):
            table = backend.to_host(counts.counters[: size * len(CHANNELS)]).reshape(size, -1)
            rows, channels = np.nonzero(table)
            contig_numbers = np.searchsorted(starts, counts.origin + rows, "right") - 1
            for row, channel, contig in zip(rows.tolist(), channels.tolist(), contig_numbers.tolist(), strict=True):
                key = names[contig], counts.origin + row - starts[contig], CHANNELS[channel]
                found[key] = int(table[row, channel])
    return found
