"""The driver of cleaning, for `pygpu qc` and `pygpu map --qc`.

A lane's first reads tell its adapters, and whether it has poly-G tails. Each batch then passes these steps: poly-G
trimming, adapter trimming, fixed clipping, quality trimming, the filters, and masking. Only masking changes any text;
the others move offsets.
"""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pygpu.formats.fastq.records import ReadColumns
from pygpu.qc.adapters import detection
from pygpu.qc.adapters.by_overlap import find_inserts
from pygpu.qc.adapters.by_sequence import find_adapters
from pygpu.qc.adapters.kmer_sample import take_sample
from pygpu.qc.adapters.known import KNOWN_ADAPTERS
from pygpu.qc.adapters.patterns import AdapterPatterns, pack_adapters
from pygpu.qc.filters import PASSED
from pygpu.qc.mates import check_mates
from pygpu.qc.outcomes import FILTER_RESULT, HISTOGRAMS, KEPT, UNPAIRED, VALUES, record_outcomes
from pygpu.qc.poly_g import cut_poly_g, has_poly_g
from pygpu.qc.read_stats import BatchStats, ReadStats
from pygpu.qc.rules import KernelRules, QcRules, as_read_2, kernel_rules
from pygpu.qc.trimming import TrimPoints, mask_poor_bases, trim_and_filter
from pygpu.reads.batch import LONGEST_SHORT_READ, QC_FAILED, QC_PASSED, TRIMMED_AWAY, ReadBatch, peek
from pygpu.reads.loose import SECOND
from pygpu.run_log import fail, warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
_FAIL_BELOW, _WARN_BELOW = 0.5, 0.7  # shares of a lane's templates that pass the filters
_FEWEST_READS = 100  # for a lane to fail: a few stray reads do not fail their sample
_STATS_TABLES = "by_cycle", "by_read", "hashes", "copies"  # as shards name those of `ReadStats.totals`


class LaneAdapter(NamedTuple):
    """An adapter that was cut from some lane, as the metrics list it."""

    name: str
    sequence: str
    mate: int  # 1 or 2
    source: str  # "given" or "detected"


class Cleaned(NamedTuple):
    """Views of one cleaned batch. Each keeps the batch's read group, and its own reads' tags."""

    passed: ReadBatch  # the templates that passed the filters, trimmed and masked
    clipped: ReadBatch  # the same reads, before quality trimming and masking
    cuts: TrimPoints  # for each read of `whole`
    destinations: Bytes  # likewise: see outcomes.py
    whole: ReadBatch  # every read, untrimmed; those that passed are masked


@kernel()
def _trim_columns(
    number: int, reads: ReadColumns, rows: Int64s, starts: Int32s, ends: Int32s, kept: ReadColumns
) -> None:
    row = rows[number]
    kept.name[number], kept.name_length[number] = reads.name[row], reads.name_length[row]
    kept.name_hash[number], kept.length[number] = reads.name_hash[row], ends[row] - starts[row]
    kept.bases[number], kept.qualities[number] = reads.bases[row] + starts[row], reads.qualities[row] + starts[row]


def _trimmed_rows(backend: Backend, batch: ReadBatch, rows: Int64s, starts: Int32s, ends: Int32s) -> ReadBatch:
    """Return these rows of a batch, each cut to its span. `starts` and `ends` are by row of the whole batch."""
    kept = backend.table(ReadColumns, len(rows))
    _trim_columns(backend, len(rows), batch.reads, rows, starts, ends, kept)
    tags = None if batch.tags is None else batch.tags.rows(rows)
    return ReadBatch(batch.text, kept, len(rows), batch.paired, batch.read_group, tags)


def unpaired_reads(backend: Backend, cleaned: Cleaned) -> ReadBatch:
    """Return the reads that passed, though their mates did not."""
    rows = backend.find(cleaned.destinations, UNPAIRED)
    return _trimmed_rows(backend, cleaned.whole, rows, cleaned.cuts.start, cleaned.cuts.end)._replace(paired=False)


@kernel()
def _flag_failed(
    read: int, reads: ReadColumns, cuts: TrimPoints, shortest: int, trimmed: ReadColumns, qc_status: Bytes
) -> None:
    """Give a read its span, and raise its `ReadBatch.qc_status`. One that failed and is too short is left untrimmed."""
    start, end = cuts.start[read], cuts.end[read]
    status = QC_PASSED if cuts.filter_result[read] == PASSED else QC_FAILED
    if status == QC_FAILED and end - start < max(shortest, 1):
        start, end, status = 0, reads.length[read], TRIMMED_AWAY
    trimmed.bases[read], trimmed.qualities[read] = reads.bases[read] + start, reads.qualities[read] + start
    trimmed.length[read], qc_status[read] = end - start, max(status, qc_status[read])


