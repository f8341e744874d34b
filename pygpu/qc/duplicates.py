"""Find copies of a template among the reads, with no reference.

Copies have the same lengths, the same first `prefix` bases in each mate, and few mismatches in the rest. Templates
are taken from the highest sum of qualities down, equals in their order; each is kept unless it copies a kept one.

A hash of the lengths and prefixes only brings clusters together, through the external sort: every verdict compares
the bases. A signature is a word with the lengths, and then each mate's bases, from the start of a word.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import PER_WORD, code_of, differences
from pygpu.formats.fastq import Batch
from pygpu.formats.fastq_records import LONGEST_READ, PHRED, Reads
from pygpu.run_log import warn
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import count_ones, scramble, shift_right
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.runtime.sort_buffer import Records

SLOW_CLUSTER = 50_000  # templates that its first leaders leave waiting: comparing them takes a CPU half a minute
_RANK_BITS = 18  # a label is the template's number, above its rank: what its qualities lack of the most that fit
_LENGTH_BITS = 16
_LEADERS = 64  # of a cluster, settled in one round
WAITING, KEPT, COPY = range(3)


class Likeness(NamedTuple):
    prefix: int
    mismatches: int

    @property
    def shared(self) -> int:
        """Count the bases by which each mate is clustered. With no mismatch allowed, that can be all of them."""
        return self.prefix if self.mismatches else LONGEST_READ


@portable
def _words(length: int) -> int:
    return (length + PER_WORD - 1) // PER_WORD


@portable
def _in_prefix(word: int, prefix: int) -> int:
    """Return the bits of a mate's word that belong to its prefix."""
    bases = min(PER_WORD, prefix - PER_WORD * word)
    return -1 << 64 - 4 * bases if bases > 0 else 0


@kernel()
def _size(template: int, lengths: Int32s, paired: bool, sizes: Int32s) -> None:
    sizes[template] = 8 * (
        1 + _words(lengths[template << paired]) + _words(lengths[(template << paired) + paired] * paired)
    )


@kernel(grain=2048)
def _sign(
    template: int, text: Bytes, reads: Reads, mates: int, prefix: int, starts: Int64s, words: Int64s, out: Records
) -> None:
    at = starts[template] >> 3
    lengths = hashed = total = 0
    for row in range(template * mates, (template + 1) * mates):
        length = reads.length[row]
        lengths = lengths << _LENGTH_BITS | length
        for number in range(_words(length)):
            word = 0
            for place in range(PER_WORD * number, min(length, PER_WORD * (number + 1))):
                word |= code_of(text[reads.bases[row] + place]) << 60 - 4 * (place & 15)
                total += text[reads.qualities[row] + place] - PHRED
            at += 1
            words[at], hashed = word, scramble(hashed ^ word & _in_prefix(number, prefix))
    words[starts[template] >> 3] = lengths
    out.key[template] = shift_right(scramble(hashed ^ lengths), 2)
    out.label[template] = (template + 1 << _RANK_BITS) - 1 - total


def sign(backend: Backend, batch: Batch, prefix: int) -> Records:
    """Templates are numbered from 0: see `renumber`."""
    records = backend.table(Records, batch.templates)
    _size(backend, batch.templates, batch.reads.length, batch.paired, records.size)
    starts, size = backend.offsets(records.size)
    words = backend.empty(size // 8, np.int64)
    _sign(backend, batch.templates, batch.text, batch.reads, 1 + batch.paired, prefix, starts, words, records)
    return records._replace(data=words.view(np.uint8))


def renumber(records: Records, first_template: int) -> Records:
    return records._replace(label=records.label + (first_template << _RANK_BITS))


class _Round(NamedTuple):
    """The templates that have no verdict yet, by cluster and then best first."""

    words: Int64s
    start: Int64s  # of its signature, in bytes
    first: Int64s  # the row at which its cluster starts
    state: Bytes
    rows: int


@portable
def _alike(words: Int64s, one: int, other: int, likeness: Likeness) -> bool:
    lengths, mismatches = words[one], 0
    if lengths != words[other]:
        return False
    for length in lengths >> _LENGTH_BITS, lengths & (1 << _LENGTH_BITS) - 1:
        for number in range(_words(length)):
            one, other = one + 1, other + 1
            changed = differences(words[one], words[other])
            mismatches += count_ones(changed)
            if mismatches > likeness.mismatches or changed & _in_prefix(number, likeness.prefix):
                return False
    return True


@portable
def _copies_a_leader(now: _Round, row: int, likeness: Likeness) -> bool:
    for leader in range(now.first[row], min(row, now.first[row] + _LEADERS)):
        if now.state[leader] == KEPT and _alike(now.words, now.start[leader] >> 3, now.start[row] >> 3, likeness):
            return True
    return False


@kernel()
def _settle_leaders(first: int, now: _Round, likeness: Likeness) -> None:
    for row in range(first, min(now.rows, first + _LEADERS)):
        if now.first[row] != first:
            return
        now.state[row] = COPY if _copies_a_leader(now, row, likeness) else KEPT


@kernel(grain=1024)
def _settle_followers(row: int, now: _Round, likeness: Likeness) -> None:
    if row >= now.first[row] + _LEADERS:
        now.state[row] = COPY if _copies_a_leader(now, row, likeness) else WAITING


def _warn_if_slow(clusters: Int64s) -> bool:
    """Take the cluster of each template that waits, in order."""
    if slow := len(clusters) > SLOW_CLUSTER and bool((clusters[SLOW_CLUSTER:] == clusters[:-SLOW_CLUSTER]).any()):
        warn(
            "over %s reads start alike, as an amplicon's do, and the time to compare them grows with the square of "
            "their number. --dedup-mismatches 0 is quick",
            f"{SLOW_CLUSTER:,}",
        )
    return slow


def find_copies(backend: Backend, signatures: Iterable[Records], templates: int, likeness: Likeness) -> Bytes:
    """Take sorted pieces of signatures. Return, on the host, a flag for each template."""
    is_copy, xp, warned = np.zeros(templates, np.uint8), backend.xp, False
    for piece in signatures:
        starts, _ = backend.offsets(piece.size)
        clusters = xp.searchsorted(piece.key, piece.key)
        rows = backend.order(clusters << _RANK_BITS | piece.label & (1 << _RANK_BITS) - 1)
        while len(rows):
            keys = clusters[rows]
            state = backend.empty(len(rows), np.uint8)
            now = _Round(piece.data.view(np.int64), starts[rows], xp.searchsorted(keys, keys), state, len(rows))
            _settle_leaders(backend, len(rows), now, likeness)
            _settle_followers(backend, len(rows), now, likeness)
            is_copy[backend.to_host(piece.label[rows[backend.where(state == COPY)]]) >> _RANK_BITS] = True
            rows = rows[backend.where(state == WAITING)]
            warned = warned or _warn_if_slow(clusters[rows])
    return is_copy
