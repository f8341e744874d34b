"""Duplicate keys: each template as a record for the external sort.

- The *key* is a hash of the mates' lengths and prefixes, and of any UMIs and cell barcodes, which duplicates share.
- The *label* has the template's number above RANK_BITS of rank. The rank is the sum of its qualities, counted down from
  the highest number that fits, so the best template has the lowest.

The *data* is the packed template, in 64-bit words:

  | the lengths, 16 bits each | each mate's 4-bit codes, from a new word | a flag word for every four of those |

Bit n of each of a flag word's sixteen nibbles is for the base in that nibble of its n-th word. It marks a *low-quality
base*, which may be a sequencing error: one that is N or below RELIABLE_QUALITY, and after the prefix.
"""

from typing import NamedTuple

import numpy as np

from pygpu.formats.bases import EACH_BASE, PER_WORD, N, code_of, differences
from pygpu.formats.fastq.records import PHRED, ReadColumns
from pygpu.qc.rules import RELIABLE_QUALITY
from pygpu.reads.batch import LONGEST_SHORT_READ, EncodedTags, ReadBatch
from pygpu.reads.tagging.encoded_tags import hash_barcodes
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones, scramble, shift_right
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.sorting.buffer import Records

RANK_BITS = 18  # which hold the qualities' sum of the longest pair
_LENGTH_BITS = 16


class DuplicateCriteria(NamedTuple):
    prefix: int  # bases at the start of each mate, which must be equal
    mismatches: int  # the most that are allowed after them, in all

    @property
    def key_bases(self) -> int:
        """Count the bases of each mate that go into the key. With no mismatch allowed, that can be all of them."""
        return self.prefix if self.mismatches else LONGEST_SHORT_READ


@portable
def _word_count(length: int) -> int:
    return (length + PER_WORD - 1) // PER_WORD


@portable
def base_word_count(lengths: int) -> int:
    """Count a packed template's words of bases, given its first word."""
    return _word_count(lengths >> _LENGTH_BITS) + _word_count(lengths & ((1 << _LENGTH_BITS) - 1))


@portable
def low_quality_flags(words: Int64s, start: int, number: int) -> int:
    """Set the lowest bit of each low-quality base in word `number`, from 0, of the template packed at `start`."""
    return (words[start + 1 + base_word_count(words[start]) + (number >> 2)] >> (number & 3)) & EACH_BASE


@portable
def is_duplicate(words: Int64s, template: int, original: int, most_mismatches: int) -> bool:
    """Say whether a template differs from the original only at a few of its own low-quality bases.

    The original must have A, C, G or T at each. Both are given by where they start in `words`.
    """
    if words[template] != words[original]:
        return False
    mismatches = 0
    for number in range(base_word_count(words[template])):
        word = words[original + 1 + number]
        changed = differences(word, words[template + 1 + number])
        if changed:
            mismatches += count_ones(changed)
            uncalled = (word >> 2) | (word >> 3)
            if mismatches > most_mismatches or changed & (uncalled | ~low_quality_flags(words, template, number)):
                return False
    return True


@portable
def _in_prefix(number: int, prefix: int) -> int:
    """Return the bits of a mate's word that belong to its prefix."""
    bases = min(PER_WORD, prefix - PER_WORD * number)
    return -1 << (64 - 4 * bases) if bases > 0 else 0


@kernel()
def _packed_size(template: int, lengths: Int32s, paired: bool, sizes: Int32s) -> None:
    count = _word_count(lengths[template << paired]) + _word_count(lengths[(template << paired) + paired] * paired)
    sizes[template] = 8 * (1 + count + (count + 3) // 4)


@kernel(grain=2048)
def _pack_template(
    template: int, text: Bytes, reads: ReadColumns, mates: int, prefix: int, starts: Int64s, words: Int64s, out: Records
) -> None:
    """Write a template's key, label and data. `starts` are in bytes."""
    start = starts[template] >> 3
    lengths = hashed = quality_sum = done = 0
    for row in range(template * mates, (template + 1) * mates):
        lengths = (lengths << _LENGTH_BITS) | reads.length[row]
    words[start], flags = lengths, start + 1 + base_word_count(lengths)
    for row in range(template * mates, (template + 1) * mates):
        length, bases, qualities = reads.length[row], reads.bases[row], reads.qualities[row]
        for number in range(_word_count(length)):
            word = poor = 0
            for place in range(PER_WORD * number, min(length, PER_WORD * (number + 1))):
                code, quality = code_of(text[bases + place]), text[qualities + place] - PHRED
                word |= code << (60 - 4 * (place & 15))
                poor |= int((quality < RELIABLE_QUALITY) | (code == N)) << (60 - 4 * (place & 15))
                quality_sum += quality
            prefix_bits, at = _in_prefix(number, prefix), flags + (done >> 2)
            words[start + 1 + done], hashed = word, scramble(hashed ^ (word & prefix_bits))
            words[at] = (words[at] if done & 3 else 0) | ((poor & ~prefix_bits) << (done & 3))
            done += 1
    out.key[template] = shift_right(scramble(hashed ^ lengths), 2)
    out.label[template] = ((template + 1) << RANK_BITS) - 1 - quality_sum


@kernel()
def _add_barcodes(template: int, tags: EncodedTags, mates: int, keys: Int64s) -> None:
    """A template with no barcodes keeps its key, as it does in a batch that has no tags."""
    hashed = 0  # which stays 0 as long as only zeros are added
    for row in range(template * mates, (template + 1) * mates):
        hashed = hash_barcodes(hashed, tags, row)
    keys[template] ^= shift_right(hashed, 2)


def duplicate_keys(backend: Backend, batch: ReadBatch, prefix: int) -> Records:
    """Return a record for each template. They are numbered from 0 in the batch, until `renumber`."""
    records = backend.table(Records, batch.templates)
    _packed_size(backend, batch.templates, batch.reads.length, batch.paired, records.size)
    starts, size = backend.offsets(records.size)
    words = backend.empty(size // 8, np.int64)
    _pack_template(backend, batch.templates, batch.text, batch.reads, 1 + batch.paired, prefix, starts, words, records)
    if batch.tags is not None:
        _add_barcodes(backend, batch.templates, batch.tags, 1 + batch.paired, records.key)
    return records._replace(data=words.view(np.uint8))


@kernel()
def _add_to_labels(template: int, labels: Int64s, amount: int) -> None:
    labels[template] += amount


def renumber(backend: Backend, records: Records, first_template: int) -> None:
    _add_to_labels(backend, len(records.label), records.label, first_template << RANK_BITS)
