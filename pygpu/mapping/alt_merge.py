"""Join the alignments of some reads to the ALT contigs with their alignments to the primary assembly.

The rule is BWA-MEM's. A read keeps the records that the primary assembly gives it, with their MAPQ. An alignment to an
ALT contig that beats each of those that covers the same bases is added as a supplementary record.

A read *moves*, and has only the ALT contigs' records, if they score over twice as much: so also if it is unmapped on
the primary assembly. It moves too if they score clearly more at another locus, such as a gene that only an ALT contig
has. Its mate follows it into a proper pair there, unless the primary assembly places the mate with confidence or fits
it better. A proper pair of the primary assembly moves whole or not at all.
"""

from typing import Any, NamedTuple

import numpy as np

from pygpu.alignments.batch import CONFIDENT_MAPQ, AlignedBatch, share_read_bases
from pygpu.formats import bam
from pygpu.mapping.alt_liftover import Liftover, is_paralogue
from pygpu.mapping.short.scoring import PHRED_PER_MATCH
from pygpu.reads.batch import EncodedTags
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, element_type, fields, kernel, portable

_FIRST_BY_RECORD = AlignedBatch._fields.index("read")


class AltRules(NamedTuple):
    """Scores are in the units of the AS tag."""

    match: int
    lowest: int  # of an alignment that no proper mate supports
    clear_lead: int  # of a template on an ALT contig over its paralogue
    liftover: Liftover


class _Sources(NamedTuple):
    """For each read of the primary assembly's batch."""

    alt_read: Int32s  # its row in the ALT contigs' batch, or -1
    records: Int32s  # how many it has once the two are joined


@portable
def read_score(batch: AlignedBatch, read: int) -> int:
    """Sum the scores of a read's parts. A multi-mapper that is written as unmapped has that of its second place."""
    first = batch.first_record[read]
    if batch.contig[first] < 0:
        return batch.suboptimal_score[first]
    total = 0
    for record in range(first, batch.first_record[read + 1]):
        total += 0 if batch.flag[record] & bam.SECONDARY else batch.score[record]
    return total


@portable
def _is_proper(batch: AlignedBatch, read: int) -> bool:
    return (batch.flag[batch.first_record[read]] & bam.PROPER_PAIR) != 0


@portable
def _mates_overlap(batch: AlignedBatch, read: int) -> bool:
    """Say whether the primary records of a proper pair share a position."""
    own, mate = batch.first_record[read], batch.first_record[read ^ 1]
    start = max(batch.reference_start[own], batch.reference_start[mate])
    return start < min(batch.reference_end[own], batch.reference_end[mate])


@portable
def _belongs_there(primary: AlignedBatch, read: int, alt: AlignedBatch, alt_read: int, rules: AltRules) -> bool:
    """Say whether a read fits an ALT contig far better, or with its mate clearly better and at another locus.

    Mates that overlap may both see one variant, so the lead that they share counts once.
    """
    score, own, other = read_score(primary, read), primary.first_record[read], alt.first_record[alt_read]
    lead = read_score(alt, alt_read) - score
    if lead > score:
        return True
    if _is_proper(alt, alt_read):
        mate_lead = read_score(alt, alt_read ^ 1) - read_score(primary, read ^ 1)
        lead += mate_lead - (max(0, min(lead, mate_lead)) if _mates_overlap(alt, alt_read) else 0)
    if lead < rules.clear_lead or min(primary.contig[own], alt.contig[other]) < 0:
        return False
    return is_paralogue(rules.liftover, alt.contig[other], alt.reference_start[other], primary.reference_start[own])


@portable
def _would_move(primary: AlignedBatch, read: int, alt: AlignedBatch, alt_read: int, rules: AltRules) -> bool:
    return _belongs_there(primary, read, alt, alt_read, rules) or (
        _is_proper(alt, alt_read)
        and primary.mapq[primary.first_record[read]] < CONFIDENT_MAPQ
        and read_score(alt, alt_read) >= read_score(primary, read)
        and _belongs_there(primary, read ^ 1, alt, alt_read ^ 1, rules)
    )


@portable
def _moves(primary: AlignedBatch, read: int, alt: AlignedBatch, alt_read: int, rules: AltRules) -> bool:
    """A read needs its mate to move too if they are a proper pair here, or if it is mapped there only as one."""
    if not _would_move(primary, read, alt, alt_read, rules):
        return False
    needs_mate = _is_proper(primary, read) or (_is_proper(alt, alt_read) and read_score(alt, alt_read) < rules.lowest)
    return not needs_mate or _would_move(primary, read ^ 1, alt, alt_read ^ 1, rules)


@portable
def _rival_score(primary: AlignedBatch, read: int, alt: AlignedBatch, alt_record: int) -> int:
    """Return the best score among a mapped read's records that align the same bases as the ALT's, or 0."""
    best = 0
    for record in range(primary.first_record[read], primary.first_record[read + 1]):
        if share_read_bases(primary, record, alt, alt_record):
            best = max(best, primary.score[record])
    return best


@portable
def _is_added(primary: AlignedBatch, read: int, alt: AlignedBatch, alt_record: int, rules: AltRules) -> bool:
    """Say whether an ALT's record becomes a supplementary record of a read that does not move."""
    if min(primary.contig[primary.first_record[read]], alt.contig[alt_record]) < 0:
        return False
    score, rival = alt.score[alt_record], _rival_score(primary, read, alt, alt_record)
    return not alt.flag[alt_record] & bam.SECONDARY and score > rival and (rival > 0 or score >= rules.lowest)


