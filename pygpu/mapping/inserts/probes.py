"""Estimate the inserts of a few of a batch's pairs in one launch, from one unique seed of each mate.

That is far cheaper than mapping them, and good enough to notice that the sizes have changed.
"""

import numpy as np

from pygpu.alignments.stats.histograms import LONGEST_INSERT
from pygpu.formats.fasta.reference import Genome, contig_at
from pygpu.formats.fastq.records import ReadColumns
from pygpu.mapping.index.seed_index import SeedIndex
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.mapping.unique_seeds import locate
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.kernels import Bytes, Int64s, kernel


@kernel(subwarp=8)
def _probe(
    probe: int, text: Bytes, reads: ReadColumns, first: int, step: int, index: SeedIndex, genome: Genome, sizes: Int64s
) -> None:
    read, size = 2 * (first + probe * step), 0
    position, reverse, bound = locate(index, text, reads.bases[read], reads.length[read])
    mate_position, mate_reverse, mate_bound = locate(index, text, reads.bases[read + 1], reads.length[read + 1])
    are_opposite = min(position, mate_position) >= 0 and reverse != mate_reverse
    if are_opposite and contig_at(genome, position) == contig_at(genome, mate_position):
        size = bound - mate_bound if reverse else mate_bound - bound
    sizes[probe] = size if abs(size) <= LONGEST_INSERT else 0


def probe_inserts(mapper: ShortReadMapper, batch: ReadBatch, first: int, step: int) -> Int64s:
    """Return, on the host, the sizes of the pairs first, first + step and so on, as `InsertSample` has them."""
    backend = mapper.backend
    sizes = backend.empty(len(range(first, batch.templates, step)), np.int64)
    _probe(backend, len(sizes), batch.text, batch.reads, first, step, mapper.seed_index, mapper.genome, sizes)
    return backend.to_host(sizes)
