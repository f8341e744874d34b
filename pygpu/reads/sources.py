"""Read a lane of any format as runs of `ReadBatch`es."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pygpu.formats.bam.any_order import records_in_any_order
from pygpu.formats.fasta.reference import Reference
from pygpu.formats.streams.inputs import shown
from pygpu.reads.bam import reads_of_records
from pygpu.reads.batch import ReadBatch
from pygpu.reads.collating import PAIRS, READS_TO_JUDGE_BY, Run, Sorting, collate
from pygpu.reads.fastq import open_streams, read_fastq
from pygpu.reads.lane_groups import LaneGroups
from pygpu.reads.lanes import OpenLane, files_of
from pygpu.reads.layout import holds_pairs, single_reads
from pygpu.reads.loose import SINGLE, first_reads, loose_fastq
from pygpu.runtime.backends.base import Backend

logger = logging.getLogger(__name__)


class Reading(NamedTuple):
    sorting: Sorting
    phred: int | None  # of FASTQ, if the user stated it
    advance: Callable[[int], None]  # hears of the stored bytes read
    needs_qualities: bool = False  # whether FASTA is refused


def _one_file_runs(
    backend: Backend, batches: Iterator[ReadBatch], name: str, read_group: int, interleaved: bool, sorting: Sorting
) -> Iterator[Run]:
    sample, parts = first_reads(backend, (loose_fastq(backend, batch) for batch in batches), READS_TO_JUDGE_BY)
    if sample is None:
        yield Run(read_group, PAIRS if interleaved else SINGLE, iter(()))
        return
    is_paired = holds_pairs(backend, sample, name)
    start = backend.value(sample.labels, 0), backend.to_host(sample.batch.reads.name_hash).copy()
    del sample  # or its text would stay on the device
    if is_paired and not interleaved:
        logger.info("%s holds mates, so it is read as pairs", name)
    if is_paired or interleaved:
        yield from collate(backend, parts, name, sorting, by_name_alone=True)
    else:
        single = single_reads(backend, parts, name, *start)
        yield Run(read_group, SINGLE, (batch._replace(read_group=read_group) for batch in single))


def text_runs(backend: Backend, opened: OpenLane, read_group: int, reading: Reading) -> Generator[Run]:
    """Yield the runs of a lane of FASTQ or FASTA: at least one. Each must be read to its end before the next."""
    lane, paths, (sorting, phred, advance, needs_qualities) = opened.lane, files_of(opened.lane), reading
    paired = len(paths) == 2
    with closing(
        read_fastq(
            backend,
            paths,
            sorting.batch_bytes,
            advance,
            phred,
            warn=lane.single_end,
            read_group=read_group,
            needs_qualities=needs_qualities,
            opener=opened.streams
            or partial(open_streams, backend, paths, sorting.batch_bytes, advance, opened.opening),
        )
    ) as batches:
        if paired or lane.single_end:
            yield Run(read_group, PAIRS if paired else SINGLE, batches)
        else:
            yield from _one_file_runs(backend, batches, shown(paths[0]), read_group, lane.interleaved, sorting)


def read_lane(
    backend: Backend, opened: OpenLane, groups: LaneGroups, reading: Reading, reference: Reference, bisulfite: bool
) -> Generator[Run]:
    """Yield the runs of a lane of any format, as `text_runs` does. `reference` is the one that CRAM was made with."""
    if (found := opened.alignments) is None:
        yield from text_runs(backend, opened, groups.default or 0, reading)
        return
    sorting, is_empty = reading.sorting, True
    record_bytes = max(1, sorting.batch_bytes * 3 // 4)  # which hold about as many reads as the batch's FASTQ
    with (
        opened.opening(Path(opened.lane.reads), reading.advance, backend.threads) as stored,
        closing(records_in_any_order(backend, stored, found, reference, sorting.scratch, record_bytes)) as records,
    ):
        is_replacing, by_coordinate = opened.lane.read_group is not None, found.header.is_sorted()
        parts = reads_of_records(backend, stored.name, records, *groups, is_replacing=is_replacing, bisulfite=bisulfite)
        with closing(
            collate(backend, parts, stored.name, sorting, by_name_alone=False, by_coordinate=by_coordinate)
        ) as runs:
            for run in runs:
                is_empty = False
                yield run
    if is_empty:
        yield Run(groups.default or 0, SINGLE, iter(()))
