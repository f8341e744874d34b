"""Reduced representation: reads start where an enzyme cuts, and end repair has filled in the overhang."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from pygpu.errors import UsageError, check_range
from pygpu.formats import bam
from pygpu.formats.bases import LETTERS, word_at
from pygpu.mapping.mapped import Mapped
from pygpu.mapping.short.candidates import Search
from pygpu.mapping.short.hits import diagonal_of, strand_of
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
    site: int  # its codes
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
def _favour(row: int, search: Search, digest: _Digest, favoured: Bytes) -> None:
    strand, words = strand_of(search.candidates.hit[row]), search.genome.words
    site, step, size = diagonal_of(search.candidates.hit[row]) - digest.cut, 1, 0
    if strand & 1:
        site, step = site + search.strands.length[strand >> 1] + 2 * digest.cut - digest.length, -1
    if _is_site(words, site, digest):
        size = 1
        while size <= digest.longest and not _is_site(words, site + step * size, digest):
            size += 1
    favoured[row] = digest.shortest <= size <= digest.longest


def favour_fragments(backend: Backend, search: Search, rrbs: Rrbs) -> Search:
    """Favour the candidates that start a fragment of a size that was kept."""
    favoured = backend.empty(len(search.candidates.hit), np.uint8)
    _favour(backend, len(favoured), search, _digest(rrbs), favoured)
    return search._replace(favoured=favoured)


@kernel()
def _clip(record: int, mapped: Mapped, digest: _Digest) -> None:
    """The filled-in bases are the original strand's last: on the right of a top strand, on the left of a bottom one."""
    alignments, bottom, excess = mapped.alignments, mapped.bottom[record], 0
    if mapped.contig[record] < 0:
        return
    for beyond in range(1, digest.length - 2 * digest.cut + _OVERRUN + 1):
        site = alignments.stop[record] - beyond - digest.cut
        if bottom:
            site = alignments.position[record] + beyond + digest.cut - digest.length
        excess = beyond if _is_site(mapped.genome.words, site, digest) else excess

    number, step = (alignments.first_operation[record], 1) if bottom else (alignments.last_operation[record] - 1, -1)
    in_genome = in_read = 0
    while in_genome < excess or (mapped.cigar[number] & 15) != bam.MATCH:
        kind = mapped.cigar[number] & 15
        in_genome, in_read = in_genome + (kind != bam.INSERTION), in_read + (kind != bam.DELETION)
        mapped.cigar[number] -= 1 << 4
        number += step * ((mapped.cigar[number] >> 4) == 0)
    if bottom:
        alignments.position[record] += in_genome
        alignments.start[record] += in_read
        alignments.first_operation[record] = number
    else:
        alignments.stop[record] -= in_genome
        alignments.end[record] -= in_read
        alignments.last_operation[record] = number + 1


def clip_filled_in(backend: Backend, mapped: Mapped, rrbs: Rrbs) -> None:
    digest = _digest(rrbs)
    if 2 * digest.cut < digest.length:
        _clip(backend, len(mapped.contig), mapped, digest)
