"""Find where reads leave their fragment and enter the adapter. Scores are bits of evidence: see `planes`."""

from typing import NamedTuple

import numpy as np

from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.planes import HIGH, KNOWN, LOW, MATCH, STRAND_WORDS, SURE, evidence, first_bits, pack, unlike, window
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

COMPARED = 32  # of an adapter's bases; an index often follows
STEM, STEM_PENALTY = 13, 10  # its first bases count alone too, for less: kits differ after them
EARLIEST = -2  # adapter dimers often lack the first bases
AT_THE_END, INSIDE = 10, 16  # what one read needs: five good bases where it ends, and eight before that
WITH_ADAPTER, OVERLAP_ALONE = 24, 50  # what a pair needs
WORST_SUPPORT = -12  # a tail that is no known adapter may be an unknown one
LEAST_WITNESS = -6  # from the tails of a pair that its overlap alone cuts: one wrong base may be all of them
INDEL, WITH_INDEL = 12, 28  # the cost of one base inserted in the stem or deleted from it, and what such a read needs
FLANK = 12  # bases
UNKNOWN = -1
_TAILS, _SITES, _KITS = 2, 4, 5  # where these lists are in `Adapters`
_CHECKED = 8  # bases after the stem, which must match before an indel is sought
_AFTER_STEM = ((1 << _CHECKED) - 1) << STEM
_NOWHERE = 1 << 30
_FIRST, _SECOND, _REVERSED, _PAIR_WORDS = (STRAND_WORDS * strand for strand in range(4))


class Sought(NamedTuple):
    """What a lane's reads are compared with."""

    adapters: list[list[str]]  # by mate
    tails: list[list[str]]  # by mate: what may follow the overlap of a pair that is cut
    sites: list[str]  # the FLANK bases before each place where the genome itself reads like an adapter
    kits: list[str]  # other adapters, which the lane's first reads need not show


class Adapters(NamedTuple):
    """The lists of `Sought`, end to end: list n is rows first[n] to first[n + 1] of the planes."""

    low: Int64s
    high: Int64s
    known: Int64s
    first: Int64s


def pack_adapters(backend: Backend, sought: Sought) -> Adapters:
    lists = *sought.adapters, *sought.tails, sought.sites, sought.kits
    planes = (
        [sum((base in letters) << bit for bit, base in enumerate(one[:COMPARED])) for part in lists for one in part]
        for letters in ("CT", "GT", "ACGT")
    )
    columns = *planes, np.cumsum([0, *map(len, lists)])
    return Adapters._make(backend.to_device(np.array(column, np.int64)) for column in columns)


@portable
def _adapter_score(planes: Int64s, strand: int, start: int, adapters: Adapters, row: int) -> int:
    wrong = unlike(planes, strand, start, adapters.low[row], adapters.high[row])
    compared, sure = window(planes, strand, KNOWN, start) & adapters.known[row], window(planes, strand, SURE, start)
    return max(evidence(compared, wrong, sure), evidence(compared & first_bits(STEM), wrong, sure) - STEM_PENALTY)


@portable
def _start_with_indel(planes: Int64s, strand: int, start: int, adapters: Adapters, row: int, found: int) -> int:
    """Take the start that the bases after an adapter's stem imply. If the stem fits better with one base deleted or
    inserted, return the true start, a base either way, and otherwise `found`."""
    low, high, known = adapters.low[row], adapters.high[row], adapters.known[row]
    wrong, sure = unlike(planes, strand, start, low, high), window(planes, strand, SURE, start)
    compared = window(planes, strand, KNOWN, start) & known
    best = max(WITH_INDEL - 1, evidence(compared, wrong, sure)) + INDEL
    for first in start + 1, start - 1:
        head_wrong, head_sure = unlike(planes, strand, first, low, high), window(planes, strand, SURE, first)
        head = window(planes, strand, KNOWN, first) & known
        for size in range(1, STEM + 1):
            rest = compared & ~first_bits(size + int(first > start))
            score = evidence(head & first_bits(size), head_wrong, head_sure) + evidence(rest, wrong, sure)
            if score > best:
                found, best = first, score
    return found


@portable
def _at_a_site(planes: Int64s, strand: int, start: int, adapters: Adapters) -> bool:
    compared, sure = window(planes, strand, KNOWN, start - FLANK), window(planes, strand, SURE, start - FLANK)
    for row in range(adapters.first[_SITES], adapters.first[_SITES + 1]):
        wrong = unlike(planes, strand, start - FLANK, adapters.low[row], adapters.high[row])
        if evidence(compared & adapters.known[row], wrong, sure) > 0:
            return True
    return False


@portable
def _find_adapter(planes: Int64s, mate: int, length: int, adapters: Adapters, at_the_end: int) -> int:
    """Return the first place that an adapter fits, or `length`."""
    strand, found = mate * STRAND_WORDS, length
    for row in range(adapters.first[mate], adapters.first[mate + 1]):
        low, high, stem = adapters.low[row], adapters.high[row], adapters.known[row] & first_bits(STEM)
        inside, after_stem = min(INSIDE, evidence(adapters.known[row], 0, 0)), adapters.known[row] & _AFTER_STEM
        last_with_indel = length - STEM - _CHECKED if count_ones(after_stem) >= _CHECKED - 2 else EARLIEST - 1
        for start in range(EARLIEST, found):
            wrong, first = unlike(planes, strand, start, low, high), _NOWHERE
            if count_ones(wrong & stem & first_bits(length - start)) <= 4:
                needed = min(inside, at_the_end) if length - start < STEM else inside
                if _adapter_score(planes, strand, start, adapters, row) >= needed:
                    first = start
            if not wrong & after_stem and wrong & stem and start <= last_with_indel:
                first = _start_with_indel(planes, strand, start, adapters, row, first)
            if first < found and not _at_a_site(planes, strand, first, adapters):
                found = max(first, 0)
                break
    return found


