"""3' adapter trimming by sequence: cut a read at the first cycle where an adapter matches.

The match is ungapped, but for one inserted or deleted base near the adapter's start, and it may run off the read's end.
Scores are log-odds in bits: see `bit_vectors`.
"""

from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.adapters.bit_vectors import (
    CALLED,
    READ_WORDS,
    RELIABLE,
    first_bits,
    log_odds,
    mismatch_bits,
    pack_read,
    window,
)
from pygpu.qc.adapters.patterns import FLANK, SITES, AdapterPatterns
from pygpu.runtime.device.bits import count_ones
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel, portable

STEM, STEM_PENALTY = 13, 10  # an adapter's first bases may match alone, for less: kits differ after them
EARLIEST_START = -2  # adapter dimers often lack the first bases
SCORE_AT_END, SCORE_INSIDE = 10, 16  # what a match needs: five bases where the read ends, and eight before that
INDEL_PENALTY, SCORE_WITH_INDEL = 12, 28  # the cost of an indel in the stem, and what a match with one needs
_MOST_STEM_MISMATCHES = 4
_CHECKED = 8  # bases after the stem, which must match before an indel is sought
_AFTER_STEM = ((1 << _CHECKED) - 1) << STEM
_NOWHERE = 1 << 30


@portable
def adapter_score(bits: Int64s, origin: int, start: int, adapters: AdapterPatterns, row: int) -> int:
    """Score the adapter in `row` against the read from `start` on: all of it or, if better, only its stem."""
    wrong = mismatch_bits(bits, origin, start, adapters.low[row], adapters.high[row])
    compared = window(bits, origin, CALLED, start) & adapters.called[row]
    reliable = window(bits, origin, RELIABLE, start)
    whole, stem = log_odds(compared, wrong, reliable), log_odds(compared & first_bits(STEM), wrong, reliable)
    return max(whole, stem - STEM_PENALTY)


@portable
def _start_with_indel(bits: Int64s, origin: int, start: int, adapters: AdapterPatterns, row: int, found: int) -> int:
    """Try one base inserted in the adapter's stem or deleted from it, given the `start` that the later bases imply.

    If that fits better, return the true start, which is one base either way. Otherwise return `found`.
    """
    low, high, called = adapters.low[row], adapters.high[row], adapters.called[row]
    wrong, reliable = mismatch_bits(bits, origin, start, low, high), window(bits, origin, RELIABLE, start)
    compared = window(bits, origin, CALLED, start) & called
    best = max(SCORE_WITH_INDEL - 1, log_odds(compared, wrong, reliable)) + INDEL_PENALTY
    for first in start + 1, start - 1:
        head_wrong, head_reliable = mismatch_bits(bits, origin, first, low, high), window(bits, origin, RELIABLE, first)
        head = window(bits, origin, CALLED, first) & called
        for size in range(1, STEM + 1):
            rest = compared & ~first_bits(size + int(first > start))
            score = log_odds(head & first_bits(size), head_wrong, head_reliable) + log_odds(rest, wrong, reliable)
            if score > best:
                found, best = first, score
    return found


@portable
def _at_genomic_site(bits: Int64s, origin: int, start: int, adapters: AdapterPatterns) -> bool:
    """Say whether the bases before `start` are the flank of a site where the genome itself reads like an adapter."""
    compared, reliable = window(bits, origin, CALLED, start - FLANK), window(bits, origin, RELIABLE, start - FLANK)
    for row in range(adapters.first[SITES], adapters.first[SITES + 1]):
        wrong = mismatch_bits(bits, origin, start - FLANK, adapters.low[row], adapters.high[row])
        if log_odds(compared & adapters.called[row], wrong, reliable) > 0:
            return True
    return False


@portable
def find_adapter(bits: Int64s, mate: int, length: int, adapters: AdapterPatterns, score_at_end: int) -> int:
    """Return the first 0-based cycle at which one of the mate's adapters fits, or `length`.

    The read is packed from the word `mate` x READ_WORDS. Where it ends within the stem, `score_at_end` is enough.
    """
    origin, found = mate * READ_WORDS, length
    for row in range(adapters.first[mate], adapters.first[mate + 1]):
        low, high, stem = adapters.low[row], adapters.high[row], adapters.called[row] & first_bits(STEM)
        inside, after_stem = min(SCORE_INSIDE, log_odds(adapters.called[row], 0, 0)), adapters.called[row] & _AFTER_STEM
        last_with_indel = length - STEM - _CHECKED if count_ones(after_stem) >= _CHECKED - 2 else EARLIEST_START - 1
        for start in range(EARLIEST_START, found):
            wrong, first = mismatch_bits(bits, origin, start, low, high), _NOWHERE
            if count_ones(wrong & stem & first_bits(length - start)) <= _MOST_STEM_MISMATCHES:
                needed = min(inside, score_at_end) if length - start < STEM else inside
                if adapter_score(bits, origin, start, adapters, row) >= needed:
                    first = start
            if not wrong & after_stem and wrong & stem and start <= last_with_indel:
                first = _start_with_indel(bits, origin, start, adapters, row, first)
            if first < found and not _at_genomic_site(bits, origin, first, adapters):
                found = max(first, 0)
                break
    return found


@kernel(grain=2048)
def find_adapters(
    read: int, text: Bytes, reads: ReadColumns, lengths: Int32s, adapters: AdapterPatterns, ends: Int32s
) -> None:
    """Search each single read's first `lengths` bases. `ends` gets how many of them are the fragment's."""
    bits = stack(0, READ_WORDS)
    pack_read(bits, 0, text, reads, read, lengths[read], False)
    ends[read] = find_adapter(bits, 0, lengths[read], adapters, SCORE_AT_END)