def _report_low_pass_rate(lane: str, results: Int64s, paired: bool) -> None:
    """Warn of a lane in which few templates pass, or fail it. `results` counts its reads by filter result."""
    passed, total = int(results[PASSED]) >> paired, int(results.sum()) >> paired
    if passed < _WARN_BELOW * total:
        unusable = passed < _FAIL_BELOW * total and results.sum() >= _FEWEST_READS
        (fail if unusable else warn)(
            "%s: only %s %s passed the filters. The report says why",
            *(lane, f"{passed:,} of {total:,}", "pairs" if paired else "reads"),
        )


class Cleaner:
    """Cleans the lanes of one sample, and adds up what was done to them for the metrics."""

    def __init__(self, backend: Backend, rules: QcRules) -> None:
        self._backend, self.rules = backend, rules
        self.before, self.after = ReadStats(backend), ReadStats(backend)
        self.histograms = np.zeros((HISTOGRAMS, VALUES), np.int64)  # see outcomes.py
        self.masked_bases = 0
        self.adapters: list[LaneAdapter] = []
        self.poly_g = self.has_orphans = False  # in any lane

    def clean_lane(
        self, batches: Iterator[ReadBatch], lane: str, finish: Callable[[Cleaned], Result], orphans: int = 0
    ) -> Generator[Result]:
        """Yield what `finish` makes of each batch. It runs on the thread that cleaned the batch: see `Backend.share`.

        `orphans` is not 0 for reads whose mates are missing, and is SECOND if they are read 2.
        """
        backend, rules = self._backend, as_read_2(self.rules) if orphans == SECOND else self.rules
        first_reads, batches = peek(batches, detection.TEMPLATES_TO_LEARN_FROM)
        if not first_reads:
            return
        self.has_orphans |= bool(orphans)
        check_mates(backend, first_reads, lane)
        with backend.timed("detecting adapters"):
            adapters, poly_g = self._learn(first_reads, lane, rules)
        paired, by_kernel = first_reads[0].paired, kernel_rules(rules)
        if not (paired or orphans) and (rules.adapter_sequence_r2 or rules.trim_front2 or rules.trim_tail2):
            warn("%s holds single reads, so the options for read 2 have no effect", lane)

        def process(patterns: AdapterPatterns, batch: ReadBatch) -> tuple[Result, BatchStats, BatchStats, Int64s, int]:
            before = self.before.measure(batch)
            cleaned, histograms, masked = self._clean(batch, patterns, poly_g, by_kernel)
            return finish(cleaned), before, self.after.measure(cleaned.passed), histograms, masked

        earlier_results = self.histograms[FILTER_RESULT].copy()
        for result, before, after, histograms, masked in backend.share(process, adapters, batches):
            self.before.add(before)
            self.after.add(after)
            self.histograms += histograms
            self.masked_bases += masked
            yield result
        if not orphans:  # which are often the poor reads that an earlier filter parted from their mates
            _report_low_pass_rate(lane, self.histograms[FILTER_RESULT] - earlier_results, paired)

    def every_read(self, cleaned: Cleaned) -> ReadBatch:
        """Return all of a batch's reads, trimmed, for a mapper. Each is flagged by its own result, not its mate's."""
        backend, batch = self._backend, cleaned.whole
        bases, qualities, length = (backend.empty(batch.size, element) for element in (np.int64, np.int64, np.int32))
        reads = batch.reads._replace(bases=bases, qualities=qualities, length=length)
        # A read that came as failed stays so.
        qc_status = backend.zeros(batch.size, np.uint8) if batch.qc_status is None else backend.copy(batch.qc_status)
        _flag_failed(backend, batch.size, batch.reads, cleaned.cuts, self.rules.length_required, reads, qc_status)
        return batch._replace(reads=reads, qc_status=qc_status)

    def totals(self) -> tuple[dict[str, Any], dict[str, Int64s]]:
        """Return all that the metrics are made from, as values for JSON and as tables. Shards store them."""
        tables = {"histograms": self.histograms}
        for stage, stats in ("before", self.before), ("after", self.after):
            tables |= zip((f"{stage}_{name}" for name in _STATS_TABLES), stats.totals(), strict=True)
        return {"masked bases": self.masked_bases, "poly-G": self.poly_g, "adapters": self.adapters}, tables

    def add_totals(self, values: Mapping[str, Any], tables: Mapping[str, Int64s]) -> None:
        """Count later lanes, from the `totals` of the cleaner that they passed through."""
        self.histograms += tables["histograms"]
        for stage, stats in ("before", self.before), ("after", self.after):
            stats.add_totals(*(tables[f"{stage}_{name}"] for name in _STATS_TABLES))
        self.masked_bases += values["masked bases"]
        self.poly_g |= values["poly-G"]
        self.adapters = list(dict.fromkeys([*self.adapters, *map(LaneAdapter._make, values["adapters"])]))

    def _learn(self, first_reads: Sequence[ReadBatch], lane: str, rules: QcRules) -> tuple[AdapterPatterns, bool]:
        """Return the lane's adapters, and whether to cut poly-G tails: as the rules say, or else as its reads show."""
        paired = first_reads[0].paired
        mates = [take_sample(self._backend, first_reads, mate) for mate in range(1 + paired)]
        poly_g = any(map(has_poly_g, mates)) if rules.trim_poly_g is None else rules.trim_poly_g
        if poly_g and not rules.trim_poly_g:
            logger.info("%s: reads have poly-G tails, which will be cut", lane)
        self.poly_g |= poly_g

        options = rules.adapter_sequence, rules.adapter_sequence_r2 or rules.adapter_sequence
        given = [[one.upper() for one in own] if own or rules.disable_adapter_trimming else None for own in options]
        lists = detection.detect_adapters(self._backend, first_reads, mates, given, lane)
        for mate, sequences in enumerate(lists.adapters):
            source = "given" if options[mate] else "detected"
            for sequence in sequences:
                adapter = LaneAdapter(KNOWN_ADAPTERS.get(sequence, "unnamed"), sequence, mate + 1, source)
                logger.info("%s: adapter %s for read %d: %s (%s)", lane, source, mate + 1, sequence, adapter.name)
                self.adapters += [adapter] * (adapter not in self.adapters)
        if not (any(lists.adapters) or rules.disable_adapter_trimming):
            logger.info("%s: no adapter detected%s", lane, "; pairs are still cut by their overlap" * paired)
        return pack_adapters(self._backend, lists), poly_g

    def _clean(
        self, batch: ReadBatch, adapters: AdapterPatterns, poly_g: bool, by_kernel: KernelRules
    ) -> tuple[Cleaned, Int64s, int]:
        """Return the cleaned batch, its histograms, and the number of bases masked in the templates that passed."""
        backend, rules = self._backend, self.rules
        text, reads, size, paired = batch.text, batch.reads, batch.size, batch.paired
        cuts, inserts = backend.table(TrimPoints, size), backend.empty(batch.templates, np.int32)
        shortest_tail = rules.poly_g_min_len if poly_g else LONGEST_SHORT_READ + 1
        cut_poly_g(backend, size, text, reads, shortest_tail, cuts.before_poly_g)
        lengths = cuts.before_poly_g
        if paired:
            find_inserts(backend, batch.templates, text, reads, lengths, adapters, cuts.before_adapter, inserts)
        else:
            find_adapters(backend, size, text, reads, lengths, adapters, cuts.before_adapter)
        if rules.disable_adapter_trimming:  # the overlaps still give the insert sizes
            cuts = cuts._replace(before_adapter=lengths)
        trim_and_filter(backend, size, text, reads, paired, by_kernel, cuts)

        bins, destinations = backend.empty(size * HISTOGRAMS, np.int32), backend.empty(size, np.uint8)
        record_outcomes(backend, size, reads.length, paired, cuts, inserts, bins, destinations)
        rows, masked = backend.find(destinations, KEPT), 0
        passed = clipped = _trimmed_rows(backend, batch, rows, cuts.start, cuts.end)
        if rules.cut_front or rules.cut_right or rules.cut_tail:
            clipped = _trimmed_rows(backend, batch, rows, cuts.clip_start, cuts.clip_end)
        if rules.mask_quality:  # `clipped` keeps the unmasked text
            text = backend.copy(text)
        cleaned = Cleaned(passed._replace(text=text), clipped, cuts, destinations, batch._replace(text=text))
        for part in (unpaired_reads(backend, cleaned), cleaned.passed) if rules.mask_quality else ():
            counts = backend.empty(part.size, np.int32)
            mask_poor_bases(backend, part.size, text, part.reads, rules.mask_quality, counts)
            masked = backend.offsets(counts)[1]  # the last count, that of `passed`, stays
        return cleaned, backend.tally(bins, HISTOGRAMS * VALUES).reshape(HISTOGRAMS, VALUES), masked
