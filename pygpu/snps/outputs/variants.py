"""Turn placed markers into normalised variants on the forward strand, and compare their alleles with the reference."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import base_at, code_of, complement
from pygpu.formats.fasta.reference import Genome
from pygpu.formats.vcf.alleles import AltAlleles, NormalisedVariants, Variants, normalise
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable
from pygpu.snps.outcomes import BY_CHROMOSOME
from pygpu.snps.placement.classify import ProbePlacements
from pygpu.snps.placement.markers import Markers, allele_after

NO, YES, NEITHER = range(3)


class MarkerVariants(NamedTuple):
    """By probe. For one that is not placed, only `palindromic` has a meaning."""

    normalised: NormalisedVariants
    swapped: Bytes  # NO if the reference has the first allele, YES if another, or NEITHER
    palindromic: Bytes  # whether the other strand has the same alleles: A/T or C/G
    respelled: Bytes  # whether the VCF's alleles differ from the given ones by more than complementing single bases


@portable
def _is_reference(genome: Genome, variants: Variants, probe: int, allele: int) -> bool:
    alts, site, at = variants.alts, genome.starts[variants.contig[probe]] + variants.position[probe], 0
    if alts.length[allele] != variants.ref_length[probe]:
        return False
    while at < alts.length[allele] and alts.bases[alts.start[allele] + at] == base_at(genome.words, site + at):
        at += 1
    return at == alts.length[allele]


@portable
def _is_repeated(alts: AltAlleles, first: int, allele: int) -> bool:
    """Tell whether an earlier allele, from the row `first` on, has the same bases."""
    length = alts.length[allele]
    for earlier in range(first, allele):
        if alts.length[earlier] == length:
            at = 0
            while at < length and alts.bases[alts.start[earlier] + at] == alts.bases[alts.start[allele] + at]:
                at += 1
            if at == length:
                return True
    return False


@kernel(grain=2048)
def _list_alts(
    probe: int,
    genome: Genome,
    markers: Markers,
    placements: ProbePlacements,
    first_base: Int64s,
    variants: Variants,
    swapped: Bytes,
) -> None:
    """Turn each of a marker's alleles to the forward strand. Keep it unless it is the reference's or a repeat."""
    variants.ref_length[probe], variants.alt_count[probe], swapped[probe] = placements.best.size[probe], 0, NO
    if placements.outcome[probe] > BY_CHROMOSOME:
        return
    alts, first, reverse = variants.alts, variants.first_alt[probe], placements.best.reverse[probe]
    mark, allele, cursor, swap = markers.opening[probe], first, first_base[probe], NEITHER
    while mark < markers.closing[probe]:
        length, following = allele_after(markers.text, mark)
        alts.start[allele], alts.length[allele] = cursor, length
        for at in range(length):
            code = code_of(markers.text[mark + length - at if reverse else mark + 1 + at])
            alts.bases[cursor + at] = complement(code) if reverse else code
        if _is_reference(genome, variants, probe, allele):
            swap = min(swap, NO if mark == markers.opening[probe] else YES)
        elif not _is_repeated(alts, first, allele):
            allele, cursor = allele + 1, cursor + length
        mark = following
    variants.alt_count[probe], swapped[probe] = allele - first, swap


@kernel(grain=2048)
def _flag_alleles(probe: int, markers: Markers, placements: ProbePlacements, variants: MarkerVariants) -> None:
    """Set `palindromic` and `respelled`."""
    mark, closing = markers.opening[probe], markers.closing[probe]
    variants.palindromic[probe] = (
        markers.alleles[probe] == 2
        and closing - mark == 4
        and code_of(markers.text[mark + 1]) + code_of(markers.text[mark + 3]) == 3  # the codes of complements
    )
    variants.respelled[probe] = False
    if placements.outcome[probe] > BY_CHROMOSOME:
        return
    longest, has_empty = 0, False
    while mark < closing:
        length, mark = allele_after(markers.text, mark)
        longest, has_empty = max(longest, length), has_empty or length == 0
    trimmed = variants.normalised.left_trim[probe] != 0 or variants.normalised.right_trim[probe] != 0
    shifted = trimmed and not has_empty  # a `-` has no anchor base that could change
    variants.respelled[probe] = longest > 1 and (shifted or placements.best.reverse[probe] != 0)


def marker_variants(backend: Backend, genome: Genome, markers: Markers, placements: ProbePlacements) -> MarkerVariants:
    count, best = len(placements.outcome), placements.best
    first_alt, rows = backend.offsets(markers.alleles)
    in_brackets = backend.xp.where(placements.outcome <= BY_CHROMOSOME, markers.closing - markers.opening, 0)
    first_base, bases = backend.offsets(in_brackets)
    alts = AltAlleles(backend.empty(rows, np.int64), backend.empty(rows, np.int32), backend.empty(bases, np.uint8))
    ref_length, alt_count = (backend.empty(count, np.int32) for _ in range(2))
    swapped, palindromic, respelled = (backend.empty(count, np.uint8) for _ in range(3))
    variants = Variants(best.contig, best.position, ref_length, first_alt, alt_count, alts)
    _list_alts(backend, count, genome, markers, placements, first_base, variants, swapped)
    result = MarkerVariants(normalise(backend, genome, variants), swapped, palindromic, respelled)
    _flag_alleles(backend, count, markers, placements, result)
    return result
