"""Collect the bases in one place of the titles of a lane's first reads, for `umi_evidence.py` to judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import UPPER_N
from pygpu.formats.bases import code_of
from pygpu.formats.fastq.records import ReadColumns
from pygpu.reads.batch import ReadBatch
from pygpu.reads.tagging.encoded_tags import hash_onto
from pygpu.reads.tagging.sam_text import is_letter
from pygpu.reads.tagging.titles import LIKELY_NAME, WHOLE_INDEX, title_ends, title_umi
from pygpu.reads.tagging.umi_evidence import BASES_COMPARED, BASES_IN_WORD, Suffixes, Verdict, judge
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_FOUND, _AFTER_ILLUMINA_NAME, _HAS_N = 1, 2, 4
_KIND, _LENGTH, _HASHED, _BASES, _FIRST_PART, _LAST_PART, _OTHER, _READ, _MATE, _COLUMNS = range(10)


class Survey(NamedTuple):
    share: float  # of the templates, that have bases in the place
    length: int  # the median
    values: int  # distinct ones, with no N
    verdict: Verdict

    @property
    def has_umis(self) -> bool:
        return self.share > 0 and not self.verdict.is_index


@portable
def _packed(text: Bytes, start: int, end: int) -> int:
    """Give each letter two bits, the first lowest. Those that the word has no room for are folded onto the first."""
    word = 0
    for at in range(start, end):
        word ^= (code_of(text[at]) & 3) << (2 * ((at - start) % BASES_IN_WORD))
    return word


@kernel()
def _find_suffix(template: int, text: Bytes, reads: ReadColumns, paired: bool, place: int, table: Int64s) -> None:
    """Fill in table[template, column]: its kind and length, and then the columns of `Suffixes`."""
    read, row = template << paired, template * _COLUMNS
    name_end, end = title_ends(text, reads, read)
    _, umi, umi_end, is_illumina = title_umi(text, reads.name[read], name_end, end, place)
    other_place = WHOLE_INDEX if place < WHOLE_INDEX else LIKELY_NAME
    _, other, other_end, _ = title_umi(text, reads.name[read], name_end, end, other_place)
    kind, first_end, last = _FOUND | (_AFTER_ILLUMINA_NAME * int(is_illumina)) if umi < umi_end else 0, umi_end, umi
    for at in range(umi, umi_end):
        kind |= _HAS_N * int(text[at] == UPPER_N)
        if not is_letter(text[at]):
            first_end, last = min(first_end, at), at + 1
    table[row + _KIND], table[row + _LENGTH] = kind, umi_end - umi
    table[row + _HASHED], table[row + _BASES] = hash_onto(0, text, umi, umi_end), _packed(text, umi, umi_end)
    table[row + _FIRST_PART] = _packed(text, umi, first_end)
    table[row + _LAST_PART] = _packed(text, last, umi_end) if last > umi else -1
    table[row + _OTHER] = _packed(text, other, other_end) if other < other_end else -1
    for mate in range(2):
        bases, length = reads.bases[read + mate * paired], reads.length[read + mate * paired]
        table[row + _READ + mate] = _packed(text, bases, bases + min(length, BASES_COMPARED))


def _table(backend: Backend, batch: ReadBatch, place: int) -> Int64s:
    table = backend.empty(batch.templates * _COLUMNS, np.int64)
    _find_suffix(backend, batch.templates, batch.text, batch.reads, batch.paired, place, table)
    return backend.to_host(table).reshape(-1, _COLUMNS)


def survey(backend: Backend, first_reads: Sequence[ReadBatch], place: int) -> Survey:
    """Describe the bases in one of the places of titles.py."""
    table = np.concatenate([_table(backend, batch, place) for batch in first_reads])
    if not len(found := table[table[:, _KIND] != 0]):
        return Survey(0, 0, 0, Verdict.TOO_FEW)
    whole = Suffixes._make(found[found[:, _KIND] & _HAS_N == 0, _HASHED:].T.copy())
    length, in_umi_field = int(np.median(found[:, _LENGTH])), bool((found[:, _KIND] & _AFTER_ILLUMINA_NAME).all())
    values, verdict = judge(whole, length, in_umi_field or len(table) == 1, first_reads[0].paired)
    return Survey(len(found) / len(table), length, values, verdict)
