"""The input of a run: lanes of FASTQ, each with a read group."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path

from pygpu.errors import UsageError
from pygpu.reads.read_groups import MOST_READ_GROUPS, ReadGroup, parse_read_group, with_defaults


@dataclass(frozen=True)
class Lane:
    """The FASTQ files of one read group: single reads, two files of mates, or one of interleaved pairs.

    `read_group` is a SAM header line such as "@RG\\tID:a\\tLB:b"; the fields that it lacks are filled in.
    """

    reads: str | PathLike[str]
    mates: str | PathLike[str] | None = None
    _: KW_ONLY
    interleaved: bool = False
    read_group: str | None = None


def files_of(lane: Lane) -> list[Path]:
    return [Path(path) for path in (lane.reads, lane.mates) if path is not None]


def read_groups_of(lanes: Sequence[Lane], sample: str) -> list[ReadGroup]:
    """Check the lanes, and return each one's read group."""
    if not 0 < len(lanes) <= MOST_READ_GROUPS:
        raise UsageError(f"expected 1 to {MOST_READ_GROUPS} lanes, found {len(lanes)}")
    groups: list[ReadGroup] = []
    for number, lane in enumerate(lanes, 1):
        if lane.interleaved and lane.mates is not None:
            raise UsageError(f"{lane.reads} is interleaved, so it cannot have its mates in {lane.mates}")
        default_id = f"{sample}.{number}" if len(lanes) > 1 else sample
        given = {"ID": default_id} if lane.read_group is None else parse_read_group(lane.read_group)
        group = with_defaults(given, sample)
        if any(group["ID"] == other["ID"] for other in groups):
            raise UsageError(f"two lanes have the read group ID {group['ID']}. Give each its own")
        groups.append(group)
    return groups
