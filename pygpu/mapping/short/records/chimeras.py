"""The parts of a chimeric read: after its primary alignment, greedily the best that aligns other bases of the read."""

import numpy as np

from pygpu.mapping.short.candidates import CandidateSearch, candidate_count, candidates_of
from pygpu.mapping.short.pairing import rank_key
from pygpu.mapping.short.primaries import Contenders, Primaries, alignment_score, read_length
from pygpu.mapping.short.records.mapq import cover_same_bases, span_in_read
from pygpu.mapping.short.traceback import trace_alignments
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.spans import stack
from pygpu.runtime.device.subwarps import strided_range, subwarp_argmax, subwarp_sync
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, portable
from pygpu.runtime.uneven import uneven_kernel

MOST_PARTS = 8  # of one read: its primary and supplementary records


@portable
def _part_score(contenders: Contenders) -> int:
    return max(contenders.limits.enough, contenders.limits.chance)


@portable
def may_be_chimeric(search: CandidateSearch, contenders: Contenders, primary: int) -> bool:
    """Say whether the primary clips more than half as many bases as a further part needs."""
    clipped = read_length(search, primary) - (contenders.extended.end[primary] - contenders.extended.start[primary])
    return 2 * search.scoring.match * clipped > _part_score(contenders)


@portable
def next_part(search: CandidateSearch, contenders: Contenders, read: int, parts: Int64s, count: int) -> int:
    """Return the likeliest candidate that aligns other bases of the read than the first `count` of `parts`, or -1."""
    first, last = candidates_of(search, read)
    best, best_rank = -1, 0
    for row in strided_range(first, last):
        if alignment_score(search, contenders.extended, row) >= _part_score(contenders):
            is_new = rank_key(search, row, contenders.likelihood[row]) > best_rank
            for part in range(count):
                is_new = is_new and not cover_same_bases(search, contenders.extended, parts[part], row)
            if is_new:
                best, best_rank = row, rank_key(search, row, contenders.likelihood[row])
    return subwarp_argmax(best_rank, best)


@uneven_kernel(candidate_count)
def _flag_gapped(read: int, search: CandidateSearch, contenders: Contenders, primaries: Int32s, flags: Bytes) -> None:
    if primaries[read] >= 0 and may_be_chimeric(search, contenders, primaries[read]):
        first, last = candidates_of(search, read)
        for row in strided_range(first, last):
            flags[row] = contenders.extended.width[row] != 0 and row != primaries[read]


def correct_part_starts(
    backend: Backend, search: CandidateSearch, contenders: Contenders, primaries: Primaries
) -> None:
    """Find by traceback where the gapped alignments start that may become further parts."""
    extended, flags = contenders.extended, backend.zeros(len(contenders.likelihood), np.uint8)
    _flag_gapped(backend, len(primaries.row), search, contenders, primaries.row, flags)
    rows = backend.where(flags)
    traces = trace_alignments(backend, search, extended, backend.cast(rows, np.int32))[0]
    backend.put(extended.start, rows, traces.start)


@uneven_kernel(candidate_count)
def _take_first_part(
    read: int, search: CandidateSearch, contenders: Contenders, paired: bool, primaries: Primaries
) -> None:
    parts, count, first = stack(0, MOST_PARTS), 1, primaries.row[read]
    parts[0] = first
    while first >= 0 and count < MOST_PARTS and may_be_chimeric(search, contenders, parts[0]):
        part = next_part(search, contenders, read, parts, count)
        if part < 0:
            break
        if span_in_read(search, contenders.extended, part)[0] < span_in_read(search, contenders.extended, first)[0]:
            first = part
        parts[count], count = part, count + 1
    subwarp_sync()
    if first != parts[0]:
        primaries.row[read] = first
        primaries.proper[read] = primaries.proper[read ^ paired] = 0


def prefer_five_prime(
    backend: Backend, search: CandidateSearch, contenders: Contenders, paired: bool, primaries: Primaries
) -> None:
    """Make the part that is nearest a read's 5' end its primary. A pair that this changes is not proper."""
    _take_first_part(backend, len(primaries.row), search, contenders, paired, primaries)
