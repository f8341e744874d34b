"""Adapter detection: learn from a lane's first reads which adapters they hold, listed or not."""

from collections.abc import Sequence

import numpy as np

from pygpu.qc.adapters import de_novo
from pygpu.qc.adapters.by_overlap import find_inserts
from pygpu.qc.adapters.kmer_sample import KmerSample
from pygpu.qc.adapters.known import KNOWN_ADAPTERS, find_known_adapters, genomic_sites
from pygpu.qc.adapters.patterns import AdapterLists, pack_adapters
from pygpu.reads.batch import ReadBatch
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int32s

TEMPLATES_TO_LEARN_FROM = 1 << 15  # always a lane's first, so that the result does not depend on batches
_SHARE_TO_WARN_OF = 0.1  # of the reads, that hold a possible adapter which is not cut


def _overlap_inserts(backend: Backend, batches: Sequence[ReadBatch]) -> Int32s:
    """Return each pair's insert size as its overlap alone gives it, or UNKNOWN_INSERT."""
    # With no adapters, and an overhang that matches anything.
    anything, parts = pack_adapters(backend, AdapterLists([[], []], [["N"], ["N"]], [], [])), []
    for batch in batches:
        ends, inserts = backend.empty(batch.size, np.int32), backend.empty(batch.templates, np.int32)
        find_inserts(backend, batch.templates, batch.text, batch.reads, batch.reads.length, anything, ends, inserts)
        parts.append(backend.to_host(inserts))
    return np.concatenate(parts)


def _de_novo_in_single_reads(sample: KmerSample, known: Sequence[str], lane: str) -> list[str]:
    candidate = de_novo.adapter_in_single_reads(sample, known)
    if candidate and not candidate.proven and not known and candidate.share >= _SHARE_TO_WARN_OF:
        warn(
            "%s: %.1f %% of the reads hold %s at varying cycles. It was not cut, as a primer can look the same: if "
            "it is the kit's adapter, give it with --adapter-sequence",
            lane,
            100 * candidate.share,
            candidate.sequence,
        )
    return [candidate.sequence] if candidate and candidate.proven else []


def detect_adapters(
    backend: Backend,
    batches: Sequence[ReadBatch],
    mates: Sequence[KmerSample],
    given: Sequence[list[str] | None],
    lane: str,
) -> AdapterLists:
    """Take each mate's adapters as given, or detect them where that is None."""
    lists = AdapterLists([[], []], [[], []], [], list(KNOWN_ADAPTERS))
    inserts = _overlap_inserts(backend, batches) if len(mates) == 2 else None
    for mate, sample in enumerate(mates):
        overhangs = [] if inserts is None else de_novo.common_overhangs(mates, mate, inserts)
        if (adapters := given[mate]) is None:
            known = find_known_adapters(sample)
            lists.sites.extend(genomic_sites(sample, known))
            if inserts is None:
                adapters = _de_novo_in_single_reads(sample, known, lane) + known
            else:
                adapters = de_novo.adapter_in_pairs(sample, inserts, overhangs, known) + known
        lists.adapters[mate], lists.overhangs[mate] = adapters, adapters + overhangs
    return lists
