"""The functions behind `pygpu align`."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, Literal, get_args

import numpy as np

from pygpu.align.inputs.alphabet import AlphabetGuess
from pygpu.align.inputs.sources import SequenceInput, check_files, loading, warn_if_empty
from pygpu.align.pairwise.alignments import Alignments
from pygpu.align.pairwise.blocks import PairwiseJob, aligned_blocks, paired, scored_blocks
from pygpu.align.pairwise.table import TITLES, write_block
from pygpu.align.results.paths import check_room, joined_paths
from pygpu.align.results.tables import write_views
from pygpu.align.scoring.options import (
    DEFAULT_SCORING,
    ChosenScheme,
    Scoring,
    choose_scheme,
    given_matrix,
    leaves_alphabet_open,
)
from pygpu.align.scoring.scheme import LONGEST_SEQUENCE, Mode
from pygpu.errors import check_choice, check_range
from pygpu.formats.fasta.sequence_batch import check_paired
from pygpu.formats.outputs import check_plain_outputs, open_output
from pygpu.runtime.backends.choice import Device, check_device, default_threads, open_backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.kernels import Int32s
from pygpu.runtime.progress import Progress, counter

_BYTES_PER_ALIGNMENT = 32  # with one operation


@contextmanager
def _job(
    queries: SequenceInput,
    targets: SequenceInput,
    mode: Mode,
    all_pairs: bool,
    band: int | None,
    scoring: Scoring,
    device: Device,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[tuple[PairwiseJob, ChosenScheme]]:
    """Check the arguments, read both inputs, open the back end, and choose the scheme."""
    check_choice("mode", mode, get_args(Mode))
    check_range("band", band, 0, LONGEST_SEQUENCE)
    check_device(device, threads, 1)
    check_files(queries, targets)
    if not all_pairs:
        check_paired(queries=queries, targets=targets)
    matrix = given_matrix(scoring)
    readers = (threads or default_threads()) // 2
    with (
        loading(queries, "queries", readers) as first,
        loading(targets, "targets", readers) as second,
        open_backend(device, threads) as backend,
    ):
        with backend.timed("waiting for input"):
            whole = paired(next(first), next(second), all_pairs)
        warn_if_empty(whole.queries, whole.targets)
        guess = (
            AlphabetGuess(backend.threads, whole.queries, mode, all_pairs) if leaves_alphabet_open(scoring) else None
        )
        chosen = choose_scheme(scoring, matrix, mode, guess is not None and guess.is_dna(whole.targets))
        yield PairwiseJob(backend, whole, chosen.scheme, band, counter(progress, "aligning", whole.size)), chosen


def align_sequences(
    queries: SequenceInput,
    targets: SequenceInput,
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
    queries: SequenceInput,
    targets: SequenceInput,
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
    queries: SequenceInput,
    targets: SequenceInput,
    output: str | PathLike[str] | None,
    *,
    form: Literal["table", "scores", "view"],
    scoring: Scoring,
    **options: Any,
) -> int:
    """Write each block of pairs as it is done, so that the output need not fit in memory. Return the pair count."""
    check_plain_outputs([output], [queries, targets, scoring.matrix])
    with (
        open_output(output) as file,
        _job(queries, targets, scoring=scoring, **options) as (job, chosen),
    ):
        host = CpuBackend(job.backend.threads)
        host.seconds = job.backend.seconds
        header = b"" if form == "view" else "\t".join(TITLES[: 3 if form == "scores" else None]).encode() + b"\n"
        for block, result in scored_blocks(job) if form == "scores" else aligned_blocks(job):
            file.write(header)  # not before the first block, when all letters have been checked
            header = b""
            if form == "view" and isinstance(result, tuple):
                write_views(file, Alignments(result, chosen, block))
            else:
                write_block(host, file, block, result)
        file.write(header)
        return job.whole.size
