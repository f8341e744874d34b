"""Decide which records count, and find each one's original strand and its number in the pair."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.bam.boundaries import LENGTH_AT, QUALITY_AT, get_int32
from pygpu.formats.bam.records import QUERY_KINDS, BamBatch, operation_of
from pygpu.formats.bam.tags import letter_tag
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

FATES = "counted", "unmapped", "duplicate", "other_flags", "low_mapq", "no_sequence"
COUNTED, _UNMAPPED, _DUPLICATE, _OTHER_FLAGS, _LOW_MAPQ, _NO_SEQUENCE, _NO_STRAND = range(len(FATES) + 1)
CYCLE_KINDS = QUERY_KINDS | (1 << bam.HARD_CLIP)  # the kinds of CIGAR operation whose bases were sequenced
# On a complementary strand, Bismark flags each mate as the other, and a single read as if it ran the other way.
_STANDARD, _BISMARK, _BISMARK_PBAT = range(3)
_XG, _XR, _YD, _YS = map(bam.tag, ("XG", "XR", "YD", "YS"))
_CT, _GA, _FORWARD, _REVERSE, _COMPLEMENTARY = b"CGfrC"  # the first letters of their values


class Rules(NamedTuple):
    min_mapq: int
    min_base_quality: int
    exclude_flags: int
    ignore: int
    ignore_r2: int
    ignore_3prime: int
    ignore_3prime_r2: int
    overlaps_once: bool
    opposite: bool  # the bases opposite the other strand's cytosines count too, to find variants


class Reads(NamedTuple):
    """By record. All but the first two are set only for those that count."""

    fate: Bytes
    end: Int64s  # on the axis, and perhaps beyond the contig's; the start, if it does not count
    bottom: Bytes  # it tells of the cytosines that are G in the reference
    second: Bytes  # it is read 2
    reverse: Bytes  # its first cycle is on the right


def flag_dialect(name: str, header: str) -> int:
    """Refuse a file as Bismark wrote it, and learn from the header how to read the flags."""
    bismark = re.search(r"^@PG\t(?:.*\t)?ID:Bismark.*", header, re.MULTILINE)
    if not bismark:
        return _STANDARD
    if re.search(r"^@HD.*\tSO:(unsorted|queryname)", header, re.MULTILINE):
        raise InputError(
            f"{name} is not sorted by coordinate: Bismark writes its records in the order of the reads. "
            "Sort it with `samtools sort -o sorted.bam`, after deduplicate_bismark if you use that"
        )
    return _BISMARK_PBAT if re.search(r"\s--?pbat\b", bismark[0]) else _BISMARK


@portable
def extent(batch: BamBatch, record: int, kinds: int) -> int:
    total = 0
    for number in range(batch.fields.operations[record]):
        kind, length = operation_of(batch, record, number)
        total += length * ((kinds >> kind) & 1)
    return total


@portable
def _fate(batch: BamBatch, record: int, rules: Rules) -> int:
    at, flag = batch.offsets[record], batch.fields.flag[record]
    if flag & bam.UNMAPPED:
        return _UNMAPPED
    if flag & rules.exclude_flags:
        return _DUPLICATE if (flag & rules.exclude_flags) == bam.DUPLICATE else _OTHER_FLAGS
    if batch.data[at + QUALITY_AT] < rules.min_mapq:
        return _LOW_MAPQ
    return COUNTED if get_int32(batch.data, at + LENGTH_AT) and batch.fields.operations[record] else _NO_SEQUENCE


@kernel(grain=2048)
def _describe(record: int, batch: BamBatch, rules: Rules, dialect: int, reads: Reads) -> None:
    data, at, flag = batch.data, batch.offsets[record], batch.fields.flag[record]
    reads.fate[record], reads.end[record] = _fate(batch, record, rules), batch.fields.start[record]
    if reads.fate[record] == COUNTED:
        strand = letter_tag(data, at, _XG) or letter_tag(data, at, _YD)
        bottom = (strand == _GA) | (strand == _REVERSE)
        if not bottom and strand != _CT and strand != _FORWARD:
            reads.fate[record] = _NO_STRAND
        if dialect != _STANDARD and not flag & bam.PAIRED:
            flag ^= bam.REVERSE * (letter_tag(data, at, _XR) == _GA)
        elif dialect == _BISMARK_PBAT or (dialect == _BISMARK and letter_tag(data, at, _YS) == _COMPLEMENTARY):
            flag ^= bam.SECOND
        reads.second[record], reads.reverse[record] = (flag & bam.SECOND) != 0, (flag & bam.REVERSE) != 0
        reads.bottom[record] = bottom
        reads.end[record] += extent(batch, record, bam.REFERENCE_KINDS)


def describe(
    backend: Backend, name: str, batches: Iterable[BamBatch], rules: Rules, dialect: int, fates: Int64s
) -> Iterator[tuple[BamBatch, Reads]]:
    """Add to the host's `fates` on the way."""
    for batch in batches:
        reads = backend.table(Reads, batch.size)
        _describe(backend, batch.size, batch, rules, dialect, reads)
        tally = backend.tally(reads.fate, _NO_STRAND + 1)
        if tally[_NO_STRAND]:
            record = batch.before + int(backend.where(reads.fate == _NO_STRAND)[0])
            raise InputError(
                f"{name}: record {record + 1:,} does not name its bisulfite strand: expected the tag XG (CT or GA) or "
                "YD (f or r). Map the reads with `pygpu map --bisulfite`, Bismark or bwa-meth"
            )
        fates += tally[:_NO_STRAND]
        yield batch, reads
