"""Count a run's records by what their flags do not tell: MAPQ, insert size, and mates on other contigs."""

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam.boundaries import MATE_CONTIG_AT, QUALITY_AT, get_int32
from pygpu.formats.byte_cursor import get_bytes
from pygpu.mapping.short.insert_size import LONGEST_INSERT
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel
from pygpu.sorting.buffer import Records

# Histograms of mapped primary records. SPLIT_MAPQ is of those whose mate is on another contig.
MAPQ, SPLIT_MAPQ, INSERT, TALLIES = range(4)
FAILED_MAPQ = 256  # is added in SPLIT_MAPQ for a read that failed the filters
VALUES = 2 * LONGEST_INSERT  # a proper pair's TLEN can exceed its insert by its deletions; the last is for no value


@kernel()
def _bin(record: int, data: Bytes, starts: Int64s, bins: Int32s) -> None:
    at, none = starts[record], VALUES - 1
    flag, quality, size = (
        get_bytes(data, at + bam.FLAG_AT, 2),
        data[at + QUALITY_AT],
        get_int32(data, at + bam.TEMPLATE_LENGTH_AT),
    )
    counts = not flag & (bam.UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY)
    apart = get_int32(data, at + bam.CONTIG_AT) != get_int32(data, at + MATE_CONTIG_AT)
    split = counts and (flag & (bam.PAIRED | bam.MATE_UNMAPPED)) == bam.PAIRED and apart
    proper = counts and (flag & (bam.PROPER_PAIR | bam.FIRST)) == (bam.PROPER_PAIR | bam.FIRST)
    bins[record * TALLIES + MAPQ] = MAPQ * VALUES + (quality if counts else none)
    failed = FAILED_MAPQ if flag & bam.QC_FAIL else 0
    bins[record * TALLIES + SPLIT_MAPQ] = SPLIT_MAPQ * VALUES + (quality + failed if split else none)
    bins[record * TALLIES + INSERT] = INSERT * VALUES + (min(abs(size), none - 1) if proper else none)


def no_tallies() -> Int64s:
    return np.zeros((TALLIES, VALUES - 1), np.int64)


def tally_records(backend: Backend, records: Records) -> Int64s:
    bins = backend.empty(len(records.size) * TALLIES, np.int32)
    _bin(backend, len(records.size), records.data, backend.offsets(records.size)[0], bins)
    return backend.tally(bins, TALLIES * VALUES).reshape(TALLIES, VALUES)[:, :-1]
