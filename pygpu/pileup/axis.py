"""Relate the axis, a BAM header's contigs laid end to end, to the packed reference, whose contigs may differ."""

from typing import NamedTuple

from pygpu.formats.bam.header import Header
from pygpu.formats.bam.records import axis_of
from pygpu.formats.fasta.reference import Genome
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, portable


class ReferenceAxis(NamedTuple):
    """On the device. Contigs are numbered as in the header."""

    words: Int64s  # the packed reference, for `base_at` and `word_at`
    starts: Int64s  # by contig, followed by the length
    shifts: Int64s  # by contig: what turns a position on the axis into one in the words
    contigs: int
    length: int


def reference_axis(backend: Backend, header: Header, genome: Genome, contigs: Int64s) -> ReferenceAxis:
    """`contigs` holds the reference's number for each contig of the header."""
    starts = axis_of(header)
    shifts = backend.to_host(genome.starts)[contigs] - starts[:-1]
    on_device = backend.to_device
    return ReferenceAxis(genome.words, on_device(starts), on_device(shifts), len(contigs), int(starts[-1]))


@portable
def contig_of(axis: ReferenceAxis, position: int) -> int:
    return upper_bound(axis.starts, 1, axis.contigs, position) - 1
