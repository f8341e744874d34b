"""Map one batch: the stages, in order."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.bisulfite.rrbs import Rrbs, clip_filled_in, favour_fragments
from pygpu.mapping.bisulfite.seeding import find_converted_hits
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.mapped import Mapped, mapped_mate, unclipped_end
from pygpu.mapping.short.alignments import align
from pygpu.mapping.short.candidates import Candidates, add_hits, empty_search
from pygpu.mapping.short.extension import extend
from pygpu.mapping.short.hits import strand_of
from pygpu.mapping.short.insert_size import InsertModel
from pygpu.mapping.short.mapq import Evidence
from pygpu.mapping.short.pairing import find_partners
from pygpu.mapping.short.placements import BEST, list_placements
from pygpu.mapping.short.primaries import choose_primaries
from pygpu.mapping.short.rescue import rescue_mates
from pygpu.mapping.short.seeds import find_hits
from pygpu.mapping.short.starts import correct_starts
from pygpu.mapping.short.strands import pack_strands
from pygpu.reads.batch import SOUND, ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel

CONFIDENT = 20  # MAPQ


@kernel()
def _locate(record: int, candidates: Candidates, bottom: int, mapped: Mapped) -> None:
    """Fill in a record's contig and strands, and bring it from the genome's second copy to the first."""
    row, contigs = mapped.placements.row[record], mapped.genome.contigs
    is_bottom = row >= 0 and candidates.contig[row] >= contigs
    mapped.contig[record] = candidates.contig[row] - contigs * is_bottom if row >= 0 else -1
    mapped.reverse[record] = strand_of(candidates.hit[row]) & 1 if row >= 0 else 0
    mapped.bottom[record] = is_bottom
    if is_bottom:
        mapped.alignments.position[record] -= bottom
        mapped.alignments.stop[record] -= bottom


@kernel()
def _measure_insert(pair: int, mapped: Mapped, inserts: Int64s) -> None:
    own, mate = mapped.first_record[2 * pair], mapped_mate(mapped, 2 * pair)
    inserts[pair] = -1
    if mate >= 0 and min(mapped.placements.quality[own], mapped.placements.quality[mate]) >= CONFIDENT:
        forward, reverse = (mate, own) if mapped.reverse[own] else (own, mate)
        facing = mapped.contig[own] == mapped.contig[mate] and mapped.reverse[own] != mapped.reverse[mate]
        inserts[pair] = max(0, unclipped_end(mapped, reverse) + 1 - unclipped_end(mapped, forward)) if facing else 0


class Bisulfite(NamedTuple):
    copies: Genome  # see copies.py
    library: int
    rrbs: Rrbs | None


class Mapper(NamedTuple):
    backend: Backend
    genome: Genome
    seeds: SeedIndex
    most_hits: int  # in one go, which bounds the memory that repetitive reads take
    bisulfite: Bisulfite | None = None

    def map(self, batch: ReadBatch, model: InsertModel | None, rule: int) -> Iterator[Mapped]:
        """Yield the batch, or its parts in order. With no model, mates are placed each on its own."""
        backend, index = self.backend, self.seeds
        strands, most = pack_strands(backend, batch), self.most_hits if batch.templates > 1 else sys.maxsize
        if self.bisulfite:
            genome, library, rrbs = self.bisulfite
            found = find_converted_hits(backend, index, strands, batch.paired, library, most)
        else:
            genome, rrbs, found = self.genome, None, find_hits(backend, index, strands, most)
        if found is None:
            yield from self.map(batch.part(0, batch.templates // 2), model, rule)
            yield from self.map(batch.part(batch.templates // 2, batch.templates), model, rule)
            return
        hits, coverage = found
        search = add_hits(backend, empty_search(backend, genome, strands, index.bottom), hits)
        if model and len(rescued := rescue_mates(backend, search, coverage, model)):
            search = add_hits(backend, search, rescued)
        if rrbs:
            search = favour_fragments(backend, search, rrbs)
        extended = extend(backend, search, find_partners(backend, search, search.candidates.estimate, model))
        correct_starts(backend, search, extended, None)
        partners = find_partners(backend, search, extended.score, model)
        primaries = choose_primaries(backend, search, extended, partners, model is not None)
        correct_starts(backend, search, extended, primaries)
        placements, first_record = list_placements(
            backend, search, Evidence(extended, partners, primaries, coverage), rule
        )
        if batch.fates is not None:
            placements.flag[:] |= (batch.fates[placements.read] != SOUND).astype(np.int16) * bam.QC_FAIL
        alignments, cigar = align(backend, search, extended, placements.row)
        records = len(placements.row)
        mapped = Mapped(
            self.genome,
            batch.text,
            batch.reads,
            batch.paired,
            first_record,
            placements,
            alignments,
            cigar,
            contig=backend.empty(records, np.int32),
            reverse=backend.empty(records, np.uint8),
            bottom=backend.empty(records, np.uint8),
            bisulfite=bool(self.bisulfite),
        )
        _locate(backend, records, search.candidates, index.bottom, mapped)
        if rrbs:
            clip_filled_in(backend, mapped, rrbs)
        yield mapped

    def inserts(self, batch: ReadBatch) -> Int64s:
        """Return, on the host, the insert of each pair whose mates both place with confidence on their own."""
        parts = []
        for mapped in self.map(batch, None, BEST):
            inserts = self.backend.empty(len(mapped.reads.length) // 2, np.int64)
            _measure_insert(self.backend, len(inserts), mapped, inserts)
            parts.append(self.backend.to_host(inserts))
        inserts = np.concatenate(parts)
        return inserts[inserts >= 0]
