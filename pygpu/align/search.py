"""The function behind `pygpu search`."""

import logging
from contextlib import closing
from itertools import chain
from numbers import Real
from typing import Literal, get_args

import numpy as np

from pygpu.align.cigars import Counts, count_columns
from pygpu.align.database import align_hits, chunks_of, reverse_complement, scan
from pygpu.align.problem import Coded
from pygpu.align.results import Hits
from pygpu.align.scoring import DEFAULT_SCORING, Chosen, Scoring, choose_scheme, given_matrix
from pygpu.align.sources import Sequences, Source, check_files, check_letters, load, warn_if_empty
from pygpu.align.statistics import NoParameters, Parameters, Significance, parameters_of, significance
from pygpu.errors import UsageError, check_choice, check_range
from pygpu.run_log import warn
from pygpu.runtime.cpu import CpuBackend
from pygpu.runtime.devices import Device, check_device, default_threads, open_backend
from pygpu.runtime.overlap import ReadAhead
from pygpu.runtime.progress import Progress, counter

logger = logging.getLogger(__name__)
Strand = Literal["both", "plus", "minus"]
DEFAULT_BATCH, LARGEST_BATCH = 256 << 20, 1 << 30
MOST_HITS = 1 << 31
SMALLEST_BATCH = 32 << 10  # the first holds all that the alphabet is told from


def _parameters(chosen: Chosen, needed: bool) -> Parameters | None:
    try:
        return parameters_of(chosen)
    except NoParameters as reason:
        if needed:
            raise UsageError(f"--evalue cannot be used with this scoring. {reason}") from None
        warn("bit scores and E-values will be nan, so ask for --columns std,score. %s", reason)
        return None


def _strands(queries: Source, chosen: Chosen, strand: Strand) -> dict[bool, Source]:
    if not chosen.dna and strand == "minus":
        raise UsageError("--strand minus is for DNA, and these sequences are protein")
    strands = {} if strand == "minus" else {False: queries}
    if chosen.dna and strand != "plus":
        name = f"the reverse complement of {queries.name}"
        strands[True] = queries._replace(batch=reverse_complement(queries.batch), name=name)
    return strands


def search_database(
    queries: Sequences,
    database: Sequences,
    *,
    top: int = 10,
    evalue: float | None = None,
    strand: Strand = "both",
    scoring: Scoring = DEFAULT_SCORING,
    batch_size: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Hits:
    """Find and align each query's `top` targets, by exact Smith-Waterman scores.

    Either input is a list of strings, a `SequenceBatch` or a file's path; a database in a file is read in batches.
    The options are those of `pygpu search`, with `batch_size` in bytes.
    """
    if top is None:
        raise UsageError(f"top must be a number; for every hit, give {MOST_HITS}")
    check_range("top", top, 1, MOST_HITS)
    check_range("batch_size", batch_size, SMALLEST_BATCH, LARGEST_BATCH)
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
        chosen = choose_scheme(scoring, matrix, "local", (source, first))
        check_letters(backend, source, chosen.scheme)
        parameters, strands = _parameters(chosen, evalue is not None), _strands(source, chosen, strand)
        advance = counter(progress, "scoring pairs", None)
        found, size = scan(backend, strands, chain([first], chunks), chosen.scheme, int(top), advance)
        figures = significance(parameters, found.score, np.diff(source.batch.offsets)[found.query], *size)
        if evalue is not None:
            kept = figures.evalue <= evalue
            found, figures = found.only(kept), Significance(figures.bit_score[kept], figures.evalue[kept])
        paths = align_hits(backend, found, chosen.scheme, counter(progress, "aligning hits", len(found.score)))
        host = CpuBackend(backend.threads)
        counts = host.table(Counts, len(found.score))
        sides = [Coded(batch.letters, batch.offsets) for batch in (found.queries, found.targets)]
        count_columns(host, len(found.score), sides[0], sides[1], found.pairs, paths, chosen.twins, counts)
        logger.info("searched %s sequences of %s letters in all", f"{size.sequences:,}", f"{size.letters:,}")
        return Hits(paths, chosen, found, counts, figures)
