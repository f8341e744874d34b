"""Reduced representation bisulfite sequencing (RRBS), whose reads start where a restriction enzyme cuts.

Candidates that start a fragment of a size that was selected are favoured. End repair fills in the overhang with bases
that say nothing of the sample's methylation, so those are soft-clipped.
"""

import re
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import AlignedBatch
from pygpu.errors import UsageError, check_range
from pygpu.formats import bam
from pygpu.formats.bases import LETTERS, word_at
from pygpu.mapping.short.candidates import CandidateSearch
from pygpu.mapping.short.hit_keys import diagonal_of, strand_of
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import shift_right
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

LONGEST_FRAGMENT = 1000  # so that a search for the next site stays within the padding
_OVERRUN = 6  # bases of adapter that an alignment may take in by chance


@dataclass(frozen=True)
class Rrbs:
    """The enzyme's site, with a dash where it cuts the top strand, and the sizes of the fragments that were kept."""

    site: str = "C-CGG"
    _: KW_ONLY
    shortest: int = 40
    longest: int = 220

    def __post_init__(self) -> None:
        bases = self.site.upper().replace("-", "")
        mirrored = bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]
        if not re.fullmatch("[ACGT]*-[ACGT]*", self.site.upper()) or not 4 <= len(bases) <= 8 or bases != mirrored:
            expected = "a palindromic site of 4 to 8 bases with a dash at the cut, such as C-CGG"
            raise UsageError(f"expected {expected}; found {self.site!r}")
        check_range("rrbs_sizes", self.shortest, 1, LONGEST_FRAGMENT)
        check_range("rrbs_sizes", self.longest, self.shortest, LONGEST_FRAGMENT)


class _Digest(NamedTuple):
    site: int  # its bases' 4-bit codes, with the first in the highest bits
    length: int
    cut: int  # bases of the site before the top strand's cut, and after the bottom strand's
    shortest: int
    longest: int


def _digest(rrbs: Rrbs) -> _Digest:
    codes = "".join(str(LETTERS.index(base)) for base in rrbs.site.upper().replace("-", ""))
    return _Digest(int(codes, 16), len(codes), rrbs.site.index("-"), rrbs.shortest, rrbs.longest)


@portable
def _is_site(words: Int64s, position: int, digest: _Digest) -> bool:
    return shift_right(word_at(words, position), 64 - 4 * digest.length) == digest.site


@kernel()
def _favour(row: int, search: CandidateSearch, digest: _Digest, favoured: Bytes) -> None:
    """If the read's 5' end is at a cut, walk along its strand to the next site, which gives the fragment's size."""
    strand, words = strand_of(search.candidates.hit[row]), search.genome.words
    site, step, size = diagonal_of(search.candidates.hit[row]) - digest.cut, 1, 0
    if strand & 1:
        site, step = site + search.strands.length[strand >> 1] + 2 * digest.cut - digest.length, -1
    if _is_site(words, site, digest):
        size = 1
        while size <= digest.longest and not _is_site(words, site + step * size, digest):
            size += 1
    favoured[row] = digest.shortest <= size <= digest.longest


def favour_fragments(backend: Backend, search: CandidateSearch, rrbs: Rrbs) -> CandidateSearch:
    """Favour the candidates that start a fragment of a size that was kept."""
    favoured = backend.empty(len(search.candidates.hit), np.uint8)
    _favour(backend, len(favoured), search, _digest(rrbs), favoured)
    return search._replace(favoured=favoured)


@kernel()
def _clip(record: int, batch: AlignedBatch, digest: _Digest) -> None:
    """Soft-clip the filled-in bases and whatever follows them, so that the CIGAR still ends in a match.

    They are the last of the original strand: on the right of the top one (OT), and on the left of the bottom one (OB).
    """
    is_ob, excess = batch.original_strand[record], 0  # the reference bases to clip
    if batch.contig[record] < 0:
        return
    for beyond in range(1, digest.length - 2 * digest.cut + _OVERRUN + 1):
        site = batch.reference_end[record] - beyond - digest.cut
        if is_ob:
            site = batch.reference_start[record] + beyond + digest.cut - digest.length
        excess = beyond if _is_site(batch.genome.words, site, digest) else excess
    if excess >= batch.reference_end[record] - batch.reference_start[record]:
        return

    number, step = (batch.cigar_start[record], 1) if is_ob else (batch.cigar_end[record] - 1, -1)
    in_reference = in_query = 0
    while in_reference < excess or (batch.cigar[number] & 15) != bam.MATCH:
        kind = batch.cigar[number] & 15
        in_reference, in_query = in_reference + (kind != bam.INSERTION), in_query + (kind != bam.DELETION)
        batch.cigar[number] -= 1 << 4
        number += step * ((batch.cigar[number] >> 4) == 0)
    if is_ob:
        batch.reference_start[record] += in_reference
        batch.query_start[record] += in_query
        batch.cigar_start[record] = number
    else:
        batch.reference_end[record] -= in_reference
        batch.query_end[record] -= in_query
        batch.cigar_end[record] = number + 1


def clip_filled_in(backend: Backend, batch: AlignedBatch, rrbs: Rrbs) -> None:
    digest = _digest(rrbs)
    if 2 * digest.cut < digest.length:  # only a 5' overhang is filled in
        _clip(backend, len(batch.read), batch, digest)
