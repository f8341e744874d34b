"""The functions behind `pygpu consensus`."""

import logging
import os
import string
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pygpu.consensus.gfa import GfaWriter
from pygpu.consensus.groups import Groups, check_groups, check_reads, joined, read_groups
from pygpu.consensus.msa import aligned_rows, as_fasta
from pygpu.consensus.poa.params import Band, Mode, PoaParams, poa_params
from pygpu.consensus.schedule import build_in_batches, check_memory
from pygpu.consensus.strands import oriented
from pygpu.errors import InputError, UsageError, as_path, check_choice, check_range, counted, writing
from pygpu.formats.fasta.sequence_batch import SequenceBatch, as_integers, concatenate, labels_of
from pygpu.formats.outputs import check_plain_outputs, outputs_together
from pygpu.formats.streams.inputs import check_standard_input, stored_size
from pygpu.runtime.backends.choice import Device, open_backend
from pygpu.runtime.backends.cpu import CpuBackend
from pygpu.runtime.progress import Progress, counter

logger = logging.getLogger(__name__)
File = str | PathLike[str]
LEAST_MEMORY, MOST_MEMORY = 1 << 20, 1 << 48


@dataclass(frozen=True)
class Consensus:
    """The result of `find_consensus`. A read that was turned is reverse-complemented in `msa`."""

    sequences: SequenceBatch  # one for each group, named by its number from 0
    msa: SequenceBatch | None  # rows with "-" for gaps: each group's reads, then its consensus
    reversed: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, np.bool_))  # by read: it was turned


@dataclass(frozen=True)
class ConsensusSummary:
    groups: int
    reads: int
    reversed: int = 0  # the reads that were reverse-complemented


def _as_groups(groups: SequenceBatch | Iterable[SequenceBatch | Iterable[str]], sizes: ArrayLike | None) -> Groups:
    if isinstance(groups, SequenceBatch):
        reads, counts = groups, as_integers("sizes", [len(groups)] if sizes is None else sizes)
        if sum(counts.tolist()) != len(reads):
            raise UsageError(f"sizes must add up to the number of reads, which is {len(reads):,}")
        if (labels := labels_of(sizes)) is not None and not labels.is_monotonic_increasing:
            raise UsageError(
                "sizes is a Series whose index does not rise, as from value_counts(), so it may not follow the "
                "reads. Put it in their order and pass .to_numpy()"
            )
    elif isinstance(groups, Mapping | Set) or hasattr(type(groups), "columns"):
        raise UsageError(
            f"groups must be a list of lists of reads, not of the type {type(groups).__name__}. Give a list of a "
            "dict's values, or of a set; of a table, give table.groupby(GROUP)[READ].agg(list)"
        )
    else:
        given = list(groups) if isinstance(groups, Iterable) else [groups]
        if sizes is not None:
            raise UsageError("sizes go with one SequenceBatch, not with a list of groups")
        if any(isinstance(group, str) or not isinstance(group, Iterable) for group in given):
            raise UsageError("groups must be a list of lists of reads; for one group, pass [reads]")
        batches = [group if isinstance(group, SequenceBatch) else SequenceBatch.of(group) for group in given]
        reads, counts = joined(batches), np.array(list(map(len, batches)))
    if (counts < 1).any():
        raise InputError(f"the group {np.argmax(counts < 1)} has no reads")
    return Groups.of(reads, np.cumsum(np.append(0, counts.astype(np.int64))), list(map(str, range(len(counts)))))


def _prepared(host: CpuBackend, groups: Groups, params: PoaParams, orient: bool, memory: int) -> Groups:
    check_groups(groups)
    check_memory(groups, params, memory)
    groups = oriented(host, groups) if orient else groups
    if len(is_reversed := np.flatnonzero(groups.is_reversed)):
        message = "turned %s onto the strand of a group's first read, such as %s"
        logger.info(message, counted(len(is_reversed), "read"), groups.reads.names[int(is_reversed[0])])
    return groups


