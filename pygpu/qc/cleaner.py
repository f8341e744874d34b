"""Clean lanes batch by batch, and keep count of what was done."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc import detection
from pygpu.qc.mates import check_mates
from pygpu.qc.profile import Counts, Profile, count
from pygpu.qc.read_through import UNKNOWN, Adapters, cut_pairs, cut_singles, pack_adapters
from pygpu.qc.rules import QcRules
from pygpu.qc.sampling import take_sample
from pygpu.qc.trimming import PASSED, Cuts, cut_poly_g, limits_of, mask, trim
from pygpu.reads.batch import FAILED, LONGEST_SHORT_READ, SOUND, TRIMMED_AWAY, ReadBatch, peek
from pygpu.run_log import fail, warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
# Histograms of reads. The first four are of bases removed; the last two are of 1 + a value that may be missing.
POLY_G, ADAPTER, CLIPPED, POOR_ENDS, VERDICT, ADAPTER_CYCLE, INSERT, EVENTS = range(8)
VALUES = 2 * LONGEST_SHORT_READ + 2
_PASSING_TO_USE, _PASSING_TO_PASS, _FEWEST_READS = 0.5, 0.7, 100


class Adapter(NamedTuple):
    name: str
    sequence: str
    mate: int  # 1 or 2
    source: str


class Cleaned(NamedTuple):
    passed: ReadBatch
    clipped: ReadBatch  # the same reads, before quality trimming and masking
    unpaired: ReadBatch  # reads that passed, though their mates did not
    cuts: Cuts  # for each read of `whole`
    whole: ReadBatch  # every read, untrimmed; those that passed are masked


@kernel()
def _log(read: int, lengths: Int32s, paired: bool, cuts: Cuts, inserts: Int32s, bins: Int32s, fates: Bytes) -> None:
    """A read's fate is 0 if it fails, 1 if only its mate does, and 2 if it is kept."""
    verdict, at = max(cuts.verdict[read], cuts.verdict[read ^ paired]), read * EVENTS
    fates[read] = int(cuts.verdict[read] == PASSED) + int(verdict == PASSED)
    tail, adapter, clipped = (
        cuts.before_tail[read],
        cuts.before_adapter[read],
        cuts.clip_end[read] - cuts.clip_start[read],
    )
    bins[at + POLY_G], bins[at + ADAPTER] = lengths[read] - tail, tail - adapter
    bins[at + CLIPPED], bins[at + POOR_ENDS] = adapter - clipped, clipped - cuts.end[read] + cuts.start[read]
    bins[at + VERDICT], bins[at + ADAPTER_CYCLE] = verdict, adapter + 1 if adapter < tail else 0
    bins[at + INSERT] = inserts[read >> 1] - UNKNOWN if read & paired else 0
    for event in range(EVENTS):
        bins[at + event] += event * VALUES


@kernel()
def _select(number: int, reads: ReadColumns, rows: Int64s, starts: Int32s, ends: Int32s, kept: ReadColumns) -> None:
    row = rows[number]
    kept.name[number], kept.name_length[number] = reads.name[row], reads.name_length[row]
    kept.name_hash[number], kept.length[number] = reads.name_hash[row], ends[row] - starts[row]
    kept.bases[number], kept.qualities[number] = reads.bases[row] + starts[row], reads.qualities[row] + starts[row]


def select(backend: Backend, batch: ReadBatch, rows: Int64s, starts: Int32s, ends: Int32s) -> ReadBatch:
    kept = backend.table(ReadColumns, len(rows))
    _select(backend, len(rows), batch.reads, rows, starts, ends, kept)
    tags = None if batch.tags is None else batch.tags.rows(rows)
    return ReadBatch(batch.text, kept, len(rows), batch.paired, batch.read_group, tags)


@kernel()
def _keep(read: int, reads: ReadColumns, cuts: Cuts, shortest: int, starts: Int32s, ends: Int32s, fates: Bytes) -> None:
    starts[read], ends[read] = cuts.start[read], cuts.end[read]
    fates[read] = SOUND if cuts.verdict[read] == PASSED else FAILED
    if fates[read] == FAILED and ends[read] - starts[read] < max(shortest, 1):
        starts[read], ends[read], fates[read] = 0, reads.length[read], TRIMMED_AWAY


def _judge_filters(lane: str, verdicts: Int64s, paired: bool) -> None:
    """Take a lane's reads by their pair's verdict. A few stray reads in a lane do not fail its sample."""
    passed, total = int(verdicts[PASSED]) >> paired, int(verdicts.sum()) >> paired
    if passed < _PASSING_TO_PASS * total:
        unusable = passed < _PASSING_TO_USE * total and verdicts.sum() >= _FEWEST_READS
        (fail if unusable else warn)(
            "%s: only %s %s passed the filters. The report says why",
            *(lane, f"{passed:,} of {total:,}", "pairs" if paired else "reads"),
        )


