"""Build a BAI or CSI index from the records as they are written, without reading the file again.

Both are the UCSC binning scheme, with a linear index of 16 kb windows (SAM specification, section 5).
"""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.formats import bam
from pygpu.formats.bam.cigar import sum_lengths
from pygpu.formats.byte_cursor import get_bytes
from pygpu.formats.gzip.bgzf import Blocks
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

WINDOW_BITS = 14
BAI_DEPTH, CSI_DEPTH = 5, 6  # levels of bins below the root
LONGEST_FOR_BAI = 1 << (WINDOW_BITS + 3 * BAI_DEPTH)
_FIELD_BITS = 18  # of a window's number
_NOWHERE = (1 << 63) - 1  # the key of a record with no contig, and the offset of a window with no record


class _RecordRuns(NamedTuple):
    """Consecutive records that have the same contig, first window and last window."""

    key: Int64s  # those three, packed by _locate
    offset: Int64s  # in the uncompressed file
    records: Int64s
    unmapped: Int64s  # of those records


_RUN_WORDS = len(_RecordRuns._fields)


@kernel()
def _locate(record: int, data: Bytes, offsets: Int64s, keys: Int64s, is_unmapped: Bytes) -> None:
    """Pack, from the highest bits: the contig, and the first and last 16 kb window."""
    at = offsets[record]
    contig, position = get_bytes(data, at + bam.CONTIG_AT, 4), get_bytes(data, at + bam.POSITION_AT, 4)
    operations = get_bytes(data, at + bam.CIGAR_COUNT_AT, 2)
    span = sum_lengths(data, at + bam.cigar_offset(data, at), operations, bam.REFERENCE_KINDS)
    first, last = position >> WINDOW_BITS, (position + max(span, 1) - 1) >> WINDOW_BITS
    key = (((contig << _FIELD_BITS) | first) << _FIELD_BITS) | last
    keys[record] = _NOWHERE if contig >> 31 else key
    is_unmapped[record] = (data[at + bam.FLAG_AT] & bam.UNMAPPED) != 0


@kernel()
def _flag_runs(record: int, keys: Int64s, starts_run: Bytes) -> None:
    starts_run[record] = record == 0 or keys[record] != keys[record - 1]


@kernel()
def _describe_run(
    run: int, firsts: Int64s, runs: int, records: int, keys: Int64s, offsets: Int64s, unmapped: Int64s, table: Int64s
) -> None:
    """Fill a row of `_RecordRuns`. `unmapped` counts those before each record."""
    first, last, at = firsts[run], firsts[run + 1] if run + 1 < runs else records, _RUN_WORDS * run
    table[at], table[at + 1] = keys[first], offsets[first]
    table[at + 2], table[at + 3] = last - first, unmapped[last] - unmapped[first]


def _first_bin(level: int) -> int:
    return ((1 << (3 * level)) - 1) // 7


def _linear_index(
    runs: _RecordRuns, contig: Int64s, first: Int64s, last: Int64s, contigs: int
) -> tuple[Int64s, Int64s]:
    """Return each contig's number of windows, and for each window the lowest offset of a record in or after it."""
    windows = np.zeros(contigs, np.int64)
    np.maximum.at(windows, contig, last + 1)
    linear, before = np.full(windows.sum(), _NOWHERE), (windows.cumsum() - windows)[contig]
    for beyond in range((last - first).max(initial=0) + 1):
        np.minimum.at(linear, before + np.minimum(first + beyond, last), runs.offset)
    return windows, np.minimum.accumulate(linear[::-1])[::-1]


def _in_key_order(parts: list[tuple[Int64s, list[NDArray[Any]]]]) -> bytes:
    """Interleave the rows of tables of 4- and 8-byte columns by each row's key. Among equals, earlier parts lead."""
    tables = [np.hstack([column[:, None].view(np.uint32) for column in columns]) for _, columns in parts]
    keys = np.concatenate([keys.repeat(table.shape[1]) for (keys, _), table in zip(parts, tables, strict=True)])
    return np.concatenate(tables, axis=None)[np.argsort(keys, kind="stable")].tobytes()


