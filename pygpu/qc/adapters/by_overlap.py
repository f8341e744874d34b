"""Overlap-based adapter trimming of pairs: find the insert size, and cut both mates there.

As in fastp, read 1 is compared without gaps with read 2's reverse complement, at every offset. If the insert is shorter
than a read, the *overhang* after the overlap is adapter, so how well it matches one counts too. Even a single base of
adapter is so removed. Scores are log-odds in bits: see `bit_vectors`.
"""

from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.adapters.bit_vectors import (
    CALLED,
    HIGH,
    LOW,
    MATCH,
    READ_WORDS,
    RELIABLE,
    first_bits,
    log_odds,
    mismatch_bits,
    pack_read,
    window,
)
from pygpu.qc.adapters.by_sequence import SCORE_INSIDE, STEM, adapter_score, find_adapter
from pygpu.qc.adapters.patterns import KITS, OVERHANGS, AdapterPatterns
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

UNKNOWN_INSERT = -1
OVERLAP_SCORE = 50  # what an overlap needs on its own
SCORE_WITH_ADAPTER = 24  # what it needs together with the adapters that follow it
WORST_SUPPORT = -12  # an overhang that is no known adapter may be an unknown one
LEAST_OVERHANG_SCORE = -6  # for a pair that its overlap alone cuts: one wrong base may be the whole overhang
# The words at which read 1, read 2 and read 2's reverse complement are packed.
_FIRST, _SECOND, _REVERSED, _PAIR_WORDS = (READ_WORDS * number for number in range(4))


@portable
def _adapter_support(bits: Int64s, mate: int, insert: int, adapters: AdapterPatterns) -> int:
    """Return the best score of the mate's adapters from the cycle `insert` on; 0 if it has none."""
    best = WORST_SUPPORT if adapters.first[mate] < adapters.first[mate + 1] else 0
    for row in range(adapters.first[mate], adapters.first[mate + 1]):
        best = max(best, adapter_score(bits, mate * READ_WORDS, insert, adapters, row))
    return best


@portable
def _overhang_score(bits: Int64s, mate: int, insert: int, length: int, adapters: AdapterPatterns) -> int:
    """Score the reliable bases after the overlap as one of the lane's overhangs or, for less, any kit's adapter."""
    origin, best = mate * READ_WORDS, WORST_SUPPORT
    if insert >= length:
        return 0
    reliable = window(bits, origin, CALLED, insert) & window(bits, origin, RELIABLE, insert) & first_bits(STEM)
    for part in OVERHANGS + mate, KITS:
        for row in range(adapters.first[part], adapters.first[part + 1]):
            wrong = mismatch_bits(bits, origin, insert, adapters.low[row], adapters.high[row])
            score = log_odds(reliable & adapters.called[row], wrong, reliable)
            best = max(best, score + WORST_SUPPORT * int(part == KITS))
    return best


@portable
def _overlap_score(bits: Int64s, first: int, second: int, size: int) -> tuple[int, int]:
    """Compare read 1 from `first` with read 2's reverse complement from `second`.

    Return the score, and the number of mismatches between reliable bases.
    """
    score = mismatches = 0
    for done in range(0, size, 64):
        one, other = first + done, second + done
        low, high = window(bits, _REVERSED, LOW, other), window(bits, _REVERSED, HIGH, other)
        wrong = mismatch_bits(bits, _FIRST, one, low, high)
        compared = window(bits, _FIRST, CALLED, one) & window(bits, _REVERSED, CALLED, other)
        reliable = window(bits, _FIRST, RELIABLE, one) & window(bits, _REVERSED, RELIABLE, other)
        score += log_odds(compared, wrong, reliable)
        mismatches += count_ones(compared & wrong & reliable)
    return score, mismatches


@portable
def _find_insert(bits: Int64s, length1: int, length2: int, adapters: AdapterPatterns) -> int:
    """Return the insert size with the best score, the larger of equals, or UNKNOWN_INSERT.

    In a repeat, mates also overlap at false sizes. So a size that would cut them where no adapter shows needs a
    near-perfect overlap and overhangs that may be an adapter's, and loses to any size that cuts nothing.
    """
    found, best, uncut = UNKNOWN_INSERT, 0, False
    low1, high1 = window(bits, _FIRST, LOW, 0), window(bits, _FIRST, HIGH, 0)
    low2, high2 = window(bits, _REVERSED, LOW, 0), window(bits, _REVERSED, HIGH, 0)
    for insert in range(max(length1, length2, length1 + length2 - OVERLAP_SCORE // MATCH), -1, -1):
        first, second = max(0, insert - length2), max(0, length2 - insert)
        size = min(length1 - first, length2 - second)
        if first:
            wrong = mismatch_bits(bits, _FIRST, first, low2, high2)
        else:
            wrong = mismatch_bits(bits, _REVERSED, second, low1, high1)
        # A quick test on the first 64 bases: give up a size whose mismatches exceed 40 % by more than one.
        if 5 * count_ones(wrong & first_bits(size)) > 2 * min(size, 64) + 5:
            continue
        score, mismatches = _overlap_score(bits, first, second, size)
        if insert >= max(length1, length2):
            fits = score >= OVERLAP_SCORE
            uncut |= fits
        else:
            support = _adapter_support(bits, 0, min(insert, length1), adapters)
            support += _adapter_support(bits, 1, min(insert, length2), adapters)
            fits = score >= OVERLAP_SCORE and mismatches <= 1 + size // 40 and not uncut
            if fits:
                first_overhang = _overhang_score(bits, 0, insert, length1, adapters)
                fits = first_overhang + _overhang_score(bits, 1, insert, length2, adapters) >= LEAST_OVERHANG_SCORE
            score += support
            fits |= support > 0 and score >= SCORE_WITH_ADAPTER
        if fits and score > best:
            found, best = insert, score
    return found


@kernel(grain=1024)
def find_inserts(
    pair: int,
    text: Bytes,
    reads: ReadColumns,
    lengths: Int32s,
    adapters: AdapterPatterns,
    ends: Int32s,
    inserts: Int32s,
) -> None:
    """Find a pair's insert size from each read's first `lengths` bases. `ends` gets how many are the fragment's.

    Mates that do not overlap are searched for their adapters one by one.
    """
    bits, length1, length2 = stack(0, _PAIR_WORDS), lengths[2 * pair], lengths[2 * pair + 1]
    pack_read(bits, _FIRST, text, reads, 2 * pair, length1, False)
    pack_read(bits, _SECOND, text, reads, 2 * pair + 1, length2, False)
    pack_read(bits, _REVERSED, text, reads, 2 * pair + 1, length2, True)
    insert = inserts[pair] = _find_insert(bits, length1, length2, adapters)
    for mate in range(2):
        length = lengths[2 * pair + mate]
        # A few bases of adapter would have shown as an overlap, so a match at the read's end needs the full score.
        ends[2 * pair + mate] = (
            find_adapter(bits, mate, length, adapters, SCORE_INSIDE)
            if insert == UNKNOWN_INSERT
            else min(length, insert)
        )
