"""List each read's records, with their MAPQ: the primary, then the supplementary ones, then the secondary ones.

A chimeric read gets a supplementary record for each further part. A multi-mapper, which is a
read of MAPQ 0, is treated by the `rule` of `--multi-mappers`: one of its alignments is reported, or none, or all that
are as good.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.mapping.short.candidates import CandidateSearch, candidate_count, candidates_of
from pygpu.mapping.short.pairing import TIE_PHRED
from pygpu.mapping.short.primaries import alignment_score, scores_needed
from pygpu.mapping.short.records.chimeras import MOST_PARTS, may_be_chimeric, next_part
from pygpu.mapping.short.records.mapq import (
    MapqEvidence,
    is_alternative,
    limited_by_mate,
    mapping_quality,
    own_likelihood,
    rival_likelihood,
)
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, portable
from pygpu.runtime.uneven import uneven_kernel

MULTI_MAPPERS = "best", "unique", "all"
REPORT_BEST, REPORT_UNIQUE, REPORT_ALL = range(3)  # the rules, in that order
MOST_COPIES = 100  # of one read: its primary and secondary records
_SUPPLEMENTARY, _SECONDARY = 1, 2  # a candidate's role; 0 if it gets no further record


class Placements(NamedTuple):
    """By record."""

    read: Int32s
    row: Int32s  # the candidate; -1 for an unmapped read
    flag: Int16s  # only PROPER_PAIR, SUPPLEMENTARY and SECONDARY
    mapq: Bytes
    suboptimal_score: Int16s  # the XS tag: the score of the best suboptimal alignment, or 0
    copies: Bytes  # the NH tag: the read's primary and secondary records; 0 unless all are reported


class _ReadSummaries(NamedTuple):
    """By read."""

    mapq: Bytes  # of its primary alignment
    alone: Bytes  # the same, were it not for its mate
    suboptimal: Int32s  # the candidate that is the best alternative to that; -1 for none
    copies: Bytes  # as in Placements
    records: Int32s


@portable
def _is_equally_good(search: CandidateSearch, evidence: MapqEvidence, read: int, row: int, other: int) -> bool:
    extended, with_mate = evidence.contenders.extended, evidence.primaries.proper[read] != 0
    return (
        is_alternative(search, extended, row, other)
        and alignment_score(search, extended, other) >= scores_needed(search, evidence.contenders, other)[1]
        and own_likelihood(search, evidence, read, row, with_mate) - rival_likelihood(evidence, other, with_mate)
        < TIE_PHRED
    )


@uneven_kernel(candidate_count)
def _classify(
    read: int, search: CandidateSearch, evidence: MapqEvidence, rule: int, summaries: _ReadSummaries, roles: Bytes
) -> None:
    """Compute a read's MAPQ, mark its supplementary and secondary candidates in `roles`, and count its records."""
    row, contenders = evidence.primaries.row[read], evidence.contenders
    mapq, alone, suboptimal = mapping_quality(search, evidence, read, row) if row >= 0 else (0, 0, -1)
    parts, count, copies = stack(0, MOST_PARTS), 1, 1
    if row >= 0 and (mapq or rule != REPORT_UNIQUE):
        parts[0] = row
        while may_be_chimeric(search, contenders, row) and count < MOST_PARTS:
            part = next_part(search, contenders, read, parts, count)
            if part < 0 or (rule == REPORT_UNIQUE and not mapping_quality(search, evidence, read, part)[0]):
                break
            parts[count], roles[part], count = part, _SUPPLEMENTARY, count + 1
        if rule == REPORT_ALL and not mapq:
            first, last = candidates_of(search, read)
            for other in range(first, last):
                if copies < MOST_COPIES and _is_equally_good(search, evidence, read, row, other):
                    roles[other], copies = _SECONDARY, copies + 1
    summaries.mapq[read], summaries.alone[read], summaries.suboptimal[read] = mapq, alone, suboptimal
    summaries.copies[read], summaries.records[read] = copies * (rule == REPORT_ALL), count + copies - 1


@portable
def _suboptimal_score(search: CandidateSearch, evidence: MapqEvidence, row: int) -> int:
    return max(0, alignment_score(search, evidence.contenders.extended, row)) if row >= 0 else 0


@portable
def _set_record(
    placements: Placements, record: int, read: int, row: int, flag: int, mapq: int, suboptimal_score: int
) -> None:
    placements.read[record], placements.row[record], placements.flag[record] = read, row, flag
    placements.mapq[record], placements.suboptimal_score[record] = mapq, suboptimal_score


@uneven_kernel(candidate_count)
def _list_records(
    read: int,
    search: CandidateSearch,
    evidence: MapqEvidence,
    rule: int,
    capped: bool,
    summaries: _ReadSummaries,
    roles: Bytes,
    first_record: Int64s,
    placements: Placements,
) -> None:
    """Write a read's records, each role's in the order of the rows. If `capped`, no MAPQ exceeds the primary's."""
    record, end = first_record[read], first_record[read + 1]
    primary, mapq, suboptimal = evidence.primaries.row[read], summaries.mapq[read], summaries.suboptimal[read]
    proper = evidence.primaries.proper[read] != 0 and (rule != REPORT_UNIQUE or min(mapq, summaries.mapq[read ^ 1]) > 0)
    if evidence.primaries.proper[read]:
        mapq = limited_by_mate(mapq, summaries.alone[read], summaries.mapq[read ^ 1])
    flag = bam.PROPER_PAIR * proper
    suboptimal_score = _suboptimal_score(search, evidence, suboptimal)
    reported = primary if mapq or rule != REPORT_UNIQUE else -1
    _set_record(placements, record, read, reported, flag, mapq, suboptimal_score)
    for later in range(record, end):
        placements.copies[later] = summaries.copies[read]
    first, last = candidates_of(search, read)
    for role in range(_SUPPLEMENTARY, _SECONDARY + 1):
        row = first
        while row < last and record + 1 < end:
            if roles[row] == role == _SECONDARY:
                record += 1
                _set_record(placements, record, read, row, bam.SECONDARY, 0, suboptimal_score)
            elif roles[row] == role:
                record += 1
                own_mapq, _, suboptimal = mapping_quality(search, evidence, read, row)
                score = _suboptimal_score(search, evidence, suboptimal)
                _set_record(
                    placements,
                    record,
                    read,
                    row,
                    flag | bam.SUPPLEMENTARY,
                    min(own_mapq, mapq) if capped else own_mapq,
                    score,
                )
            row += 1


def list_placements(
    backend: Backend, search: CandidateSearch, evidence: MapqEvidence, rule: int, capped: bool
) -> tuple[Placements, Int64s]:
    """Return the records, and the prefix sums of their number by read. An unmapped read has one record."""
    reads = len(search.strands.length)
    summaries, roles = backend.table(_ReadSummaries, reads), backend.zeros(len(search.candidates.hit), np.uint8)
    _classify(backend, reads, search, evidence, rule, summaries, roles)
    first_record, count = backend.offsets(summaries.records)
    placements = backend.table(Placements, count)
    _list_records(backend, reads, search, evidence, rule, capped, summaries, roles, first_record, placements)
    return placements, first_record
