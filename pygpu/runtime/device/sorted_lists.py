"""Sorted lists inside kernels."""

from pygpu.runtime.device.subwarps import subwarp_max, subwarp_sum
from pygpu.runtime.kernels import Int32s, Int64s, portable


@portable
def upper_bound(values: Int32s | Int64s, low: int, high: int, bound: int) -> int:
    """Binary search: return the first index from `low` up to `high` whose value exceeds the bound, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        above = values[middle] > bound
        low, high = (low if above else middle + 1), (middle if above else high)
    return low


@portable
def keep_best(best: Int64s, size: int, capacity: int, value: int) -> int:
    """Put a value into a list that is sorted downwards and drops its smallest when full. Return its new size."""
    if size == capacity and value <= best[size - 1]:
        return size
    place = min(size, capacity - 1)
    while place and best[place - 1] < value:
        best[place], place = best[place - 1], place - 1
    best[place] = value
    return min(size + 1, capacity)


@portable
def keep_subwarp_best(best: Int64s, size: int, capacity: int) -> int:
    """Cut each thread's list to its part of the sub-warp's best; return its size. Values are positive and unique."""
    if subwarp_sum(size) <= capacity:
        return size
    kept = 0
    for _ in range(capacity):
        own = best[kept] if kept < size else 0
        kept += own == subwarp_max(own)
    return kept
