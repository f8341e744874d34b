"""Parse LEFT[A/G]RIGHT on the device, and make a read of each allele between the flanks."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.ascii import LEFT_BRACKET, MINUS, RIGHT_BRACKET, SLASH
from pygpu.formats.bases import NO_BASE, N, code_of
from pygpu.formats.byte_cursor import put_text
from pygpu.formats.device_strings import DeviceStrings
from pygpu.formats.fastq.records import ReadColumns
from pygpu.reads.batch import ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int16s, Int32s, Int64s, kernel, portable
from pygpu.snps import outcomes
from pygpu.snps.outcomes import FLANK, LONGEST_ALLELE, MOST_ALLELES
from pygpu.snps.scoring import FEWEST_KNOWN


class Markers(NamedTuple):
    """The parsed probes. Each array but `text` has a row for each probe."""

    opening: Int64s  # where its brackets stand in the text
    closing: Int64s
    left: Int16s  # the bases of each flank that are used
    right: Int16s
    known: Int16s  # how many of those are A, C, G or T
    alleles: Bytes  # how many; 0 if it is malformed
    bases: Int32s  # in all its reads; 0 if it cannot be mapped
    stated_contig: Int32s  # the contig of its stated chromosome, or -1
    outcome: Bytes  # of reading and parsing; PLACED if it can be mapped
    text: Bytes  # every probe's LEFT[A/G]RIGHT


class AlleleReads(NamedTuple):
    """Which reads of a batch are whose. The batch's probe p has the reads first[p] to first[p + 1], one an allele."""

    first: Int64s
    probe: Int64s  # by read: its row in Markers


@portable
def allele_after(text: Bytes, mark: int) -> tuple[int, int]:
    """Take the place of a `[` or `/`. Return the length of the allele that follows, and the next mark's place."""
    end = mark + 1
    while text[end] != SLASH and text[end] != RIGHT_BRACKET:
        end += 1
    return end - mark - 1 - (text[mark + 1] == MINUS), end


@portable
def _parse(markers: Markers, probe: int, start: int, end: int) -> int:
    """Parse text[start:end] into the probe's row, and return its outcome."""
    text, opening, closing, brackets, bad_base = markers.text, end, start, 0, False
    for at in range(start, end):
        if text[at] == LEFT_BRACKET:
            opening, brackets = at, brackets + 1
        elif text[at] == RIGHT_BRACKET:
            closing, brackets = at, brackets + 1
        else:
            bad_base |= brackets != 1 and code_of(text[at]) == NO_BASE
    if brackets != 2 or opening >= closing:
        return outcomes.NO_MARKER
    if bad_base:
        return outcomes.BAD_BASE
    mark, alleles, bases, longest = opening, 0, 0, 0
    while mark < closing:
        length, following = allele_after(text, mark)
        for at in range(mark + 1, mark + 1 + length):
            if code_of(text[at]) >= N:
                return outcomes.BAD_ALLELE
        if following == mark + 1:
            return outcomes.BAD_ALLELE
        mark, alleles, bases, longest = following, alleles + 1, bases + length, max(longest, length)
    if alleles < 2 or not longest:
        return outcomes.BAD_ALLELE
    if alleles > MOST_ALLELES or longest > LONGEST_ALLELE:
        return outcomes.TOO_LARGE
    left, right, known = min(opening - start, FLANK), min(end - closing - 1, FLANK), 0
    for base in range(-left, right):
        known += code_of(text[opening + base if base < 0 else closing + 1 + base]) < N
    markers.opening[probe], markers.closing[probe], markers.alleles[probe] = opening, closing, alleles
    markers.left[probe], markers.right[probe], markers.known[probe] = left, right, known
    if known < FEWEST_KNOWN:
        return outcomes.TOO_SHORT
    markers.bases[probe] = alleles * (left + right) + bases
    return outcomes.PLACED


@kernel(grain=2048)
def _parse_flanks(probe: int, flanks: DeviceStrings, markers: Markers) -> None:
    markers.alleles[probe] = markers.bases[probe] = 0
    if markers.outcome[probe] == outcomes.PLACED:
        markers.outcome[probe] = _parse(markers, probe, flanks.starts[probe], flanks.ends[probe])


def parse_markers(backend: Backend, flanks: DeviceStrings, outcome: Bytes, stated_contig: Int32s) -> Markers:
    """`outcome`, from the reader, and `stated_contig` are on the host."""
    markers = backend.table(Markers, len(stated_contig))
    markers = markers._replace(
        text=flanks.text, outcome=backend.to_device(outcome), stated_contig=backend.to_device(stated_contig)
    )
    _parse_flanks(backend, len(stated_contig), flanks, markers)
    return markers


@kernel(grain=2048)
def _write_reads(
    item: int, markers: Markers, probes: Int64s, places: Int64s, alleles: AlleleReads, reads: ReadColumns, text: Bytes
) -> None:
    probe, cursor = probes[item], places[item]
    mark, left = markers.opening[probe], markers.left[probe]
    for read in range(alleles.first[item], alleles.first[item + 1]):
        length, following = allele_after(markers.text, mark)
        alleles.probe[read], reads.bases[read], reads.name_hash[read] = probe, cursor, 0
        reads.length[read] = left + length + markers.right[probe]
        cursor = put_text(text, cursor, markers.text, markers.opening[probe] - left, left)
        cursor = put_text(text, cursor, markers.text, mark + 1, length)
        cursor = put_text(text, cursor, markers.text, markers.closing[probe] + 1, markers.right[probe])
        mark = following


def allele_reads(backend: Backend, markers: Markers, probes: Int64s) -> tuple[ReadBatch, AlleleReads]:
    """Make a read of left flank, allele and right flank for each allele. They have neither names nor qualities."""
    (first, count), (places, size) = (backend.offsets(sizes[probes]) for sizes in (markers.alleles, markers.bases))
    batch = ReadBatch(backend.empty(size, np.uint8), backend.table(ReadColumns, count), count, False)
    alleles = AlleleReads(first, backend.empty(count, np.int64))
    _write_reads(backend, len(probes), markers, probes, places, alleles, batch.reads, batch.text)
    return batch, alleles
