"""A mapped batch, and the questions that later stages ask of it."""

from typing import NamedTuple

from pygpu.formats.fasta import Genome
from pygpu.formats.fastq_records import Reads
from pygpu.mapping.alignments import Alignments
from pygpu.mapping.placements import Placements
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, portable


class Mapped(NamedTuple):
    """Read r has the records first_record[r] to first_record[r + 1], and the first is its primary."""

    genome: Genome
    text: Bytes
    reads: Reads
    paired: bool
    first_record: Int64s
    placements: Placements
    alignments: Alignments
    cigar: Int32s
    contig: Int32s  # by record; -1 where unmapped
    reverse: Bytes  # by record


@portable
def mapped_mate(mapped: Mapped, read: int) -> int:
    """Return the mate's primary record, or -1 if there is no mate or it is unmapped."""
    if mapped.paired and mapped.contig[mapped.first_record[read ^ 1]] >= 0:
        return mapped.first_record[read ^ 1]
    return -1


@portable
def unclipped_end(mapped: Mapped, record: int) -> int:
    """Return the genome position that the read's 5' base would have, were it not clipped."""
    alignments = mapped.alignments
    if mapped.reverse[record]:
        return (
            alignments.stop[record] - 1 + mapped.reads.length[mapped.placements.read[record]] - alignments.end[record]
        )
    return alignments.position[record] - alignments.start[record]
