"""Align each read's best few candidates, and walk each alignment's CIGAR to the marker's position in the genome."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bam import DELETION, INSERTION, MATCH
from pygpu.formats.bases import NO_BASE, N, base_at
from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.short.candidates import CandidateSearch, candidates_of
from pygpu.mapping.short.extension import Extensions
from pygpu.mapping.short.hit_keys import strand_of
from pygpu.mapping.short.read_packing import strand_start
from pygpu.mapping.short.scoring import highest_score
from pygpu.mapping.short.traceback import TracedAlignments, trace_alignments
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import keep_best
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable
from pygpu.snps.outcomes import GAP_NEARBY, NO_SITE, ON_UNKNOWN, ONE_FLANK, PLACED, POOR_HIT
from pygpu.snps.placement.markers import AlleleReads, Markers
from pygpu.snps.scoring import SHORTEST_SPAN, SUBSTITUTION_COST

_KEPT = 3  # of a read's candidates on the stated chromosome, and as many elsewhere
SITES_PER_READ = 2 * _KEPT
_ROW = (1 << 32) - 1
# A flank counts as unaligned if under _BY_CHANCE of its bases align, and _WHOLE_FLANK or more are clipped.
_BY_CHANCE, _WHOLE_FLANK = 10, 20


class CandidateSites(NamedTuple):
    """SITES_PER_READ rows a read: where one alignment puts the marker. Positions are 0-based, in the contig."""

    contig: Int32s  # -1 in a row that is not used
    position: Int64s
    size: Int16s  # the allele's
    reverse: Bytes
    head: Int64s  # where the strand would start and end, were it not clipped
    tail: Int64s
    penalty: Int16s  # what the alignment lacks of a perfect score, ambiguous bases aside
    hidden: Int16s  # what gaps could still take off the penalty, as in the mapper's extension
    outcome: Bytes  # what the probe's would be if this were its only site


@kernel()
def _shortlist(
    read: int, search: CandidateSearch, extended: Extensions, markers: Markers, alleles: AlleleReads, rows: Int32s
) -> None:
    """List the read's best _KEPT candidates off its stated chromosome, and then those on it, with -1 for none.

    Among equal scores, the first in the order of the hits is kept.
    """
    probe, (first, last) = alleles.probe[read], candidates_of(search, read)
    unknown = markers.left[probe] + markers.right[probe] - markers.known[probe]
    lowest = max(
        1,
        highest_score(search.scoring, search.strands.length[read])
        - SUBSTITUTION_COST * unknown
        - 3 * markers.known[probe] // 4,
    )
    best = stack(0, _KEPT)
    stated_contig = markers.stated_contig[probe]
    for stated in range(2):
        size = 0
        for row in range(first, last):
            if extended.score[row] >= lowest and (search.candidates.contig[row] == stated_contig) == stated:
                size = keep_best(best, size, _KEPT, ((extended.score[row] + extended.hidden[row]) << 32) | (_ROW - row))
        for place in range(_KEPT):
            rows[read * SITES_PER_READ + stated * _KEPT + place] = _ROW - (best[place] & _ROW) if place < size else -1


@portable
def _gap_can_shift(
    search: CandidateSearch, query: int, base: int, diagonal: int, gap: int, step: int, near: int, far: int
) -> bool:
    """Tell whether a gap can shift by `near` to `far` bases into the aligned run beside it, and lose no match.

    `gap` is a CIGAR operation as in BAM. `base` is the run's base next to it, and `step` is 1 or -1, away from the gap.
    """
    inserted = gap >> 4 if (gap & 15) == INSERTION else 0
    deleted, loss = (gap >> 4) - inserted, 0
    for moved in range(far + 1):
        if moved >= near and loss <= 0:
            return True
        own, other = base + step * moved, base + step * (moved - inserted)
        loss += base_at(search.strands.words, query + own) == base_at(search.genome.words, diagonal + own)
        target = diagonal + own - step * deleted
        loss -= base_at(search.strands.words, query + other) == base_at(search.genome.words, target)
    return False


@portable
def _project_marker(
    search: CandidateSearch, query: int, alignments: TracedAlignments, cigar: Int32s, item: int, marker: int, size: int
) -> tuple[int, int]:
    """Return the genome position of the strand's base `marker`, and the outcome for the `size` bases from there on.

    That is PLACED if they lie in one aligned run, and no gap could equally well lie on their other side.
    """
    first, last = alignments.first_operation[item], alignments.last_operation[item]
    start = alignments.start[item]
    diagonal = alignments.position[item] - start
    for operation in range(first, last):
        kind, length = cigar[operation] & 15, cigar[operation] >> 4
        end = start + length * (kind != DELETION)
        if kind == MATCH and start <= marker and marker + size <= end:
            before, after, inside = marker - start, end - marker - size, min(size, 1)
            if operation > first and _gap_can_shift(
                search, query, start, diagonal, cigar[operation - 1], 1, before + inside, length
            ):
                return diagonal + marker, GAP_NEARBY
            if operation + 1 < last and _gap_can_shift(
                search, query, end - 1, diagonal, cigar[operation + 1], -1, after + inside, length
            ):
                return diagonal + marker, GAP_NEARBY
            return diagonal + marker, PLACED
        if marker < end:
            return diagonal + marker, NO_SITE if marker < alignments.start[item] else GAP_NEARBY
        diagonal += length * (int(kind == DELETION) - int(kind == INSERTION))
        start = end
    return diagonal + marker, NO_SITE


@portable
def _count_known(search: CandidateSearch, query: int, low: int, high: int, diagonal: int) -> int:
    """Count the strand's bases from `low` up to `high` where both it and the genome have A, C, G or T."""
    count = 0
    for base in range(low, high):
        count += max(base_at(search.strands.words, query + base), base_at(search.genome.words, diagonal + base)) < N
    return count


