"""Find the low-complexity regions of a sequence: those of biased composition, and tandem repeats.

Two hidden Markov models are decoded by the Viterbi algorithm. In each, state 0 emits letters at their background
frequencies. The other states of the first model predict a letter from the composition of a window around it. Those of
the second, after tantan (Frith 2011), predict it from the letter one period before. To enter a state costs more than a
random sequence is likely to gain in it. A region is a run of letters in one state.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Coded, span_of
from pygpu.align.engine.ends import PLACE_BITS
from pygpu.align.engine.params import TABLE_ROW
from pygpu.runtime.device.bits import leading_zeros
from pygpu.runtime.device.spans import stack
from pygpu.runtime.kernels import Int64s, kernel, portable

NAT = 1024  # the unit of logarithms
ONE = 1 << 16  # the unit of frequencies, and of counts of letters
_LN_2 = round(NAT * math.log(2))

# By state: the letters on either side, the pseudocounts of the background, and the nats that it costs to enter.
REACH, PSEUDOCOUNTS, _WINDOW_NATS = (0, 8, 32, 256), (0, 4, 16, 64), (0, 10, 9, 8)
_WINDOWS, _WINDOW_COUNTS = len(REACH), len(REACH) * TABLE_ROW
_TOTAL = TABLE_ROW - 1  # the place, in a window's counts, of their sum
LONGEST_PERIOD = 50  # a repeat's state is its period
_TWO_PERIODS = 2 * LONGEST_PERIOD
# The cost of entering a repeat, and more for each letter of its unit: a few remote copies of a domain cause no
# chance hits.
_REPEAT_NATS, _UNIT_NATS = 8, 0.7

# A path is one word, so that `max` chooses among paths: its log-odds, where its last region starts, and its state.
_STATE_BITS = 6
_ODDS_SHIFT = PLACE_BITS + _STATE_BITS
_NO_PATH = -(1 << 62)


class Background(NamedTuple):
    frequencies: Int64s  # by code; 0 for a letter such as N or X, which is neither predicted nor used to predict
    gains: Int64s  # of a repeat's path, by code: if the letter is a copy, and then if it is not
    costs: Int64s  # of entering each period from 1 on
    logarithms: Int64s  # of 1 to 2, in 512 steps


class ViterbiPaths(NamedTuple):
    """The best path that ends at each letter, in each model. A path that never leaves state 0 is 0."""

    windows: Int64s
    repeats: Int64s


def _in_nats(values: NDArray[np.float64]) -> Int64s:
    return np.rint(NAT * values).astype(np.int64).ravel()


def background_of(frequencies: NDArray[np.float64], fidelity: float) -> Background:
    """`fidelity` is how often a letter of a repeat copies the one a period before."""
    gains, usual = np.zeros((len(frequencies), 2)), frequencies > 0
    gains[usual, 0], gains[usual, 1] = np.log(1 - fidelity + fidelity / frequencies[usual]), math.log(1 - fidelity)
    costs = _REPEAT_NATS + _UNIT_NATS * np.arange(LONGEST_PERIOD)
    return Background(
        np.rint(ONE * frequencies).astype(np.int64),
        _in_nats(gains) << _ODDS_SHIFT,
        _in_nats(costs) << _ODDS_SHIFT,
        _in_nats(np.log(np.arange(512.5, 1024) / 512)),
    )


@portable
def logarithm(background: Background, value: int) -> int:
    """Return ln(value) in NATs, for a value of 1 or more. It is read from a table, so every machine finds the same."""
    zeros = leading_zeros(value)
    return (63 - zeros) * _LN_2 + background.logarithms[((value << (zeros - 1)) >> 53) & 511]


@portable
def last_region(path: int) -> tuple[int, int]:
    """Return the 0-based start and the state of a path's last region."""
    return (path >> _STATE_BITS) & ((1 << PLACE_BITS) - 1), path & ((1 << _STATE_BITS) - 1)


