"""The short-read mapper: run the stages of `short/` on a batch, and give their result as an `AlignedBatch`.

It is seed-and-extend, with BWA-MEM's scores: seed, score the candidates without gaps, rescue mates, extend with banded
affine-gap alignment, pair, choose the records and their MAPQ, and trace back only those.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from pygpu.alignments.batch import AlignedBatch, new_batch
from pygpu.alignments.stats.counts import ExtraCounts
from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.bisulfite.calls import call_cytosines
from pygpu.mapping.bisulfite.rrbs import Rrbs, clip_filled_in, favour_fragments
from pygpu.mapping.bisulfite.seeding import find_converted_hits
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.candidates import (
    CandidateSearch,
    DiagonalCandidates,
    add_candidates,
    best_estimates,
    empty_search,
)
from pygpu.mapping.short.extension import extend_candidates
from pygpu.mapping.short.hit_keys import strand_of
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.mapq import MapqEvidence
from pygpu.mapping.short.options import AlignmentOptions
from pygpu.mapping.short.pairing import find_partners
from pygpu.mapping.short.placements import REPORT_BEST, Placements, list_placements
from pygpu.mapping.short.primaries import choose_primaries
from pygpu.mapping.short.read_packing import pack_strands
from pygpu.mapping.short.rescue import rescue_mates
from pygpu.mapping.short.seeding import SeedCoverage, find_seed_hits
from pygpu.mapping.short.start_correction import correct_starts
from pygpu.mapping.short.traceback import TracedAlignments, trace_alignments
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, kernel


@kernel()
def _fill_record(
    record: int,
    placements: Placements,
    traces: TracedAlignments,
    candidates: DiagonalCandidates,
    ga_start: int,
    batch: AlignedBatch,
) -> None:
    """Fill in a record's columns.

    Bisulfite reads were aligned to the C-to-T and then, from `ga_start`, the G-to-A converted reference. One on
    the second is of the original bottom strand, and its contig and positions are brought back to the reference's own.
    """
    row, contigs = placements.row[record], batch.genome.contigs
    is_g_to_a = row >= 0 and candidates.contig[row] >= contigs
    batch.read[record], batch.flag[record] = placements.read[record], placements.flag[record]
    batch.contig[record] = candidates.contig[row] - contigs * is_g_to_a if row >= 0 else -1
    batch.reverse[record] = strand_of(candidates.hit[row]) & 1 if row >= 0 else 0
    batch.original_strand[record], batch.mapq[record] = is_g_to_a, placements.mapq[record]
    batch.suboptimal_score[record], batch.hit_count[record] = (
        placements.suboptimal_score[record],
        placements.copies[record],
    )
    if row >= 0:
        batch.reference_start[record] = traces.position[record] - ga_start * is_g_to_a
        batch.reference_end[record] = traces.stop[record] - ga_start * is_g_to_a
        batch.query_start[record], batch.query_end[record] = traces.start[record], traces.end[record]
        batch.cigar_start[record] = traces.first_operation[record]
        batch.cigar_end[record] = traces.last_operation[record]
        batch.score[record] = traces.score[record]


def _halves(reads: ReadBatch) -> tuple[ReadBatch, ReadBatch]:
    return reads.part(0, reads.templates // 2), reads.part(reads.templates // 2, reads.templates)


class BisulfiteSettings(NamedTuple):
    genome: Genome  # twice over, in the positions of the C-to-T and G-to-A converted reference
    library: int  # an index in LIBRARIES
    rrbs: Rrbs | None


class ShortReadMapper(NamedTuple):
    """The `Mapper` of one lane."""

    backend: Backend
    genome: Genome
    seed_index: SeedIndex
    most_hits: int  # a batch with more seed hits is halved, which bounds the memory that repetitive reads take
    multi_mappers: int  # an index in MULTI_MAPPERS
    options: AlignmentOptions
    insert_model: InsertModel | None = None  # with none, each mate is placed on its own
    bisulfite: BisulfiteSettings | None = None

    def map(self, reads: ReadBatch) -> Iterator[tuple[AlignedBatch, ExtraCounts]]:
        return map(self.annotate, self.align(reads))

    def annotate(self, batch: AlignedBatch) -> tuple[AlignedBatch, ExtraCounts]:
        """Give bisulfite reads their methylation calls."""
        return call_cytosines(self.backend, batch) if self.bisulfite else (batch, {})

    def unpaired(self) -> "ShortReadMapper":
        """Return a mapper that gives each mate its best place on its own, from which insert sizes are learnt."""
        return self._replace(multi_mappers=REPORT_BEST, insert_model=None)

    def estimate(self, reads: ReadBatch) -> Int32s:
        """Return by read the AS that its best alignment would about have, from seeds and ungapped extension alone."""
        if (found := self._search(reads)) is None:
            return self.backend.xp.concatenate([self.estimate(half) for half in _halves(reads)])
        return best_estimates(self.backend, found[0])

    def _search(self, reads: ReadBatch) -> tuple[CandidateSearch, SeedCoverage] | None:
        """Return the candidates that the reads' seeds give, or None if they have too many hits."""
        backend, index = self.backend, self.seed_index
        strands, most = pack_strands(backend, reads), self.most_hits if reads.templates > 1 else sys.maxsize
        if self.bisulfite:
            genome, library, _ = self.bisulfite
            found = find_converted_hits(backend, index, strands, reads.paired, library, most)
        else:
            genome, found = self.genome, find_seed_hits(backend, index, strands, most)
        if found is None:
            return None
        hits, coverage = found
        return add_candidates(backend, empty_search(backend, genome, strands, index.ga_start), hits), coverage

    def align(self, reads: ReadBatch) -> Iterator[AlignedBatch]:
        """Yield the reads' alignments as one batch, or in parts if they have too many seed hits."""
        backend, index, model = self.backend, self.seed_index, self.insert_model
        if (found := self._search(reads)) is None:
            for half in _halves(reads):
                yield from self.align(half)
            return
        (search, coverage), rrbs = found, self.bisulfite.rrbs if self.bisulfite else None
        del found  # or it would keep the first search on the device
        if model and len(rescued := rescue_mates(backend, search, coverage, model)):
            search = add_candidates(backend, search, rescued)
        if rrbs:
            search = favour_fragments(backend, search, rrbs)
        extended = extend_candidates(backend, search, find_partners(backend, search, search.candidates.estimate, model))
        correct_starts(backend, search, extended, None)
        partners = find_partners(backend, search, extended.score, model)
        primaries = choose_primaries(backend, search, extended, partners, model is not None)
        correct_starts(backend, search, extended, primaries)
        evidence = MapqEvidence(extended, partners, primaries, coverage)
        placements, first_record = list_placements(backend, search, evidence, self.multi_mappers)
        traces, cigar = trace_alignments(backend, search, extended, placements.row)
        batch = new_batch(backend, self.genome, reads, first_record, len(placements.row), cigar)
        _fill_record(backend, len(batch.read), placements, traces, search.candidates, index.ga_start, batch)
        del placements, traces  # or they would stay on the device while the batch is encoded
        if rrbs:
            clip_filled_in(backend, batch, rrbs)
        yield batch
