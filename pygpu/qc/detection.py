"""Learn from a lane's first reads which adapters they hold, and whether they have poly-G tails."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import LETTERS, N, code_of
from pygpu.formats.fastq import Batch
from pygpu.formats.fastq_records import Reads
from pygpu.qc.read_through import COMPARED
from pygpu.runtime.backend import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

TEMPLATES_TO_LEARN_FROM = 1 << 15
KNOWN_ADAPTERS = {
    "AGATCGGAAGAGCACACGTCTGAACTCCAGTC": "Illumina TruSeq, read 1",
    "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTG": "Illumina TruSeq, read 2",
    "AGATCGGAAGAGCGGTTCAGCAGGAATGCCGA": "Illumina paired-end, before TruSeq",
    "CTGTCTCTTATACACATCTCCGAGCCCACGAG": "Nextera, read 1",
    "CTGTCTCTTATACACATCTGACGCTGCCGACG": "Nextera, read 2",
    "TGGAATTCTCGGGTGCCAAGG": "Illumina small RNA, read 1",
    "GATCGTCGGACTGTAGAACTCTGAAC": "Illumina small RNA, read 2",
    "AAGTCGGAGGCCAAGCGGTCTTAGGAAGACAA": "MGI, read 1",
    "AAGTCGGATCGTAGCCATGTCGTTCTGTGAGC": "MGI, read 2",
    "AACTGTAGGCACCATCAAT": "QIAseq miRNA",
}
_WORD = 12  # bases
_TAIL = 10
_CANDIDATES = 100


class Sample(NamedTuple):
    """One mate's reads on the host, a row each. Rows are padded with N."""

    codes: Bytes
    words: Int32s  # the one that ends at each base, or -1
    lengths: Int32s

    def around(self, places: Int64s, first: int, last: int) -> Bytes:
        """Return bases `first` to `last` of the words that end at these places, counted from each word's start."""
        return self.codes.take(places[:, None] + np.arange(first, last) - (_WORD - 1))


@kernel(grain=1024)
def _spread(read: int, text: Bytes, reads: Reads, mate: int, mates: int, width: int, sample: Sample) -> None:
    row, word, run = read * mates + mate, 0, 0
    sample.lengths[read] = reads.length[row]
    for place in range(width):
        code = min(N, code_of(text[reads.bases[row] + place])) if place < reads.length[row] else N
        word, run = (word << 2 | code & 3) & (1 << 2 * _WORD) - 1, run + 1 if code < N else 0
        sample.codes[read * width + place], sample.words[read * width + place] = code, word if run >= _WORD else -1


def take_sample(backend: Backend, batches: Sequence[Batch], mate: int) -> Sample:
    width, parts = max(int(backend.to_host(batch.reads.length).max()) for batch in batches) + COMPARED, []
    for batch in batches:
        cells = batch.templates * width
        part = Sample(backend.empty(cells, np.uint8), *(backend.empty(n, np.int32) for n in (cells, batch.templates)))
        _spread(backend, batch.templates, batch.text, batch.reads, mate, 1 + batch.paired, width, part)
        parts.append([backend.to_host(column) for column in (part.codes, part.words, part.lengths)])
    codes, words, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Sample(codes.reshape(-1, width), words, lengths)


def has_poly_g(sample: Sample) -> bool:
    """Two-colour instruments read no signal as G. A genome's own runs of G show as often as runs of C."""
    rows = np.flatnonzero(sample.lengths >= _TAIL)[:, None]
    tails = sample.codes[rows, sample.lengths[rows] - 1 - np.arange(_TAIL)]
    c, g = (int((tails == LETTERS.index(letter)).all(axis=1).sum()) for letter in "CG")
    return g >= max(3, len(rows) // 2000) + 3 * c


def known_adapters(sample: Sample) -> list[str]:
    """Return those that two reads hold, the commonest first.

    A read counts for the one that it fits best. Errors turn some into another that starts alike, which so needs more.
    """
    adapters = list(KNOWN_ADAPTERS)
    patterns = np.array(
        [[LETTERS.index(base) for base in adapter.ljust(COMPARED, "N")[:COMPARED]] for adapter in adapters]
    )
    firsts = patterns[:, :_WORD] @ 4 ** np.arange(_WORD)[::-1]
    found = sample.around(np.flatnonzero(np.isin(sample.words, firsts, kind="table")), 0, COMPARED)[:, None]
    scores = (np.where(found == patterns, 1, -3) * ((found < N) & (patterns < N))).sum(axis=2)
    counts = np.bincount(scores.argmax(axis=1)[scores.max(axis=1) >= _WORD + 5], minlength=len(adapters))
    needed = np.maximum(2, (counts * (firsts == firsts[:, None])).max(axis=1) / 5)
    return [adapters[row] for row in np.argsort(-counts, kind="stable") if counts[row] >= needed[row]]


def detect_adapters(sample: Sample, paired: bool) -> list[str]:
    """Pairs have their overlap in place of an unknown adapter."""
    known = known_adapters(sample)
    novel = [] if paired else novel_adapter(sample)
    return [new for new in novel if not any(new[:_WORD] in old or old[:_WORD] in new for old in known)] + known


def _commonest(column: Bytes) -> tuple[int, float]:
    """Return the commonest base and its share; no share, if too few reads have a base here."""
    counts = np.bincount(column, minlength=N)[:N]
    return int(counts.argmax()), counts.max() / counts.sum() if counts.sum() >= 20 else 0


def novel_adapter(sample: Sample) -> list[str]:
    """Return the commonest sequence, if any, that behaves as only an adapter does.

    It follows any base, unlike the inside of a repeat or a transcript. It starts at many cycles, unlike a primer.
    And its copies are exact, unlike those of a transposon.
    """
    words, counts = np.unique(sample.words[sample.words >= 0], return_counts=True)
    common = np.flatnonzero(counts >= max(50, len(sample.lengths) // 200))
    candidates = words[common[np.argsort(-counts[common], kind="stable")][:_CANDIDATES]]
    everywhere = np.flatnonzero(np.isin(sample.words, candidates))
    for word in candidates:
        places = everywhere[sample.words[everywhere] == word]
        early, late = np.percentile(places % sample.codes.shape[1], [25, 75])
        copies = sample.around(places, -1, COMPARED)
        (_, before), *columns = map(_commonest, copies.T)
        agreed = next((place for place, (_, share) in enumerate(columns) if share < 0.8), COMPARED)
        if 0 < before < 0.6 and late - early >= 10 and agreed >= 2 * _WORD:
            consensus = [base for base, _ in columns[:agreed]]
            whole = copies[copies[:, agreed] < N, 1 : agreed + 1]
            if (whole == consensus).all(axis=1).mean() >= 0.6:
                return ["".join(LETTERS[base] for base in consensus)]
    return []
