"""The adapters of the common library kits, and the search for them in a lane's first reads.

Reads are found by an adapter's first k-mer, and then compared with the rest of it. A *genomic site* is a place where
the sample's own DNA reads like an adapter, as a vector's Tn5 end does; it neither counts as an adapter nor is cut.
"""

from collections.abc import Sequence

import numpy as np

from pygpu.formats.bases import N
from pygpu.qc.adapters.kmer_sample import (
    K,
    KmerSample,
    codes_of,
    hamming_distance,
    kmer_codes,
    kmers_in,
    letters_of,
    reverse_complement,
)
from pygpu.qc.adapters.patterns import COMPARED_BASES
from pygpu.runtime.kernels import Int64s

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
_FIRST_KMERS = np.array([kmers_in(adapter)[0] for adapter in KNOWN_ADAPTERS])
_MOST_SITES = 32


def _site_flanks(sample: KmerSample, first_kmer: int) -> Int64s:
    """Return the k-mer before each place where an adapter's start is part of the genome, as in a vector.

    Reads cross such a junction on both strands. They pass from a fragment into its adapter on one only.
    """
    before = sample.kmer_at(sample.find([first_kmer]) - K)
    after = sample.kmer_at(sample.find([reverse_complement(first_kmer)]) + K)
    flanks, counts = np.unique(reverse_complement(after[after >= 0]), return_counts=True)
    before.sort()
    forward = before.searchsorted(flanks, "right") - before.searchsorted(flanks)
    joined_adapters = np.isin(flanks, reverse_complement(_FIRST_KMERS))
    balanced = np.minimum(forward, counts) >= np.maximum(3, (forward + counts) / 5)
    return flanks[balanced & ~joined_adapters][:_MOST_SITES]


def genomic_sites(sample: KmerSample, adapters: Sequence[str]) -> list[str]:
    """Return the bases before each site of the genome that starts like one of these adapters."""
    flanks = {flank for adapter in adapters for flank in _site_flanks(sample, kmers_in(adapter)[0])}
    return [letters_of(kmer_codes(flank)) for flank in sorted(flanks)]


def _outside_sites(sample: KmerSample, first_kmer: int, places: Int64s) -> Int64s:
    """Leave out the places of an adapter's first k-mer that follow a genomic site's flank, with up to 3 errors."""
    flanks, before = _site_flanks(sample, first_kmer), sample.kmer_at(places - K)
    errors = hamming_distance(before[:, None], flanks)
    return places[((errors > 3) & (before >= 0)[:, None]).all(axis=1)]


def find_known_adapters(sample: KmerSample) -> list[str]:
    """Return the listed adapters that at least two reads hold, the commonest first.

    A read counts for the one that it fits best. Errors turn some into another that starts alike, which so needs a fifth
    as many.
    """
    adapters, places = list(KNOWN_ADAPTERS), sample.find(_FIRST_KMERS)
    patterns = np.array([codes_of(adapter.ljust(COMPARED_BASES, "N")[:COMPARED_BASES]) for adapter in adapters])
    kmers = sample.kmer_at(places)
    copies = [places[:0], *(_outside_sites(sample, kmer, places[kmers == kmer]) for kmer in np.unique(kmers))]
    found = sample.bases_at(np.concatenate(copies), COMPARED_BASES)[:, None]
    # A match scores 1 and a mismatch -3. A read counts only if it fits for five bases beyond the first k-mer.
    scores = (np.where(found == patterns, 1, -3) * ((found < N) & (patterns < N))).sum(axis=2)
    counts = np.bincount(scores.argmax(axis=1)[scores.max(axis=1) >= K + 5], minlength=len(adapters))
    # QIAseq's adapter holds the linker, and a fragment that ends in AA makes the linker read as QIAseq's.
    qiaseq, linker = adapters.index(_QIASEQ), adapters.index(_LINKER)
    counts[linker if 2 * counts[qiaseq] > counts[linker] else qiaseq] = 0
    needed = np.maximum(2, (counts * np.equal.outer(_FIRST_KMERS, _FIRST_KMERS)).max(axis=1) / 5)
    return [adapters[row] for row in np.argsort(-counts, kind="stable") if counts[row] >= needed[row]]
