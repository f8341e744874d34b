"""Recognise a chromosome under its other names, and join the mitochondrion's ends."""

import functools
import re
from collections.abc import Callable, Sequence

from pygpu.formats.bases import PER_WORD, base_at
from pygpu.formats.fasta import Genome, Reference
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Int64s, kernel

_OVERHANG = 256  # more than a flank, and far less than the padding between contigs
_MITOCHONDRION = "mt"
_SYNONYMS = {"m": _MITOCHONDRION, "mito": _MITOCHONDRION, "nc_012920.1": _MITOCHONDRION}
# PLINK's and the chip makers' codes. They count only if no contig has that name, as 23 to 26 do in cattle.
_CODES = {"23": "x", "24": "y", "25": "x", "26": _MITOCHONDRION, "xy": "x", "par1": "x", "par2": "x"}


def _plain(name: str) -> str:
    name = name.casefold().removeprefix("chr").removesuffix(".0").lstrip("0")  # pandas writes 1 as 1.0 beside a blank
    if human := re.fullmatch(r"nc_0000(?:0([1-9])|(1\d|2[0-4]))\.\d+", name):  # RefSeq's
        name = human[1] or _CODES.get(human[2], human[2])
    return _SYNONYMS.get(name, name)


def contig_finder(names: Sequence[str]) -> Callable[[str], int]:
    """Return a function that gives a chromosome's contig, or -1."""
    exact = {name: contig for contig, name in enumerate(names)}
    plain = {_plain(name): contig for name, contig in exact.items() if _plain(name)}
    plain = {code: plain.get(name, -1) for code, name in _CODES.items()} | plain
    return functools.cache(lambda name: exact.get(name, plain.get(_plain(name), -1)))


@kernel()
def _wrap(item: int, words: Int64s, start: int, end: int) -> None:
    """One item does it all, since neighbouring bases share a word."""
    for step in range(_OVERHANG):
        for target, source in (end + step, start + step), (start - 1 - step, end - 1 - step):
            shift = 4 * (PER_WORD - 1 - (target & 15))
            words[target >> 4] ^= (base_at(words, target) ^ base_at(words, source)) << shift


def close_circle(backend: Backend, reference: Reference) -> Genome:
    """Continue the mitochondrion into the padding on both sides, in place. Return a genome that has it that long.

    Call it after indexing: seeds must lie within the contig.
    """
    genome, contig = reference.genome, contig_finder(reference.names)(_MITOCHONDRION)
    if contig < 0 or reference.lengths[contig] < 2 * _OVERHANG:
        return genome
    starts, ends = (backend.to_host(edges).copy() for edges in (genome.starts, genome.ends))
    _wrap(backend, 1, genome.words, starts[contig], ends[contig])
    starts[contig] -= _OVERHANG
    ends[contig] += _OVERHANG
    return genome._replace(starts=backend.to_device(starts), ends=backend.to_device(ends))
