"""Find where one library ends and another starts, in a window of consecutive pairs.

Probes only raise the suspicion. A change is then confirmed and placed by mapping all the window's pairs. In a file that
is sorted by position, the pairs across a structural variant come together too, and must not pass for a library.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pygpu.mapping.inserts.library import UNLIKELY, Library, learn_library
from pygpu.mapping.inserts.loci import are_stacked, at_breakpoints, is_widespread
from pygpu.mapping.inserts.modes import FEWEST_PAIRS, Floats
from pygpu.mapping.inserts.sample import InsertSample
from pygpu.runtime.kernels import Int64s

# Log-likelihood ratios, in nats. By chance, about one probe in a million passes the first.
_SUSPICIOUS_STRETCH, _SUSPICIOUS_SHIFT, _CERTAIN_STRETCH, _CERTAIN_SHIFT = 14, 100, 60, 25
_ROUNDING = 0.01  # nats: more than sums differ by when they are taken in another order
_FEWEST_IN_LIBRARY, _FEWEST_TO_CORRECT = 40, 150  # pairs with a size
_LEAST_PROPER = 0.5  # share of a new library's confident pairs
_MOST_AFTER_LAST = 256  # pairs that may follow a library's last surprising one, if it goes on


class Stretch(NamedTuple):
    """Consecutive pairs of a sample that are of another library."""

    start: int
    end: int  # half-open
    library: Library
    goes_on: bool  # whether it is the library of what follows too


def _stretches(surprise: Floats, least: float) -> Iterator[tuple[int, int]]:
    """Yield, in order, the half-open spans whose surprise sums to `least` or more, each up to its highest sum.

    A span also ends where the sum falls by `least`, so that two with ordinary pairs between them stay apart.
    """
    first = 0
    while first < len(surprise):
        sums = np.concatenate([[0], surprise[first:].cumsum()])
        is_high = sums - np.minimum.accumulate(sums) >= least
        if not is_high[reached := int(is_high.argmax())]:
            return
        start = reached - int(sums[reached::-1].argmin())
        onwards = sums[reached:]
        has_fallen = np.maximum.accumulate(onwards) - onwards >= least
        end = reached + int(onwards[: int(has_fallen.argmax()) or None].argmax())
        yield first + start, first + end
        first += end


def quiet_windows(library: Library, probes: Int64s, bounds: Sequence[int]) -> int:
    """Count the consecutive windows that cannot be suspicious, from the first. The probes after the last look ahead.

    Each call of NumPy must win the interpreter's lock back from the workers, so a batch's windows share their calls.
    """
    classes = library.classify(probes)
    sums = library.surprise.take(classes).cumsum()
    if max(sums.max(), (sums - np.minimum.accumulate(sums)).max()) >= _SUSPICIOUS_STRETCH - _ROUNDING:
        return 0
    is_shifted = library.shift_evidence(classes, bounds) > _SUSPICIOUS_SHIFT - _ROUNDING
    return int(np.append(is_shifted, True).argmax())


def is_suspicious(library: Library, probes: Int64s, own: int, inside: int, doubt: float) -> bool:
    """Judge a window by the shares of its `own` first probes, and by any stretch that starts among the first `inside`.

    The rest look ahead. `doubt` multiplies the evidence needed.
    """
    classes = library.classify(probes)
    if library.shift_evidence(classes, [0, min(own, len(classes))])[0] > _SUSPICIOUS_SHIFT * doubt:
        return True
    return any(start < inside for start, _ in _stretches(library.surprise[classes], _SUSPICIOUS_STRETCH * doubt))


def _other_library(library: Library, sample: InsertSample, unusual: InsertSample) -> Library | None:
    """Learn from a sample, unless it is no library. Its `unusual` pairs are those that raised the question."""
    sizes = sample.size[sample.size != 0]
    if len(sizes) < (FEWEST_PAIRS if library.is_amplicon or not library.modes else _FEWEST_IN_LIBRARY):
        return None
    other = learn_library(sample, library)
    if not other.modes or other.are_proper(sizes).sum() < _LEAST_PROPER * sample.is_confident.sum():
        return None
    if other.is_amplicon or not library.modes:
        return other
    # The first pairs of a very deep, sorted file are only its shorter ones, so what follows them may correct the model.
    corrects = not library.is_widespread and library.are_proper(sizes).mean() > _LEAST_PROPER
    if corrects and len(sizes) >= _FEWEST_TO_CORRECT:
        return other
    return other if len(sizes) >= _FEWEST_IN_LIBRARY and is_widespread(unusual, library.insert) else None


def _without_variants(sample: InsertSample) -> Int64s:
    """Return the sizes, with 0 for the pairs across a breakpoint."""
    sizes, pairs = sample.size.copy(), sample.rows(sample.size != 0)
    sizes[sizes != 0] *= ~at_breakpoints(pairs) | are_stacked(pairs)
    return sizes


def _other_stretches(library: Library, sample: InsertSample, before: int, is_own_sample: bool) -> Iterator[Stretch]:
    """Yield in order the stretches that start `before` a pair of the sample.

    In the sample that the library was learnt from, only improper sizes count: the order of the rest is to say nothing.
    """

    def surprise_at(sizes: Int64s) -> Floats:
        classes = library.classify(sizes)
        return library.surprise[np.where(classes == UNLIKELY, 0, classes) if is_own_sample else classes]

    if not any(_stretches(surprise_at(sample.size), _CERTAIN_STRETCH)):
        return
    surprise = surprise_at(_without_variants(sample))
    for start, end in _stretches(surprise, _CERTAIN_STRETCH):
        stretch = sample.rows(slice(start, end))
        if start < before and (other := _other_library(library, stretch, stretch.rows(surprise[start:end] > 0))):
            gains = other.are_proper(sample.size).astype(np.int64) - library.are_proper(sample.size)
            is_panel = library.is_amplicon and other.is_amplicon
            goes_on = is_panel or bool(len(gains) - end < _MOST_AFTER_LAST and gains[end:].sum() >= 0)
            sums = np.concatenate([[0], gains[start:end].cumsum()])  # to leave out the old library's pairs at its ends
            first = int(sums.argmin())
            yield Stretch(start + first, end - int(sums[first:][::-1].argmax()), other, goes_on)
            library = other if is_panel else library


def _parts(stretch: Stretch, sample: InsertSample) -> Iterator[Stretch]:
    """Cut out of a stretch any small library that lies next to its main one, and was too rare to make a mode."""
    start, own = stretch.start, sample.rows(slice(stretch.start, stretch.end))
    for first, last, library, goes_on in _other_stretches(stretch.library, own, len(own.size), is_own_sample=True):
        yield stretch._replace(start=start, end=stretch.start + first)
        yield Stretch(stretch.start + first, start := stretch.start + last, library, goes_on and stretch.goes_on)
    if start < stretch.end:
        yield stretch._replace(start=start)


def find_stretches(library: Library, sample: InsertSample, before: int, is_own_sample: bool = False) -> list[Stretch]:
    """Return in order the stretches of other libraries that start `before` a pair; the pairs from there look ahead.

    A stretch that goes on is cut off there, so that the rest can be judged with a look-ahead of its own.
    """
    found = []
    for stretch in _other_stretches(library, sample, before, is_own_sample):
        end = before if stretch.goes_on else stretch.end
        found += [part._replace(end=min(part.end, end)) for part in _parts(stretch, sample) if part.start < end]
    return found


def shifted_library(library: Library, window: InsertSample, stretches: list[Stretch]) -> Library | None:
    """Return the library of a window's pairs outside these stretches, if their sizes are not distributed as before."""
    is_outside = np.ones(len(window.size), bool)
    for stretch in stretches:
        is_outside[stretch.start : stretch.end] = False
    if not (rest := window.rows(is_outside)).size.any():
        return None
    is_shifted = (
        library.shift_evidence(library.classify(_without_variants(rest)), [0, len(rest.size)])[0] > _CERTAIN_SHIFT
    )
    return _other_library(library, rest, rest.rows(rest.size != 0)) if is_shifted else None
