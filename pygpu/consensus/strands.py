"""Put each group's reads on the strand of its first, by shared k-mers or, where those do not tell, by alignment."""

from typing import NamedTuple

import numpy as np

from pygpu.consensus.groups import Groups
from pygpu.formats.ascii import LOWER_CASE_BIT, LOWER_T, LOWER_U
from pygpu.formats.fasta.sequence_batch import SequenceBatch
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.device.bits import int32, leading_zeros, shift_right, wrapped_product
from pygpu.runtime.device.row_vectors import (
    ROW_VECTOR,
    column_numbers,
    filled,
    from_left,
    greatest,
    larger,
    last_column,
    load_row_vector,
    minus,
    plus_or_larger,
    running_max,
    store_row_vector,
    times,
    where_equal,
)
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.spans import part_from
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

UNKNOWN, FORWARD, REVERSE = range(3)
NO_BASE = 4
_CODES = np.array([b"ACGTUacgtu".find(byte) for byte in range(256)])
_CODES = np.where(_CODES < 0, NO_BASE, np.minimum(_CODES % 5, 3)).astype(np.uint8)
_COMPLEMENTS = np.frombuffer(bytes.maketrans(b"ACGTURYKMBDHVacgturykmbdhv", b"TGCAAYRMKVHDBtgcaayrmkvhdb"), np.uint8)
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
SLOTS_PER_LETTER, FEWEST_SLOT_BITS, MOST_SLOT_BITS, EMPTY_SHARE = 32, 14, 26, 32
SHORTEST = 12  # letters: a shorter read may match either strand by chance
MOST_REFERENCES, ROUNDS = 3, 6
MATCH, MISMATCH, GAP, LEAD = 2, 3, 4, 10
MOST_CELLS, LONGEST_ALIGNED = 1 << 27, 1 << 14


class _StrandReads(NamedTuple):
    letters: Bytes
    offsets: Int64s
    groups: Int64s  # the first read of each, followed by the number of reads
    codes: Bytes  # by letter: 0 to 3 for A, C, G and T, so that a complement is 3 less the code


class _KmerPool(NamedTuple):
    """A hashed set of the oriented reads' k-mers. A canonical k-mer's slot has a bit for each strand that it is on."""

    slots: Bytes  # four to a byte
    first: int
    bits: int  # of a slot's number
    k: int


@portable
def _slot_bits(letters: int) -> int:
    return min(max(64 - leading_zeros(letters * SLOTS_PER_LETTER), FEWEST_SLOT_BITS), MOST_SLOT_BITS)


@portable
def _scan(reads: _StrandReads, read: int, pool: _KmerPool, adding: int) -> tuple[int, int, int]:
    """Count the read's k-mers that the pool has only as they are, only reversed, and both ways.

    Unless `adding` is UNKNOWN, also add them to the pool, for a read of that strand.
    """
    forward = reverse = run = alike = opposite = both = 0
    mask, top = (1 << (2 * pool.k)) - 1, 2 * pool.k - 2
    for at in range(reads.offsets[read], reads.offsets[read + 1]):
        code = reads.codes[reads.letters[at]]
        run = 0 if code == NO_BASE else run + 1
        forward, reverse = ((forward << 2) | (code & 3)) & mask, (reverse >> 2) | ((~code & 3) << top)
        if run >= pool.k:
            slot = shift_right(wrapped_product(min(forward, reverse), _HASH_MULTIPLIER), 64 - pool.bits)
            place, shift, way = pool.first + (slot >> 2), 2 * (slot & 3), int(forward > reverse)
            byte = pool.slots[place]
            same, other = (byte >> (shift + way)) & 1, (byte >> (shift + 1 - way)) & 1
            alike, opposite, both = alike + same, opposite + other, both + (same & other)
            if adding:
                pool.slots[place] = byte | (1 << (shift + (way ^ (adding - FORWARD))))
    return alike - both, opposite - both, both


