"""Fixed clipping, sliding-window quality trimming as in fastp, and masking of poor bases.

A window is poor if its mean quality is under `--cut-mean-quality`. A read that is shorter than a window is one window.
A read with no qualities has no poor base.
"""

from typing import NamedTuple

from pygpu.formats.ascii import UPPER_N
from pygpu.formats.bases import N, code_of
from pygpu.formats.fastq.records import PHRED, ReadColumns, has_qualities
from pygpu.qc.filters import filter_read
from pygpu.qc.rules import KernelRules
from pygpu.runtime.kernels import Bytes, Int32s, kernel, portable


class TrimPoints(NamedTuple):
    """By read, as 0-based cycles; spans are half-open. Each step keeps a part of what the one before it kept."""

    before_poly_g: Int32s  # the end, once the poly-G tail is cut
    before_adapter: Int32s  # and once the adapter is
    clip_start: Int32s  # after fixed clipping
    clip_end: Int32s
    start: Int32s  # after quality trimming
    end: Int32s
    filter_result: Int32s  # of the read on its own: see filters.py


@portable
def _count_windows(text: Bytes, first: int, step: int, size: int, rules: KernelRules, poor: bool) -> int:
    """Slide a window over `size` qualities, from text[first] in steps of 1 or -1, while it is `poor`, or good if not.

    Return how many windows were, or `size` if all were.
    """
    total, window = 0, min(rules.window, size)
    for place in range(size):
        total += text[first + step * place]
        if place >= window - 1:
            if (total < window * rules.window_quality) != poor:
                return place - window + 1
            total -= text[first + step * (place - window + 1)]
    return size


@portable
def _poor_end(text: Bytes, reads: ReadColumns, read: int, first: int, step: int, size: int, rules: KernelRules) -> int:
    """Count the bases to cut from one end: those of its poor windows, and any N next to them."""
    windows = _count_windows(text, reads.qualities[read] + first, step, size, rules, True)
    count = min(size, windows + rules.window - 1) if windows else 0
    while count < size and code_of(text[reads.bases[read] + first + step * count]) >= N:
        count += 1
    return count


@kernel(grain=2048)
def trim_and_filter(
    read: int, text: Bytes, reads: ReadColumns, paired: bool, rules: KernelRules, cuts: TrimPoints
) -> None:
    """Clip a read, trim it by quality and filter it: fill in `cuts` from `before_adapter` on.

    Fixed clipping counts from the ends of the read as it was sequenced.
    """
    front, tail = (rules.front2, rules.tail2) if read & paired else (rules.front1, rules.tail1)
    end = cuts.clip_end[read] = max(0, min(cuts.before_adapter[read], reads.length[read] - tail))
    start = cuts.clip_start[read] = min(front, end)
    qualities = reads.qualities[read]
    is_scored = has_qualities(text, qualities, reads.length[read])
    if rules.cut_front and is_scored:
        start += _poor_end(text, reads, read, start, 1, end - start, rules)
    if rules.cut_right and is_scored:
        good = start + _count_windows(text, qualities + start, 1, end - start, rules, False)
        while good < end and text[qualities + good] >= rules.window_quality:
            good += 1
        end = good
    if rules.cut_tail and is_scored:
        end -= _poor_end(text, reads, read, end - 1, -1, end - start, rules)
    cuts.start[read], cuts.end[read] = start, end
    cuts.filter_result[read] = filter_read(text, reads.bases[read] + start, qualities + start, end - start, rules)


@kernel()
def mask_poor_bases(read: int, text: Bytes, reads: ReadColumns, quality: int, masked: Int32s) -> None:
    """Turn bases below a quality into N, and count them. Here and in the filters, IUPAC letters already are N."""
    count = 0
    for place in range(reads.length[read]):
        is_poor = PHRED <= text[reads.qualities[read] + place] < PHRED + quality
        if is_poor and code_of(text[reads.bases[read] + place]) < N:
            text[reads.bases[read] + place] = UPPER_N
            count += 1
    masked[read] = count
