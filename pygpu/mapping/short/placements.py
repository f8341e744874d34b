"""List the records that each read gets: its primary, then supplementary ones, then secondary ones."""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.mapping.short.candidates import Search, candidates_of
from pygpu.mapping.short.extension import Extended
from pygpu.mapping.short.mapq import TIE, Evidence, are_rivals, deficit_of, is_elsewhere, mapping_quality
from pygpu.mapping.short.pairing import ranked
from pygpu.mapping.short.primaries import plain_score
from pygpu.mapping.short.scoring import LOWEST_PAIRED_SCORE, LOWEST_SCORE
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable

MULTI_MAPPERS = "best", "unique", "all"
BEST, UNIQUE, ALL = range(3)
MOST_PARTS = 8  # of one read: its primary and supplementary records
MOST_COPIES = 100  # of one read: its primary and secondary records
_SUPPLEMENTARY, _SECONDARY = 1, 2


class Placements(NamedTuple):
    """By record."""

    read: Int32s
    row: Int32s  # the candidate; -1 for an unmapped read
    flag: Int16s  # only PROPER_PAIR, SUPPLEMENTARY, SECONDARY and QC_FAIL
    quality: Bytes
    rival_score: Int16s
    copies: Bytes  # the read's primary and secondary records; 0 unless all are reported


class _Verdicts(NamedTuple):
    """By read."""

    quality: Bytes
    rival: Int32s
    copies: Bytes
    records: Int32s


@portable
def may_have_parts(search: Search, extended: Extended, read: int, primary: int) -> bool:
    """Say whether the primary leaves out over half of the shortest alignment that could be reported."""
    return 2 * (search.strands.length[read] - (extended.end[primary] - extended.start[primary])) > LOWEST_SCORE


@portable
def _next_part(search: Search, evidence: Evidence, read: int, parts: Int64s, count: int) -> int:
    """Return the best candidate that places other bases than the parts so far, or -1."""
    extended = evidence.extended
    first, last = candidates_of(search, read)
    best, best_rank = -1, 0
    for row in strided_range(first, last):
        if plain_score(extended, row, search.strands.length[read]) >= LOWEST_SCORE:
            is_new = ranked(search, row, extended.score[row]) > best_rank
            for part in range(count):
                is_new = is_new and not are_rivals(search, extended, parts[part], row)
            if is_new:
                best, best_rank = row, ranked(search, row, extended.score[row])
    return subwarp_argmax(best_rank, best)


@portable
def _is_copy(search: Search, evidence: Evidence, read: int, row: int, other: int) -> bool:
    extended = evidence.extended
    return (
        is_elsewhere(search, extended, row, other)
        and plain_score(extended, other, search.strands.length[read]) >= LOWEST_PAIRED_SCORE
        and deficit_of(search, evidence, read, row, other, evidence.primaries.proper[read] != 0) < TIE
    )


@kernel(subwarp=8)
def _judge(read: int, search: Search, evidence: Evidence, rule: int, verdicts: _Verdicts, roles: Bytes) -> None:
    """Give each candidate that gets a further record its role."""
    row, extended = evidence.primaries.row[read], evidence.extended
    quality, rival = mapping_quality(search, evidence, read, row) if row >= 0 else (0, -1)
    parts, count, copies = stack(0, MOST_PARTS), 1, 1
    if row >= 0 and (quality or rule != UNIQUE):
        parts[0] = row
        while may_have_parts(search, extended, read, row) and count < MOST_PARTS:
            part = _next_part(search, evidence, read, parts, count)
            if part < 0 or (rule == UNIQUE and not mapping_quality(search, evidence, read, part)[0]):
                break
            parts[count], roles[part], count = part, _SUPPLEMENTARY, count + 1
        if rule == ALL and not quality:
            first, last = candidates_of(search, read)
            for other in range(first, last):
                if copies < MOST_COPIES and _is_copy(search, evidence, read, row, other):
                    roles[other], copies = _SECONDARY, copies + 1
    verdicts.quality[read], verdicts.rival[read] = quality, rival
    verdicts.copies[read], verdicts.records[read] = copies * (rule == ALL), count + copies - 1


@portable
def _place(placements: Placements, record: int, read: int, row: int, flag: int, quality: int, rival_score: int) -> None:
    placements.read[record], placements.row[record], placements.flag[record] = read, row, flag
    placements.quality[record], placements.rival_score[record] = quality, rival_score


@kernel(subwarp=8)
def _list(
    read: int,
    search: Search,
    evidence: Evidence,
    rule: int,
    verdicts: _Verdicts,
    roles: Bytes,
    first_record: Int64s,
    placements: Placements,
) -> None:
    record, end, length = first_record[read], first_record[read + 1], search.strands.length[read]
    primary, quality, rival = evidence.primaries.row[read], verdicts.quality[read], verdicts.rival[read]
    proper = evidence.primaries.proper[read] != 0 and (rule != UNIQUE or min(quality, verdicts.quality[read ^ 1]) > 0)
    flag = bam.PROPER_PAIR * proper
    rival_score = max(0, plain_score(evidence.extended, rival, length)) if rival >= 0 else 0
    _place(placements, record, read, primary if quality or rule != UNIQUE else -1, flag, quality, rival_score)
    for later in range(record, end):
        placements.copies[later] = verdicts.copies[read]
    first, last = candidates_of(search, read)
    for role in range(_SUPPLEMENTARY, _SECONDARY + 1):
        row = first
        while row < last and record + 1 < end:
            if roles[row] == role == _SECONDARY:
                record += 1
                _place(placements, record, read, row, bam.SECONDARY, 0, rival_score)
            elif roles[row] == role:
                record += 1
                own, rival = mapping_quality(search, evidence, read, row)
                score = max(0, plain_score(evidence.extended, rival, length)) if rival >= 0 else 0
                _place(placements, record, read, row, flag | bam.SUPPLEMENTARY, min(own, quality), score)
            row += 1


def list_placements(backend: Backend, search: Search, evidence: Evidence, rule: int) -> tuple[Placements, Int64s]:
    """Return the records, and where each read's begin."""
    reads = len(search.strands.length)
    verdicts, roles = backend.table(_Verdicts, reads), backend.zeros(len(search.candidates.hit), np.uint8)
    _judge(backend, reads, search, evidence, rule, verdicts, roles)
    first_record, count = backend.offsets(verdicts.records)
    placements = backend.table(Placements, count)
    _list(backend, reads, search, evidence, rule, verdicts, roles, first_record, placements)
    return placements, first_record
