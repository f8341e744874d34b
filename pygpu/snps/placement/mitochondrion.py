"""Make the mitochondrion circular, so that flanks can align across its origin."""

from pygpu.formats.bases import PER_WORD, base_at
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Int64s, kernel
from pygpu.snps.chromosomes import MITOCHONDRION, contig_finder

_OVERHANG = 256  # more than a flank, and far less than the padding between contigs


@kernel()
def _wrap(item: int, words: Int64s, start: int, end: int) -> None:
    """Copy the bases at each end into the padding beyond the other. One item does it all, as bases share words."""
    for step in range(_OVERHANG):
        for target, source in (end + step, start + step), (start - 1 - step, end - 1 - step):
            shift = 4 * (PER_WORD - 1 - (target & 15))
            words[target >> 4] ^= (base_at(words, target) ^ base_at(words, source)) << shift


def circularise_mitochondrion(backend: Backend, reference: Reference) -> Genome:
    """Continue the mitochondrion into the padding on both sides, in place.

    Return a genome whose bounds for it include those copies. Call it after indexing: seeds must lie within the contig.
    """
    genome, contig = reference.genome, contig_finder(reference.names)(MITOCHONDRION)
    if contig < 0 or reference.lengths[contig] < 2 * _OVERHANG:
        return genome
    starts, ends = (backend.to_host(edges).copy() for edges in (genome.starts, genome.ends))
    _wrap(backend, 1, genome.words, starts[contig], ends[contig])
    starts[contig] -= _OVERHANG
    ends[contig] += _OVERHANG
    return genome._replace(starts=backend.to_device(starts), ends=backend.to_device(ends))
