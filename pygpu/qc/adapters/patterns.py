"""The sequences that a lane's reads are compared with: as text on the host, and as bit vectors for the kernels."""

from typing import NamedTuple

import numpy as np

from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s

COMPARED_BASES = 32  # of an adapter; an index often follows
FLANK = 12  # bases before a genomic site, by which it is known
# The lists' numbers in `AdapterPatterns`. A mate's adapters are list 0 or 1, and its overhangs OVERHANGS + 0 or 1.
OVERHANGS, SITES, KITS = 2, 4, 5


class AdapterLists(NamedTuple):
    adapters: list[list[str]]  # by mate
    overhangs: list[list[str]]  # by mate: what may follow the overlap of a pair that is cut
    sites: list[str]  # the FLANK bases before each place where the genome itself reads like an adapter
    kits: list[str]  # other adapters, which the lane's first reads need not show


class AdapterPatterns(NamedTuple):
    """`AdapterLists` end to end, with a row for each sequence. The first base is in the lowest bit."""

    low: Int64s  # as in bit_vectors.py
    high: Int64s
    called: Int64s  # an N is not called, and matches anything
    first: Int64s  # list n has the rows from first[n] up to first[n + 1]


def pack_adapters(backend: Backend, lists: AdapterLists) -> AdapterPatterns:
    parts = *lists.adapters, *lists.overhangs, lists.sites, lists.kits
    sequences = [sequence[:COMPARED_BASES] for part in parts for sequence in part]
    vectors = (
        [sum((base in letters) << bit for bit, base in enumerate(sequence)) for sequence in sequences]
        for letters in ("CT", "GT", "ACGT")
    )
    columns = *vectors, np.cumsum([0, *map(len, parts)])
    return AdapterPatterns._make(backend.to_device(np.array(column, np.int64)) for column in columns)
