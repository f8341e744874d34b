"""Normalise variants for VCF: left-align their alleles, trim the bases that all share, and add an anchor base.

This is the normalisation of Tan, Abecasis and Kang, "Unified representation of genetic variants" (2015), as `vt
normalize` and `bcftools norm` do it. No allele is copied. Each is read as a haplotype, the genome with that allele put
in at the variant's site, and normalising only chooses which stretch of the haplotypes to write.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import COMMA, DOT
from pygpu.formats.bases import N, base_at, letter_of
from pygpu.formats.byte_cursor import put_byte
from pygpu.formats.fasta.reference import Genome
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

_REF = -1  # in place of a row of AltAlleles


class AltAlleles(NamedTuple):
    """Allele a is bases[start[a] : start[a] + length[a]], on the forward strand. It may be empty."""

    start: Int64s
    length: Int32s
    bases: Bytes  # the codes of A, C, G, T and N: see formats/bases.py


class Variants(NamedTuple):
    """By variant: a stretch of a contig, and the ALT alleles that may replace it. No anchor base is needed.

    A variant's ALT alleles must differ from that stretch and from each other. It may have none.
    """

    contig: Int32s
    position: Int64s  # 0-based; an insertion lies before this base
    ref_length: Int32s  # 0 for an insertion
    first_alt: Int64s  # a row of `alts`; its other alleles follow
    alt_count: Int32s
    alts: AltAlleles


class NormalisedVariants(NamedTuple):
    """By variant, how far the ends of its alleles move along their haplotypes. A negative trim adds bases."""

    genome: Genome
    variants: Variants
    left_trim: Int32s
    right_trim: Int32s


@portable
def _length(variants: Variants, variant: int, allele: int) -> int:
    return variants.ref_length[variant] if allele == _REF else variants.alts.length[allele]


@portable
def _haplotype_base(normalised: NormalisedVariants, variant: int, allele: int, at: int) -> int:
    """Return the base `at` places from an allele's start. Outside the allele it is the genome's, with IUPAC's as N."""
    genome, variants = normalised.genome, normalised.variants
    length = _length(variants, variant, allele)
    if allele != _REF and 0 <= at < length:
        return variants.alts.bases[variants.alts.start[allele] + at]
    site = genome.starts[variants.contig[variant]] + variants.position[variant]
    return min(N, base_at(genome.words, site + at + (variants.ref_length[variant] - length) * (at >= length)))


@portable
def _all_share(normalised: NormalisedVariants, variant: int, at: int, from_end: int) -> bool:
    """Tell whether all the haplotypes agree `at` places from their allele's start or, if `from_end` is 1, its end."""
    variants = normalised.variants
    wanted = _haplotype_base(normalised, variant, _REF, at + variants.ref_length[variant] * from_end)
    allele, last = variants.first_alt[variant], variants.first_alt[variant] + variants.alt_count[variant]
    while allele < last:
        if _haplotype_base(normalised, variant, allele, at + variants.alts.length[allele] * from_end) != wanted:
            return False
        allele += 1
    return True


@kernel(grain=2048)
def _normalise(variant: int, normalised: NormalisedVariants) -> None:
    """Trim shared bases from the right, on into the genome if need be, and then from the left.

    Every allele keeps at least one base, and none reaches before its contig's start.
    """
    variants = normalised.variants
    site, shortest, varies = variants.position[variant], variants.ref_length[variant], variants.alt_count[variant] > 0
    for alt in range(variants.alt_count[variant]):
        shortest = min(shortest, variants.alts.length[variants.first_alt[variant] + alt])
    right = 0 if site + shortest else -1  # at a contig's start, the base after an empty allele anchors it
    while varies and site + shortest - right > 1 and _all_share(normalised, variant, -1 - right, 1):
        right += 1
    left = min(0, shortest - right - 1)
    while varies and left + 1 < shortest - right and _all_share(normalised, variant, left, 0):
        left += 1
    normalised.left_trim[variant], normalised.right_trim[variant] = left, right


def normalise(backend: Backend, genome: Genome, variants: Variants) -> NormalisedVariants:
    """The alleles keep their order. A variant with no ALT only gets an anchor base, and its contig is not read."""
    count = len(variants.position)
    normalised = NormalisedVariants(genome, variants, backend.empty(count, np.int32), backend.empty(count, np.int32))
    _normalise(backend, count, normalised)
    return normalised


@portable
def vcf_position(normalised: NormalisedVariants, variant: int) -> int:
    """Return POS, which is 1-based."""
    return normalised.variants.position[variant] + normalised.left_trim[variant] + 1


@portable
def _put_allele(data: Bytes, cursor: int, normalised: NormalisedVariants, variant: int, allele: int) -> int:
    end = _length(normalised.variants, variant, allele) - normalised.right_trim[variant]
    for at in range(normalised.left_trim[variant], end):
        cursor = put_byte(data, cursor, letter_of(_haplotype_base(normalised, variant, allele, at)))
    return cursor


@portable
def put_ref(data: Bytes, cursor: int, normalised: NormalisedVariants, variant: int) -> int:
    return _put_allele(data, cursor, normalised, variant, _REF)


@portable
def put_alt(data: Bytes, cursor: int, normalised: NormalisedVariants, variant: int) -> int:
    """Write the ALT alleles with commas between them, or a dot if there are none."""
    first, count = normalised.variants.first_alt[variant], normalised.variants.alt_count[variant]
    for alt in range(count):
        cursor = put_byte(data, cursor, COMMA) if alt else cursor
        cursor = _put_allele(data, cursor, normalised, variant, first + alt)
    return cursor if count else put_byte(data, cursor, DOT)
