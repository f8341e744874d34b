"""The function behind `pygpu search`."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from numbers import Real
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pygpu.align.engine.arrays import Coded
from pygpu.align.inputs.alphabet import AlphabetGuess
from pygpu.align.inputs.sources import SequenceInput, SequenceSource, check_files, check_letters, load, warn_if_empty
from pygpu.align.results.cigars import ColumnCounts, count_columns
from pygpu.align.scoring.options import (
    DEFAULT_SCORING,
    ChosenScheme,
    Scoring,
    choose_scheme,
    given_matrix,
    leaves_alphabet_open,
)
from pygpu.align.search.composition import model_of
from pygpu.align.search.database import DatabaseScan, HitFilter, align_hits, chunks_of, reverse_complement
from pygpu.align.search.hits import Hits
from pygpu.align.search.relocation import relocated
from pygpu.align.search.statistics import KarlinAltschul, NoParameters, Significance, parameters_of, significance
from pygpu.errors import UsageError, check_choice, check_range, counted
from pygpu.run_log import warn
from pygpu.runtime.backends.choice import Device, check_device, default_threads, open_backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int64s
from pygpu.runtime.overlap import ReadAhead
from pygpu.runtime.progress import Progress, counter

logger = logging.getLogger(__name__)
Strand = Literal["both", "plus", "minus"]
DEFAULT_BATCH, LARGEST_BATCH = 256 << 20, 1 << 30
USUAL_HITS, MOST_HITS = 10, 1 << 31
SMALLEST_BATCH = 32 << 10
_SIGNIFICANT = 0.01  # an E-value


def _parameters(chosen: ChosenScheme, needed: bool) -> KarlinAltschul | None:
    try:
        return parameters_of(chosen)
    except NoParameters as reason:
        if needed:
            raise UsageError(f"--evalue cannot be used with this scoring. {reason}") from None
        warn("bit scores and E-values will be nan, so ask for --columns std,score. %s", reason)
        return None


def _strands(queries: SequenceSource, chosen: ChosenScheme, strand: Strand) -> dict[bool, SequenceSource]:
    """Return the queries on each strand to be searched, keyed by whether it is the reverse."""
    if not chosen.dna and strand == "minus":
        raise UsageError("--strand minus is for DNA, and these sequences are protein")
    strands = {} if strand == "minus" else {False: queries}
    if chosen.dna and strand != "plus":
        name = f"the reverse complement of {queries.name}"
        strands[True] = queries._replace(batch=reverse_complement(queries.batch), name=name)
    return strands


def _of_one_alphabet(chunks: Iterable[SequenceSource], guess: AlphabetGuess | None) -> Iterator[SequenceSource]:
    for chunk in chunks:
        if guess:
            guess.is_dna(chunk)  # raises if this chunk contradicts the alphabet that was chosen
        yield chunk


def _warn_of_repeats(queries: SequenceSource, repetitive: NDArray[np.bool_]) -> None:
    if count := int(repetitive.sum()):
        warn(
            "%s is mostly repeat or of few letters%s, so even an exact match may get a high E-value. "
            "To look for the repeat itself, give --no-composition",
            queries.describe(int(repetitive.argmax())),
            f" (and so are {count - 1:,} more)" * (count > 1),
        )


def _log_full_lists(significant_hits: Int64s, top: int) -> None:
    """Say how many queries have `top` significant hits. `significant_hits` holds each such hit's query."""
    if full := int(np.count_nonzero(np.bincount(significant_hits) == top)):
        logger.info(
            "%s of the queries may have more significant hits than the %s kept. For all, give --evalue without --top",
            f"{full:,}",
            f"{top:,}",
        )


def search_database(
    queries: SequenceInput,
    database: SequenceInput,
    *,
    top: int | None = None,
    evalue: float | None = None,
    composition: bool = True,
    strand: Strand = "both",
    scoring: Scoring = DEFAULT_SCORING,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Hits:
    """Find and align each query's best targets, by exact Smith-Waterman scores corrected for composition.

    `evalue` alone keeps every hit that passes, and with neither it nor `top` a query has ten at most.
    Either input is a list of strings, a `SequenceBatch` or a file's path; a database in a file is read in batches.
    The options are those of `pygpu search`, with `batch_size` in bytes.
    """
    check_range("top", top, 1, MOST_HITS)
    check_range("batch_size", batch_size, SMALLEST_BATCH, LARGEST_BATCH)
    check_choice("composition", composition, (True, False))
    check_choice("strand", strand, get_args(Strand))
    if evalue is not None and not (isinstance(evalue, Real) and float(evalue) >= 0):
        raise UsageError(f"--evalue must be 0 or more, not {evalue!r}")
    check_device(device, threads, 1)
    check_files(queries, database)
    matrix, readers = given_matrix(scoring), threads or default_threads()
    with (
        closing(ReadAhead(chunks_of(database, batch_size or DEFAULT_BATCH, readers, progress), 1)) as chunks,
        open_backend(device, threads) as backend,
    ):
        source, first = load(queries, "queries", readers), next(chunks)
        warn_if_empty(source, first)
        guess = AlphabetGuess(backend.threads, source, "local", True) if leaves_alphabet_open(scoring) else None
        chosen = choose_scheme(scoring, matrix, "local", guess is not None and guess.is_dna(first))
        check_letters(backend, source, chosen.scheme)
        parameters, strands = _parameters(chosen, evalue is not None), _strands(source, chosen, strand)
        model = model_of(chosen) if composition and parameters else None
        top = int(top or (USUAL_HITS if evalue is None else MOST_HITS))
        wanted = HitFilter(top, None if evalue is None else float(evalue), parameters, model)
        scan = DatabaseScan(backend, strands, chosen.scheme, wanted)
        found = scan.run(chain([first], _of_one_alphabet(chunks, guess)), counter(progress, "scoring pairs", None))
        lengths = np.diff(source.batch.offsets)[found.query]
        statistics = significance(parameters, found.points / wanted.scale, lengths, scan.size)
        if evalue is not None:
            kept = statistics.evalue <= evalue
            found, statistics = found.only(kept), Significance(statistics.bit_score[kept], statistics.evalue[kept])
        batches, advance = (found.queries, found.targets), counter(progress, "aligning hits", len(found.query))
        paths = align_hits(backend, batches, found.pairs, chosen.scheme, advance)
        significant = statistics.evalue <= _SIGNIFICANT
        if model:
            paths = relocated(backend, model, chosen.scheme, found, paths, significant)
        host = CpuBackend(backend.threads)
        counts = host.table(ColumnCounts, len(found.query))
        sides = [Coded(batch.letters, batch.offsets) for batch in batches]
        count_columns(host, len(found.query), sides[0], sides[1], found.pairs, paths, chosen.identity_codes, counts)
        logger.info(
            "searched %s of %s letters in all", counted(scan.size.sequences, "sequence"), f"{scan.size.letters:,}"
        )
        _warn_of_repeats(source, scan.repetitive)
        if top < scan.size.sequences:
            _log_full_lists(found.query[significant], top)
        return Hits(paths, chosen, found, counts, statistics)
