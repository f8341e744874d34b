"""Share a bounded working memory out among groups, and run again those that outgrow their share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pygpu.consensus.groups import Groups
from pygpu.consensus.poa.builder import NO_ROOM_FOR_NODES, ConsensusBuffers, GroupedReads, GroupJobs, build_groups
from pygpu.consensus.poa.graph import WORDS_PER_LETTER, WORDS_PER_NODE, padded
from pygpu.consensus.poa.params import GLOBAL, LETTERS_PER_COLUMN, PoaParams
from pygpu.errors import TooLargeError
from pygpu.formats.fasta.sequence_batch import SequenceBatch
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.backends.cpu import TASKS_PER_THREAD
from pygpu.runtime.device.row_vectors import ROW_VECTOR
from pygpu.runtime.device.simd import Scores
from pygpu.runtime.device.subwarps import strided_range
from pygpu.runtime.device.warps import WARP
from pygpu.runtime.kernels import Bytes, Int32s, Int64s, kernel

WORD_BYTES = 4
GPU_WORKERS = 1 << 14
GPU_BATCH_LETTERS, CPU_BATCH_LETTERS = 256 << 20, 1 << 20  # the second for each thread
BYTES_PER_LETTER = 16  # on the device, with the columns and their copies
GROWTH = 3
MOST_NODES = 1 << 28


class MsaColumns(NamedTuple):
    """Where the letters lie in each group's multiple alignment."""

    widths: Int64s
    of_reads: Int32s
    of_consensus: Int32s


class ConsensusBatch(NamedTuple):
    groups: Groups
    consensus: SequenceBatch
    columns: MsaColumns | None


def _too_large(name: str, words: int) -> TooLargeError:
    return TooLargeError(
        f"the group {name} needs more than the {words * WORD_BYTES / 2**20:,.1f} MiB of working memory. "
        "Raise --memory, cut the reads into windows, or give a --band, which may miss the best alignment"
    )


def _per_group(reduction: np.ufunc, groups: Groups, values: Int64s) -> Int64s:
    return reduction.reduceat(values, groups.firsts[:-1])