@portable
def _strand_by_kmers(reads: _StrandReads, read: int, pool: _KmerPool) -> tuple[int, bool]:
    """Return the read's strand, or UNKNOWN, and whether the pool has most of its k-mers.

    The margin is 2k, since one chance error can give k k-mers of the wrong strand.
    """
    alike, opposite, both = _scan(reads, read, pool, UNKNOWN)
    known = 2 * (max(alike, opposite) + both) > reads.offsets[read + 1] - reads.offsets[read]
    if opposite >= 3 * alike + 2 * pool.k:
        return REVERSE, known
    symmetric = known and not opposite  # as a palindrome is
    return FORWARD if symmetric or alike >= 3 * opposite + 2 * pool.k else UNKNOWN, known


@portable
def _local_score(reads: _StrandReads, reference: int, read: int, strand: int, scratch: Int32s, scores: Scores) -> int:
    """Smith-Waterman with linear gaps. `scratch` takes the read's codes, and then a row of scores."""
    start, length = reads.offsets[read], reads.offsets[read + 1] - reads.offsets[read]
    for column in range((length + ROW_VECTOR - 1) & -ROW_VECTOR):
        at = start + column if strand == FORWARD else start + length - 1 - column
        scratch[column] = reads.codes[reads.letters[at]] if column < length else NO_BASE
        scratch[LONGEST_ALIGNED + column] = 0
    ramp = times(column_numbers(scores), GAP)
    best = filled(ramp, 0)
    for at in range(reads.offsets[reference], reads.offsets[reference + 1]):
        code = reads.codes[reads.letters[at]]
        wanted, corner, left = -1 if code == NO_BASE else code if strand == FORWARD else 3 - code, 0, 0
        for column in range(0, length, ROW_VECTOR):
            above = load_row_vector(ramp, scratch, LONGEST_ALIGNED + column)
            pairing = where_equal(load_row_vector(ramp, scratch, column), wanted, MATCH, -MISMATCH)
            score = plus_or_larger(from_left(above, corner), pairing, plus_or_larger(above, -GAP, 0))
            score = minus(running_max(plus_or_larger(score, ramp, left - GAP)), ramp)
            store_row_vector(scratch, LONGEST_ALIGNED + column, score)
            corner, left, best = last_column(above), last_column(score), larger(best, score)
    return int(greatest(best))


