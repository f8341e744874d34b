"""Place probes with the mapper's stages: a fast pass, then a sensitive one for what it leaves in doubt."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pygpu.formats.fasta.reference import Genome
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short.candidates import add_candidates, empty_search
from pygpu.mapping.short.extension import extend_candidates
from pygpu.mapping.short.pairing import find_partners
from pygpu.mapping.short.read_packing import pack_strands
from pygpu.mapping.short.seeding.following import MOST_HITS
from pygpu.mapping.short.seeding.look_up import RARE_HITS
from pygpu.mapping.short.seeding.rounds import search_all_seeds
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s
from pygpu.snps.placement.classify import ProbePlacements, classify
from pygpu.snps.placement.markers import Markers, allele_reads
from pygpu.snps.placement.mismatch_seeds import mismatch_hits
from pygpu.snps.placement.sites import find_sites
from pygpu.snps.scoring import FLANK_SCORING

_SENSITIVE_COST = 16  # its batches are this much smaller, for their many hits


@dataclass(frozen=True)
class Placer:
    backend: Backend
    genome: Genome
    circular: Genome  # with the mitochondrion continued at both ends
    index: SeedIndex
    markers: Markers
    placements: ProbePlacements
    batch_bases: int

    def run(self, probes: Int64s, sensitive: bool, advance: Callable[[int], None]) -> Int64s:
        """Fill in the placements of some probes, at least one. Return those that stay in doubt."""
        backend = self.backend
        bases = backend.to_host(backend.offsets(self.markers.bases[probes])[0])[:-1]
        batch = bases * (_SENSITIVE_COST if sensitive else 1) // self.batch_bases
        edges = [*np.flatnonzero(np.diff(batch, prepend=-1)).tolist(), len(probes)]

        def place(span: tuple[int, int]) -> Int64s:
            unsure = self._place(probes[span[0] : span[1]], sensitive)
            advance(span[1] - span[0])
            return unsure

        return backend.xp.concatenate(list(backend.map(place, pairwise(edges))))

    def _place(self, probes: Int64s, sensitive: bool) -> Int64s:
        """Place one batch, or its two halves in turn if it has too many seed hits."""
        backend, half = self.backend, len(probes) // 2
        batch, alleles = allele_reads(backend, self.markers, probes)
        strands, most = pack_strands(backend, batch), 2 * self.batch_bases if half else sys.maxsize
        found = search_all_seeds(backend, self.index, strands, most, MOST_HITS if sensitive else RARE_HITS)
        if found is None:
            return backend.xp.concatenate([self._place(part, sensitive) for part in (probes[:half], probes[half:])])
        hits, coverage = found
        if sensitive:
            inexact = mismatch_hits(backend, self.index, strands, self.markers, alleles, self.placements.outcome)
            hits = backend.xp.concatenate([hits, inexact])
        search = add_candidates(backend, empty_search(backend, self.circular, strands, FLANK_SCORING), hits)
        no_partners = find_partners(backend, search, search.candidates.estimate, None)
        extended = extend_candidates(backend, search, no_partners)[0]
        sites = find_sites(backend, search, extended, self.genome, self.markers, alleles)
        unsure = classify(backend, self.markers, alleles, sites, coverage, self.placements)
        return probes[backend.where(unsure)]
