"""Learn a lane's insert sizes from its own pairs, and again wherever another library starts.

The first pairs are mapped to learn from. After them, one pair in _PROBE_STEP is probed, and each window of pairs is
held back until its probes and some further ones have been judged. Windows and probes are chosen by the pairs' numbers
in the lane, so every batch size, back end and shard gives each pair the same model.
"""

import logging
from collections import deque
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pygpu.mapping.inserts.changes import find_stretches, is_suspicious, quiet_windows, shifted_library
from pygpu.mapping.inserts.library import Library, learn_library
from pygpu.mapping.inserts.modes import FEWEST_PAIRS
from pygpu.mapping.inserts.probes import probe_inserts
from pygpu.mapping.inserts.sample import InsertSample, measure_inserts
from pygpu.mapping.short.insert_size import InsertSize, on_device, stated_model
from pygpu.mapping.short_mapper import ShortReadMapper
from pygpu.reads.batch import ReadBatch, numbered
from pygpu.run_log import warn
from pygpu.runtime.kernels import Int64s

logger = logging.getLogger(__name__)
PAIRS_TO_LEARN_FROM = 1 << 15  # also a window's length
_PROBE_STEP = 11  # a prime, so that it keeps step with no pattern in the file
_LOOK_AHEAD = 1 << 13  # pairs: so a library that starts at a window's end still has these to be learnt from
_MARGIN = 1 << 10  # pairs by which the first probe of a new library may follow its start
_DOUBT_KEPT = 0.9  # from one quiet window to the next
_LOGGED_RUNS, _LOGGED_MODES = 10, 5


