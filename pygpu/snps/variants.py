"""Turn a placed marker into VCF's POS, REF and ALT: on the forward strand, left-aligned and trimmed.

An allele is named by the place of the `[` or `/` before it in the text; REFERENCE is what the genome has at the site.
"""

from typing import NamedTuple

from pygpu.formats.bases import N, base_at, code_of, letter_of
from pygpu.formats.byte_cursor import put_byte
from pygpu.formats.fasta.reference import Genome
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.snps.markers import Markers, allele_after
from pygpu.snps.outcomes import BY_CHROMOSOME
from pygpu.snps.verdicts import Verdicts

REFERENCE = -1
NO, YES, NEITHER = range(3)
_COMMA, _POINT = b",."


class Placed(NamedTuple):
    genome: Genome
    markers: Markers
    verdicts: Verdicts


class Variants(NamedTuple):
    """By probe. Set in the genome at its site, each allele is written from `start` to its length less `trim`."""

    position: Int64s  # 1-based; that of the best site for a probe that is not placed
    start: Int32s
    trim: Int32s
    swapped: Bytes  # NO if the reference has the first allele, YES if another, or NEITHER
    palindromic: Bytes  # whether the other strand has the same alleles: A/T or C/G
    respelled: Bytes  # whether the given alleles change by more than the complement of single bases


@portable
def _length(placed: Placed, probe: int, allele: int) -> int:
    return placed.verdicts.best.size[probe] if allele == REFERENCE else allele_after(placed.markers.text, allele)[0]


@portable
def _base(placed: Placed, probe: int, allele: int, length: int, at: int) -> int:
    """Return an allele's base. Before and after it are those of the genome."""
    best = placed.verdicts.best
    if allele != REFERENCE and 0 <= at < length:
        if best.reverse[probe]:
            return 3 - code_of(placed.markers.text[allele + length - at])
        return code_of(placed.markers.text[allele + 1 + at])
    site = placed.genome.starts[best.contig[probe]] + best.position[probe]
    return min(N, base_at(placed.genome.words, site + at + (best.size[probe] - length) * (at >= length)))


@portable
def _equal(placed: Placed, probe: int, allele: int, other: int) -> bool:
    length, at = _length(placed, probe, allele), 0
    if length != _length(placed, probe, other):
        return False
    while at < length and _base(placed, probe, allele, length, at) == _base(placed, probe, other, length, at):
        at += 1
    return at == length


@portable
def _all_share(placed: Placed, probe: int, at: int, from_end: int) -> bool:
    """Say whether every allele has the reference's base here, counted from their starts (0) or their ends (1)."""
    size, allele = placed.verdicts.best.size[probe], placed.markers.opening[probe]
    wanted = _base(placed, probe, REFERENCE, size, at + size * from_end)
    while allele < placed.markers.closing[probe]:
        length, following = allele_after(placed.markers.text, allele)
        if _base(placed, probe, allele, length, at + length * from_end) != wanted:
            return False
        allele = following
    return True


@kernel(grain=2048)
def _normalise(probe: int, placed: Placed, variants: Variants) -> None:
    markers, site = placed.markers, placed.verdicts.best.position[probe]
    opening, closing = markers.opening[probe], markers.closing[probe]
    variants.position[probe], variants.swapped[probe], variants.respelled[probe] = site + 1, NO, False
    variants.palindromic[probe] = (
        markers.alleles[probe] == 2
        and closing - opening == 4
        and code_of(markers.text[opening + 1]) + code_of(markers.text[opening + 3]) == 3
    )
    if placed.verdicts.outcome[probe] > BY_CHROMOSOME:
        return
    allele, shortest, swapped, varies = opening, placed.verdicts.best.size[probe], NEITHER, False
    longest, has_empty = 0, False
    while allele < closing:
        length, following = allele_after(markers.text, allele)
        if _equal(placed, probe, allele, REFERENCE):
            swapped = min(swapped, NO if allele == opening else YES)
        else:
            varies = True
        allele, shortest = following, min(shortest, length)
        longest, has_empty = max(longest, length), has_empty or length == 0

    trim = 0 if site + shortest else -1  # at a contig's start, the base after an empty allele anchors it
    while varies and site + shortest - trim > 1 and _all_share(placed, probe, -1 - trim, 1):
        trim += 1
    start = min(0, shortest - trim - 1)
    while varies and start + 1 < shortest - trim and _all_share(placed, probe, start, 0):
        start += 1
    variants.position[probe], variants.swapped[probe] = site + start + 1, swapped
    variants.start[probe], variants.trim[probe] = start, trim
    shifted = not has_empty and (start != 0 or trim != 0)  # a `-` has no anchor base that could change
    variants.respelled[probe] = longest > 1 and (shifted or placed.verdicts.best.reverse[probe] != 0)


def normalise(backend: Backend, placed: Placed) -> Variants:
    variants = backend.table(Variants, len(placed.verdicts.outcome))
    _normalise(backend, len(variants.position), placed, variants)
    return variants


@portable
def put_allele(data: Bytes, cursor: int, placed: Placed, variants: Variants, probe: int, allele: int) -> int:
    length = _length(placed, probe, allele)
    for at in range(variants.start[probe], length - variants.trim[probe]):
        cursor = put_byte(data, cursor, letter_of(_base(placed, probe, allele, length, at)))
    return cursor


@portable
def put_alternatives(data: Bytes, cursor: int, placed: Placed, variants: Variants, probe: int) -> int:
    """Write each allele that is neither the reference's nor an earlier one."""
    markers, begun = placed.markers, cursor
    allele = markers.opening[probe]
    while allele < markers.closing[probe]:
        earlier = REFERENCE
        while earlier < allele and not _equal(placed, probe, allele, earlier):
            earlier = markers.opening[probe] if earlier == REFERENCE else allele_after(markers.text, earlier)[1]
        if earlier == allele:
            cursor = put_byte(data, cursor, _COMMA) if cursor > begun else cursor
            cursor = put_allele(data, cursor, placed, variants, probe, allele)
        allele = allele_after(markers.text, allele)[1]
    return cursor if cursor > begun else put_byte(data, cursor, _POINT)
