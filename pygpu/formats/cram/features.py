"""Read features: how a mapped read differs from the reference (CRAM specification, section 10.6).

Only A, C, G and T of the reference are relied on. Readers disagree about its other letters, so there, and past a
contig's end, a read's base is stored as it is.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats import bam
from pygpu.formats.ascii import ZERO
from pygpu.formats.bam.cigar import consumes_query, consumes_reference, operation_at
from pygpu.formats.bases import EACH_BASE, NO_BASE, PER_WORD, N, base_at, code_of, letter_of, word_at
from pygpu.formats.byte_cursor import get_bytes, put_byte
from pygpu.formats.cram.layout import BA, BS, DL, FC, FP, HC, IN, PD, QS, RS, SC, put_itf8
from pygpu.formats.fasta.reference import Genome, Reference
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import reverse_bits, shift_right, trailing_zeros, wrapped_product
from pygpu.runtime.device.spans import load_word
from pygpu.runtime.kernels import Bytes, Int64s, kernel, portable

SUBSTITUTION_MATRIX = 0x1B1B1B1B1B  # for each reference base, the codes 0 to 3 are the others of ACGTN in that order
_SUBSTITUTION, _READ_BASE, _CARET, _UNKNOWN = b"XB^N"
_LENGTH_SERIES = int.from_bytes(bytes([0, IN, DL, RS, SC, HC, PD]), "little")  # by the kind of CIGAR operation
_FIRST_LETTERS, _LAST_LETTERS = (int.from_bytes(half, "little") for half in (b"=ACMGRSV", b"TWYHKDBN"))
_LOW_HALVES = 0x0F0F0F0F0F0F0F0F


class Read(NamedTuple):
    """Where a record's CIGAR, SEQ and QUAL are in the data, and where it and its contig's end are in the genome."""

    cigar: int
    operations: int
    sequence: int
    qualities: int
    length: int
    position: int
    contig_end: int


@kernel(grain=1 << 16)
def _blank(word: int, words: Int64s, respelled: Bytes, blanked: Int64s) -> None:
    bits, value = get_bytes(respelled, 2 * word, 2), words[word]
    for base in range(PER_WORD):
        value |= (NO_BASE * ((bits >> base) & 1)) << (60 - 4 * base)
    blanked[word] = value


def reliable_bases(backend: Backend, reference: Reference) -> Genome:
    """Return the genome, with NO_BASE where the file has U for T."""
    genome = reference.genome
    if reference.respelled is None:
        return genome
    words = backend.empty(len(genome.words), np.int64)
    _blank(backend, len(words), genome.words, backend.to_device(reference.respelled), words)
    return genome._replace(words=words)


@portable
def read_at(data: Bytes, at: int, genome: Genome) -> Read:
    cigar, operations = at + bam.cigar_offset(data, at), get_bytes(data, at + bam.CIGAR_COUNT_AT, 2)
    sequence, length = cigar + 4 * operations, get_bytes(data, at + bam.SEQ_LENGTH_AT, 4)
    contig = max(bam.get_int32(data, at + bam.CONTIG_AT), 0)
    position = genome.starts[contig] + bam.get_int32(data, at + bam.POSITION_AT)
    return Read(cigar, operations, sequence, sequence + ((length + 1) >> 1), length, position, genome.ends[contig])


@portable
def _letter(data: Bytes, read: Read, place: int) -> int:
    """Return a base of the read, or N if it has no SEQ."""
    if not read.length:
        return _UNKNOWN
    code = data[read.sequence + (place >> 1)] >> (4 - 4 * (place & 1))
    return ((_LAST_LETTERS if code & 8 else _FIRST_LETTERS) >> (8 * (code & 7))) & 255


@portable
def put_bases(out: Bytes, cursor: int, data: Bytes, read: Read, first: int, count: int) -> int:
    if cursor >= 0:
        for base in range(count):
            out[cursor + base] = _letter(data, read, first + base)
    return cursor + count


@portable
def _reference_base(genome: Genome, read: Read, position: int) -> int:
    return base_at(genome.words, position) if position < read.contig_end else NO_BASE


@portable
def _matching(data: Bytes, read: Read, place: int, genome: Genome, position: int, most: int) -> int:
    """Count the read's bases from `place` on, up to `most`, that are the reference's A, C, G or T, a word at a time."""
    count, most = 0, max(0, min(most, read.contig_end - position))
    while count < most:
        # Both words get their first base in the lowest bits, and BAM's codes: 1, 2, 4 and 8.
        skipped, word = (place + count) & 1, load_word(data, read.sequence + ((place + count) >> 1))
        found = shift_right(((word & _LOW_HALVES) << 4) | ((word >> 4) & _LOW_HALVES), 4 * skipped)
        mirrored = reverse_bits(word_at(genome.words, position + count))
        a_or_c, g_or_t = EACH_BASE + ((mirrored >> 3) & EACH_BASE), wrapped_product((mirrored >> 2) & EACH_BASE, 15)
        expected = (a_or_c & ~g_or_t) | ((a_or_c << 2) & g_or_t)
        equal = trailing_zeros((found ^ expected) | (mirrored & (3 * EACH_BASE))) >> 2
        count += equal
        if equal < PER_WORD - skipped:
            break
    return min(count, most)


@portable
def _substitution(base: int, letter: int) -> int:
    """Return the code of a letter that replaces a reference base, or -1 if there is none."""
    code = code_of(letter)
    return code - (code > base) if base < N and code <= N else -1


@portable
def _past_md_number(data: Bytes, at: int, number: int) -> int:
    """Return where the number at data[at] ends, or 0 unless it is this one, with no leading zero."""
    value, first = 0, at
    while ZERO <= data[at] <= ZERO + 9 and at - first < 10:
        value, at = 10 * value + data[at] - ZERO, at + 1
    return at if value == number and at > first and (data[first] != ZERO or at == first + 1) else 0


@portable
def derived_edits(data: Bytes, read: Read, genome: Genome, md: int) -> int:
    """Return the NM that a reader derives from the features; or -1, unless it also derives the MD text at data[md]."""
    place, position, matched, edits = 0, read.position, 0, 0
    for number in range(read.operations):
        kind, size = operation_at(data, read.cigar, number)
        done = size if kind != bam.DELETION and not (bam.ALIGNED_KINDS >> kind) & 1 else 0
        if kind == bam.DELETION:
            md = _past_md_number(data, md, matched)
            if not md or data[md] != _CARET:
                return -1
            md, matched = md + 1, 0
        while done < size:
            if kind != bam.DELETION:
                equal = _matching(data, read, place + done, genome, position + done, size - done)
                matched, done = matched + equal, done + equal
                if done == size:
                    break
                md, matched = _past_md_number(data, md, matched), 0
            base = _reference_base(genome, read, position + done)
            if not md or base >= N or data[md] != letter_of(base):
                return -1
            md, done, edits = md + 1, done + 1, edits + 1
        edits += size * (kind == bam.INSERTION)
        place, position = place + size * consumes_query(kind), position + size * consumes_reference(kind)
    md = _past_md_number(data, md, matched)
    return edits if md and not data[md] else -1


@portable
def _put_feature(out: Bytes, cursors: Int64s, code: int, step: int) -> None:
    cursors[FC], cursors[FP] = put_byte(out, cursors[FC], code), put_itf8(out, cursors[FP], step)


@portable
def put_features(out: Bytes, cursors: Int64s, data: Bytes, read: Read, genome: Genome) -> int:
    """Write a mapped read's features at their series' cursors, and return how many there are."""
    place, position, last, count = 0, read.position, -1, 0
    for number in range(read.operations):
        kind, size = operation_at(data, read.cigar, number)
        if not (bam.ALIGNED_KINDS >> kind) & 1:  # the feature has the operation's letter
            _put_feature(out, cursors, bam.CIGAR_LETTERS >> (8 * kind), place - last)
            last, count, series = place, count + 1, (_LENGTH_SERIES >> (8 * kind)) & 255
            if consumes_query(kind):
                cursors[series] = put_byte(out, put_bases(out, cursors[series], data, read, place, size), 0)
            else:
                cursors[series] = put_itf8(out, cursors[series], size)
        elif read.length:
            done = 0
            while True:
                done += _matching(data, read, place + done, genome, position + done, size - done)
                if done == size:
                    break
                letter = _letter(data, read, place + done)
                code = _substitution(_reference_base(genome, read, position + done), letter)
                _put_feature(out, cursors, _SUBSTITUTION if code >= 0 else _READ_BASE, place + done - last)
                if code >= 0:
                    cursors[BS] = put_byte(out, cursors[BS], code)
                else:
                    cursors[BA] = put_byte(out, cursors[BA], letter)
                    cursors[QS] = put_byte(out, cursors[QS], data[read.qualities + place + done])
                last, count, done = place + done, count + 1, done + 1
        place, position = place + size * consumes_query(kind), position + size * consumes_reference(kind)
    return count
