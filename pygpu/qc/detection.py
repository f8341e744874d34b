"""Learn from a lane's first reads which adapters they hold, and whether they have poly-G tails."""

from collections.abc import Sequence

import numpy as np

from pygpu.formats.bases import LETTERS, N
from pygpu.qc import unknown_adapters
from pygpu.qc.read_through import COMPARED, Sought, cut_pairs, pack_adapters
from pygpu.qc.sampling import WORD, Sample, codes_of, letters_of, mismatches, other_strand, spelled, words_in
from pygpu.reads.batch import ReadBatch
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s, Int64s

TEMPLATES_TO_LEARN_FROM = 1 << 15
_LINKER = "CTGTAGGCACCATCAAT"
_QIASEQ = "AA" + _LINKER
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
    _QIASEQ: "QIAseq miRNA",
    _LINKER: "miRNA cloning linker",
}
_FIRST_WORDS = np.array([words_in(adapter)[0] for adapter in KNOWN_ADAPTERS])
_TAIL = 10
_MOST_SITES = 32
_SHARE_TO_WARN_OF = 0.1


def has_poly_g(sample: Sample) -> bool:
    """Two-colour instruments read no signal as G. A genome's own runs of G show as often as runs of C."""
    rows = np.flatnonzero(sample.lengths >= _TAIL)[:, None]
    tails = sample.codes[rows, sample.lengths[rows] - 1 - np.arange(_TAIL)]
    c, g = (int((tails == LETTERS.index(letter)).all(axis=1).sum()) for letter in "CG")
    return g >= max(3, len(rows) // 2000) + 3 * c


def _site_flanks(sample: Sample, first_word: int) -> Int64s:
    """Return the k-mer before each place where an adapter's start is part of the genome, as in a vector.

    Reads cross such a junction on both strands. They pass from a fragment into its adapter on one only.
    """
    before = sample.word_at(sample.find([first_word]) - WORD)
    after = sample.word_at(sample.find([other_strand(first_word)]) + WORD)
    flanks, counts = np.unique(other_strand(after[after >= 0]), return_counts=True)
    before.sort()
    forward = before.searchsorted(flanks, "right") - before.searchsorted(flanks)
    joined_adapters = np.isin(flanks, other_strand(_FIRST_WORDS))
    balanced = np.minimum(forward, counts) >= np.maximum(3, (forward + counts) / 5)
    return flanks[balanced & ~joined_adapters][:_MOST_SITES]


def _genomic_sites(sample: Sample, adapters: Sequence[str]) -> list[str]:
    """Return the bases before each site of the genome that starts like one of these adapters."""
    flanks = {flank for adapter in adapters for flank in _site_flanks(sample, words_in(adapter)[0])}
    return [letters_of(spelled(flank)) for flank in sorted(flanks)]


def _outside_sites(sample: Sample, first_word: int, places: Int64s) -> Int64s:
    """Leave out a first word's copies that may be at a genomic site, with up to three errors in the flank."""
    flanks, before = _site_flanks(sample, first_word), sample.word_at(places - WORD)
    errors = mismatches(before[:, None], flanks)
    return places[((errors > 3) & (before >= 0)[:, None]).all(axis=1)]


def known_adapters(sample: Sample) -> list[str]:
    """Return those that two reads hold, the commonest first.

    A read counts for the one that it fits best. Errors turn some into another that starts alike, which so needs more.
    """
    adapters, places = list(KNOWN_ADAPTERS), sample.find(_FIRST_WORDS)
    patterns = np.array([codes_of(adapter.ljust(COMPARED, "N")[:COMPARED]) for adapter in adapters])
    words = sample.word_at(places)
    copies = [places[:0], *(_outside_sites(sample, word, places[words == word]) for word in np.unique(words))]
    found = sample.bases_at(np.concatenate(copies), COMPARED)[:, None]
    scores = (np.where(found == patterns, 1, -3) * ((found < N) & (patterns < N))).sum(axis=2)
    counts = np.bincount(scores.argmax(axis=1)[scores.max(axis=1) >= WORD + 5], minlength=len(adapters))
    # QIAseq's adapter holds the linker, and a fragment that ends in AA makes the linker read as QIAseq's.
    qiaseq, linker = adapters.index(_QIASEQ), adapters.index(_LINKER)
    counts[linker if 2 * counts[qiaseq] > counts[linker] else qiaseq] = 0
    needed = np.maximum(2, (counts * np.equal.outer(_FIRST_WORDS, _FIRST_WORDS)).max(axis=1) / 5)
    return [adapters[row] for row in np.argsort(-counts, kind="stable") if counts[row] >= needed[row]]


def _overlap_inserts(backend: Backend, batches: Sequence[ReadBatch]) -> Int32s:
    """Return each pair's insert size as its overlap alone gives it, or UNKNOWN."""
    anything, parts = pack_adapters(backend, Sought([[], []], [["N"], ["N"]], [], [])), []
    for batch in batches:
        ends, inserts = backend.empty(batch.size, np.int32), backend.empty(batch.templates, np.int32)
        cut_pairs(backend, batch.templates, batch.text, batch.reads, batch.reads.length, anything, ends, inserts)
        parts.append(backend.to_host(inserts))
    return np.concatenate(parts)


def _in_single_reads(sample: Sample, known: Sequence[str], lane: str) -> list[str]:
    suspect = unknown_adapters.in_single_reads(sample, known)
    if suspect and not suspect.proven and not known and suspect.share >= _SHARE_TO_WARN_OF:
        warn(
            "%s: %.1f %% of the reads hold %s at varying cycles. It was not cut, as a primer can look the same: if "
            "it is the kit's adapter, give it with --adapter-sequence",
            lane,
            100 * suspect.share,
            suspect.sequence,
        )
    return [suspect.sequence] if suspect and suspect.proven else []


def detect_adapters(
    backend: Backend,
    batches: Sequence[ReadBatch],
    mates: Sequence[Sample],
    given: Sequence[list[str] | None],
    lane: str,
) -> Sought:
    """Take each mate's adapters as given, or detect them where that is None."""
    sought = Sought([[], []], [[], []], [], list(KNOWN_ADAPTERS))
    inserts = _overlap_inserts(backend, batches) if len(mates) == 2 else None
    for mate, sample in enumerate(mates):
        tails = [] if inserts is None else unknown_adapters.common_tails(mates, mate, inserts)
        if (adapters := given[mate]) is None:
            known = known_adapters(sample)
            sought.sites.extend(_genomic_sites(sample, known))
            if inserts is None:
                adapters = _in_single_reads(sample, known, lane) + known
            else:
                adapters = unknown_adapters.in_pairs(sample, inserts, tails, known) + known
        sought.adapters[mate], sought.tails[mate] = adapters, adapters + tails
    return sought
