"""A template as `--dedup` sorts and compares it: its bases, and which of them may be sequencing errors.

A signature is a word with the mates' lengths, then each mate's bases from the start of a word, and then a flag word
for every four words of bases. Bit n of each of a flag word's sixteen places says that the base in that place of its
n-th word is doubtful: N or below SURE_QUALITY, and after the prefix.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import EACH_BASE, PER_WORD, N, code_of, differences
from pygpu.formats.fastq.records import PHRED, ReadColumns
from pygpu.qc.planes import SURE_QUALITY
from pygpu.reads.batch import LONGEST_SHORT_READ, ReadBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, scramble, shift_right
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

RANK_BITS = 18  # a label is the template's number, above its rank: what its qualities lack of the most that fit
_LENGTH_BITS = 16


class Likeness(NamedTuple):
    prefix: int
    mismatches: int

    @property
    def shared(self) -> int:
        """Count the bases by which each mate is clustered. With no mismatch allowed, that can be all of them."""
        return self.prefix if self.mismatches else LONGEST_SHORT_READ


@portable
def _words(length: int) -> int:
    return (length + PER_WORD - 1) // PER_WORD


@portable
def base_words(lengths: int) -> int:
    """Take a signature's first word."""
    return _words(lengths >> _LENGTH_BITS) + _words(lengths & ((1 << _LENGTH_BITS) - 1))


@portable
def doubtful(words: Int64s, start: int, number: int) -> int:
    """Set the lowest bit of each doubtful base in a word of bases, numbered from 0, of the signature at `start`."""
    return (words[start + 1 + base_words(words[start]) + (number >> 2)] >> (number & 3)) & EACH_BASE


@portable
def is_copy(words: Int64s, copy: int, original: int, most_mismatches: int) -> bool:
    """Say if one signature differs from another only at a few doubtful bases, where the other has A, C, G or T."""
    if words[copy] != words[original]:
        return False
    mismatches = 0
    for number in range(base_words(words[copy])):
        word = words[original + 1 + number]
        changed = differences(word, words[copy + 1 + number])
        if changed:
            mismatches += count_ones(changed)
            uncalled = (word >> 2) | (word >> 3)
            if mismatches > most_mismatches or changed & (uncalled | ~doubtful(words, copy, number)):
                return False
    return True


@portable
def _in_prefix(number: int, prefix: int) -> int:
    """Return the bits of a mate's word that belong to its prefix."""
    bases = min(PER_WORD, prefix - PER_WORD * number)
    return -1 << (64 - 4 * bases) if bases > 0 else 0


@kernel()
def _size(template: int, lengths: Int32s, paired: bool, sizes: Int32s) -> None:
    count = _words(lengths[template << paired]) + _words(lengths[(template << paired) + paired] * paired)
    sizes[template] = 8 * (1 + count + (count + 3) // 4)


@kernel(grain=2048)
def _sign(
    template: int, text: Bytes, reads: ReadColumns, mates: int, prefix: int, starts: Int64s, words: Int64s, out: Records
) -> None:
    """The key is a hash of the lengths and prefixes."""
    start = starts[template] >> 3
    lengths = hashed = total = done = 0
    for row in range(template * mates, (template + 1) * mates):
        lengths = (lengths << _LENGTH_BITS) | reads.length[row]
    words[start], flags = lengths, start + 1 + base_words(lengths)
    for row in range(template * mates, (template + 1) * mates):
        length, bases, qualities = reads.length[row], reads.bases[row], reads.qualities[row]
        for number in range(_words(length)):
            word = poor = 0
            for place in range(PER_WORD * number, min(length, PER_WORD * (number + 1))):
                code, quality = code_of(text[bases + place]), text[qualities + place] - PHRED
                word |= code << (60 - 4 * (place & 15))
                poor |= int((quality < SURE_QUALITY) | (code == N)) << (60 - 4 * (place & 15))
                total += quality
            fixed, at = _in_prefix(number, prefix), flags + (done >> 2)
            words[start + 1 + done], hashed = word, scramble(hashed ^ (word & fixed))
            words[at] = (words[at] if done & 3 else 0) | ((poor & ~fixed) << (done & 3))
            done += 1
    out.key[template] = shift_right(scramble(hashed ^ lengths), 2)
    out.label[template] = ((template + 1) << RANK_BITS) - 1 - total


def sign(backend: Backend, batch: ReadBatch, prefix: int) -> Records:
    """Templates are numbered from 0: see `renumber`."""
    records = backend.table(Records, batch.templates)
    _size(backend, batch.templates, batch.reads.length, batch.paired, records.size)
    starts, size = backend.offsets(records.size)
    words = backend.empty(size // 8, np.int64)
    _sign(backend, batch.templates, batch.text, batch.reads, 1 + batch.paired, prefix, starts, words, records)
    return records._replace(data=words.view(np.uint8))


def renumber(records: Records, first_template: int) -> Records:
    return records._replace(label=records.label + (first_template << RANK_BITS))
