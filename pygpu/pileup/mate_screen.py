"""Bring the intervals of each fragment together by one sort, and rule out those that cannot overlap a mate's.

A label is the high half of an interval's `fragment_key` above its row: words sort much faster than rows. Fragments
whose labels are alike by chance are only screened less sharply, since what follows compares whole keys.
"""

import numpy as np

from pygpu.pileup.mate_keys import NO_FRAGMENT
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.device.sorted_lists import upper_bound
from pygpu.runtime.kernels import Int64s, kernel, portable

_ROW_BITS = 31
ROW_MASK = (1 << _ROW_BITS) - 1  # takes the row from a label


@kernel(grain=1 << 19)
def _label(row: int, fragments: Int64s, labels: Int64s) -> None:
    labels[row] = (fragments[row] & ~ROW_MASK) | row if fragments[row] != NO_FRAGMENT else -1


def sorted_labels(backend: Backend, fragments: Int64s) -> Int64s:
    """There is at least one fragment. The label of NO_FRAGMENT is negative, and has no row."""
    labels = backend.empty(len(fragments), np.int64)
    _label(backend, len(labels), fragments, labels)
    labels.sort()
    return labels


@portable
def _alike(labels: Int64s, size: int, one: int, other: int) -> bool:
    return 0 <= other < size and (labels[one] >> _ROW_BITS) == (labels[other] >> _ROW_BITS)


@portable
def first_alike(labels: Int64s, item: int) -> int:
    """Return the first of the sorted labels that are alike with this one."""
    if not _alike(labels, item, item, item - 2):
        return item - _alike(labels, item, item, item - 1)
    return upper_bound(labels, 0, item, (labels[item] & ~ROW_MASK) - 1)


@portable
def shared_interval(labels: Int64s, size: int, item: int, starts: Int64s, ends: Int64s) -> tuple[int, int]:
    """Return the start and end of the part of a label's interval that a mate's may overlap, which is often empty."""
    step = -1 if _alike(labels, size, item, item - 1) else 1
    if labels[item] < 0 or not _alike(labels, size, item, item + step):
        return 0, 0
    own, other = labels[item] & ROW_MASK, labels[item + step] & ROW_MASK
    if _alike(labels, size, item, item - step) or _alike(labels, size, item, item + 2 * step):
        return starts[own], ends[own]
    return max(starts[own], starts[other]), min(ends[own], ends[other])
