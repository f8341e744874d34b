"""What is counted while a sample is mapped, for its metrics. All of it is on the host."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pygpu.alignments.batch import AlignedBatch
from pygpu.alignments.stats.histograms import count_records, empty_histograms
from pygpu.alignments.stats.outcomes import OUTCOMES, count_outcomes
from pygpu.formats.bam import FLAGS
from pygpu.report.parts import Json
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

# Further counts by name, a mapper's own among them. Those of one name are summed over batches and shards, and so have
# one shape. A sample, or a stored shard, may lack any of them.
ExtraCounts = Mapping[str, Int64s]
JUMPS, JUNCTIONS = "jumps", "junctions"  # the names of the tables of `count_records` and of `count_outcomes`
TOO_SHORT = "too short"  # the name of a table by read group, of the reads that are too short to map
PAIRING_SKIPPED = "pairing skipped"  # the name of a note: the user asked that each mate be placed on its own


class BatchCounts(NamedTuple):
    by_flag: Int64s
    histograms: Int64s
    outcomes: Int64s
    extra: ExtraCounts
    too_short: int


def count_batch(backend: Backend, batch: AlignedBatch, extra: ExtraCounts) -> BatchCounts:
    by_flag, histograms, jumps = count_records(backend, batch)
    outcomes, junctions, too_short = count_outcomes(backend, batch)
    tables = {JUNCTIONS: junctions, JUMPS: jumps} if jumps.any() else {JUNCTIONS: junctions}
    return BatchCounts(by_flag, histograms, outcomes, {**extra, **tables}, too_short)


@dataclass
class SampleCounts:
    """In a shard, the tables are of its own records."""

    by_flag: Int64s  # [library, flag]
    outcomes: Int64s  # [read group, outcome]
    histograms: Int64s = field(default_factory=empty_histograms)
    extra: dict[str, Int64s] = field(default_factory=dict)
    templates: int = 0  # in a shard, of all the lanes that it read
    notes: Json = field(default_factory=dict)  # whatever else the mapper has learnt, and wants back after `gather`
    qc: Json | None = None  # the metrics of cleaning, if the reads were cleaned; a shard has none

    def add(self, counts: BatchCounts, read_group: int, library: int) -> None:
        self.by_flag[library] += counts.by_flag
        self.outcomes[read_group] += counts.outcomes
        self.histograms += counts.histograms
        self.add_extra(counts.extra)
        if counts.too_short:
            self.add_extra({TOO_SHORT: counts.too_short * (np.arange(len(self.outcomes)) == read_group)})

    def add_extra(self, extra: ExtraCounts) -> None:
        for name, counts in extra.items():
            self.extra[name] = self.extra.get(name, 0) + counts


def no_counts(libraries: int, read_groups: int) -> SampleCounts:
    return SampleCounts(np.zeros((libraries, FLAGS), np.int64), np.zeros((read_groups, OUTCOMES), np.int64))