@portable
def _start_region(best: int, place: int) -> tuple[int, int]:
    """Return two paths that go on from `best`, the best one up to the letter before `place`.

    The first starts a region at `place`, and the caller adds its state. The second is in state 0 at `place`.
    """
    entering = ((best >> _ODDS_SHIFT) << _ODDS_SHIFT) | (place << _STATE_BITS)
    return entering, entering if last_region(best)[1] else best


@portable
def _count(background: Background, counts: Int64s, window: int, code: int, change: int) -> None:
    if background.frequencies[code]:
        counts[window * TABLE_ROW + code] += change
        counts[window * TABLE_ROW + _TOTAL] += change


@portable
def _find_windows(sequences: Coded, number: int, background: Background, paths: Int64s) -> None:
    """Viterbi for biased composition: write the best path that ends at each letter. A state is a size of window."""
    (start, length), codes = span_of(sequences, number), sequences.codes
    best, ending, counts = 0, stack(number, _WINDOWS), stack(number, _WINDOW_COUNTS)
    for place in range(_WINDOW_COUNTS):
        counts[place] = 0
    for window in range(1, _WINDOWS):
        ending[window] = _NO_PATH
        for place in range(min(length, REACH[window])):
            _count(background, counts, window, codes[start + place], 1)
    for place in range(length):
        code, (entering, best) = codes[start + place], _start_region(best, place)
        frequency = background.frequencies[code]
        for window in range(1, _WINDOWS):
            if place + REACH[window] < length:
                _count(background, counts, window, codes[start + place + REACH[window]], 1)
            if place > REACH[window]:
                _count(background, counts, window, codes[start + place - REACH[window] - 1], -1)
            path = max(ending[window], entering - ((_WINDOW_NATS[window] * NAT) << _ODDS_SHIFT) + window)
            if frequency:
                same = (counts[window * TABLE_ROW + code] - 1) * ONE + PSEUDOCOUNTS[window] * frequency
                by_chance = (counts[window * TABLE_ROW + _TOTAL] - 1 + PSEUDOCOUNTS[window]) * frequency
                path += (logarithm(background, same) - logarithm(background, by_chance)) << _ODDS_SHIFT
            ending[window], best = path, max(best, path)
        paths[start + place] = best


@portable
def _find_repeats(sequences: Coded, number: int, background: Background, paths: Int64s) -> None:
    """Viterbi for tandem repeats: write the best path that ends at each letter. A state is a period."""
    start, length = span_of(sequences, number)
    ending = stack(number, LONGEST_PERIOD)
    before = stack(number, _TWO_PERIODS)  # a ring of the last letters, latest first, twice over
    for back in range(LONGEST_PERIOD):
        ending[back], before[back], before[back + LONGEST_PERIOD] = _NO_PATH, -1, -1
    best = latest = 0
    for place in range(length):
        code, (entering, best) = sequences.codes[start + place], _start_region(best, place)
        copied, changed = background.gains[2 * code], background.gains[2 * code + 1]
        for back in range(LONGEST_PERIOD):
            path = max(ending[back], entering - background.costs[back] + back + 1)
            ending[back] = path = path + (copied if before[latest + back] == code else changed)
            best = max(best, path)
        latest = latest - 1 if latest else LONGEST_PERIOD - 1
        before[latest] = before[latest + LONGEST_PERIOD] = code
        paths[start + place] = best


@kernel(grain=16, only="cpu")
def find_low_complexity(
    number: int, sequences: Coded, background: Background, found: ViterbiPaths, biased: Int64s
) -> None:
    """Decode one sequence with both models, and flag it in `biased` if either finds a region."""
    _find_windows(sequences, number, background, found.windows)
    _find_repeats(sequences, number, background, found.repeats)
    start, length = span_of(sequences, number)
    biased[number] = length > 0 and (found.windows[start + length - 1] | found.repeats[start + length - 1]) != 0
