"""The input of a run: lanes of reads, and what kind of file each is."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pygpu.errors import InputError, UsageError, as_path
from pygpu.formats.bam.any_order import AlignmentHeader, alignment_format, preview_header
from pygpu.formats.streams.device import DeviceStream
from pygpu.formats.streams.inputs import STANDARD_INPUT, open_stored, preview, stored_size
from pygpu.formats.streams.stored import StoredInput
from pygpu.reads.read_groups import MOST_READ_GROUPS

_ALIGNMENT_SUFFIXES = ".bam", ".cram", ".sam"
_INDEX_SUFFIXES = ".bai", ".crai", ".csi", ".fai", ".gzi"
_NO_REFERENCES = {rb"@|BAM\x01|CRAM[\x01-\x04]": "reads", rb"pygpu shard": "a shard"}  # by how they start


@dataclass(frozen=True)
class Lane:
    """One file of reads, or two FASTQ or FASTA files of mates.

    One FASTQ or FASTA file holds pairs if it is `interleaved`, and single reads if it is `single_end`. With neither,
    its first names tell. BAM, CRAM and SAM say themselves which reads are mates, and have their own read groups.

    `read_group` is a SAM header line such as "@RG\\tID:a\\tLB:b"; the fields that it lacks are filled in.
    """

    reads: str | PathLike[str]
    mates: str | PathLike[str] | None = None
    _: KW_ONLY
    interleaved: bool = False
    single_end: bool = False
    read_group: str | None = None


class OpenLane(NamedTuple):
    lane: Lane
    alignments: AlignmentHeader | None = None  # for BAM, CRAM and SAM
    pipe: StoredInput | None = None  # one that was opened to see what it holds
    streams: Callable[[], list[DeviceStream]] | None = None  # of text, which `reading_ahead` may have started

    def opening(self, path: Path, advance: Callable[[int], None], threads: int) -> AbstractContextManager[StoredInput]:
        if self.pipe is None:
            return open_stored(path, advance, threads)
        self.pipe.threads = threads  # standard input may be a file on disk
        return nullcontext(self.pipe)


def files_of(lane: Lane) -> list[Path]:
    return [as_path("a lane's file", path) for path in [lane.reads] + [lane.mates] * (lane.mates is not None)]


def check_reference_first(path: Path) -> None:
    """Refuse a first argument that belongs after the reference. A pipe is left for the FASTA reader to judge."""
    if path != STANDARD_INPUT and path.is_file():
        with open_stored(path) as stored:
            head = preview(stored, 16)
        for start, found in _NO_REFERENCES.items():
            if re.match(start, head):
                raise InputError(f"{path}: expected a FASTA reference, found {found}. The reference comes first")


def _refuse_indices(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.suffix in _INDEX_SUFFIXES:
            raise UsageError(f"{path}: expected reads, found the name of an index. Leave it out, as none is needed")


def holds_alignments(path: Path) -> bool:
    """Say whether a file is BAM, CRAM or SAM. A pipe is not opened, so only its name can tell."""
    if path == STANDARD_INPUT or not path.is_file():
        return path.suffix in _ALIGNMENT_SUFFIXES
    with open_stored(path) as stored:
        return alignment_format(stored) is not None


def files_by_lane(paths: Sequence[Path], one_each: bool) -> list[list[Path]]:
    """Give each file of alignments a lane. Each two others are mates, unless there is `one_each` or only one."""
    _refuse_indices(paths)
    alone = [one_each or len(paths) == 1 or holds_alignments(path) for path in paths]
    if (others := alone.count(False)) > 1 and others % 2:
        raise UsageError(
            f"{others} files do not make pairs. Give R1 R2 for each lane, and leave out files of index reads or UMIs "
            "(I1, I2, or an R2 beside an R3). Only if no file has its mates in another, use --single-end for single "
            "reads or --interleaved for pairs"
        )
    lanes: list[list[Path]] = []
    waiting: list[Path] = []
    for path, is_alone in zip(paths, alone, strict=True):
        if is_alone:
            lanes.append([path])
        elif len(waiting) == 1:
            waiting.append(path)
        else:
            lanes.append(waiting := [path])
    return lanes


def check_lanes(lanes: Sequence[Lane]) -> None:
    if not isinstance(lanes, Collection) or not all(isinstance(lane, Lane) for lane in lanes):
        raise UsageError(f"lanes must be a list such as [Lane('R1.fq', 'R2.fq')], not {lanes!r:.80}")
    if not 0 < len(lanes) <= MOST_READ_GROUPS:
        raise UsageError(f"expected 1 to {MOST_READ_GROUPS} lanes, found {len(lanes)}")
    for lane in lanes:
        _refuse_indices(files_of(lane))
        if not isinstance(lane.read_group, str | None):
            raise UsageError(f"read_group must be a line such as '@RG\\tID:a', not {lane.read_group!r:.60}")
        if lane.interleaved and lane.single_end:
            raise UsageError(f"{lane.reads} cannot be both interleaved and single-end")
        if (lane.interleaved or lane.single_end) and lane.mates is not None:
            layout = "interleaved" if lane.interleaved else "single-end"
            raise UsageError(f"{lane.reads} is {layout}, so it cannot have its mates in {lane.mates}")


def _must_wait(path: Path) -> bool:
    """Say whether this is a named pipe of text, whose writer may first have to finish the earlier lanes."""
    return Path(os.path.realpath(path)).is_fifo() and path.suffix not in _ALIGNMENT_SUFFIXES


@contextmanager
def open_lanes(lanes: Sequence[Lane], advance: Callable[[int], None]) -> Iterator[list[OpenLane]]:
    """Look at the start of each lane that has one file. `advance` hears of the bytes that are then read from pipes."""
    with ExitStack() as stack:
        opened: list[OpenLane] = []
        for lane in lanes:
            path = Path(lane.reads)
            if lane.mates is not None or (opened and _must_wait(path)):
                opened.append(OpenLane(lane))
            elif path == STANDARD_INPUT or stored_size([path]) is None:
                pipe = stack.enter_context(open_stored(path, advance))
                opened.append(OpenLane(lane, preview_header(pipe), pipe))
            else:
                with open_stored(path) as stored:
                    opened.append(OpenLane(lane, preview_header(stored)))
        yield opened