def _contig_indexes(runs: _RecordRuns, ends: Int64s, contigs: int, csi: bool) -> bytes:
    """Encode every contig's bins and, for BAI, its linear index. The runs' offsets and ends are virtual offsets."""
    depth, contig = CSI_DEPTH if csi else BAI_DEPTH, runs.key >> (2 * _FIELD_BITS)
    first, last = ((runs.key >> shift) & ((1 << _FIELD_BITS) - 1) for shift in (_FIELD_BITS, 0))
    windows, linear = _linear_index(runs, contig, first, last, contigs)
    levels_up = sum(((first >> (3 * level)) != (last >> (3 * level))).astype(np.int64) for level in range(depth))
    bins = (contig << 32) | (((1 << (3 * (depth - levels_up))) - 1) // 7 + (first >> (3 * levels_up)))
    lowest = linear[(windows.cumsum() - windows)[contig] + ((first >> (3 * levels_up)) << (3 * levels_up))]
    order = np.argsort(bins, kind="stable")
    bins, starts, stops = bins[order], runs.offset[order], ends[order]
    # Chunks of one bin that touch the same BGZF block become one.
    opens = np.flatnonzero((np.diff(bins, prepend=-1) != 0) | ((starts >> 16) > (np.roll(stops, 1) >> 16)))
    numbers, firsts, chunks = np.unique(bins[opens], return_index=True, return_counts=True)

    used, first_run = np.unique(contig, return_index=True)
    records, unmapped = (np.add.reduceat(counts, first_run) for counts in (runs.records, runs.unmapped))
    totals = (used << 32) | (_first_bin(depth + 1) + 1)  # the pseudo-bin: a contig's bounds and read counts
    numbers, chunks = np.append(numbers, totals), np.append(chunks, np.full(len(used), 2))
    lowest, every = np.append(lowest[order][opens[firsts]], 0 * used), np.arange(contigs) << 32
    parts: list[tuple[Int64s, list[NDArray[Any]]]] = [
        (every, [np.bincount(numbers >> 32, minlength=contigs).astype(np.uint32)]),
        (numbers, [numbers.astype(np.uint32), *[lowest] * csi, chunks.astype(np.uint32)]),
        (bins[opens], [starts[opens], stops[np.roll(opens, -1) - 1]]),
        (totals, [runs.offset[first_run], ends[np.roll(first_run, -1) - 1], records - unmapped, unmapped]),
    ]
    if not csi:
        parts += [
            (every | (1 << 31), [windows.astype(np.uint32)]),
            (every.repeat(windows) | (1 << 31), [linear.copy()]),
        ]
    return _in_key_order(parts)


class BamIndexer:
    def __init__(self, backend: Backend, header_bytes: int) -> None:
        self._backend, self._offset = backend, header_bytes
        self._runs = [_RecordRuns(*np.zeros((_RUN_WORDS, 0), np.int64))]

    def add(self, data: Bytes, sizes: Int32s) -> None:
        """Note the next records of a coordinate-sorted file."""
        backend, records = self._backend, len(sizes)
        offsets, size = backend.offsets(sizes)
        keys, flags = backend.empty(records, np.int64), backend.empty(records, np.uint8)
        _locate(backend, records, data, offsets, keys, flags)
        unmapped = backend.prefix_sums(flags)
        _flag_runs(backend, records, keys, flags)
        firsts = backend.where(flags)
        table = backend.empty(_RUN_WORDS * len(firsts), np.int64)
        _describe_run(backend, len(firsts), firsts, len(firsts), records, keys, offsets, unmapped, table)
        runs = _RecordRuns(*backend.to_host(table).reshape(-1, _RUN_WORDS).T)
        self._runs.append(runs._replace(offset=runs.offset + self._offset))
        self._offset += size

    def encode(self, blocks: Blocks, contigs: int, csi: bool) -> bytes:
        """Return the index. A CSI file is this, compressed as BGZF."""
        key, offset, records, unmapped = map(np.concatenate, zip(*self._runs, strict=True))
        virtual = blocks.virtual(np.append(offset, self._offset))
        placed = int(np.count_nonzero(key != _NOWHERE))
        runs = _RecordRuns(key[:placed], virtual[:placed], records[:placed], unmapped[:placed])
        magic = b"CSI\1" + struct.pack("<iii", WINDOW_BITS, CSI_DEPTH, 0) if csi else b"BAI\1"
        bins = _contig_indexes(runs, virtual[1 : placed + 1], contigs, csi)
        return magic + struct.pack("<i", contigs) + bins + struct.pack("<Q", records[placed:].sum())
