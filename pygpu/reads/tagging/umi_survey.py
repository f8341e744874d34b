"""Judge from a lane's first reads whether the bases that end their names, or other bases in their titles, are UMIs.

They could be a sample's index, or part of a made-up name. An index is the same for reads of any sequence, where UMIs
vary. Copies of one read count once, so a deep or sorted library does not look as if it had few UMIs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import UPPER_N
from pygpu.formats.bases import code_of
from pygpu.formats.fastq.records import ReadColumns
from pygpu.reads.batch import ReadBatch
from pygpu.reads.tagging.encoded_tags import hash_onto
from pygpu.reads.tagging.titles import ILLUMINA_NAME, LIKELY_NAME, NOWHERE, title_ends, title_umi
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_FOUND, _AFTER_ILLUMINA_NAME, _HAS_N = 1, 2, 4
_BASES_COMPARED = 16
_BASES_IN_WORD, _LOW_BITS = 31, 0x1555555555555555  # a base takes two bits
# The bases are indexes if, among at least so many different reads, so many values make up such a share. A sample has
# four in 10x Genomics' kits, and more if libraries were joined. The smallest fixed sets of UMIs have 16 values.
_INDEX_RULES = (50, 4, 0.75), (200, 12, 0.98)
_READS_OF_INDEX = 10  # for each value, on average, where the reads are too few for those rules
_BASES_PER_ERROR, _ERROR_RARITY = 8, 3  # a misread value has one error and one more in so many, and is so much rarer


class Survey(NamedTuple):
    share: float  # of the templates, that have bases in the place
    values: int  # distinct ones, with no N
    is_index: bool

    @property
    def has_umis(self) -> bool:
        return self.share > 0 and not self.is_index


class _Suffixes(NamedTuple):
    """A row for each template."""

    kind: Bytes  # 0, or _FOUND with other bits
    length: Bytes
    suffix: Int64s  # its bases; those that the word has no room for are folded onto the first
    hashed: Int64s
    with_bases: Int64s  # a hash of that and the read's first bases


@kernel()
def _find_suffix(template: int, text: Bytes, reads: ReadColumns, paired: bool, place: int, found: _Suffixes) -> None:
    read = template << paired
    name_end, end = title_ends(text, reads, read)
    _, umi, umi_end, is_illumina = title_umi(text, reads.name[read], name_end, end, place)
    kind, suffix = _FOUND | (_AFTER_ILLUMINA_NAME * int(is_illumina)) if umi < umi_end else 0, 0
    for at in range(umi, umi_end):
        kind |= _HAS_N * int(text[at] == UPPER_N)
        suffix ^= (code_of(text[at]) & 3) << (2 * ((at - umi) % _BASES_IN_WORD))
    hashed, bases = hash_onto(0, text, umi, umi_end), reads.bases[read]
    found.kind[template], found.length[template], found.suffix[template] = kind, min(umi_end - umi, 255), suffix
    found.hashed[template] = hashed
    found.with_bases[template] = hash_onto(hashed, text, bases, bases + min(reads.length[read], _BASES_COMPARED))


def _suffixes(backend: Backend, batch: ReadBatch, place: int) -> list[Bytes | Int64s]:
    found = backend.table(_Suffixes, batch.templates)
    _find_suffix(backend, batch.templates, batch.text, batch.reads, batch.paired, place, found)
    return [backend.to_host(column) for column in found]


def _share_of_commonest(values: Int64s, counts: Int64s, how_many: int, errors: int) -> float:
    """Each takes with it the much rarer values that differ from it in at most `errors` bases."""
    left = counts.copy()
    for _ in range(how_many):
        changed = values ^ values[top := left.argmax()]
        is_near = np.bitwise_count((changed | (changed >> 1)) & _LOW_BITS) <= errors
        left[(changed == 0) | (is_near & (_ERROR_RARITY * left <= left[top]))] = 0
    return float(1 - left.sum() / counts.sum())


def _is_index(values: Int64s, counts: Int64s, length: int, in_umi_field: bool) -> bool:
    """`counts` are of the different reads that have each value. Illumina's name has a field that is meant for a UMI."""
    if rules := [(most, share) for fewest, most, share in _INDEX_RULES if counts.sum() >= fewest]:
        errors = 1 + length // _BASES_PER_ERROR
        return any(_share_of_commonest(values, counts, most, errors) >= share for most, share in rules)
    return (len(counts) == 1 and not in_umi_field) or 0 < _READS_OF_INDEX * len(counts) <= int(counts.sum())


def survey(backend: Backend, first_reads: Sequence[ReadBatch], place: int) -> Survey:
    """Describe the bases in one of the places of titles.py."""
    columns = zip(*(_suffixes(backend, batch, place) for batch in first_reads), strict=True)
    kinds, lengths, suffixes, hashes, with_bases = map(np.concatenate, columns)
    if not (found := kinds != 0).any():
        return Survey(0, 0, False)
    whole = np.flatnonzero(found & (kinds & _HAS_N == 0))
    different = whole[np.unique(with_bases[whole], return_index=True)[1]]
    _, rows, counts = np.unique(hashes[different], return_index=True, return_counts=True)
    values = suffixes[different[rows]]
    length, in_umi_field = int(np.median(lengths[found])), bool((kinds[found] & _AFTER_ILLUMINA_NAME).all())
    return Survey(float(found.mean()), len(values), len(found) > 1 and _is_index(values, counts, length, in_umi_field))


def choose_umi_place(names: Survey) -> int:
    """From the survey of LIKELY_NAME, say where the lane's names have UMIs: NOWHERE if they have an index there.

    If few of these reads have one, a later read's is still taken after an Illumina name, as where lanes were joined.
    """
    return NOWHERE if names.is_index else LIKELY_NAME if 2 * names.share >= 1 else ILLUMINA_NAME
