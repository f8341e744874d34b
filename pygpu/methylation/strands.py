"""Find each read's original strand (OT and CTOT are top; OB and CTOB are bottom) and its number in the pair."""

import re
from collections.abc import Iterable, Iterator

from pygpu.errors import InputError
from pygpu.formats import bam
from pygpu.formats.bam.records import BamBatch, prefetch_head
from pygpu.formats.bam.tags import letter_tag
from pygpu.pileup.filters import FATES, PileupReads, ReadFilters, describe_read
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel

_NO_STRAND = len(FATES)  # one more fate, which is an error
# On a complementary strand, Bismark flags each mate as the other, and a single read as if it ran the other way.
_STANDARD, _BISMARK, _BISMARK_PBAT = range(3)
_XG, _XR, _YD, _YS = map(bam.tag, ("XG", "XR", "YD", "YS"))
_CT, _GA, _FORWARD, _REVERSE, _COMPLEMENTARY = b"CGfrC"  # the first letters of their values


def flag_dialect(name: str, header: str) -> int:
    """Learn from the header how to read the flags. Refuse Bismark's output if it has not been sorted."""
    bismark = re.search(r"^@PG\t(?:.*\t)?ID:Bismark.*", header, re.MULTILINE)
    if not bismark:
        return _STANDARD
    if re.search(r"^@HD.*\tSO:(unsorted|queryname)", header, re.MULTILINE):
        raise InputError(
            f"{name} is not sorted by coordinate: Bismark writes its records in the order of the reads. "
            "Sort it with `samtools sort -o sorted.bam`, after deduplicate_bismark if you use that"
        )
    return _BISMARK_PBAT if re.search(r"\s--?pbat\b", bismark[0]) else _BISMARK


@kernel(grain=1 << 14)
def _describe(record: int, batch: BamBatch, filters: ReadFilters, dialect: int, reads: PileupReads) -> None:
    """Filter a record, take its strand from Bismark's XG tag or bwa-meth's YD, and undo Bismark's swaps of flags."""
    prefetch_head(batch, record)
    data, at = batch.data, batch.offsets[record]
    if describe_read(batch, record, filters, reads):
        strand = letter_tag(data, at, _XG) or letter_tag(data, at, _YD)
        reads.bottom[record] = bottom = (strand == _GA) | (strand == _REVERSE)
        if not bottom and strand != _CT and strand != _FORWARD:
            reads.fate[record] = _NO_STRAND
        if dialect != _STANDARD and not batch.fields.flag[record] & bam.PAIRED:
            reads.reverse[record] ^= letter_tag(data, at, _XR) == _GA
        elif dialect == _BISMARK_PBAT or (dialect == _BISMARK and letter_tag(data, at, _YS) == _COMPLEMENTARY):
            reads.second[record] ^= 1


def describe_reads(
    backend: Backend, name: str, batches: Iterable[BamBatch], filters: ReadFilters, dialect: int, fates: Int64s
) -> Iterator[tuple[BamBatch, PileupReads]]:
    """On the way, count the records of each fate in `fates`, which is on the host."""
    for batch in batches:
        reads = backend.table(PileupReads, batch.size)
        _describe(backend, batch.size, batch, filters, dialect, reads)
        tally = backend.tally(reads.fate, _NO_STRAND + 1)
        if tally[_NO_STRAND]:
            record = batch.before + int(backend.find(reads.fate, _NO_STRAND)[0])
            raise InputError(
                f"{name}: record {record + 1:,} does not name its bisulfite strand: expected the tag XG (CT or GA) or "
                "YD (f or r). Map the reads with `pygpu map --bisulfite`, Bismark or bwa-meth"
            )
        fates += tally[:_NO_STRAND]
        yield batch, reads
