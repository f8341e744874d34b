"""The table of `pygpu align`."""

from typing import IO

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Paths
from pygpu.align.pairwise.blocks import PairBlock
from pygpu.align.results.cigars import cigar_texts
from pygpu.align.results.tables import one_per_row, write_columns
from pygpu.formats.tables import Labels, Numbers, escape_cells
from pygpu.runtime.backends.cpu import CpuBackend

TITLES = "query", "target", "score", "query_start", "query_end", "target_start", "target_end", "cigar"


def write_block(host: CpuBackend, file: IO[bytes], block: PairBlock, result: Paths | NDArray[np.int32]) -> None:
    """Write a block's rows. `result` is its alignments, or only their scores."""
    sides = zip(block.pairs(host), (block.queries, block.targets), strict=True)
    columns: list[Labels | Numbers] = [Labels(numbers, escape_cells(source.batch.names)) for numbers, source in sides]
    if isinstance(result, Paths):
        columns += [*map(Numbers, result[:5]), one_per_row(cigar_texts(host, result.cigar_offsets, result.cigar, True))]
    else:
        columns.append(Numbers(result))
    write_columns(host, file, columns)