@portable
def _strand_by_alignment(reads: _StrandReads, reference: int, read: int, scratch: Int32s, scores: Scores) -> int:
    """The reverse strand must score more than chance would, and clearly more than the forward one."""
    length = reads.offsets[read + 1] - reads.offsets[read]
    cells = length * (reads.offsets[reference + 1] - reads.offsets[reference])
    if cells > MOST_CELLS or length > LONGEST_ALIGNED:
        return UNKNOWN
    forward = _local_score(reads, reference, read, FORWARD, scratch, scores)
    reverse = _local_score(reads, reference, read, REVERSE, scratch, scores)
    chance = 5 * (64 - leading_zeros(cells)) // 4 + LEAD
    if reverse >= max(chance, forward + forward // 16 + LEAD):
        return REVERSE
    return FORWARD if forward >= chance else UNKNOWN


@portable
def _is_undecided(reads: _StrandReads, read: int, strands: Bytes) -> bool:
    return strands[read] == UNKNOWN and reads.offsets[read + 1] - reads.offsets[read] >= SHORTEST


@portable
def _orient_by_kmers(reads: _StrandReads, reference: int, end: int, pool: _KmerPool, strands: Bytes) -> None:
    """Orient the reads that share k-mers with the reference read, or with a read that does, and so on."""
    for place in range(pool.first, pool.first + (1 << (pool.bits - 2))):
        pool.slots[place] = 0
    strands[reference] = FORWARD
    _scan(reads, reference, pool, FORWARD)
    room = (1 << pool.bits) // EMPTY_SHARE - (reads.offsets[reference + 1] - reads.offsets[reference])
    for _ in range(ROUNDS):
        grown = False
        for read in range(reference + 1, end):
            if _is_undecided(reads, read, strands):
                strand, known = _strand_by_kmers(reads, read, pool)
                strands[read] = strand
                if strand != UNKNOWN and not known and room > 0:
                    _scan(reads, read, pool, strand)
                    room, grown = room - (reads.offsets[read + 1] - reads.offsets[read]), True
        if not grown:
            break


@kernel(grain=1, only="cpu")
def _find_strands(
    worker: int,
    workers: int,
    groups: int,
    reads: _StrandReads,
    slots: Bytes,
    share: int,
    rows: Int32s,
    strands: Bytes,
    scores: Scores,
) -> None:
    """Write each read's strand, relative to a reference read: its group's first.

    That read may be junk, so the first read that is still undecided becomes the next reference. Worker w takes groups
    w, w + workers and so on, and has `share` bytes of `slots`.
    """
    scratch = part_from(rows, 2 * LONGEST_ALIGNED * worker, int32(0))
    for group in range(worker, groups, workers):
        first, end = reads.groups[group], reads.groups[group + 1]
        bits, references = _slot_bits(reads.offsets[end] - reads.offsets[first]), 0
        pool = _KmerPool(
            slots, worker * share, bits, ((bits + 1) // 2 + 1) | 1
        )  # an odd k-mer is never its own reverse
        for reference in range(first, end - 1):
            if references < MOST_REFERENCES and _is_undecided(reads, reference, strands):
                references += 1
                _orient_by_kmers(reads, reference, end, pool, strands)
                for read in range(reference + 1, end):
                    if _is_undecided(reads, read, strands):
                        strands[read] = _strand_by_alignment(reads, reference, read, scratch, scores)


@kernel(grain=16, only="cpu")
def _reverse_complement(
    group: int, reads: _StrandReads, strands: Bytes, complements: Bytes, given: Bytes, letters: Bytes, qualities: Bytes
) -> None:
    """Reverse-complement a group's reverse reads. In a group with more U than T, the complement of A is U."""
    first, end, excess = reads.groups[group], reads.groups[group + 1], 0
    for at in range(reads.offsets[first], reads.offsets[end]):
        excess += int((reads.letters[at] | LOWER_CASE_BIT) == LOWER_U) - int(
            (reads.letters[at] | LOWER_CASE_BIT) == LOWER_T
        )
    for read in range(first, end):
        start, stop = reads.offsets[read], reads.offsets[read + 1]
        for at in range(start, stop if strands[read] == REVERSE else start):
            mirrored = start + stop - 1 - at
            letter = complements[reads.letters[mirrored]]
            qualities[at] = given[mirrored]
            letters[at] = letter + (LOWER_U - LOWER_T) * (excess > 0 and (letter | LOWER_CASE_BIT) == LOWER_T)


def oriented(host: CpuBackend, groups: Groups) -> Groups:
    """Reverse-complement and flag the reads of the other strand. The given arrays stay as they are."""
    batch, count = groups.reads, len(groups.names)
    reads, strands = _StrandReads(batch.letters, batch.offsets, groups.firsts, _CODES), np.zeros(len(batch), np.uint8)
    largest, workers = int(np.diff(batch.offsets[groups.firsts]).max(initial=0)), min(host.threads, count)
    share = 1 << (min(max((largest * SLOTS_PER_LETTER).bit_length(), FEWEST_SLOT_BITS), MOST_SLOT_BITS) - 2)
    slots, rows = np.empty(workers * share, np.uint8), np.empty(workers * 2 * LONGEST_ALIGNED, np.int32)
    _find_strands(host, workers, workers, count, reads, slots, share, rows, strands, Scores(0))
    if not (is_reversed := strands == REVERSE).any():
        return groups
    letters, qualities = batch.letters.copy(), None if batch.qualities is None else batch.qualities.copy()
    # Without qualities, letters stand in for them, and are then overwritten.
    given, copied = (
        (batch.letters, letters) if qualities is None or batch.qualities is None else (batch.qualities, qualities)
    )
    _reverse_complement(host, count, reads, strands, _COMPLEMENTS, given, letters, copied)
    return Groups(
        SequenceBatch(letters, batch.offsets, batch.names, qualities), groups.firsts, groups.names, is_reversed
    )