@kernel(grain=1 << 14)
def _start_sources(read: int, first_record: Int64s, sources: _Sources) -> None:
    sources.alt_read[read], sources.records[read] = -1, first_record[read + 1] - first_record[read]


@kernel()
def _count_records(
    alt_read: int, reads: Int64s, primary: AlignedBatch, alt: AlignedBatch, rules: AltRules, sources: _Sources
) -> None:
    """`reads` gives each read of `alt` its row in `primary`. `sources` starts out as if no read were in `alt`."""
    read, first, last = reads[alt_read], alt.first_record[alt_read], alt.first_record[alt_read + 1]
    sources.alt_read[read] = alt_read
    if _moves(primary, read, alt, alt_read, rules):
        sources.records[read] = last - first
    else:
        for record in range(first, last):
            sources.records[read] += _is_added(primary, read, alt, record, rules)


class _Joined(NamedTuple):
    """The records of both batches, those of the ALT contigs from `first_alt` on, and the order to take them in."""

    pool: AlignedBatch  # only its columns by record are of use
    first_alt: int
    first_record: Int64s  # by read, in `order`
    order: Int64s


@kernel()
def _list_records(
    read: int, primary: AlignedBatch, alt: AlignedBatch, rules: AltRules, sources: _Sources, joined: _Joined
) -> None:
    """List a read's records in `order`, and adapt those that come from `alt` in the pool.

    The primary assembly's alignment is a rival to an ALT's, and so counts in its XS and MAPQ.
    """
    alt_read, first, cursor = sources.alt_read[read], primary.first_record[read], joined.first_record[read]
    moves = alt_read >= 0 and _moves(primary, read, alt, alt_read, rules)
    for record in range(first, first if moves else primary.first_record[read + 1]):
        joined.order[cursor], cursor = record, cursor + 1
    if alt_read < 0:
        return
    pool = joined.pool
    for alt_record in range(alt.first_record[alt_read], alt.first_record[alt_read + 1]):
        if moves or _is_added(primary, read, alt, alt_record, rules):
            record = joined.first_alt + alt_record
            joined.order[cursor], pool.read[record], cursor = record, read, cursor + 1
            is_contested = min(primary.contig[first], alt.contig[alt_record]) >= 0
            rival = _rival_score(primary, read, alt, alt_record) if is_contested else 0
            pool.suboptimal_score[record] = max(pool.suboptimal_score[record], rival)
            if not moves:
                lead = PHRED_PER_MATCH * (alt.score[alt_record] - rival)
                pool.mapq[record] = min(pool.mapq[record], (lead + rules.match - 1) // rules.match)
                pool.flag[record] = (primary.flag[first] & bam.PROPER_PAIR) | bam.SUPPLEMENTARY
                pool.hit_count[record] = primary.hit_count[first]
            elif _is_proper(alt, alt_read) and not _moves(primary, read ^ 1, alt, alt_read ^ 1, rules):
                pool.flag[record] &= ~bam.PROPER_PAIR


def _by_record(batch: AlignedBatch) -> dict[str, Any]:
    """Return the arrays that have an element for each record, but for those of its tags."""
    names = AlignedBatch._fields[_FIRST_BY_RECORD:]
    return {name: getattr(batch, name) for name in names if element_type(fields(AlignedBatch)[name]) is not None}


@kernel()
def _shift_spans(record: int, first_alt: int, operations: int, tag_bytes: int, pool: AlignedBatch) -> None:
    """Point an ALT's record past the CIGAR operations and the tags of the primary assembly's records."""
    pool.cigar_start[first_alt + record] += operations
    pool.cigar_end[first_alt + record] += operations
    pool.record_tags.start[first_alt + record] += tag_bytes


def _pooled(backend: Backend, primary: AlignedBatch, alt: AlignedBatch) -> AlignedBatch:
    """Return the first batch with the records of the second after its own, and their CIGARs and tags too."""
    both = [  # a batch with no tags has no starts either
        tags if len(tags.start) else tags._replace(start=backend.zeros(len(tags.length), np.int64))
        for tags in (primary.record_tags, alt.record_tags)
    ]
    columns: dict[str, Any] = {
        name: backend.join([column, getattr(alt, name)]) for name, column in _by_record(primary).items()
    }
    tags = EncodedTags._make(map(backend.join, zip(*both, strict=True)))
    pool = primary._replace(cigar=backend.join([primary.cigar, alt.cigar]), record_tags=tags, **columns)
    _shift_spans(backend, len(alt.read), len(primary.read), len(primary.cigar), len(both[0].data), pool)
    return pool


def merge_alt_records(
    backend: Backend, primary: AlignedBatch, alt: AlignedBatch, reads: Int64s, rules: AltRules
) -> AlignedBatch:
    """Return `primary` with what `alt` adds to it. `reads` gives each read of `alt` its row in `primary`."""
    sources = backend.table(_Sources, size := len(primary.reads.length))
    _start_sources(backend, size, primary.first_record, sources)
    _count_records(backend, len(reads), reads, primary, alt, rules, sources)
    first_record, records = backend.offsets(sources.records)
    pool, order = _pooled(backend, primary, alt), backend.empty(records, np.int64)
    _list_records(backend, size, primary, alt, rules, sources, _Joined(pool, len(primary.read), first_record, order))
    columns: dict[str, Any] = {name: backend.take(column, order) for name, column in _by_record(pool).items()}
    data, starts, lengths = pool.record_tags
    tags = EncodedTags(data, backend.take(starts, order), backend.take(lengths, order))
    return pool._replace(first_record=first_record, record_tags=tags, **columns)
