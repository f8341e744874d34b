"""A lane's first reads on the host, with all their k-mers, from which adapters and poly-G tails are detected."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pygpu.formats.bases import LETTERS, N, code_of
from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.adapters.patterns import COMPARED_BASES
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

K = 12  # bases in a k-mer, two bits each with the first highest
_SHIFTS = 2 * np.arange(K)[::-1]
_FEW_KMERS = 12  # which are sooner sought one by one than looked up in a table


class KmerSample(NamedTuple):
    """One mate's reads, as a matrix with a row for each. Every row ends with COMPARED_BASES or more N.

    A *place* is an index into the flattened matrix: read x width + cycle.
    """

    codes: Bytes  # [read, cycle]; every ambiguous base is N
    kmers: Int32s  # by place: the k-mer that ends there, or -1 if it has an N or starts before the read
    lengths: Int32s
    ends_of: Callable[[int], Int64s]  # the places at which a k-mer ends, as the device finds them

    def find(self, kmers: Any) -> Int64s:
        """Return the places at which any of these k-mers starts."""
        kmers = np.unique(kmers)
        if 0 < len(kmers) <= _FEW_KMERS:
            return np.sort(np.concatenate([self.ends_of(kmer) for kmer in kmers])) - (K - 1)
        return np.flatnonzero(np.isin(self.kmers, kmers, kind="table")) - (K - 1)

    def kmer_at(self, places: Int64s) -> Int32s:
        """Return the k-mers that start at these places, which may be just before a read."""
        return self.kmers[places + (K - 1)]

    def bases_at(self, places: Int64s, count: int) -> Bytes:
        """Return a row of bases from each place on, with N after the read's end."""
        rows, cycles = self.locate(places)
        return self.codes[rows[:, None], np.minimum(cycles[:, None] + np.arange(count), self.codes.shape[1] - 1)]

    def locate(self, places: Int64s) -> tuple[Int64s, Int64s]:
        """Return each place's read and 0-based cycle."""
        return np.divmod(places, self.codes.shape[1])


class _Columns(NamedTuple):
    codes: Bytes
    kmers: Int32s
    lengths: Int32s


@kernel(grain=1024)
def _list_kmers(
    read: int, text: Bytes, reads: ReadColumns, mate: int, mates: int, width: int, sample: _Columns
) -> None:
    row, kmer, run = read * mates + mate, 0, 0
    sample.lengths[read] = reads.length[row]
    for place in range(width):
        code = min(N, code_of(text[reads.bases[row] + place])) if place < reads.length[row] else N
        kmer, run = ((kmer << 2) | (code & 3)) & ((1 << (2 * K)) - 1), run + 1 if code < N else 0
        sample.codes[read * width + place], sample.kmers[read * width + place] = code, kmer if run >= K else -1


def take_sample(backend: Backend, batches: Sequence[ReadBatch], mate: int) -> KmerSample:
    """Copy one mate of the batches' reads to the host. `mate` is 0 or 1."""
    width, parts = max(int(backend.to_host(batch.reads.length).max()) for batch in batches) + COMPARED_BASES, []
    for batch in batches:
        cells = batch.templates * width
        codes, kmers = backend.empty(cells, np.uint8), backend.empty(cells, np.int32)
        part = _Columns(codes, kmers, backend.empty(batch.templates, np.int32))
        _list_kmers(backend, batch.templates, batch.text, batch.reads, mate, 1 + batch.paired, width, part)
        parts.append(part)
    columns = [backend.join(column) for column in zip(*parts, strict=True)]
    (codes, kmers, lengths), on_device = map(backend.to_host, columns), columns[1]
    return KmerSample(
        codes.reshape(-1, width), kmers, lengths, lambda kmer: backend.to_host(backend.find(on_device, kmer))
    )


def codes_of(letters: str) -> Bytes:
    return np.array([LETTERS.index(letter) for letter in letters], np.uint8)


def letters_of(codes: Bytes) -> str:
    return "".join(LETTERS[code] for code in codes)


def kmers_in(letters: str) -> Int64s:
    return np.lib.stride_tricks.sliding_window_view(codes_of(letters), K) @ (1 << _SHIFTS)


def kmer_codes(kmers: Any) -> Bytes:
    """Return each k-mer as a row of codes."""
    return ((np.asarray(kmers)[..., None] >> _SHIFTS) & 3).astype(np.uint8)


def hamming_distance(kmers: Any, others: Any) -> Int64s:
    """Count the bases in which k-mers differ."""
    return (kmer_codes(kmers) != kmer_codes(others)).sum(axis=-1)


def reverse_complement(kmers: Any) -> Int64s:
    return (3 - kmer_codes(kmers)[..., ::-1]) @ (1 << _SHIFTS)