class Cleaner:
    def __init__(self, backend: Backend, rules: QcRules) -> None:
        self._backend, self.rules, self._limits = backend, rules, limits_of(rules)
        self.before, self.after = Profile(), Profile()
        self.events = np.zeros((EVENTS, VALUES), np.int64)
        self.masked_bases = 0
        self.adapters: list[Adapter] = []
        self.poly_g = False  # in any lane

    def clean_lane(
        self, batches: Iterator[ReadBatch], lane: str, finish: Callable[[Cleaned], Result]
    ) -> Generator[Result]:
        """Yield what `finish` makes of each batch. It runs on the thread that cleaned the batch."""
        backend = self._backend
        sample, batches = peek(batches, detection.TEMPLATES_TO_LEARN_FROM)
        if not sample:
            return
        check_mates(backend, sample, lane)
        with backend.timed("detecting adapters"):
            adapters, poly_g = self._learn(sample, lane)

        def process(batch: ReadBatch) -> tuple[Result, Counts, Counts, Int64s, int]:
            before = count(backend, batch)
            cleaned, events, masked = self._clean(batch, adapters, poly_g)
            return finish(cleaned), before, count(backend, cleaned.passed), events, masked

        verdicts = self.events[VERDICT].copy()
        for result, before, after, events, masked in backend.map(process, batches):
            self.before.add(before)
            self.after.add(after)
            self.events += events
            self.masked_bases += masked
            yield result
        _judge_filters(lane, self.events[VERDICT] - verdicts, sample[0].paired)

    def every_read(self, cleaned: Cleaned) -> ReadBatch:
        """Return all of a batch's reads, trimmed, and each with its own fate whatever that of its mate."""
        backend, batch = self._backend, cleaned.whole
        starts, ends, fates = (backend.empty(batch.size, element) for element in (np.int32, np.int32, np.uint8))
        _keep(backend, batch.size, batch.reads, cleaned.cuts, self.rules.length_required, starts, ends, fates)
        return select(backend, batch, backend.xp.arange(batch.size), starts, ends)._replace(fates=fates)

    def _learn(self, sample: Sequence[ReadBatch], lane: str) -> tuple[Adapters, bool]:
        rules, paired = self.rules, sample[0].paired
        if not paired and (rules.adapter_sequence_r2 or rules.trim_front2 or rules.trim_tail2):
            warn("%s holds single reads, so the options for read 2 have no effect", lane)
        mates = [take_sample(self._backend, sample, mate) for mate in range(1 + paired)]
        poly_g = any(map(detection.has_poly_g, mates)) if rules.trim_poly_g is None else rules.trim_poly_g
        if poly_g and not rules.trim_poly_g:
            logger.info("%s: reads have poly-G tails, which will be cut", lane)
        self.poly_g |= poly_g

        options = rules.adapter_sequence, rules.adapter_sequence_r2 or rules.adapter_sequence
        given = [[one.upper() for one in own] if own or rules.disable_adapter_trimming else None for own in options]
        sought = detection.detect_adapters(self._backend, sample, mates, given, lane)
        for mate, sequences in enumerate(sought.adapters):
            source = "given" if options[mate] else "detected"
            for sequence in sequences:
                adapter = Adapter(detection.KNOWN_ADAPTERS.get(sequence, "unnamed"), sequence, mate + 1, source)
                logger.info("%s: adapter %s for read %d: %s (%s)", lane, source, mate + 1, sequence, adapter.name)
                self.adapters += [adapter] * (adapter not in self.adapters)
        if not (any(sought.adapters) or rules.disable_adapter_trimming):
            logger.info("%s: no adapter detected%s", lane, "; pairs are still cut by their overlap" * paired)
        return pack_adapters(self._backend, sought), poly_g

    def _clean(self, batch: ReadBatch, adapters: Adapters, poly_g: bool) -> tuple[Cleaned, Int64s, int]:
        backend, rules, (text, reads, size, paired, *_) = self._backend, self.rules, batch
        cuts, inserts = backend.table(Cuts, size), backend.empty(batch.templates, np.int32)
        cut_poly_g(
            backend, size, text, reads, rules.poly_g_min_len if poly_g else LONGEST_SHORT_READ + 1, cuts.before_tail
        )
        if paired:
            cut_pairs(backend, batch.templates, text, reads, cuts.before_tail, adapters, cuts.before_adapter, inserts)
        else:
            cut_singles(backend, size, text, reads, cuts.before_tail, adapters, cuts.before_adapter)
        if rules.disable_adapter_trimming:  # the overlaps still give the insert sizes
            cuts = cuts._replace(before_adapter=cuts.before_tail)
        trim(backend, size, text, reads, paired, self._limits, cuts)

        bins, fates = backend.empty(size * EVENTS, np.int32), backend.empty(size, np.uint8)
        _log(backend, size, reads.length, paired, cuts, inserts, bins, fates)
        rows, masked = backend.where(fates == 2), 0
        clipped = select(backend, batch, rows, cuts.clip_start, cuts.clip_end)
        if rules.mask_quality:
            batch = batch._replace(text=text.copy())
        passed = select(backend, batch, rows, cuts.start, cuts.end)
        unpaired = select(backend, batch, backend.where(fates == 1), cuts.start, cuts.end)._replace(paired=False)
        for part in (unpaired, passed) if rules.mask_quality else ():
            counts = backend.empty(part.size, np.int32)
            mask(backend, part.size, part.text, part.reads, rules.mask_quality, counts)
            masked = int(backend.to_host(counts).sum())  # in the end, of those that passed
        events = backend.tally(bins, EVENTS * VALUES).reshape(EVENTS, VALUES)
        return Cleaned(passed, clipped, unpaired, cuts, batch), events, masked
