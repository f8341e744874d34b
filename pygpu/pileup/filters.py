"""Read filters: which records enter a pileup, by their flags and MAPQ, as in `samtools view -F`, `--rf` and `-q`."""

from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bam.header import Header
from pygpu.formats.bam.records import BamBatch
from pygpu.pileup.cigar import cigar_length
from pygpu.run_log import warn
from pygpu.runtime.kernels import Bytes, Int64s, portable

# A record's fate is the first of these reasons that applies, or "counted". The names are keys of metrics files.
FATES = "counted", "unmapped", "duplicate", "other_flags", "low_mapq", "no_sequence"
COUNTED, _UNMAPPED, _DUPLICATE, _OTHER_FLAGS, _LOW_MAPQ, _NO_SEQUENCE = range(len(FATES))


class ReadFilters(NamedTuple):
    min_mapq: int
    exclude_flags: int  # a record must have none of these
    include_flags: int = 0  # and, unless this is 0, one of these


class PileupReads(NamedTuple):
    """By record, for a consumer that looks at bases. All but the first two are set only for records that count."""

    fate: Bytes
    end: Int64s  # of the alignment, exclusive, and perhaps beyond the contig's. Its start, if it does not count
    second: Bytes  # it is read 2
    reverse: Bytes  # its first cycle is on the right
    bottom: Bytes  # it copies the molecule's bottom strand, where the library tells (as bisulfite does); otherwise 0


@portable
def filter_record(batch: BamBatch, record: int, filters: ReadFilters) -> int:
    """Return a record's fate by its flags and MAPQ. It is "duplicate" only if no other flag excludes it."""
    flag = batch.fields.flag[record]
    if flag & bam.UNMAPPED:
        return _UNMAPPED
    if filters.include_flags and not flag & filters.include_flags:
        return _OTHER_FLAGS
    if flag & filters.exclude_flags:
        return _DUPLICATE if (flag & filters.exclude_flags) == bam.DUPLICATE else _OTHER_FLAGS
    return _LOW_MAPQ if batch.data[batch.offsets[record] + bam.MAPQ_AT] < filters.min_mapq else COUNTED


@portable
def describe_read(batch: BamBatch, record: int, filters: ReadFilters, reads: PileupReads) -> bool:
    """Fill a record's row, and say whether it counts. Besides passing the filters, it needs bases and a CIGAR."""
    fate, flag, end = filter_record(batch, record, filters), batch.fields.flag[record], batch.fields.start[record]
    if fate == COUNTED:
        if bam.get_int32(batch.data, batch.offsets[record] + bam.SEQ_LENGTH_AT) and batch.fields.operations[record]:
            reads.second[record], reads.reverse[record] = (flag & bam.SECOND) != 0, (flag & bam.REVERSE) != 0
            reads.bottom[record] = 0
            end += cigar_length(batch, record, bam.REFERENCE_KINDS)
        else:
            fate = _NO_SEQUENCE
    reads.fate[record], reads.end[record] = fate, end
    return fate == COUNTED


def warn_of_samples(name: str, header: Header) -> None:
    """Warn if the read groups of the file `name` are of several samples, since no filter tells them apart."""
    if len(samples := header.samples()) > 1:
        some = ", ".join(repr(sample[:40]) for sample in samples[:3]) + ", ..." * (len(samples) > 3)
        warn(
            f"{name} holds {len(samples):,} samples ({some}), whose reads are pooled. "
            "To keep them apart, run `samtools split` first"
        )
