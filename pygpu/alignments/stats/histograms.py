"""Histograms of a batch's records: of their flags, MAPQ and insert sizes."""

import numpy as np

from pygpu.alignments.batch import AlignedBatch, mate_record, sam_flag, template_length
from pygpu.formats import bam
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s, kernel

# The histograms of mapped primary records. Shards store them, so their order and their length are a file format.
MAPQ, MAPQ_OF_MATES_APART, INSERT_SIZE, _HISTOGRAMS = range(4)  # apart: on different contigs
FAILED_OFFSET = 256  # is added in MAPQ_OF_MATES_APART for a read that failed the filters
_BINS = 10_000
_UNCOUNTED = _BINS - 1  # the bin of a record that a histogram leaves out
# The proper pairs that INSERT_SIZE has no bin for are counted in [orientation, size // JUMP_BIN].
INWARD, OUTWARD = range(2)
LONGEST_INSERT, JUMP_BIN = 100_000, 20  # bases; the first is of a proper pair, whichever way it faces
_JUMP_BINS, _FIRST_JUMP_BIN = LONGEST_INSERT // JUMP_BIN, _HISTOGRAMS * _BINS


@kernel()
def _choose_bins(record: int, batch: AlignedBatch, flags: Int32s, bins: Int32s) -> None:
    """Give a record its flag, and in bins[record, histogram] its bin among those of all the histograms.

    An insert size is the TLEN of a proper pair's forward mate, which is negative if the mates face outwards.
    """
    mate = mate_record(batch, record)
    flag, mapq = sam_flag(batch, record, mate), batch.mapq[record]
    is_counted = not flag & (bam.UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY)
    is_apart = is_counted and mate >= 0 and batch.contig[record] != batch.contig[mate]
    is_proper = is_counted and (flag & (bam.PROPER_PAIR | bam.FIRST)) == (bam.PROPER_PAIR | bam.FIRST)
    apart = mapq + (FAILED_OFFSET if flag & bam.QC_FAIL else 0) if is_apart else _UNCOUNTED
    size = template_length(batch, record, mate) * (1 - 2 * batch.reverse[record]) if is_proper else 0
    insert = INSERT_SIZE * _BINS + (size if is_proper else _UNCOUNTED)
    if not 0 <= size < _UNCOUNTED:
        insert = _FIRST_JUMP_BIN + _JUMP_BINS * (OUTWARD if size < 0 else INWARD)
        insert += min(abs(size) // JUMP_BIN, _JUMP_BINS - 1)
    flags[record] = flag
    bins[record * _HISTOGRAMS + MAPQ] = MAPQ * _BINS + (mapq if is_counted else _UNCOUNTED)
    bins[record * _HISTOGRAMS + MAPQ_OF_MATES_APART] = MAPQ_OF_MATES_APART * _BINS + apart
    bins[record * _HISTOGRAMS + INSERT_SIZE] = insert


def empty_histograms() -> Int64s:
    return np.zeros((_HISTOGRAMS, _UNCOUNTED), np.int64)


def count_records(backend: Backend, batch: AlignedBatch) -> tuple[Int64s, Int64s, Int64s]:
    """Return, on the host, the number of records with each flag, counts[histogram, value], and the jumps' counts."""
    records = len(batch.read)
    flags, bins = backend.empty(records, np.int32), backend.empty(records * _HISTOGRAMS, np.int32)
    _choose_bins(backend, records, batch, flags, bins)
    histograms, jumps = np.split(backend.tally(bins, _FIRST_JUMP_BIN + 2 * _JUMP_BINS), [_FIRST_JUMP_BIN])
    return backend.tally(flags, bam.FLAGS), histograms.reshape(-1, _BINS)[:, :_UNCOUNTED], jumps.reshape(2, -1)
