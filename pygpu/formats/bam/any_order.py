"""Read the records of a BAM, CRAM or SAM file, in any order and mapped or not, from a file or a pipe."""

import re
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal, NamedTuple

from pygpu.formats.bam.conversion import converting
from pygpu.formats.bam.cram import decoding, read_cram_header
from pygpu.formats.bam.header import Header, contigs_by_content, spelled_for
from pygpu.formats.bam.reading import open_bam
from pygpu.formats.bam.records import StoredRecords, split_records
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.gzip.bgzf_reading import MAGIC
from pygpu.formats.streams.inputs import preview, shown, uncompressed
from pygpu.formats.streams.stored import StoredInput
from pygpu.runtime.backends.base import Backend

_FIRST_BYTES = 1024
_LONGEST_HEADER = 1 << 30
_SAM_START = re.compile(rb"@(HD|SQ|RG|PG)\t[A-Za-z][A-Za-z0-9]:|@CO\t|[!-=?A-~][!-~]*\t\d+\t[!-~]+\t\d+\t\d+\t")
_SAM_HEADER = re.compile(rb"(?:@.*\n?)*+")
# A GPU needs thousands of BGZF blocks to inflate at once, so the file is read in pieces of several batches.
_BATCHES_IN_PIECE = 4


class AlignmentHeader(NamedTuple):
    format: Literal["BAM", "CRAM", "SAM"]
    header: Header  # only CRAM's lists the contigs


def alignment_format(stored: StoredInput) -> Literal["BAM", "CRAM", "SAM"] | None:
    """Tell the format by the content, and leave the input unread."""
    if re.match(rb"CRAM[\x01-\x04]", stored.head):
        return "CRAM"
    start = preview(stored, _FIRST_BYTES)
    if start.startswith(b"BAM\1") and stored.head.startswith(MAGIC):
        return "BAM"
    return "SAM" if _SAM_START.match(start) else None


def preview_header(stored: StoredInput) -> AlignmentHeader | None:
    """Return the header if the input holds alignments, and leave it unread."""
    if (kind := alignment_format(stored)) is None:
        return None
    if kind == "CRAM":
        return AlignmentHeader(kind, read_cram_header(stored))
    if kind == "BAM":
        text = preview(stored, 8 + min(int.from_bytes(preview(stored, 8)[4:], "little"), _LONGEST_HEADER))[8:]
    else:
        size = _FIRST_BYTES
        while len(text := next(_SAM_HEADER.finditer(preview(stored, size)))[0]) == size < _LONGEST_HEADER:
            size *= 4
    return AlignmentHeader(kind, Header(text.rstrip(b"\0").decode(errors="replace"), [], []))


def _as_bam(
    backend: Backend, stored: StoredInput, found: AlignmentHeader, reference: Reference, scratch: Path
) -> AbstractContextManager[StoredInput]:
    if found.format == "BAM":
        return nullcontext(stored)
    if found.format == "SAM":  # on one thread, with which htslib names the line at fault
        advice = "Each line must be a record, after the header that `samtools view -h` writes"
        return converting(stored, uncompressed(stored), "", scratch, "the SAM", advice)
    reference = spelled_for(backend, found.header, reference)
    contigs = contigs_by_content(backend, found.header, reference)
    advice = "It is corrupt, or was made against another reference"
    if lacking := [name for name, contig in zip(found.header.names, contigs, strict=True) if contig < 0]:
        advice = f"{shown(reference.path)} does not have the bases of its contig {lacking[0]}"
    advice += ". Give the FASTA that it was made with as --cram-reference"
    return decoding(backend, stored, found.header, reference, contigs, scratch, advice)


def records_in_any_order(
    backend: Backend, stored: StoredInput, found: AlignmentHeader, reference: Reference, scratch: Path, batch_bytes: int
) -> Generator[StoredRecords]:
    """Yield about `batch_bytes` of records at a time. Only CRAM needs `reference`, and copies it to `scratch`."""
    with (
        _as_bam(backend, stored, found, reference, scratch) as as_bam,
        open_bam(backend, as_bam, _BATCHES_IN_PIECE * batch_bytes) as (header, body),
    ):
        for data, offsets, before in split_records(backend, stored.name, len(header.names), body):
            step = -(-len(offsets) // max(round(len(data) / batch_bytes), 1))
            for first in range(0, len(offsets), step):
                yield StoredRecords(data, offsets[first : first + step], before + first)
