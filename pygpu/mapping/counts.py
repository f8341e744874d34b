"""What a run counts as it maps, for the figures that go with its output."""

from dataclasses import dataclass, field

import numpy as np

from pygpu.formats.bam import FLAGS
from pygpu.mapping.outcomes import OUTCOMES
from pygpu.mapping.tallies import no_tallies
from pygpu.report.parts import Json
from pygpu.runtime.kernels import Int64s


@dataclass
class Counts:
    by_flag: Int64s  # [library, flag]
    outcomes: Int64s  # [lane, outcome]
    tallies: Int64s = field(default_factory=no_tallies)
    conversions: dict[bool, Int64s] = field(default_factory=dict)  # of bisulfite/calls.py, by whether they are of pairs
    # These are of the whole sample, in a shard too.
    templates: int = 0
    bisulfite_libraries: set[int] = field(default_factory=set)
    qc: Json | None = None


def no_counts(libraries: int, lanes: int) -> Counts:
    return Counts(np.zeros((libraries, FLAGS), np.int64), np.zeros((lanes, OUTCOMES), np.int64))
