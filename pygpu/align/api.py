"""The functions behind `pygpu align` and `pygpu search`."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from os import PathLike
from typing import Literal, get_args

import numpy as np

from pygpu.align.cigars import Counts, count_columns
from pygpu.align.database import align_hits, chunks_of, reverse_complement, scan
from pygpu.align.pairwise import Job, aligned_blocks, check_room, joined_paths, paired, scored_blocks
from pygpu.align.problem import LONGEST_SEQUENCE, Coded, Mode
from pygpu.align.results import Alignments, Hits
from pygpu.align.scoring import Chosen, Scoring, choose_scheme, given_matrix
from pygpu.align.sources import Sequences, Source, check_files, check_letters, load, loading
from pygpu.align.statistics import NoParameters, Parameters, Significance, parameters_of, significance
from pygpu.align.tables import TITLES, write_block, write_views
from pygpu.errors import UsageError, check_choice, check_range
from pygpu.formats.outputs import check_plain_outputs, open_output
from pygpu.runtime.cpu import CpuBackend
from pygpu.runtime.devices import Device, default_threads, open_backend
from pygpu.runtime.kernels import Int32s
from pygpu.runtime.overlap import ReadAhead
from pygpu.runtime.progress import Progress, counter

logger = logging.getLogger(__name__)
Strand = Literal["both", "plus", "minus"]
DEFAULT_SCORING = Scoring()
DEFAULT_BATCH, LARGEST_BATCH = 256 << 20, 1 << 30
SMALLEST_BATCH = 32 << 10  # the first holds all that the alphabet is told from
_BYTES_PER_ALIGNMENT = 32  # with one operation


def _warn_if_empty(*sources: Source) -> None:
    for source in sources:
        if source.is_file and not len(source.batch):
            logger.warning("%s has no sequences", source.name)
        elif source.is_file and not len(source.batch.letters):
            logger.warning("%s has titles, but no letters. A sequence goes on the line after its title", source.name)


@contextmanager
def _job(
    queries: Sequences,
    targets: Sequences,
    mode: Mode,
    all_pairs: bool,
    band: int | None,
    scoring: Scoring,
    device: Device,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[tuple[Job, Chosen]]:
    check_choice("mode", mode, get_args(Mode))
    check_range("band", band, 0, LONGEST_SEQUENCE)
    check_files(queries, targets)
    matrix = given_matrix(scoring)
    readers = (threads or default_threads()) // 2
    with (
        loading(queries, "queries", readers) as first,
        loading(targets, "targets", readers) as second,
        open_backend(device, threads) as backend,
    ):
        with backend.timed("waiting for input"):
            whole = paired(next(first), next(second), all_pairs)
        _warn_if_empty(whole.queries, whole.targets)
        chosen = choose_scheme(scoring, matrix, mode, (whole.queries, whole.targets))
        yield Job(backend, whole, chosen.scheme, band, counter(progress, "aligning", whole.size)), chosen


def align_sequences(
    queries: Sequences,
    targets: Sequences,
    *,
    mode: Mode = "local",
    all_pairs: bool = False,
    band: int | None = None,
    scoring: Scoring = DEFAULT_SCORING,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Alignments:
    """Align query i with target i or, with `all_pairs`, each query in turn with every target.

    Either input is a list of strings, a `SequenceBatch` or a file's path. The options are those of `pygpu align`.
    """
    with _job(queries, targets, mode, all_pairs, band, scoring, device, threads, progress) as (job, chosen):
        check_room(job.whole.size, _BYTES_PER_ALIGNMENT)
        return Alignments(joined_paths([paths for _, paths in aligned_blocks(job)]), chosen, job.whole)


def score_sequences(
    queries: Sequences,
    targets: Sequences,
    *,
    mode: Mode = "local",
    all_pairs: bool = False,
    band: int | None = None,
    scoring: Scoring = DEFAULT_SCORING,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Int32s:
    """Like `align_sequences`, for the scores alone. With `all_pairs` they are a matrix, by query and then target."""
    with _job(queries, targets, mode, all_pairs, band, scoring, device, threads, progress) as (job, _):
        check_room(job.whole.size, 4)
        scores, done = np.empty(job.whole.size, np.int32), 0
        for block, part in scored_blocks(job):
            if block.size == len(scores):
                scores = part
            else:
                scores[done : done + block.size] = part
            done += block.size
        return scores.reshape(len(job.whole.queries.batch), len(job.whole.targets.batch)) if all_pairs else scores


def write_alignments(
    queries: Sequences,
    targets: Sequences,
    output: str | PathLike[str] | None,
    *,
    form: Literal["table", "scores", "view"],
    mode: Mode,
    all_pairs: bool,
    band: int | None,
    scoring: Scoring,
    device: Device,
    threads: int | None,
    progress: Progress | None,
) -> int:
    """Write each block of pairs as it is done, so that the output need not fit in memory. Return their number."""
    check_plain_outputs([output], [queries, targets, scoring.matrix])
    with (
        open_output(output) as file,
        _job(queries, targets, mode, all_pairs, band, scoring, device, threads, progress) as (job, chosen),
    ):
        host = CpuBackend(job.backend.threads)
        host.seconds = job.backend.seconds
        header = b"" if form == "view" else "\t".join(TITLES[: 3 if form == "scores" else None]).encode() + b"\n"
        for block, result in scored_blocks(job) if form == "scores" else aligned_blocks(job):
            file.write(header)  # only now that the letters are known to be good
            header = b""
            if form == "view" and isinstance(result, tuple):
                write_views(file, Alignments(result, chosen, block))
            else:
                write_block(host, file, block, result)
        file.write(header)
        return job.whole.size


def _parameters(chosen: Chosen, needed: bool) -> Parameters | None:
    try:
        return parameters_of(chosen)
    except NoParameters as reason:
        if needed:
            raise UsageError(f"--evalue cannot be used with this scoring. {reason}") from None
        logger.warning("bit scores and E-values will be nan, so ask for --columns std,score. %s", reason)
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
    check_range("top", top, 1, 1 << 31)
    check_range("batch_size", batch_size, SMALLEST_BATCH, LARGEST_BATCH)
    check_choice("strand", strand, get_args(Strand))
    if evalue is not None and not evalue >= 0:
        raise UsageError(f"--evalue must be 0 or more, not {evalue!r}")
    check_files(queries, database)
    matrix, readers = given_matrix(scoring), threads or default_threads()
    with (
        closing(ReadAhead(chunks_of(database, batch_size or DEFAULT_BATCH, readers, progress), 1)) as chunks,
        open_backend(device, threads) as backend,
    ):
        source, first = load(queries, "queries", readers), next(chunks)
        _warn_if_empty(source, first)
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