@portable
def _support(planes: Int64s, mate: int, insert: int, adapters: Adapters) -> int:
    best = WORST_SUPPORT if adapters.first[mate] < adapters.first[mate + 1] else 0
    for row in range(adapters.first[mate], adapters.first[mate + 1]):
        best = max(best, _adapter_score(planes, mate * STRAND_WORDS, insert, adapters, row))
    return best


@portable
def _witness(planes: Int64s, mate: int, insert: int, length: int, adapters: Adapters) -> int:
    """Weigh the sure bases after an overlap, as the start of one of the lane's tails or, for less, of another kit's."""
    strand, best = mate * STRAND_WORDS, WORST_SUPPORT
    if insert >= length:
        return 0
    sure = window(planes, strand, KNOWN, insert) & window(planes, strand, SURE, insert) & first_bits(STEM)
    for part in _TAILS + mate, _KITS:
        for row in range(adapters.first[part], adapters.first[part + 1]):
            wrong = unlike(planes, strand, insert, adapters.low[row], adapters.high[row])
            best = max(best, evidence(sure & adapters.known[row], wrong, sure) + WORST_SUPPORT * int(part == _KITS))
    return best


@portable
def _overlap(planes: Int64s, first: int, second: int, size: int) -> tuple[int, int]:
    """Compare read 1 from `first` with read 2 reversed from `second`. Return the score and the sure mismatches."""
    score = mismatches = 0
    for done in range(0, size, 64):
        one, other = first + done, second + done
        wrong = unlike(
            planes, _FIRST, one, window(planes, _REVERSED, LOW, other), window(planes, _REVERSED, HIGH, other)
        )
        compared = window(planes, _FIRST, KNOWN, one) & window(planes, _REVERSED, KNOWN, other)
        sure = window(planes, _FIRST, SURE, one) & window(planes, _REVERSED, SURE, other)
        score += evidence(compared, wrong, sure)
        mismatches += count_ones(compared & wrong & sure)
    return score, mismatches


@portable
def _find_insert(planes: Int64s, length1: int, length2: int, adapters: Adapters) -> int:
    """Return the fragment's likeliest size, the larger of equals, or UNKNOWN.

    In a repeat, mates also overlap at false sizes. So a size that would cut them where no adapter shows needs a
    near-perfect overlap and tails that may be an adapter's, and loses to any size that cuts nothing.
    """
    found, best, uncut = UNKNOWN, 0, False
    low1, high1 = window(planes, _FIRST, LOW, 0), window(planes, _FIRST, HIGH, 0)
    low2, high2 = window(planes, _REVERSED, LOW, 0), window(planes, _REVERSED, HIGH, 0)
    for insert in range(max(length1, length2, length1 + length2 - OVERLAP_ALONE // MATCH), -1, -1):
        first, second = max(0, insert - length2), max(0, length2 - insert)
        size = min(length1 - first, length2 - second)
        wrong = unlike(planes, _FIRST, first, low2, high2) if first else unlike(planes, _REVERSED, second, low1, high1)
        if 5 * count_ones(wrong & first_bits(size)) > 2 * min(size, 64) + 5:
            continue
        score, mismatches = _overlap(planes, first, second, size)
        if insert >= max(length1, length2):
            fits = score >= OVERLAP_ALONE
            uncut |= fits
        else:
            support = _support(planes, 0, min(insert, length1), adapters)
            support += _support(planes, 1, min(insert, length2), adapters)
            fits = score >= OVERLAP_ALONE and mismatches <= 1 + size // 40 and not uncut
            if fits:
                first_tail = _witness(planes, 0, insert, length1, adapters)
                fits = first_tail + _witness(planes, 1, insert, length2, adapters) >= LEAST_WITNESS
            score += support
            fits |= support > 0 and score >= WITH_ADAPTER
        if fits and score > best:
            found, best = insert, score
    return found


@kernel(grain=1024)
def cut_pairs(
    pair: int, text: Bytes, reads: ReadColumns, lengths: Int32s, adapters: Adapters, ends: Int32s, inserts: Int32s
) -> None:
    """Look at each read's first `lengths` bases. `ends` gets how many of them are the fragment's."""
    planes, length1, length2 = stack(0, _PAIR_WORDS), lengths[2 * pair], lengths[2 * pair + 1]
    pack(planes, _FIRST, text, reads, 2 * pair, length1, False)
    pack(planes, _SECOND, text, reads, 2 * pair + 1, length2, False)
    pack(planes, _REVERSED, text, reads, 2 * pair + 1, length2, True)
    insert = inserts[pair] = _find_insert(planes, length1, length2, adapters)
    for mate in range(2):
        length = lengths[2 * pair + mate]
        # A few bases of adapter would have shown as an overlap, so here a read's end proves no more than its inside.
        ends[2 * pair + mate] = (
            _find_adapter(planes, mate, length, adapters, INSIDE) if insert == UNKNOWN else min(length, insert)
        )


@kernel(grain=2048)
def cut_singles(read: int, text: Bytes, reads: ReadColumns, lengths: Int32s, adapters: Adapters, ends: Int32s) -> None:
    planes = stack(0, STRAND_WORDS)
    pack(planes, _FIRST, text, reads, read, lengths[read], False)
    ends[read] = _find_adapter(planes, 0, lengths[read], adapters, AT_THE_END)
