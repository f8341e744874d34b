"""Build a BAI or CSI index from the records as they are written, without reading the file again."""

import struct
from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.bam import get_bytes
from pygpu.formats.bgzf import Blocks
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

WINDOW_BITS = 14
BAI_DEPTH, CSI_DEPTH = 5, 6  # levels of bins below the root
LONGEST_FOR_BAI = 1 << WINDOW_BITS + 3 * BAI_DEPTH
_FIELD_BITS = 18  # of a window's number
_NOWHERE = (1 << 63) - 1


class _Runs(NamedTuple):
    """Consecutive records that have the same contig, first window, last window and mapped state."""

    place: Int64s  # those four, packed by _locate
    offset: Int64s  # in the uncompressed file
    records: Int64s


@kernel()
def _locate(record: int, data: Bytes, offsets: Int64s, places: Int64s) -> None:
    start = offsets[record]
    contig, position = get_bytes(data, start + bam.CONTIG_AT, 4), get_bytes(data, start + bam.POSITION_AT, 4)
    cigar, span = start + bam.NAME_AT + data[start + bam.NAME_LENGTH_AT], 0
    for number in range(get_bytes(data, start + bam.CIGAR_COUNT_AT, 2)):
        operation = get_bytes(data, cigar + 4 * number, 4)
        span += (operation >> 4) * (bam.REFERENCE_KINDS >> (operation & 15) & 1)
    place = (contig << _FIELD_BITS | position >> WINDOW_BITS) << _FIELD_BITS | position + max(
        span, 1
    ) - 1 >> WINDOW_BITS
    places[record] = _NOWHERE if contig >> 31 else place << 1 | (data[start + bam.FLAG_AT] & bam.UNMAPPED != 0)


def _first_bin(level: int) -> int:
    return ((1 << 3 * level) - 1) // 7


def _contig_index(runs: _Runs, ends: Int64s, csi: bool) -> bytes:
    """Encode one contig's bins. The runs' offsets, and their ends, are virtual."""
    depth = CSI_DEPTH if csi else BAI_DEPTH
    first, last = (runs.place >> shift & (1 << _FIELD_BITS) - 1 for shift in (1 + _FIELD_BITS, 1))
    linear = np.full(last.max() + 1, _NOWHERE)
    for beyond in range((last - first).max() + 1):
        np.minimum.at(linear, np.minimum(first + beyond, last), runs.offset)
    linear = np.minimum.accumulate(linear[::-1])[::-1]

    rise = sum((first >> 3 * level != last >> 3 * level).astype(np.int64) for level in range(depth))
    bins = ((1 << 3 * (depth - rise)) - 1) // 7 + (first >> 3 * rise)
    order = np.argsort(bins, kind="stable")
    bins, starts, stops, windows = bins[order], runs.offset[order], ends[order], (first >> 3 * rise << 3 * rise)[order]
    # Chunks of one bin that touch the same BGZF block become one.
    opens = np.flatnonzero(np.append(True, (bins[1:] != bins[:-1]) | (starts[1:] >> 16 > stops[:-1] >> 16)))
    chunks = np.stack([starts[opens], stops[np.append(opens[1:], len(bins)) - 1]], axis=1)
    numbers, firsts = np.unique(bins[opens], return_index=True)

    unmapped = runs.records[runs.place & 1 == 1].sum()
    totals = np.array([[runs.offset[0], ends[-1]], [runs.records.sum() - unmapped, unmapped]])
    entries = [*zip(numbers, linear[windows[opens[firsts]]], np.split(chunks, firsts[1:]), strict=True)]
    parts = [struct.pack("<i", len(entries) + 1)]
    for number, lowest, pairs in [*entries, (_first_bin(depth + 1) + 1, 0, totals)]:
        parts.append(struct.pack("<IQi", number, lowest, len(pairs)) if csi else struct.pack("<Ii", number, len(pairs)))
        parts.append(pairs.tobytes())
    return b"".join(parts if csi else [*parts, struct.pack("<i", len(linear)), linear.tobytes()])


class BamIndexer:
    def __init__(self, backend: Backend, header_bytes: int) -> None:
        self._backend, self._offset = backend, header_bytes
        self._runs = [_Runs(*np.zeros((3, 0), np.int64))]

    def add(self, data: Bytes, sizes: Int32s) -> None:
        """Note the next records of a coordinate-sorted file."""
        backend = self._backend
        offsets, size = backend.offsets(sizes)
        places = backend.xp.full(len(sizes) + 1, -1, np.int64)
        _locate(backend, len(sizes), data, offsets, places[1:])
        firsts = backend.where(places[1:] != places[:-1])
        place, offset, rows = map(backend.to_host, (places[1:][firsts], offsets[firsts], firsts))
        self._runs.append(_Runs(place, offset + self._offset, np.diff(rows, append=len(sizes))))
        self._offset += size

    def encode(self, blocks: Blocks, contigs: int, csi: bool) -> bytes:
        """Return the index. A CSI file is this, compressed as BGZF."""
        place, offset, records = map(np.concatenate, zip(*self._runs, strict=True))
        virtual = blocks.virtual(np.append(offset, self._offset))
        edges = np.searchsorted(place >> 1 + 2 * _FIELD_BITS, np.arange(contigs + 1)).tolist()
        parts = [
            b"CSI\1" + struct.pack("<iii", WINDOW_BITS, CSI_DEPTH, 0) if csi else b"BAI\1",
            struct.pack("<i", contigs),
        ]
        for contig in range(contigs):
            rows = slice(edges[contig], edges[contig + 1])
            runs = _Runs(place[rows], virtual[rows], records[rows])
            parts.append(_contig_index(runs, virtual[1:][rows], csi) if len(runs.place) else bytes(4 if csi else 8))
        return b"".join([*parts, struct.pack("<Q", records[edges[-1] :].sum())])
