"""A mapped batch, and the questions that later stages ask of it."""

from typing import NamedTuple

from pygpu.formats import bam
from pygpu.formats.bases import code_of, complement
from pygpu.formats.fasta.reference import Genome
from pygpu.formats.fastq.records import ReadColumns
from pygpu.mapping.short.alignments import Traces
from pygpu.mapping.short.placements import Placements
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, portable

_COPIES_DIFFER_BY = 100  # bases at most, in the insert of one pair at two places


class Mapped(NamedTuple):
    """Read r has the records first_record[r] to first_record[r + 1], and the first is its primary."""

    genome: Genome
    text: Bytes
    reads: ReadColumns
    paired: bool
    first_record: Int64s
    placements: Placements
    alignments: Traces
    cigar: Int32s
    contig: Int32s  # by record; -1 where unmapped
    reverse: Bytes  # by record
    bottom: Bytes  # by record: whether the bisulfite-converted strand was the reference's bottom one
    bisulfite: bool


@portable
def read_base(text: Bytes, bases: int, length: int, reverse: int, place: int) -> int:
    """Return a base of the read as it lies on the reference's forward strand."""
    return complement(code_of(text[bases + length - 1 - place])) if reverse else code_of(text[bases + place])


@portable
def mapped_mate(mapped: Mapped, read: int) -> int:
    """Return the mate's primary record, or -1 if there is no mate or it is unmapped."""
    if mapped.paired and mapped.contig[mapped.first_record[read ^ 1]] >= 0:
        return mapped.first_record[read ^ 1]
    return -1


@portable
def template_length(mapped: Mapped, record: int, mate: int) -> int:
    """Measure from 5' end to 5' end, as samtools and Picard do."""
    if mate < 0 or mapped.contig[record] != mapped.contig[mate]:
        return 0
    position, stop = mapped.alignments.position, mapped.alignments.stop
    return (stop[mate] if mapped.reverse[mate] else position[mate]) - (
        stop[record] if mapped.reverse[record] else position[record]
    )


@portable
def partner_of(mapped: Mapped, record: int) -> int:
    """Return the record that this one's mate fields describe, or -1.

    That is the mate's primary, unless two secondary records lie to each other as their proper primaries do.
    """
    read, flags = mapped.placements.read[record], mapped.placements.flag
    partner = mapped_mate(mapped, read)
    if flags[record] & bam.SECONDARY and flags[mapped.first_record[read]] & bam.PROPER_PAIR:
        insert, nearest = abs(template_length(mapped, mapped.first_record[read], partner)), _COPIES_DIFFER_BY + 1
        for other in range(partner + 1, mapped.first_record[(read ^ 1) + 1]):
            length = template_length(mapped, record, other) * (mapped.reverse[other] - mapped.reverse[record])
            if flags[other] & bam.SECONDARY and length > 0 and abs(length - insert) < nearest:
                partner, nearest = other, abs(length - insert)
    return partner


@portable
def unclipped_end(mapped: Mapped, record: int) -> int:
    """Return the genome position that the read's 5' base would have, were it not clipped."""
    alignments = mapped.alignments
    if mapped.reverse[record]:
        return (
            alignments.stop[record] - 1 + mapped.reads.length[mapped.placements.read[record]] - alignments.end[record]
        )
    return alignments.position[record] - alignments.start[record]
