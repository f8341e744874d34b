"""Tell from where pairs lie whether their size is the library's.

Sizes alone cannot: a rare long amplicon, a nucleosome's second mode and a deletion all make a small peak. But the pairs
of a library's own mode lie everywhere, those of an amplicon share both ends, and those across a deletion, a duplication
or a circle's origin start at scattered positions within one insert's length.

Every function takes a sample in which each pair has a size.
"""

import numpy as np

from pygpu.mapping.inserts.sample import InsertSample, Mask
from pygpu.runtime.kernels import Int64s

_CELLS_PER_OCTAVE, _LINEAR_BELOW = 12, 128  # so a cell is 8 bases wide at first, and 6 % of a long insert
_POSITION_BITS = 42
_FEW_LOCI = 5  # each half an insert long; the pairs across one breakpoint start in two to four
_MOST_AT_FEW_LOCI = 0.75  # share of the pairs
_FEWEST_AT_BREAKPOINT, _ENRICHMENT = 4, 4
_FEWEST_COPIES = 3  # of an amplicon
_PRIMER_JITTER, _BESIDE_PRIMER = 4, 40  # bases to either side: spacers and trimming move an amplicon's ends a little
_PRIMER_BITS = 4  # ends that differ only in so many low bits are of one primer
_MOST_PRODUCTS = 5  # an amplicon is at least one in so many of the pairs of one of its primers
_LONGEST_AMPLICON = 2000


def cells_of(sizes: Int64s) -> Int64s:
    """Return each size's bin on a scale that is logarithmic for long inserts. The sign is ignored."""
    return (_CELLS_PER_OCTAVE * np.log2(1 + np.abs(sizes) / _LINEAR_BELOW)).astype(np.int64)


def typical_insert(sizes: Int64s) -> int:
    return int(np.median(np.abs(sizes)))


def is_widespread(pairs: InsertSample, insert: int) -> bool:
    """Say whether the pairs start in more places than a breakpoint or two explain, in a library of this insert size."""
    loci = pairs.start // (min(insert, typical_insert(pairs.size)) // 2 + 1)
    counts = np.sort(np.unique(loci, return_counts=True)[1])
    return bool(counts[-_FEW_LOCI:].sum() < _MOST_AT_FEW_LOCI * len(loci))


def _neighbours(values: Int64s, reaches: tuple[int, ...], shifts: tuple[int, ...] = (0,)) -> Int64s:
    """Count in [reach, value] the values that are within the reach of that one plus any of the shifts.

    The shifts must be symmetric about 0. Then a span starts after as many values as have spans that end before it.
    """
    order = values.argsort()
    rising, counts = values[order], np.zeros((len(reaches), len(values)), np.int64)
    for row, reach in zip(counts, reaches, strict=True):
        ends = rising.searchsorted(rising + reach + np.array(shifts)[:, None], "right")
        row[order] = ends.sum(axis=0) - np.bincount(ends.ravel(), minlength=len(values))[: len(values)].cumsum()
    return counts


def _distinct(pairs: InsertSample) -> tuple[Int64s, Int64s, Int64s]:
    """Return the starts and sizes of the distinct fragments, as PCR copies add nothing; and each pair's fragment."""
    _, rows, fragments = np.unique((pairs.size << _POSITION_BITS) + pairs.start, return_index=True, return_inverse=True)
    return pairs.start[rows], pairs.size[rows], fragments


def at_breakpoints(pairs: InsertSample) -> Mask:
    """Mark the pairs whose size is much commoner within an insert's length of them than elsewhere, even close by."""
    starts, sizes, fragments = _distinct(pairs)
    reach, cells = typical_insert(pairs.size), cells_of(sizes)
    cells = cells + 1 + (cells.max() + 3) * (sizes < 0)
    (near,), step = _neighbours(starts, (reach,)), 1 << _POSITION_BITS
    alike_near, alike_around = _neighbours(cells * step + starts, (reach, 3 * reach), (-step, 0, step))
    alike = np.convolve(np.bincount(cells), np.ones(3, np.int64))[cells + 1]
    far = len(cells) - near
    expected = near * (alike - alike_near) / np.maximum(far, 1)
    is_enriched = (alike_near >= _FEWEST_AT_BREAKPOINT + _ENRICHMENT * expected) & (_ENRICHMENT * far >= near)
    is_confined = alike_around - alike_near <= alike_near / _ENRICHMENT + _ENRICHMENT * expected
    return (is_enriched & is_confined)[fragments]


def is_clustered(some: InsertSample, pairs: InsertSample, insert: int) -> bool:
    """Say whether some of the pairs start close to each other twice as often as the others around them would.

    That shows many variants of one size, of which each has too few pairs for `at_breakpoints`.
    """
    starts, everywhere, reaches = _distinct(some)[0], np.sort(pairs.start), (insert // 2, 4 * insert)
    alike_near, alike_around = _neighbours(starts, reaches) - 1
    near, around = (everywhere.searchsorted(starts + r, "right") - everywhere.searchsorted(starts - r) for r in reaches)
    return bool(alike_near.sum() >= 2 * (alike_around * near / around).sum() + len(starts) / 2)


def are_stacked(pairs: InsertSample) -> Mask:
    """Mark the pairs that share each end with several others, and with most of those that end anywhere close to it."""
    stacked = np.ones(len(pairs.size), bool)
    for ends in pairs.start, pairs.start + pairs.size:
        same, beside = _neighbours(ends, (_PRIMER_JITTER, _BESIDE_PRIMER))
        stacked &= (same >= _FEWEST_COPIES) & (2 * same >= beside)
    return stacked


def _copies(keys: Int64s) -> Int64s:
    return _neighbours(keys, (0,))[0]


def in_amplicons(pairs: InsertSample) -> Mask:
    """Mark the copies of each amplicon, if most pairs are stacked; and else none.

    A PCR chimera has copies too, but each of its primers mostly makes another product.
    """
    if 2 * are_stacked(pairs).sum() < len(pairs.size):
        return np.zeros(len(pairs.size), bool)
    starts, ends = pairs.start >> _PRIMER_BITS, (pairs.start + pairs.size) >> _PRIMER_BITS
    copies = _copies(((ends - starts) << _POSITION_BITS) + starts)
    is_main_product = _MOST_PRODUCTS * copies >= np.minimum(_copies(starts), _copies(ends))
    return (copies >= _FEWEST_COPIES) & is_main_product & (pairs.size > 0) & (pairs.size <= _LONGEST_AMPLICON)
