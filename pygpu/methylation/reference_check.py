"""Refuse a reference whose bases are not those that the reads were mapped to, on the evidence of the reads.

No mapper aligns a read that differs at a third of its bases, however divergent the sample, while unrelated bases
differ at more than half even when conversion is allowed for. An MD tag, which names bases of the true reference,
also shows up a reference that is only a little different.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.bam.boundaries import get_int32
from pygpu.formats.bam.records import QUERY_KINDS, BamBatch, operation_of
from pygpu.formats.bam.tags import TEXT, find_tag
from pygpu.formats.bases import N, bam_code, base_at, code_of
from pygpu.formats.contexts import A, C, G, T
from pygpu.methylation.cytosines import Axis, Read, read_of, shown_from
from pygpu.methylation.reads import COUNTED, Reads, Rules, extent
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_VERDICTS = _UNCHECKED, _FITS, _MISMATCHED, _MASKED, _CONTRADICTED = range(5)
_PROBLEMS = {
    _MISMATCHED: "differ from it at over a third of their bases",
    _MASKED: "lie where it has N, as a hard-masked copy does",
    _CONTRADICTED: "have an MD tag that names other bases",
}
_FIRST_RECORDS, _EVERY = 64, 16  # the records that are checked: the first of each contig, and then one in so many
_LEAST_QUALITY, _LEAST_BASES, _MARGIN = 10, 20, 6
_RUN = 8  # so many mismatched reads in a row show a stretch of other bases
_MD, _ZERO, _NINE = bam.tag("MD"), *b"09"
_GAPS = (1 << bam.INSERTION) | (1 << bam.DELETION)


@portable
def _compare(batch: BamBatch, read: Read, axis: Axis) -> int:
    """Judge a read by its good, unambiguous bases, with C and T as one letter (on the bottom strand, G and A)."""
    record, data = read.record, batch.data
    alike = bam_code(G) | bam_code(A) if read.bottom else bam_code(C) | bam_code(T)
    start, offset, compared, mismatched, masked = batch.fields.start[record], 0, 0, 0, 0
    for number in range(batch.fields.operations[record]):
        kind, length = operation_of(batch, record, number)
        on_reference, in_read = (bam.REFERENCE_KINDS >> kind) & 1, (QUERY_KINDS >> kind) & 1
        for place in range(start, min(start + length * on_reference * in_read, batch.fields.limit[record])):
            index, base = offset + place - start, base_at(axis.words, place + read.shift)
            shown, expected = (shown_from(data, read, index) >> 60) & 15, bam_code(base)
            good = (data[read.qualities + index] >= _LEAST_QUALITY) & (shown != 0) & ((shown & (shown - 1)) == 0)
            compared, masked = compared + good, masked + (good & (base == N))
            mismatched += good & ((shown & (expected | (alike * ((expected & alike) != 0)))) == 0)
        start, offset = start + length * on_reference, offset + length * in_read
    most = compared // 3 + _MARGIN
    return (
        _UNCHECKED
        if compared < _LEAST_BASES
        else _MISMATCHED
        if mismatched > most
        else _MASKED
        if masked > most
        else _FITS
    )


@portable
def _contradicts(batch: BamBatch, read: Read, axis: Axis, end: int) -> bool:
    """Say whether a base that the MD tag spells out is another in the reference. bwa-meth spells them converted.

    Alignments with gaps, whose tags mappers have got wrong, and tags that do not span the alignment are passed over.
    """
    data, record = batch.data, read.record
    at = find_tag(data, batch.offsets[record], _MD)
    if not at or data[at] != TEXT or end > batch.fields.limit[record] or extent(batch, record, _GAPS):
        return False
    cytosine, thymine = (G, A) if read.bottom else (C, T)
    place, matches, found = batch.fields.start[record], 0, False
    while data[at + 1] and place + matches <= end:
        at += 1
        if _ZERO <= data[at] <= _NINE:
            matches = 10 * matches + data[at] - _ZERO
        else:
            stated, base = code_of(data[at]), base_at(axis.words, place + matches + read.shift)
            found |= stated < N and base < N and stated != base and (stated != thymine or base != cytosine)
            place, matches = place + matches + 1, 0
    return found and place + matches == end


@kernel(grain=2048)
def _check(
    record: int, batch: BamBatch, reads: Reads, rules: Rules, axis: Axis, earlier: Int64s, verdicts: Bytes
) -> None:
    """`earlier` is the start of the record that came _FIRST_RECORDS before each."""
    verdicts[record] = _UNCHECKED
    if reads.fate[record] != COUNTED:
        return
    contig = get_int32(batch.data, batch.offsets[record] + bam.CONTIG_AT)
    if (batch.before + record) % _EVERY == 0 or earlier[record] < axis.starts[contig]:
        read = read_of(batch, reads, record, rules, axis)
        verdict = _compare(batch, read, axis)
        if verdict == _FITS and _contradicts(batch, read, axis, reads.end[record]):
            verdict = _CONTRADICTED
        verdicts[record] = verdict


class ReferenceCheck:
    """The outcome is known only at the end of the file, so that it does not depend on the batches."""

    def __init__(self, backend: Backend, rules: Rules, axis: Axis) -> None:
        self._backend, self._rules, self._axis = backend, rules, axis
        self._starts = backend.to_host(axis.starts)
        self._tally = np.zeros((axis.contigs, len(_VERDICTS)), np.int64)
        self._streak = np.empty(0, np.int64)  # the places of the mismatched reads since the last other one
        self._stretch: int | None = None  # the place of the first run

    def watch(self, batches: Iterable[tuple[BamBatch, Reads]]) -> Iterator[tuple[BamBatch, Reads]]:
        backend, recent = self._backend, self._backend.to_device(np.full(_FIRST_RECORDS, -1, np.int64))
        for batch, reads in batches:
            earlier, verdicts = (
                backend.xp.concatenate([recent, batch.fields.start]),
                backend.empty(batch.size, np.uint8),
            )
            _check(backend, batch.size, batch, reads, self._rules, self._axis, earlier, verdicts)
            recent, checked = earlier[batch.size :].copy(), backend.where(verdicts)
            self._add(backend.to_host(batch.fields.start[checked]), backend.to_host(verdicts[checked]))
            yield batch, reads

    def _contig_of(self, places: Int64s | int) -> Int64s:
        return np.searchsorted(self._starts, places, side="right") - 1

    def _add(self, places: Int64s, verdicts: Bytes) -> None:
        np.add.at(self._tally, (self._contig_of(places), verdicts), 1)
        if self._stretch is None:
            others = np.flatnonzero(verdicts != _MISMATCHED) + len(self._streak)
            places, edges = np.concatenate([self._streak, places]), np.concatenate([[-1], others])
            runs = edges[np.diff(edges, append=len(places)) > _RUN] + 1
            self._streak, self._stretch = places[edges[-1] + 1 :], int(places[runs[0]]) if len(runs) else None

    def _problem(self, names: list[str]) -> str | None:
        checked, total = self._tally.sum(axis=1), int(self._tally.sum())
        for verdict, problem in _PROBLEMS.items():
            bad = self._tally[:, verdict]
            if 2 * bad.sum() > total:
                return f"{bad.sum():,} of {total:,} reads that were checked {problem}"
            wrong = (bad >= 3) & (2 * bad > checked)
            if verdict != _MISMATCHED:  # which a poor read may be, with the right reference
                wrong |= (bad >= 10) & (20 * bad >= checked)
            if wrong.any():
                contig = int(wrong.argmax())
                return f"on {names[contig]}, {bad[contig]:,} of {checked[contig]:,} reads that were checked {problem}"
        if self._stretch is None:
            return None
        contig = int(self._contig_of(self._stretch))
        return f"from {names[contig]}:{self._stretch - self._starts[contig] + 1} on, the reads {_PROBLEMS[_MISMATCHED]}"

    def conclude(self, name: str, fasta: str, names: list[str]) -> None:
        if problem := self._problem(names):
            raise InputError(
                f"{name} was made against another reference: {fasta} has its contigs' names and lengths, "
                f"but {problem}. Give the FASTA that it was mapped to"
            )