def find_consensus(
    groups: SequenceBatch | Iterable[SequenceBatch | Iterable[str]],
    *,
    sizes: ArrayLike | None = None,
    msa: bool = False,
    mode: Mode = "global",
    match: int = 5,
    mismatch: int = 4,
    gap_open: int = 2,
    gap_extend: int = 6,
    band: Band = "auto",
    qualities: bool = True,
    orient: bool = True,
    memory: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
) -> Consensus:
    """Find the consensus of each group of reads, and with `msa` its multiple alignment.

    A group is a list of strings or a batch. Quicker for many is one batch of all the reads, with `sizes` saying how
    many each group takes in turn. The options are those of `pygpu consensus`; `band=None` is its `--no-band`, and
    `memory` is in bytes.
    """
    params = poa_params(mode, match, mismatch, gap_open, gap_extend, band)
    check_range("memory", memory, LEAST_MEMORY, MOST_MEMORY)
    check_choice("msa", msa, (True, False))
    given = _as_groups(groups, sizes)

    def place(read: int) -> str:
        group = np.searchsorted(given.firsts, read, side="right") - 1
        return f"the group {group}, the read at index {read - given.firsts[group]}"

    with open_backend(device, threads) as backend:
        host, sequences, rows = CpuBackend(backend.threads), [], []
        check_reads(host, given.reads, place)
        memory = backend.buffer_bytes(memory)
        given = _prepared(host, given, params, orient, memory)
        for built in build_in_batches(backend, given, params, qualities, bool(msa), memory):
            sequences.append(built.consensus)
            if built.columns:
                rows.append(aligned_rows(host, built, built.columns))
    return Consensus(concatenate(sequences), concatenate(rows) if msa else None, given.is_reversed)


def _check_files(paths: Sequence[Path], outputs: Sequence[Path]) -> None:
    if not paths:
        raise UsageError("give at least one file of reads")
    check_standard_input(*paths)
    stored_size(paths)
    targets = [os.path.realpath(output) if str(output) != "-" else "-" for output in outputs]
    targets = [target for target in targets if target != os.devnull]
    if len(set(targets)) < len(targets):
        raise UsageError("the consensus, --msa and --gfa each need a file of their own; the first defaults to -")
    check_plain_outputs(outputs, paths)


def write_consensus(
    reads: File | Iterable[File],
    output: File | None = None,
    *,
    msa: File | None = None,
    gfa: File | None = None,
    group_by: str | None = None,
    mode: Mode = "global",
    match: int = 5,
    mismatch: int = 4,
    gap_open: int = 2,
    gap_extend: int = 6,
    band: Band = "auto",
    qualities: bool = True,
    orient: bool = True,
    memory: int | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> ConsensusSummary:
    """Do what `pygpu consensus` does, with its options. Without `output`, the consensus goes to standard output.

    `progress(stage, done, total)` is called as files are read and as groups are done.
    """
    params = poa_params(mode, match, mismatch, gap_open, gap_extend, band)
    check_range("memory", memory, LEAST_MEMORY, MOST_MEMORY)
    if group_by is not None and group_by not in list(string.punctuation):
        raise UsageError(f"--group-by must be one punctuation mark, such as / or _, not {group_by!r}")
    given = reads if isinstance(reads, Iterable) and not isinstance(reads, str | SequenceBatch) else [reads]
    paths = [as_path("each of reads", path) for path in given]
    outputs = {"output": "-" if output is None else output, "msa": msa, "gfa": gfa}
    _check_files(paths, [as_path(role, path) for role, path in outputs.items() if path is not None])
    with open_backend(device, threads) as backend, outputs_together() as open_one:
        fasta_file = open_one(output)
        msa_file, gfa_file = (None if path is None else open_one(path) for path in (msa, gfa))
        host = CpuBackend(backend.threads)
        groups = read_groups(host, paths, group_by, counter(progress, "reading", len(paths)))
        memory = backend.buffer_bytes(memory)
        groups = _prepared(host, groups, params, orient, memory)
        advance, sequences = counter(progress, "aligning", len(groups.names)), []
        batches = build_in_batches(backend, groups, params, qualities, bool(msa_file or gfa_file), memory)
        graphs = GfaWriter(host, gfa_file) if gfa_file else None
        for built in batches:
            sequences.append(built.consensus)
            if msa_file and built.columns:
                with writing(msa):
                    msa_file.writelines(as_fasta(host, aligned_rows(host, built, built.columns)))
                    msa_file.flush()
            if graphs and built.columns:
                graphs.write(built, built.columns)
            advance(len(built.consensus))
        with writing(output or "standard output"):  # last, so that a failure leaves nothing on standard output
            fasta_file.writelines(as_fasta(host, concatenate(sequences)))
            fasta_file.flush()
    return ConsensusSummary(len(groups.names), len(groups.reads), int(groups.is_reversed.sum()))
