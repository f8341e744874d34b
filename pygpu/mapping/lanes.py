"""The input of a run: lanes of FASTQ, each with a read group."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path

from pygpu.errors import UsageError
from pygpu.mapping.duplicates import LANE_BITS

MOST_LANES = 1 << LANE_BITS
_FIELD = re.compile(r"[A-Za-z][A-Za-z0-9]:[ -~]+|DS:.+")  # SAM specification, 1.3: only a description may be UTF-8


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


def libraries_of(groups: Sequence[dict[str, str]]) -> list[str]:
    return list(dict.fromkeys(group["LB"] for group in groups))


def _parse(line: str) -> dict[str, str]:
    kind, *fields = line.replace("\\t", "\t").split("\t")
    group = {field[:2]: field[3:] for field in fields if _FIELD.fullmatch(field) and field.isprintable()}
    if kind != "@RG" or len(group) < len(fields) or "ID" not in group:
        raise UsageError(
            f"expected a read group such as '@RG\\tID:a\\tSM:b', in ASCII and with no field twice; found {line!r}"
        )
    return group


def read_groups(lanes: Sequence[Lane], sample: str) -> list[dict[str, str]]:
    """Check the lanes, and return the fields of each one's @RG line."""
    if not 0 < len(lanes) <= MOST_LANES:
        raise UsageError(f"expected 1 to {MOST_LANES} lanes, found {len(lanes)}")
    groups: list[dict[str, str]] = []
    for number, lane in enumerate(lanes, 1):
        if lane.interleaved and lane.mates is not None:
            raise UsageError(f"{lane.reads} is interleaved, so it cannot have its mates in {lane.mates}")
        group = (
            {"ID": f"{sample}.{number}" if len(lanes) > 1 else sample}
            if lane.read_group is None
            else _parse(lane.read_group)
        )
        if not _FIELD.fullmatch("SM:" + group.setdefault("SM", sample)):
            raise UsageError(
                f"SAM needs a sample name in printable ASCII, not {sample!r}. "
                "Give --sample a name of unaccented letters, digits, spaces and punctuation"
            )
        group.setdefault("LB", group["SM"])
        group.setdefault("PL", "ILLUMINA")
        if any(group["ID"] == other["ID"] for other in groups):
            raise UsageError(f"two lanes have the read group ID {group['ID']}. Give each its own")
        groups.append(group)
    return groups
