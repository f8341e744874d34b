"""A lane's first reads on the host, with their k-mers, for learning what the lane holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pygpu.formats.bases import LETTERS, N, code_of
from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.read_through import COMPARED
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

WORD = 12  # bases in a k-mer, two bits each with the first highest
_SHIFTS = 2 * np.arange(WORD)[::-1]


class Sample(NamedTuple):
    """One mate's reads, a row each. Rows end with COMPARED or more N. A place counts through all the rows."""

    codes: Bytes
    words: Int32s  # the k-mer that ends at each place, or -1
    lengths: Int32s

    def find(self, words: Any) -> Int64s:
        """Return the places at which any of these k-mers starts."""
        return np.flatnonzero(np.isin(self.words, words, kind="table")) - (WORD - 1)

    def word_at(self, places: Int64s) -> Int32s:
        """Return the k-mers that start at these places, which may be just before a read."""
        return self.words[places + (WORD - 1)]

    def bases_at(self, places: Int64s, count: int) -> Bytes:
        """Return a row of bases from each place on, with N after the read's end."""
        rows, cycles = self.locate(places)
        return self.codes[rows[:, None], np.minimum(cycles[:, None] + np.arange(count), self.codes.shape[1] - 1)]

    def locate(self, places: Int64s) -> tuple[Int64s, Int64s]:
        """Return each place's read and 0-based cycle."""
        return np.divmod(places, self.codes.shape[1])


@kernel(grain=1024)
def _spread(read: int, text: Bytes, reads: ReadColumns, mate: int, mates: int, width: int, sample: Sample) -> None:
    row, word, run = read * mates + mate, 0, 0
    sample.lengths[read] = reads.length[row]
    for place in range(width):
        code = min(N, code_of(text[reads.bases[row] + place])) if place < reads.length[row] else N
        word, run = ((word << 2) | (code & 3)) & ((1 << (2 * WORD)) - 1), run + 1 if code < N else 0
        sample.codes[read * width + place], sample.words[read * width + place] = code, word if run >= WORD else -1


def take_sample(backend: Backend, batches: Sequence[ReadBatch], mate: int) -> Sample:
    width, parts = max(int(backend.to_host(batch.reads.length).max()) for batch in batches) + COMPARED, []
    for batch in batches:
        cells = batch.templates * width
        part = Sample(backend.empty(cells, np.uint8), *(backend.empty(n, np.int32) for n in (cells, batch.templates)))
        _spread(backend, batch.templates, batch.text, batch.reads, mate, 1 + batch.paired, width, part)
        parts.append([backend.to_host(column) for column in (part.codes, part.words, part.lengths)])
    codes, words, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Sample(codes.reshape(-1, width), words, lengths)


def codes_of(letters: str) -> Bytes:
    return np.array([LETTERS.index(letter) for letter in letters], np.uint8)


def letters_of(codes: Bytes) -> str:
    return "".join(LETTERS[code] for code in codes)


def words_in(letters: str) -> Int64s:
    return np.lib.stride_tricks.sliding_window_view(codes_of(letters), WORD) @ (1 << _SHIFTS)


def spelled(words: Any) -> Bytes:
    """Return each k-mer as a row of codes."""
    return ((np.asarray(words)[..., None] >> _SHIFTS) & 3).astype(np.uint8)


def mismatches(words: Any, others: Any) -> Int64s:
    return (spelled(words) != spelled(others)).sum(axis=-1)


def other_strand(words: Any) -> Int64s:
    """Return the k-mers' reverse complements."""
    return (3 - spelled(words)[..., ::-1]) @ (1 << _SHIFTS)
