"""Judge from a lane's first reads whether the bases that end their names are UMIs.

They could be a sample's index, or part of a made-up name. An index is the same for reads of any sequence, where UMIs
vary. Copies of one read count once, so a deep or sorted library does not look as if it had few UMIs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import UPPER_N
from pygpu.formats.fastq.records import ReadColumns
from pygpu.reads.batch import ReadBatch
from pygpu.reads.tagging.encoded_tags import hash_onto
from pygpu.reads.tagging.titles import ILLUMINA_NAME, LIKELY_NAME, NOWHERE, title_ends, title_umi
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel

_FOUND, _AFTER_ILLUMINA_NAME, _HAS_N = 1, 2, 4
_BASES_COMPARED = 16
_MOST_INDEXES = 4  # of one sample, as in 10x Genomics' kits. Illumina's name has a field for a UMI: there, only one
_INDEX_SHARE = 0.75  # of the reads have their index without an error, at least
_FEWEST_FOR_SHARES, _FEWEST_IN_UMI_FIELD = 50, 10  # different reads; with fewer, only a constant is an index


class _Suffixes(NamedTuple):
    """A row for each template."""

    kind: Bytes  # 0, or _FOUND with other bits
    suffix: Int64s  # a hash
    with_bases: Int64s  # a hash of that and the read's first bases


@kernel()
def _find_suffix(template: int, text: Bytes, reads: ReadColumns, paired: bool, found: _Suffixes) -> None:
    read = template << paired
    name_end, end = title_ends(text, reads, read)
    _, umi, umi_end, is_illumina = title_umi(text, reads.name[read], name_end, end, LIKELY_NAME)
    kind = _FOUND | (_AFTER_ILLUMINA_NAME * int(is_illumina)) if umi < umi_end else 0
    for place in range(umi, umi_end):
        kind |= _HAS_N * int(text[place] == UPPER_N)
    hashed, bases = hash_onto(0, text, umi, umi_end), reads.bases[read]
    found.kind[template], found.suffix[template] = kind, hashed
    found.with_bases[template] = hash_onto(hashed, text, bases, bases + min(reads.length[read], _BASES_COMPARED))


def _suffixes(backend: Backend, batch: ReadBatch) -> list[Bytes | Int64s]:
    found = backend.table(_Suffixes, batch.templates)
    _find_suffix(backend, batch.templates, batch.text, batch.reads, batch.paired, found)
    return [backend.to_host(column) for column in (found.kind, found.suffix, found.with_bases)]


def _is_index(counts: Int64s, in_umi_field: bool) -> bool:
    """`counts` are of the different reads that have each suffix, in rising order."""
    if counts.sum() >= _FEWEST_FOR_SHARES:
        return bool(counts[-(1 if in_umi_field else _MOST_INDEXES) :].sum() >= _INDEX_SHARE * counts.sum())
    return len(counts) == 1 and (not in_umi_field or counts[0] >= _FEWEST_IN_UMI_FIELD)


def choose_umi_place(backend: Backend, first_reads: Sequence[ReadBatch]) -> int:
    """Return where the lane's names have UMIs, which is NOWHERE if they have an index in that place.

    If few of these reads have one, a later read's is still taken after an Illumina name, as where lanes were joined.
    """
    columns = zip(*(_suffixes(backend, batch) for batch in first_reads), strict=True)
    kinds, suffixes, with_bases = map(np.concatenate, columns)
    found = kinds != 0
    whole = np.flatnonzero(found & (kinds & _HAS_N == 0))
    different = whole[np.unique(with_bases[whole], return_index=True)[1]]
    counts = np.sort(np.unique(suffixes[different], return_counts=True)[1])
    if len(found) > 1 and _is_index(counts, bool((kinds[found] & _AFTER_ILLUMINA_NAME).all())):
        return NOWHERE
    return LIKELY_NAME if 2 * found.sum() >= len(found) else ILLUMINA_NAME
