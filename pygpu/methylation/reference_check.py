"""Refuse a reference whose bases are not those that the reads were mapped to, on the evidence of the reads.

No mapper aligns a read that differs at a third of its bases, however divergent the sample, while unrelated bases
differ at more than half even when conversion is allowed for. An MD tag, which names bases of the true reference,
also shows up a reference that is only a little different.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.ascii import NINE, ZERO
from pygpu.formats.bam.records import BamBatch
from pygpu.formats.bam.tags import TEXT, find_tag
from pygpu.formats.bases import A, C, G, N, T, bam_code, base_at, code_of
from pygpu.methylation.cytosines import BisulfiteRead, CallRules, read_of
from pygpu.pileup.axis import ReferenceAxis
from pygpu.pileup.bases import base_quality, read_base
from pygpu.pileup.cigar import before_cigar, cigar_length, index_at, next_operation
from pygpu.pileup.filters import COUNTED, PileupReads
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

_OUTCOMES = _UNCHECKED, _FITS, _MISMATCHED, _MASKED, _CONTRADICTED = range(5)
_PROBLEMS = {
    _MISMATCHED: "differ from it at over a third of their bases",
    _MASKED: "lie where it has N, as a hard-masked copy does",
    _CONTRADICTED: "have an MD tag that names other bases",
}
_FIRST_RECORDS, _EVERY = 64, 16  # the records that are checked: the first of each contig, and then one in so many
_LEAST_QUALITY, _LEAST_BASES, _MARGIN = 10, 20, 6
_LEAST_STREAK = 8  # so many mismatched reads in a row show that a part of a contig differs
_MD = bam.tag("MD")
_GAPS = (1 << bam.INSERTION) | (1 << bam.DELETION)


@portable
def _compare(batch: BamBatch, read: BisulfiteRead, axis: ReferenceAxis) -> int:
    """Judge a read by its good, unambiguous bases, with C and T as one letter (on the bottom strand, G and A)."""
    record, data = read.record, batch.data
    alike = bam_code(G) | bam_code(A) if read.bottom else bam_code(C) | bam_code(T)
    operation, compared, mismatched, masked = before_cigar(batch, record), 0, 0, 0
    for _ in range(batch.fields.operations[record]):
        operation = next_operation(batch, record, operation)
        for position in range(operation.start, operation.aligned_end):
            index, base = index_at(operation, position), base_at(axis.words, position + read.shift)
            shown, expected = read_base(data, read.bases, index), bam_code(base)
            unambiguous = (shown != 0) & ((shown & (shown - 1)) == 0)
            good = (base_quality(data, read.bases, index) >= _LEAST_QUALITY) & unambiguous
            compared, masked = compared + good, masked + (good & (base == N))
            mismatched += good & ((shown & (expected | (alike * ((expected & alike) != 0)))) == 0)
    if compared < _LEAST_BASES:
        return _UNCHECKED
    most = compared // 3 + _MARGIN
    return _MISMATCHED if mismatched > most else _MASKED if masked > most else _FITS


@portable
def _contradicts(batch: BamBatch, read: BisulfiteRead, axis: ReferenceAxis, end: int) -> bool:
    """Say whether a base that the MD tag spells out is another in the reference. bwa-meth spells them converted.

    Alignments with gaps, whose tags mappers have got wrong, and tags that do not span the alignment are passed over.
    """
    data, record = batch.data, read.record
    at = find_tag(data, batch.offsets[record], _MD)
    if not at or data[at] != TEXT or end > batch.fields.limit[record] or cigar_length(batch, record, _GAPS):
        return False
    cytosine, thymine = (G, A) if read.bottom else (C, T)
    position, matches, found = batch.fields.start[record], 0, False
    while data[at + 1] and position + matches <= end:
        at += 1
        if ZERO <= data[at] <= NINE:
            matches = 10 * matches + data[at] - ZERO
        else:
            stated, base = code_of(data[at]), base_at(axis.words, position + matches + read.shift)
            found |= stated < N and base < N and stated != base and (stated != thymine or base != cytosine)
            position, matches = position + matches + 1, 0
    return found and position + matches == end


@kernel(grain=1 << 14)
def _check(
    record: int,
    batch: BamBatch,
    reads: PileupReads,
    rules: CallRules,
    axis: ReferenceAxis,
    earlier: Int64s,
    outcomes: Bytes,
) -> None:
    """Judge a record, if it is among those checked. `earlier` has the start of the one _FIRST_RECORDS before each."""
    outcomes[record] = _UNCHECKED
    if reads.fate[record] != COUNTED:
        return
    contig = bam.get_int32(batch.data, batch.offsets[record] + bam.CONTIG_AT)
    if (batch.before + record) % _EVERY == 0 or earlier[record] < axis.starts[contig]:
        read = read_of(batch, reads, record, rules, axis)
        outcome = _compare(batch, read, axis)
        if outcome == _FITS and _contradicts(batch, read, axis, reads.end[record]):
            outcome = _CONTRADICTED
        outcomes[record] = outcome


class ReferenceCheck:
    """The result is known only at the end of the file, so that it does not depend on the batches."""

    def __init__(self, backend: Backend, rules: CallRules, axis: ReferenceAxis) -> None:
        self._backend, self._rules, self._axis = backend, rules, axis
        self._starts = backend.to_host(axis.starts)
        self._tally = np.zeros((axis.contigs, len(_OUTCOMES)), np.int64)
        self._streak = np.empty(0, np.int64)  # the positions of the mismatched reads since the last other one
        self._differs_from: int | None = None  # where the first streak of _LEAST_STREAK starts

    def watch(self, batches: Iterable[tuple[BamBatch, PileupReads]]) -> Iterator[tuple[BamBatch, PileupReads]]:
        backend, recent = self._backend, self._backend.to_device(np.full(_FIRST_RECORDS, -1, np.int64))
        for batch, reads in batches:
            earlier = backend.join([recent, batch.fields.start])
            outcomes = backend.empty(batch.size, np.uint8)
            _check(backend, batch.size, batch, reads, self._rules, self._axis, earlier, outcomes)
            recent, checked = backend.copy(earlier[batch.size :]), backend.where(outcomes)
            self._add(*(backend.to_host(backend.take(column, checked)) for column in (batch.fields.start, outcomes)))
            yield batch, reads

    def _contig_of(self, positions: Int64s | int) -> Int64s:
        return np.searchsorted(self._starts, positions, side="right") - 1

    def _add(self, positions: Int64s, outcomes: Bytes) -> None:
        np.add.at(self._tally.ravel(), self._contig_of(positions) * len(_OUTCOMES) + outcomes, 1)
        if self._differs_from is None:
            others = np.flatnonzero(outcomes != _MISMATCHED) + len(self._streak)
            positions, edges = np.concatenate([self._streak, positions]), np.concatenate([[-1], others])
            streaks = edges[np.diff(edges, append=len(positions)) > _LEAST_STREAK] + 1
            self._streak = positions[edges[-1] + 1 :]
            self._differs_from = int(positions[streaks[0]]) if len(streaks) else None

    def _problem(self, names: list[str]) -> str | None:
        checked, total = self._tally.sum(axis=1), int(self._tally.sum())
        for outcome, problem in _PROBLEMS.items():
            bad = self._tally[:, outcome]
            if 2 * bad.sum() > total:
                return f"{bad.sum():,} of {total:,} reads that were checked {problem}"
            wrong = (bad >= 3) & (2 * bad > checked)
            if outcome != _MISMATCHED:  # which a poor read may be, with the right reference
                wrong |= (bad >= 10) & (20 * bad >= checked)
            if wrong.any():
                contig = int(wrong.argmax())
                return f"on {names[contig]}, {bad[contig]:,} of {checked[contig]:,} reads that were checked {problem}"
        if self._differs_from is None:
            return None
        contig = int(self._contig_of(self._differs_from))
        position = self._differs_from - self._starts[contig] + 1
        return f"from {names[contig]}:{position} on, the reads {_PROBLEMS[_MISMATCHED]}"

    def conclude(self, name: str, fasta: str, names: list[str]) -> None:
        if problem := self._problem(names):
            raise InputError(
                f"{name} was made against another reference: {fasta} has its contigs' names and lengths, "
                f"but {problem}. Give the FASTA that it was mapped to"
            )