def _probe_from(pair: int) -> int:
    """Return the number of the first probe that is of this pair or a later one."""
    return -(-pair // _PROBE_STEP)


class _HeldPairs:
    """A lane's batches, from when they are read and probed until they are released. Pairs are numbered from 0."""

    def __init__(self, mapper: ShortReadMapper, batches: Iterator[ReadBatch]) -> None:
        self._mapper, self._unread = mapper, numbered(batches)
        self._held: deque[tuple[int, ReadBatch]] = deque()
        self._probes, self._first_probe = np.zeros(0, np.int64), 0
        self.read = 0  # pairs

    def read_to(self, end: int) -> None:
        probes = [self._probes]
        while self.read < end and (first_and_batch := next(self._unread, None)):
            first, batch = first_and_batch
            probes.append(probe_inserts(self._mapper, batch, -first % _PROBE_STEP, _PROBE_STEP))
            self._held.append(first_and_batch)
            self.read = first + batch.templates
        self._probes = np.concatenate(probes) if len(probes) > 1 else self._probes

    def probes(self, start: int, end: int) -> Int64s:
        """Return the probed sizes among these pairs, and forget the earlier ones."""
        first, last = _probe_from(start), _probe_from(end)
        self._probes, self._first_probe = self._probes[first - self._first_probe :], first
        return self._probes[: last - first]

    def measure(self, start: int, end: int) -> InsertSample:
        parts = (batch.part(max(0, start - first), max(0, end - first)) for first, batch in self._held)
        return measure_inserts(self._mapper, [part for part in parts if part.size])

    def release(self, end: int, whole: bool = False) -> Iterator[ReadBatch]:
        """Yield the pairs before `end`; or, if `whole`, only the batches that end by then."""
        while self._held and self._held[0][0] + self._held[0][1].templates <= end:
            yield self._held.popleft()[1]
        if self._held and not whole and self._held[0][0] < end:
            first, batch = self._held.popleft()
            self._held.appendleft((end, batch.part(end - first, batch.templates)))
            yield batch.part(0, end - first)


def _check_pairs(library: Library, sample: InsertSample, lane: str) -> None:
    confident, proper = int(sample.is_confident.sum()), int(library.are_proper(sample.size).sum())
    if confident >= FEWEST_PAIRS and 2 * proper < confident:
        warn(
            "%s: only %d of %d pairs face inwards or outwards at a distance that many share. Other pairs are mapped, "
            "but not as proper pairs",
            *(lane, proper, confident),
        )


def _libraries(mapper: ShortReadMapper, pairs: _HeldPairs, lane: str) -> Iterator[tuple[int, Library]]:
    """Go through the lane, and yield again and again how far its pairs are of which library."""
    pairs.read_to(PAIRS_TO_LEARN_FROM)
    sample = pairs.measure(0, PAIRS_TO_LEARN_FROM)
    library, doubt, quiet = learn_library(sample), 1.0, 0
    if not mapper.options.skip_pairing:
        _check_pairs(library, sample, lane)
    start, end = 0, PAIRS_TO_LEARN_FROM - _MARGIN * (pairs.read >= PAIRS_TO_LEARN_FROM)  # the margin is its look-ahead
    stretches = find_stretches(library, sample, end, is_own_sample=True)
    while start < pairs.read:
        for stretch in stretches:
            yield start + stretch.start, library
            yield start + stretch.end, stretch.library
            end, library = max(end, start + stretch.end), stretch.library if stretch.goes_on else library
        yield end, library
        start, end, stretches = end, end + PAIRS_TO_LEARN_FROM, []
        pairs.read_to(end + _LOOK_AHEAD)
        # The probes at which this window starts and ends, and each further one that has been read with its look-ahead.
        ends = range(end, max(end, pairs.read - _LOOK_AHEAD) + 1, PAIRS_TO_LEARN_FROM)
        bounds = [_probe_from(pair) - _probe_from(start) for pair in (start, *ends)]
        inside = (end + _MARGIN - start) // _PROBE_STEP
        if not quiet and end + _LOOK_AHEAD <= pairs.read:
            quiet = quiet_windows(library, pairs.probes(start, ends[-1] + _LOOK_AHEAD), bounds)
        if quiet or not is_suspicious(library, pairs.probes(start, end + _LOOK_AHEAD), bounds[1], inside, doubt):
            doubt, quiet = max(1, _DOUBT_KEPT * doubt), max(0, quiet - 1)
            continue
        sample = pairs.measure(start, end + _LOOK_AHEAD)
        stretches = find_stretches(library, sample, end + _MARGIN - start)
        if shifted := shifted_library(library, sample.rows(slice(end - start)), stretches):
            library, stretches = shifted, find_stretches(shifted, sample, end + _MARGIN - start)
        elif not stretches:  # so that misleading probes, as of chimeric reads, do not have every window mapped twice
            doubt *= 2


def _batches_by_library(
    mapper: ShortReadMapper, batches: Iterator[ReadBatch], lane: str
) -> Iterator[tuple[Library, ReadBatch]]:
    """A batch is cut only where the library changes."""
    pairs, known, current = _HeldPairs(mapper, batches), 0, None
    for end, library in _libraries(mapper, pairs, lane):
        if current and library is not current:
            yield from ((current, batch) for batch in pairs.release(known))
        known, current = end, library
        yield from ((library, batch) for batch in pairs.release(known, whole=True))


def _describe(library: Library) -> str:
    model = library.model
    if not library.modes:
        return f"too few pairs to learn the insert size; allowing up to {model.longest}"
    total, largest = sum(len(mode.sizes) for mode in library.modes), sorted(library.modes, key=lambda m: -len(m.sizes))
    modes = [
        f"{abs(mode.median):.0f} +/- {mode.spread:.0f}{' facing outwards' * bool(mode.median < 0)}"
        + f" ({100 * len(mode.sizes) / total:.1f} %)" * (len(largest) > 1)
        for mode in largest[:_LOGGED_MODES]
    ]
    limits = [f"{model.longest}"] * (model.longest > 0) + [f"{-model.shortest} outwards"] * (model.shortest < 0)
    return f"insert size {', '.join(modes)}; proper up to {' and '.join(limits)}"


def with_insert_models(
    mapper: ShortReadMapper, batches: Iterator[ReadBatch], lane: str, stated: InsertSize | None
) -> Iterator[tuple[ShortReadMapper, Iterator[ReadBatch]]]:
    """Yield a lane's pairs in consecutive runs, each with a mapper that has their insert-size model.

    Use up each run before asking for the next.
    """
    if stated:
        yield mapper._replace(insert_model=on_device(mapper.backend, stated_model(stated))), batches
        return
    if mapper.options.skip_rescue and mapper.options.skip_pairing:  # nothing would use a model
        yield mapper, batches
        return
    released = 0

    def counted(run: Iterator[tuple[Library, ReadBatch]]) -> Iterator[ReadBatch]:
        nonlocal released
        for _, batch in run:
            released += batch.templates
            yield batch

    runs = groupby(_batches_by_library(mapper, batches, lane), lambda pair: pair[0])
    for number, (library, run) in enumerate(runs):
        if number == _LOGGED_RUNS:
            logger.info("%s: further changes of the insert size are logged only with --verbose", lane)
        where = f"{lane}, from pair {released + 1:,}" if number else lane
        logger.log(logging.INFO if number < _LOGGED_RUNS else logging.DEBUG, "%s: %s", where, _describe(library))
        yield mapper._replace(insert_model=on_device(mapper.backend, library.model)), counted(run)