def check_memory(groups: Groups, params: PoaParams, memory: int) -> None:
    """Refuse, before any work, a group whose first read and longest later read alone need more than the memory."""
    lengths = np.diff(groups.reads.offsets)
    first, later = lengths[groups.firsts[:-1]], lengths.copy()
    later[groups.firsts[:-1]] = 0
    later = _per_group(np.maximum, groups, later)
    least = first * np.minimum(later, np.minimum(params.narrowest + later // LETTERS_PER_COLUMN, params.widest))
    if len(over := np.flatnonzero(least + np.maximum(first, later) * WORDS_PER_NODE > memory // WORD_BYTES)):
        raise _too_large(groups.names[over[0]], memory // WORD_BYTES)


def _estimate(groups: Groups, params: PoaParams) -> tuple[Int64s, Int64s, Int64s]:
    """Return each group's longest read, and the nodes and cells that reads with about 15 % of errors take."""
    lengths, letters = np.diff(groups.reads.offsets), np.diff(groups.reads.offsets[groups.firsts])
    longest, shortest = _per_group(np.maximum, groups, lengths), _per_group(np.minimum, groups, lengths)
    nodes = np.minimum(longest + letters // 8, 8 * longest) + ROW_VECTOR
    margin = np.minimum(params.narrowest + longest // LETTERS_PER_COLUMN, params.widest)
    spread = (longest - shortest) // 2 if params.mode == GLOBAL else 2 * margin
    return longest, nodes, nodes * (np.minimum(2 * margin + spread, longest) + ROW_VECTOR)


def _plan_launch(backend: Backend, needs: Int64s, words: int) -> tuple[int, int]:
    """Return how many workers fit in `words`, and how many jobs they do. `needs` is in falling order.

    Much smaller jobs wait for a later launch, in which more workers fit.
    """
    most = backend.threads * TASKS_PER_THREAD if backend.name == "cpu" else GPU_WORKERS
    workers = int(np.searchsorted(np.cumsum(needs[:most]), words, side="right"))
    return workers, len(needs) if workers == most else int(np.count_nonzero(2 * needs >= needs[workers - 1]))


def _run(
    backend: Backend, groups: Groups, reads: GroupedReads, params: PoaParams, found: ConsensusBuffers, words: int
) -> Int64s:
    """Launch the kernel until all groups are done, each time with more memory for those that failed. Return lengths."""
    longest, nodes, cells = _estimate(groups, params)
    for_letters = np.asarray(padded(longest)) * WORDS_PER_LETTER  # type: ignore[arg-type]
    most_nodes = np.minimum((words - for_letters) // (WORDS_PER_NODE + ROW_VECTOR // 8), MOST_NODES) & -ROW_VECTOR
    waiting, lengths = np.arange(len(longest)), np.zeros(len(longest), np.int64)
    if len(over := np.flatnonzero(most_nodes <= 0)):
        raise _too_large(groups.names[over[0]], words)
    nodes = np.minimum(nodes, most_nodes // 4)  # leave the cells most of it, until the nodes ask for more
    while len(waiting):
        nodes = np.minimum((nodes + ROW_VECTOR) & -ROW_VECTOR, most_nodes)
        needs = np.minimum(nodes * WORDS_PER_NODE + for_letters + cells + ROW_VECTOR, words) & -ROW_VECTOR
        waiting = waiting[np.argsort(-needs[waiting], kind="stable")]
        workers, count = _plan_launch(backend, needs[waiting], words)
        taken, starts = waiting[:count], np.cumsum(np.append(0, needs[waiting[:workers]]))
        tables = [backend.to_device(array) for array in (taken, nodes[taken], longest[taken], starts)]
        jobs = GroupJobs._make([count, workers, *tables, backend.empty(starts[-1], np.int32)])
        build_groups(backend, workers, jobs, reads, params, found, Scores(0))
        lengths = backend.to_host(found.lengths)
        del jobs
        failed = taken[lengths[taken] < 0]
        crowded = lengths[failed] == NO_ROOM_FOR_NODES
        hopeless = np.where(crowded, nodes[failed] == most_nodes[failed], needs[failed] == words)
        if hopeless.any():
            raise _too_large(groups.names[failed[hopeless].min()], words)
        nodes[failed[crowded]] *= 2
        cells[failed] = np.minimum(cells[failed] * np.where(crowded, 2, GROWTH), words)
        waiting = np.append(waiting[count:], failed)
    return lengths


@kernel(grain=256, subwarp=WARP)
def _compact(
    group: int, reads: GroupedReads, found: ConsensusBuffers, places: Int64s, letters: Bytes, columns: Int32s
) -> None:
    """Copy a group's consensus, and its columns, to `places[group]`, so that the groups lie end to end."""
    start = reads.offsets[reads.groups[group]]
    for at in strided_range(0, found.lengths[group]):
        letters[places[group] + at] = found.letters[start + at]
        if found.with_columns:
            columns[places[group] + at] = found.columns[start + at]


def _build(
    backend: Backend, groups: Groups, params: PoaParams, weighted: bool, with_columns: bool, words: int
) -> ConsensusBatch:
    batch, count, size = groups.reads, len(groups.names), len(groups.reads.letters)
    letters = backend.to_device(batch.letters)
    qualities = backend.to_device(batch.qualities) if weighted and batch.qualities is not None else None
    layout = backend.to_device(batch.offsets), backend.to_device(groups.firsts)
    reads = GroupedReads._make([letters, letters if qualities is None else qualities, *layout, qualities is not None])
    found = ConsensusBuffers(
        backend.empty(count, np.int64),
        backend.empty(size, np.uint8),
        with_columns,
        backend.empty(count, np.int64),
        backend.empty(size * with_columns, np.int32),
        backend.empty(size * with_columns, np.int32),
    )
    places = np.cumsum(np.append(0, _run(backend, groups, reads, params, found, words)))
    letters, columns = backend.empty(places[-1], np.uint8), backend.empty(places[-1] * with_columns, np.int32)
    _compact(backend, count, reads, found, backend.to_device(places), letters, columns)
    consensus = SequenceBatch(backend.to_host(letters), places, groups.names)
    if not with_columns:
        return ConsensusBatch(groups, consensus, None)
    to_host = backend.to_host
    return ConsensusBatch(
        groups, consensus, MsaColumns(to_host(found.widths), to_host(found.read_columns), to_host(columns))
    )


def build_in_batches(
    backend: Backend, groups: Groups, params: PoaParams, weighted: bool, with_columns: bool, memory: int
) -> Iterator[ConsensusBatch]:
    """Yield the results in the groups' order, at least one group at a time. Every group must have a read."""
    most = min(GPU_BATCH_LETTERS, backend.batch_memory // BYTES_PER_LETTER)
    edges, first = groups.reads.offsets[groups.firsts] + groups.firsts, 0
    while first < len(groups.names):
        if backend.name == "cpu":  # enough for every thread, however large the groups
            last = int(np.searchsorted(edges, edges[first] + CPU_BATCH_LETTERS * backend.threads))
            last = max(last, first + backend.threads * TASKS_PER_THREAD)
        else:
            last = max(int(np.searchsorted(edges, edges[first] + most, side="right")) - 1, first + 1)
        words = (memory // WORD_BYTES) & -ROW_VECTOR
        yield _build(backend, groups.part(first, last), params, weighted, with_columns, words)
        first = last
