"""Cut each read's tail and poor ends, judge what is left, and mask its poor bases."""

from typing import NamedTuple

from pygpu.formats.bases import N, code_of
from pygpu.formats.fastq.records import PHRED, ReadColumns
from pygpu.qc.rules import QcRules
from pygpu.reads.batch import LONGEST_SHORT_READ
from pygpu.runtime.kernels import Bytes, Int32s, kernel, portable

# A pair takes the higher of its reads' verdicts.
PASSED, LOW_COMPLEXITY, TOO_LONG, TOO_SHORT, TOO_MANY_N, LOW_QUALITY = range(6)
LOWER_G, UPPER_N = b"gN"
_OTHER_BASE, _GIVE_UP = 4, 12  # against 1 for each G in a tail


class Limits(NamedTuple):
    """`QcRules` as kernels take them. Qualities are Phred+33 letters."""

    front1: int
    tail1: int
    front2: int
    tail2: int
    cut_front: bool
    cut_tail: bool
    cut_right: bool
    window: int
    window_quality: int
    qualified: int
    unqualified_percent: int
    most_n: int
    shortest: int
    longest: int
    complexity: int


def limits_of(rules: QcRules) -> Limits:
    return Limits(
        rules.trim_front1,
        rules.trim_tail1,
        rules.trim_front1 if rules.trim_front2 is None else rules.trim_front2,
        rules.trim_tail1 if rules.trim_tail2 is None else rules.trim_tail2,
        rules.cut_front,
        rules.cut_tail,
        rules.cut_right,
        rules.cut_window_size,
        PHRED + rules.cut_mean_quality,
        PHRED + rules.qualified_quality_phred,
        rules.unqualified_percent_limit,
        rules.n_base_limit,
        rules.length_required,
        rules.length_limit or LONGEST_SHORT_READ,
        rules.complexity_threshold,
    )


class Cuts(NamedTuple):
    """By read, in its own 0-based cycles. Each step keeps a part of what the one before kept."""

    before_tail: Int32s  # of poly-G
    before_adapter: Int32s
    clip_start: Int32s
    clip_end: Int32s
    start: Int32s  # after quality trimming
    end: Int32s
    verdict: Int32s


@kernel()
def cut_poly_g(read: int, text: Bytes, reads: ReadColumns, shortest: int, before_tail: Int32s) -> None:
    """A tail is the read's end with the best score; of equals, the shorter."""
    length = place = start = reads.length[read]
    score = best = 0
    while place and score > best - _GIVE_UP:
        place -= 1
        score += 1 if (text[reads.bases[read] + place] | 32) == LOWER_G else -_OTHER_BASE
        if score > best:
            best, start = score, place
    before_tail[read] = start if length - start >= shortest else length


@portable
def _poor_windows(text: Bytes, first: int, step: int, size: int, limits: Limits, poor: bool) -> int:
    """Slide inwards from the quality at `first`, and count the windows that are poor, or good, before one is not."""
    total, window = 0, min(limits.window, size)
    for place in range(size):
        total += text[first + step * place]
        if place >= window - 1:
            if (total < window * limits.window_quality) != poor:
                return place - window + 1
            total -= text[first + step * (place - window + 1)]
    return size


@portable
def _poor_end(text: Bytes, reads: ReadColumns, read: int, first: int, step: int, size: int, limits: Limits) -> int:
    """Count the bases of the poor windows at one end, and the N after them."""
    windows = _poor_windows(text, reads.qualities[read] + first, step, size, limits, True)
    count = min(size, windows + limits.window - 1) if windows else 0
    while count < size and code_of(text[reads.bases[read] + first + step * count]) >= N:
        count += 1
    return count


@portable
def _judge(text: Bytes, bases: int, qualities: int, length: int, limits: Limits) -> int:
    poor = unknown = changes = 0
    for place in range(length):
        poor += text[qualities + place] < limits.qualified
        unknown += code_of(text[bases + place]) >= N
    if 100 * poor > limits.unqualified_percent * length:
        return LOW_QUALITY
    if unknown > limits.most_n:
        return TOO_MANY_N
    if not limits.shortest <= length <= limits.longest:
        return TOO_SHORT if length < limits.shortest else TOO_LONG
    for place in range(bases + 1, bases + length if limits.complexity else 0):
        changes += (text[place] | 32) != (text[place - 1] | 32)
    return LOW_COMPLEXITY if 100 * changes < limits.complexity * max(length - 1, 1) else PASSED


@kernel(grain=2048)
def trim(read: int, text: Bytes, reads: ReadColumns, paired: bool, limits: Limits, cuts: Cuts) -> None:
    """Go on from `cuts.before_adapter`. Fixed clipping counts from the ends of the read as sequenced."""
    front, tail = (limits.front2, limits.tail2) if read & paired else (limits.front1, limits.tail1)
    end = cuts.clip_end[read] = max(0, min(cuts.before_adapter[read], reads.length[read] - tail))
    start = cuts.clip_start[read] = min(front, end)
    qualities = reads.qualities[read]
    if limits.cut_front:
        start += _poor_end(text, reads, read, start, 1, end - start, limits)
    if limits.cut_right:
        good = start + _poor_windows(text, qualities + start, 1, end - start, limits, False)
        while good < end and text[qualities + good] >= limits.window_quality:
            good += 1
        end = good
    if limits.cut_tail:
        end -= _poor_end(text, reads, read, end - 1, -1, end - start, limits)
    cuts.start[read], cuts.end[read] = start, end
    cuts.verdict[read] = _judge(text, reads.bases[read] + start, qualities + start, end - start, limits)


@kernel()
def mask(read: int, text: Bytes, reads: ReadColumns, quality: int, masked: Int32s) -> None:
    """Turn bases below a quality into N, and count them. Here and in the filters, IUPAC letters already are N."""
    count = 0
    for place in range(reads.length[read]):
        if text[reads.qualities[read] + place] < PHRED + quality and code_of(text[reads.bases[read] + place]) < N:
            text[reads.bases[read] + place] = UPPER_N
            count += 1
    masked[read] = count