@kernel(grain=2048)
def _locate(
    item: int,
    search: CandidateSearch,
    extended: Extensions,
    genome: Genome,
    markers: Markers,
    alleles: AlleleReads,
    rows: Int32s,
    alignments: TracedAlignments,
    cigar: Int32s,
    sites: CandidateSites,
) -> None:
    """Fill in one row of `sites` from a shortlisted candidate's alignment."""
    row, read = rows[item], item // SITES_PER_READ
    sites.contig[item] = contig = search.candidates.contig[row] if row >= 0 else -1
    if row < 0:
        return
    probe, strand, length = alleles.probe[read], strand_of(search.candidates.hit[row]), search.strands.length[read]
    query, flanks = strand_start(search.strands, strand), markers.left[probe] + markers.right[probe]
    marker, size = markers.right[probe] if strand & 1 else markers.left[probe], length - flanks
    start, end, penalty = (
        alignments.start[item],
        alignments.end[item],
        highest_score(search.scoring, length) - extended.score[row],
    )
    for base in range(length if markers.known[probe] < flanks else 0):
        if base_at(search.strands.words, query + base) == NO_BASE:
            penalty -= SUBSTITUTION_COST if start <= base < end else 1

    position, outcome = _project_marker(search, query, alignments, cigar, item, marker, size)
    head, tail = alignments.position[item] - start, alignments.stop[item] + length - end
    if outcome == PLACED:
        left = _count_known(search, query, 0, start, head) if marker - start < _BY_CHANCE else 0
        right = _count_known(search, query, end, length, tail - length) if end - marker - size < _BY_CHANCE else 0
        if max(left, right) >= _WHOLE_FLANK:
            outcome = ONE_FLANK
        elif size == 1 and base_at(search.genome.words, position) >= N:
            outcome = ON_UNKNOWN
    origin, contig_length = genome.starts[contig], genome.ends[contig] - genome.starts[contig]
    if search.genome.starts[contig] < origin:  # the circular mitochondrion
        origin += (position - origin) // contig_length * contig_length
    if position < origin or position + size > origin + contig_length:
        outcome = NO_SITE
    overhang = max(0, search.genome.starts[contig] - head) + max(0, tail - search.genome.ends[contig])
    if 2 * (penalty - overhang) > markers.known[probe] - overhang or end - start < SHORTEST_SPAN:
        outcome = POOR_HIT
    sites.position[item], sites.size[item] = max(0, min(position - origin, contig_length - size)), size
    sites.head[item], sites.tail[item] = head - origin, tail - origin
    sites.penalty[item], sites.hidden[item] = max(0, penalty), extended.hidden[row]
    sites.reverse[item], sites.outcome[item] = strand & 1, outcome


def find_sites(
    backend: Backend,
    search: CandidateSearch,
    extended: Extensions,
    genome: Genome,
    markers: Markers,
    alleles: AlleleReads,
) -> CandidateSites:
    """`genome` has the contigs' true ends. In `search.genome` the mitochondrion runs on past them."""
    rows = backend.empty(len(alleles.probe) * SITES_PER_READ, np.int32)
    _shortlist(backend, len(alleles.probe), search, extended, markers, alleles, rows)
    sites = backend.table(CandidateSites, len(rows))
    alignments, cigar = trace_alignments(backend, search, extended, rows)
    _locate(backend, len(rows), search, extended, genome, markers, alleles, rows, alignments, cigar, sites)
    return sites
