"""The short-read mapper: run the stages of `short/` on a batch, and give their result as an `AlignedBatch`.

It is seed-and-extend, with BWA-MEM's scores: seed, score the candidates without gaps, rescue mates, extend with banded
affine-gap alignment, pair, choose the records and their MAPQ, and trace back only those.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.align.banded.recurrence import LONGEST_QUERY
from pygpu.alignments.batch import AlignedBatch, new_batch
from pygpu.alignments.encoding import xa_tags
from pygpu.alignments.stats.counts import ExtraCounts
from pygpu.errors import InputError
from pygpu.formats.bases import PER_WORD
from pygpu.formats.device_strings import DeviceStrings
from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.bisulfite.calls import call_cytosines
from pygpu.mapping.bisulfite.rrbs import Rrbs, clip_filled_in, favour_fragments
from pygpu.mapping.bisulfite.seeding import converted_strands
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.candidates import (
    CandidateSearch,
    DiagonalCandidates,
    add_candidates,
    best_estimates,
    empty_search,
)
from pygpu.mapping.short.extension import Extensions, extend_candidates
from pygpu.mapping.short.hit_keys import strand_of
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.likelihoods import weigh_alignments
from pygpu.mapping.short.options import AlignmentOptions, longest_read, placing_scoring, scoring_of
from pygpu.mapping.short.pairing import find_partners
from pygpu.mapping.short.primaries import Contenders, choose_primaries
from pygpu.mapping.short.read_packing import pack_strands
from pygpu.mapping.short.records.alternatives import list_alternatives
from pygpu.mapping.short.records.chimeras import correct_part_starts, prefer_five_prime
from pygpu.mapping.short.records.mapq import gather_evidence
from pygpu.mapping.short.records.placements import REPORT_ALL, REPORT_BEST, Placements, list_placements
from pygpu.mapping.short.records.unclipping import unclip
from pygpu.mapping.short.rescue import rescue_mates
from pygpu.mapping.short.scoring import ScoreLimits, score_limits
from pygpu.mapping.short.seeding.following import SeedCoverage
from pygpu.mapping.short.seeding.inexact import find_inexact_hits
from pygpu.mapping.short.seeding.look_up import SoughtStrands
from pygpu.mapping.short.seeding.rounds import seed_candidates
from pygpu.mapping.short.traceback import TracedAlignments, trace_alignments
from pygpu.reads.batch import ReadBatch, read_name
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, kernel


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


def _check_lengths(backend: Backend, reads: ReadBatch, longest: int) -> None:
    if longest < LONGEST_QUERY and len(too_long := backend.where(reads.reads.length > longest)):
        name = read_name(backend, reads.text, reads.reads, int(too_long[0]))
        raise InputError(f"the read {name} has over {longest} bases, the limit with these scores. Lower -A or -L")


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
    contig_names: DeviceStrings | None = None  # for XA tags; with none, there are no such tags

    def map(self, reads: ReadBatch) -> Iterator[tuple[AlignedBatch, ExtraCounts]]:
        return map(self.annotate, self.align(reads))

    def annotate(self, batch: AlignedBatch) -> tuple[AlignedBatch, ExtraCounts]:
        """Give bisulfite reads their methylation calls."""
        return call_cytosines(self.backend, batch) if self.bisulfite else (batch, {})

    def unpaired(self) -> "ShortReadMapper":
        """Return a mapper that gives each mate its best place on its own, from which insert sizes are learnt."""
        return self._replace(multi_mappers=REPORT_BEST, insert_model=None, contig_names=None)

    def estimate(self, reads: ReadBatch) -> Int32s:
        """Return by read the AS that its best alignment would about have, from seeds and ungapped extension alone."""
        if (found := self._search(reads)) is None:
            return self.backend.join([self.estimate(half) for half in _halves(reads)])
        return best_estimates(self.backend, found[0])

    def limits(self) -> ScoreLimits:
        positions = len(self.genome.words) * PER_WORD
        return score_limits(self.options.match, self.options.min_score, positions, self.bisulfite is not None)

    def _most(self, reads: ReadBatch) -> int:
        """Return the most hits that the reads may have. One template cannot be halved, so it has no limit."""
        return self.most_hits if reads.templates > 1 else sys.maxsize

    def _search(self, reads: ReadBatch) -> tuple[CandidateSearch, SeedCoverage] | None:
        """Return the candidates that the reads' seeds give, or None if they have too many hits."""
        backend, index, scoring = self.backend, self.seed_index, scoring_of(self.options)
        _check_lengths(backend, reads, longest_read(scoring))
        strands, most = pack_strands(backend, reads), self._most(reads)
        if self.bisulfite:
            genome, library, _ = self.bisulfite
            ways = converted_strands(backend, strands, reads.paired, library)
        else:
            genome, ways = self.genome, [SoughtStrands(strands, backend.zeros(2 * reads.size, np.uint8))]
        search = empty_search(backend, genome, strands, placing_scoring(scoring), index.ga_start)
        if (found := seed_candidates(backend, index, search, ways, self._pairing_model(), most)) is None:
            return None
        if (inexact := find_inexact_hits(backend, index, found[0], ways, most)) is None:
            return None
        return add_candidates(backend, found[0], inexact), found[1]

    def _pairing_model(self) -> InsertModel | None:
        return None if self.options.skip_pairing else self.insert_model

    def _search_with_mates(self, reads: ReadBatch) -> tuple[CandidateSearch, SeedCoverage] | None:
        """As `_search`, with the candidates that mate rescue adds."""
        found, model = self._search(reads), self.insert_model
        if found is None or model is None or self.options.skip_rescue:
            return found
        if (rescued := rescue_mates(self.backend, *found, model, self.limits(), self._most(reads))) is None:
            return None
        return add_candidates(self.backend, found[0], rescued), found[1]

    def align(self, reads: ReadBatch) -> Iterator[AlignedBatch]:
        """Yield the reads' alignments as one batch, or in parts if they have too many seed hits."""
        if (found := self._search_with_mates(reads)) is None:
            for half in _halves(reads):
                yield from self.align(half)
            return
        backend, options, (search, coverage) = self.backend, self.options, found
        rrbs = self.bisulfite.rrbs if self.bisulfite else None
        if rrbs:
            search = favour_fragments(backend, search, rrbs)
        model = self._pairing_model()
        partners = find_partners(backend, search, search.candidates.estimate, model)
        extended, bests = extend_candidates(backend, search, partners)
        likelihoods = weigh_alignments(backend, search, extended, bests, reads)
        partners = find_partners(backend, search, likelihoods, model, in_phred=True)
        contenders = Contenders(extended, likelihoods, partners, self.limits())
        primaries = choose_primaries(backend, search, contenders, model is not None)
        correct_part_starts(backend, search, contenders, primaries)
        if options.five_prime_primary:
            prefer_five_prime(backend, search, contenders, reads.paired, primaries)
        evidence = gather_evidence(backend, search, contenders, primaries, coverage)
        placements, first_record = list_placements(
            backend, search, evidence, self.multi_mappers, not options.five_prime_primary
        )
        batch = self._records(reads, search, extended, placements, first_record)
        if self.contig_names and not self.bisulfite and self.multi_mappers != REPORT_ALL:
            listed, first_listed = list_alternatives(backend, search, extended, placements)
            others = self._records(reads, search, extended, listed, first_record)
            batch = batch._replace(record_tags=xa_tags(backend, others, first_listed, self.contig_names))
        del placements  # or it would stay on the device while the batch is encoded
        if rrbs:
            clip_filled_in(backend, batch, rrbs)
        yield batch

    def _records(
        self,
        reads: ReadBatch,
        search: CandidateSearch,
        extended: Extensions,
        placements: Placements,
        first_record: Int64s,
    ) -> AlignedBatch:
        """Trace the placements back, and return a record for each."""
        traces, cigar = trace_alignments(self.backend, search, extended, placements.row)
        if (penalty := scoring_of(self.options).end_bonus) > search.scoring.end_bonus:
            traces, cigar = unclip(self.backend, search, extended, placements, (traces, cigar), penalty)
        batch = new_batch(self.backend, self.genome, reads, first_record, len(placements.row), cigar)._replace(
            soft_clip_supplementary=self.options.soft_clip_supplementary,
            split_as_secondary=self.options.split_as_secondary,
        )
        _fill_record(self.backend, len(batch.read), placements, traces, search.candidates, search.ga_start, batch)
        return batch
