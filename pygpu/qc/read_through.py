"""Find where reads leave their fragment and enter the adapter. Scores are bits of evidence: see `planes`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pygpu.formats.fastq_records import Reads
from pygpu.qc.planes import HIGH, KNOWN, LOW, MATCH, STRAND_WORDS, SURE, evidence, first_bits, pack, unlike, window
from pygpu.runtime.backend import Backend
from pygpu.runtime.bits import count_ones
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable
from pygpu.runtime.spans import stack

COMPARED = 32  # of an adapter's bases; an index often follows
STEM, STEM_PENALTY = 13, 10  # its first bases count alone too, for less: kits differ after them
EARLIEST = -2  # adapter dimers often lack the first bases
AT_THE_END, INSIDE = 10, 16  # what one read needs: five good bases where it ends, and eight before that
WITH_ADAPTER, OVERLAP_ALONE = 24, 50  # what a pair needs
WORST_SUPPORT = -12  # a tail that is no known adapter may be an unknown one
UNKNOWN = -1
_FIRST, _SECOND, _REVERSED, _PAIR_WORDS = (STRAND_WORDS * strand for strand in range(4))


class Adapters(NamedTuple):
    """Mate m's are rows first[m] to first[m + 1] of the planes."""

    low: Int64s
    high: Int64s
    known: Int64s
    first: Int64s


def pack_adapters(backend: Backend, by_mate: Sequence[Sequence[str]]) -> Adapters:
    planes = (
        [sum((base in letters) << bit for bit, base in enumerate(one[:COMPARED])) for mate in by_mate for one in mate]
        for letters in ("CT", "GT", "ACGT")
    )
    columns = *planes, np.cumsum([0, *map(len, by_mate)])
    return Adapters._make(backend.to_device(np.array(column, np.int64)) for column in columns)


@portable
def _adapter_score(planes: Int64s, strand: int, start: int, adapters: Adapters, row: int) -> int:
    wrong = unlike(planes, strand, start, adapters.low[row], adapters.high[row])
    compared, sure = window(planes, strand, KNOWN, start) & adapters.known[row], window(planes, strand, SURE, start)
    return max(evidence(compared, wrong, sure), evidence(compared & first_bits(STEM), wrong, sure) - STEM_PENALTY)


@portable
def _find_adapter(planes: Int64s, mate: int, length: int, adapters: Adapters, at_the_end: int) -> int:
    """Return the first place that an adapter fits, or `length`."""
    strand, found = mate * STRAND_WORDS, length
    for row in range(adapters.first[mate], adapters.first[mate + 1]):
        low, high, stem = adapters.low[row], adapters.high[row], adapters.known[row] & first_bits(STEM)
        inside = min(INSIDE, evidence(adapters.known[row], 0, 0))
        for start in range(EARLIEST, found):
            if count_ones(unlike(planes, strand, start, low, high) & stem & first_bits(length - start)) <= 4:
                needed = min(inside, at_the_end) if length - start < STEM else inside
                if _adapter_score(planes, strand, start, adapters, row) >= needed:
                    found = max(start, 0)
                    break
    return found


@portable
def _support(planes: Int64s, mate: int, insert: int, adapters: Adapters) -> int:
    best = WORST_SUPPORT if adapters.first[mate] < adapters.first[mate + 1] else 0
    for row in range(adapters.first[mate], adapters.first[mate + 1]):
        best = max(best, _adapter_score(planes, mate * STRAND_WORDS, insert, adapters, row))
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

    In a repeat, mates also overlap at false sizes. So a size that would cut them where no adapter shows
    needs a near-perfect overlap, and loses to any size that cuts nothing.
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
            score += support
            fits |= support > 0 and score >= WITH_ADAPTER
        if fits and score > best:
            found, best = insert, score
    return found


@kernel(grain=1024)
def cut_pairs(
    pair: int, text: Bytes, reads: Reads, lengths: Int32s, adapters: Adapters, ends: Int32s, inserts: Int32s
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
def cut_singles(read: int, text: Bytes, reads: Reads, lengths: Int32s, adapters: Adapters, ends: Int32s) -> None:
    planes = stack(0, STRAND_WORDS)
    pack(planes, _FIRST, text, reads, read, lengths[read], False)
    ends[read] = _find_adapter(planes, 0, lengths[read], adapters, AT_THE_END)
